"""Holds one conversation with the model, about one part of the diff, up to its verdict and within a cap on tokens."""

import json
import posixpath
from dataclasses import dataclass, field

from pydantic import ValidationError

from parsimony.review.findings import Claim, EarlierFindings, Finding, ReviewError, Verdict, claims_in, describe_faults
from parsimony.review.providers import Message, Model, Reply, ToolCall, ToolResult
from parsimony.review.rounds import Usage
from parsimony.review.settings import Settings
from parsimony.review.tools import SUBMIT, ToolError, tool_schemas, use_tool
from parsimony.review.withholding import VisibleFiles

_CHARACTERS_PER_TOKEN = 4
_SUBMIT_NOW = f"Call {SUBMIT} now, with your verdict."
_CUT_OFF = ("max_tokens", "length", "max_output_tokens")


def estimate_tokens(content: object) -> int:
    return len(json.dumps(content, ensure_ascii=False)) // _CHARACTERS_PER_TOKEN


class TokenBudget:
    def __init__(self, max_tokens: int) -> None:
        self.usage = Usage()
        self._cap = self.tokens_left = max_tokens

    def require(self, tokens: int) -> None:
        if tokens >= self.tokens_left:
            raise ReviewError(f"the review needs more than its cap of {self._cap:,} tokens. Raise --max-tokens.")

    def spend(self, reply: Reply, estimated_input: int) -> None:
        """Counts one turn, by estimate where a server reports nothing."""
        self.tokens_left -= reply.input_tokens or estimated_input
        self.tokens_left -= reply.output_tokens or estimate_tokens(reply.message)
        self.usage += Usage(turns=1, input_tokens=reply.input_tokens, output_tokens=reply.output_tokens)


@dataclass
class Answer:
    findings: list[Finding] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Conversation:
    """Asks for a verdict. The model is corrected once for its answer's form, and once for locations that are wrong."""

    def __init__(self, model: Model, settings: Settings, files: VisibleFiles, budget: TokenBudget) -> None:
        self._model, self._settings, self._files, self._budget = model, settings, files, budget
        self._answer = Answer()
        self._corrected = False
        self._earlier = EarlierFindings(self._locate)

    def run(self, system: str, request: str) -> Answer:
        messages: list[Message] = []
        results: list[ToolResult] = []
        counted = 0  # the conversation so far, by the server's count, which beats an estimate
        for turn in range(1, self._settings.max_turns + 1):
            size = estimate_tokens([system, tool_schemas(), messages, results, request if turn == 1 else ""])
            size = max(size, counted + estimate_tokens(results))
            last = turn == self._settings.max_turns or self._budget.tokens_left < 2 * size
            must_submit = last or (turn > 1 and not results)
            text = request if turn == 1 else _SUBMIT_NOW if must_submit else None
            messages += self._model.user_turn(results, text)
            reply = self._send(system, messages, size, must_submit)
            messages.append(reply.message)
            counted = (reply.input_tokens or 0) + (reply.output_tokens or 0)
            if not reply.calls or claims_in(reply.text):  # a call that the server failed to parse comes as text
                self._earlier.salvage(reply.text)
            if not reply.calls:
                self._correct(f"the model did not call {SUBMIT}; it may not support tool calls")
            results = [self._respond(call, alone=len(reply.calls) == 1, last=last) for call in reply.calls]
            if self._answer.findings or self._answer.checked:
                return self._answer
        raise ReviewError(f"the model gave no valid verdict in {self._settings.max_turns} turns (--max-turns).")

    def _send(self, system: str, messages: list[Message], size: int, must_submit: bool) -> Reply:
        self._budget.require(size)
        room = min(self._settings.max_answer_tokens, self._budget.tokens_left - size)
        reply = self._model.send(system, messages, max_tokens=room, must_submit=must_submit)
        self._budget.spend(reply, size)
        if reply.stopped_early in _CUT_OFF:
            option = "--max-answer-tokens" if room == self._settings.max_answer_tokens else "--max-tokens"
            raise ReviewError(f"the answer, with any thinking, was cut off. Raise {option}, or lower --part-size.")
        if reply.stopped_early is not None:
            raise ReviewError(f"the model did not finish its answer ({reply.stopped_early[:80]}).")
        if len(messages) == 1 and reply.input_tokens and reply.input_tokens < size / 3:
            self._answer.notes.append(
                "The server counted far fewer tokens than were sent, so it may have cut the diff. "
                "Raise its context size, or lower --part-size."
            )
        return reply

    def _respond(self, call: ToolCall, *, alone: bool, last: bool) -> ToolResult:
        try:
            if call.name != SUBMIT:
                self._earlier.salvage(call.arguments)
                return ToolResult(call, use_tool(call.name, call.arguments, self._files))
            self._accept(self._read_verdict(call.arguments, alone), may_send_back=not last)
            return ToolResult(call, "Received.")
        except ToolError as error:
            return ToolResult(call, f"Error: {error}", failed=True)

    def _read_verdict(self, arguments: str, alone: bool) -> Verdict:
        try:
            verdict = Verdict.model_validate_json(arguments)
            if alone:
                return verdict
            fault = f"{SUBMIT} must be the only call of its turn"
        except ValidationError as error:
            fault = describe_faults(error)
        self._earlier.salvage(arguments)
        self._correct(f"the verdict was malformed ({fault})")
        raise ToolError(f"{fault}. Call {SUBMIT} again.")

    def _correct(self, fault: str) -> None:
        if self._corrected:
            raise ReviewError(f"{fault}.")
        self._corrected = True

    def _accept(self, verdict: Verdict, *, may_send_back: bool) -> None:
        findings = [self._locate(claim) for claim in verdict.findings]
        self._earlier.require_corrections(findings)
        missing = [finding.location for finding in findings if not finding.verified]
        if missing and may_send_back and not self._earlier.sent_back:
            self._earlier.send_back(findings)
            raise ToolError(
                f"These locations do not exist: {', '.join(missing)}. Correct each, or withdraw the finding if it is "
                f"not real, and call {SUBMIT} again with all your findings."
            )
        self._answer.findings = [*findings, *self._earlier.left_out_of(findings)]
        self._answer.checked = verdict.checked
        if withdrawn := self._earlier.count_withdrawn(findings):
            self._answer.notes.append(
                f"The reviewer withdrew {withdrawn} of its findings, whose location did not exist."
            )

    def _locate(self, claim: Claim) -> Finding:
        path = posixpath.normpath(claim.file)
        revision = claim.revision if path in self._files.snapshots["head"].entries else "base"  # a deleted file
        if self._files.snapshots[revision].has_line(path, claim.line):
            return Finding(
                **claim.model_dump(exclude={"file", "revision"}), file=path, revision=revision, verified=True
            )
        return Finding(**claim.model_dump(), verified=False)
