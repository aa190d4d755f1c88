"""Reviews a change, unless its result is stored or its branch has used its rounds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from parsimony.core.errors import InputError
from parsimony.review.change import Change, split_into_parts
from parsimony.review.committed_files import Document
from parsimony.review.conversation import Answer, Conversation, TokenBudget, estimate_tokens
from parsimony.review.findings import SEVERITIES, Finding, ReviewError
from parsimony.review.masking import mask, own_secrets
from parsimony.review.prompt import Prompt, load_definition
from parsimony.review.providers import Model, connect
from parsimony.review.rounds import ROUNDS, Outcome, Review, Terms, digest, open_rounds
from parsimony.review.running_tests import CommandResult, run_tests
from parsimony.review.settings import Settings

_NAMED_FILES = 10


@dataclass(frozen=True)
class Request:
    settings: Settings
    criteria: Document | None = None
    test_command: str | None = None
    reset: bool = False


def review_change(change: Change, request: Request, progress: Callable[[str], None]) -> Outcome:
    settings = request.settings
    if request.criteria and not request.criteria.text.strip():
        raise InputError(f"{request.criteria.source} is empty. Write the criteria in it, or leave out --criteria.")
    outcome = Outcome(change.base.name, change.head, change.measurements, settings.fail_on)
    if why := _reason_not_to_review(change, settings):
        if request.reset:
            with open_rounds(change.repository, change.head, reset=True):
                progress("This branch's rounds are reset.")
        return replace(outcome, why_not_reviewed=why)
    reviewer = _Reviewer(change, request, progress)
    with open_rounds(change.repository, change.head, reset=request.reset) as rounds:
        number = rounds.round_of(change.head)
        if number > ROUNDS:
            return replace(outcome, review=rounds.gravest_of_last_round(), round=ROUNDS, stored=True)
        earlier = rounds.of_commit(change.head)
        stored = rounds.stored_result(change.head, reviewer.terms, settings.fail_on)
        review = stored or reviewer.review()
        if stored is None:
            rounds.add(review)
    notes = [*review.notes, *(_other_opinion(other, review) for other in earlier if other is not review)]
    if review.terms != reviewer.terms:
        notes.append(
            f"This commit failed under other terms ({_differences(review.terms, reviewer.terms)}), and that result "
            "stands. Commit a fix, or give --reset."
        )
    if change.was_written_by(model := review.terms.model):
        notes.append(f"The commits name {model} too. Author and reviewer share blind spots: try another model.")
    return replace(outcome, review=review, round=number, stored=stored is not None, notes=notes)


def _reason_not_to_review(change: Change, settings: Settings) -> str | None:
    if change.is_empty:
        return f"HEAD changes nothing against {change.base.name}. Commit your work, or name another --base."
    if settings.provider == "none":
        return "no provider is chosen, so nothing was sent or run. Choose one with --provider and --model."
    return None


def _other_opinion(other: Review, shown: Review) -> str:
    """Returns a note of another result for the commit, so that trying models until one approves is seen."""
    differing = _differences(other.terms, shown.terms)
    result = f"reported {len(other.findings)} finding(s)" if other.findings else "approved"
    return f"Under other terms ({differing}), {other.terms.model} {result} on this same commit."


def _differences(one: Terms, other: Terms) -> str:
    return ", ".join(name.removesuffix("_sha256") for name, value in one if value != getattr(other, name))


class _Reviewer:
    def __init__(self, change: Change, request: Request, progress: Callable[[str], None]) -> None:
        self._change, self._request, self._settings, self._progress = change, request, request.settings, progress
        self._prompt = load_definition(change.base)
        self._secrets = own_secrets(request.settings.base_url)
        self._budget = TokenBudget(request.settings.max_tokens)
        self.terms = Terms(
            merge_base=change.merge_base,
            prompt_sha256=digest(self._prompt.text),
            criteria_sha256=digest(request.criteria.text) if request.criteria else None,
            test_command_sha256=digest(request.test_command) if request.test_command else None,
            test_timeout=request.settings.timeout if request.test_command else None,
            server=request.settings.server,
            **request.settings.model_dump(include={"provider", "model", "part_size"}),
        )

    def review(self) -> Review:
        parts = split_into_parts(self._change.files, self._settings.part_size)
        criteria = self._request.criteria
        try:
            self._budget.require(estimate_tokens(parts))
            with closing(connect(self._settings)) as model:
                tests = self._run_tests()
                answers = list(self._ask(model, parts, tests))
        except ReviewError as error:
            message = f"no verdict: {self._clean(str(error))} This took {self._budget.usage}, and used no round."
            raise ReviewError(message) from None
        return Review(
            commit=self._change.head,
            terms=self.terms,
            prompt_source=self._prompt.source,
            criteria=replace(criteria, text=self._clean(criteria.text.strip())) if criteria else None,
            tests=tests.outcome if tests else None,
            parts=len(parts),
            usage=self._budget.usage,
            findings=self._merged([finding for answer in answers for finding in answer.findings]),
            checked=list(dict.fromkeys(self._clean(item) for answer in answers for item in answer.checked)),
            notes=list(dict.fromkeys([*(note for answer in answers for note in answer.notes), *self._unseen()])),
        )

    def _run_tests(self) -> CommandResult | None:
        if not self._request.test_command:
            return None
        self._progress("Running the test command in a throwaway checkout.")
        withheld = [*self._secrets, *self._change.private_phrases()]
        return run_tests(self._request.test_command, self._change.snapshots["head"], self._settings.timeout, withheld)

    def _ask(self, model: Model, parts: Sequence[str], tests: CommandResult | None) -> Iterator[Answer]:
        change, criteria = self._change, self._request.criteria
        paths = [file.path for file in change.files]
        prompt = Prompt(self._prompt.text, criteria.text if criteria else None, change.measurements, paths, tests)
        for number, part in enumerate(parts, 1):
            subject = f"part {number} of {len(parts)}" if len(parts) > 1 else "the diff"
            self._progress(f"Sending {subject} to {self._settings.model} at {self._settings.server}.")
            conversation = Conversation(model, self._settings, change.snapshots, self._budget)
            yield conversation.run(prompt.system(), prompt.request(part, number, len(parts)))

    def _merged(self, findings: Sequence[Finding]) -> list[Finding]:
        """Returns each finding once, the gravest first."""
        distinct = {}
        for finding in sorted(findings, key=lambda each: (SEVERITIES.index(each.severity), each.file, each.line)):
            # A verified path is the repository's own, even if some password is spelt like a part of it.
            written = ("problem", "trigger") if finding.verified else ("file", "problem", "trigger")
            texts = {name: self._clean(getattr(finding, name)) for name in written}
            distinct[finding.model_dump_json()] = finding.model_copy(update=texts)
        return list(distinct.values())

    def _unseen(self) -> list[str]:
        binary = [file.path for file in self._change.files if file.binary]
        more = f" and {len(binary) - _NAMED_FILES} more" if len(binary) > _NAMED_FILES else ""
        return [f"Binary, so not reviewed: {', '.join(binary[:_NAMED_FILES])}{more}."] if binary else []

    def _clean(self, text: str) -> str:
        return mask(text, self._secrets)
