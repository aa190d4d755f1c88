"""Reviews a change, unless its result is stored or its branch has used its rounds."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from parsimony.core.errors import InputError
from parsimony.review.change import Change, split_into_parts
from parsimony.review.committed_files import Document
from parsimony.review.conversation import Conversation, TokenBudget, estimate_tokens
from parsimony.review.findings import Finding, ReviewError, merged
from parsimony.review.masking import mask_phrases, own_secrets
from parsimony.review.prompt import Prompt, load_definition
from parsimony.review.providers import connect
from parsimony.review.rounds import ROUNDS, Outcome, Review, Rounds, Terms, Usage, digest, open_rounds
from parsimony.review.running_tests import CommandResult, run_tests
from parsimony.review.settings import Settings
from parsimony.review.withholding import VisibleFiles

_NAMED_FILES = 10


@dataclass(frozen=True)
class Request:
    settings: Settings
    criteria: Document | None = None
    test_command: str | None = None
    reset: bool = False
    state: Path | None = None


def review_change(change: Change, request: Request, progress: Callable[[str], None]) -> Outcome:
    settings = request.settings
    if request.criteria and not request.criteria.text.strip():
        raise InputError(f"{request.criteria.source} is empty. Write the criteria in it, or leave out --criteria.")
    outcome = Outcome(change.base.name, change.head, change.measurements, settings.fail_on)
    if why := _reason_not_to_review(change, settings):
        if request.reset:
            with open_rounds(change, request.state, reset=True):
                progress("This branch's rounds are reset.")
        return replace(outcome, why_not_reviewed=why)
    reviewer = _Reviewer(change, request, progress)
    with open_rounds(change, request.state, reset=request.reset) as rounds:
        failed = rounds.failed_commits(settings.fail_on)
        number = [*failed, change.tip.id].index(change.tip.id) + 1
        stored = rounds.stored_result(reviewer.terms, settings.fail_on)
        if stored is None and number > ROUNDS:
            last = rounds.gravest(failed[-1])
            outcome = replace(outcome, notes=[f"{each.location}: {each.problem}" for each in reviewer.new_secrets])
            return replace(outcome, review=last, round=ROUNDS, stored=True, out_of_rounds=True, withheld=last.withheld)
        earlier = rounds.of_commit(change.tip.id)
        review = stored or reviewer.review(rounds, [each for each in earlier if each.unfinished])
    outcome = replace(outcome, new_secrets=reviewer.new_secrets)
    if not (review.parts or review.findings):
        why = "every changed file is withheld, so nothing was sent."
        return replace(outcome, why_not_reviewed=why, withheld=review.withheld)
    others = [each for each in earlier if each.terms != review.terms and not each.unfinished]
    notes = [*review.notes, *(_other_opinion(other, review) for other in others)]
    if review.terms != reviewer.terms:
        notes.append(
            f"This commit failed under other terms ({_differences(review.terms, reviewer.terms)}), and that result "
            "stands. Commit a fix, or give --reset."
        )
    if change.was_written_by(model := review.terms.model):
        notes.append(f"The commits name {model} too. Author and reviewer share blind spots: try another model.")
    outcome = replace(outcome, review=review, withheld=review.withheld, notes=notes)
    return replace(outcome, round=min(number, ROUNDS), stored=stored is not None)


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
        self._definition = load_definition(change.base)
        self._secrets = own_secrets(request.settings.base_url)
        self._files = VisibleFiles(change, request.settings.exclude, self._secrets)
        self.new_secrets = list(self._files.new_secrets())
        self._budget = TokenBudget(request.settings.max_tokens)
        self.terms = Terms(
            merge_base=change.merge_base,
            prompt_sha256=digest(self._definition.text),
            criteria_sha256=digest(request.criteria.text) if request.criteria else None,
            test_command_sha256=digest(request.test_command) if request.test_command else None,
            test_timeout=request.settings.timeout if request.test_command else None,
            server=request.settings.server,
            **request.settings.model_dump(include={"provider", "model", "part_size", "exclude"}),
        )

    def review(self, rounds: Rounds, unfinished: Sequence[Review]) -> Review:
        """Returns the review, and stores it after each part. After an error it is unfinished, if it has findings."""
        parts = split_into_parts(self._files.diff(), self._settings.part_size)
        review = self._begin(len(parts), unfinished)
        before = review.usage
        try:
            self._review_parts(review, parts, rounds)
            review.unfinished = None
        except ReviewError as error:
            review.unfinished = self._clean(str(error))
        review.usage = before + self._budget.usage
        if review.findings or review.finished_parts:
            self._save(review, rounds)
        if review.unfinished and not (review.findings or self.new_secrets):
            kept = f" {len(review.finished_parts)} of {len(parts)} parts are kept." if review.finished_parts else ""
            raise ReviewError(
                f"no verdict: {review.unfinished} This took {self._budget.usage}, and used no round.{kept}"
            )
        return review

    def _begin(self, parts: int, unfinished: Sequence[Review]) -> Review:
        """Returns the review so far. Finished parts count under the same terms, and their findings under any."""
        criteria, files = self._request.criteria, self._files
        binary = [file.path for file in self._change.files if file.binary and file.path not in files.withheld]
        more = f" and {len(binary) - _NAMED_FILES} more" if len(binary) > _NAMED_FILES else ""
        same = (each for each in unfinished if (each.commit, each.terms) == (self._change.head, self.terms))
        review = next(same, None) or Review(
            commit=self._change.head,
            tip=self._change.tip.id,
            origin=digest(self._change.tip.origin),
            time=time.time(),
            terms=self.terms,
            prompt_source=self._definition.source,
            criteria=replace(criteria, text=self._clean(files.mask(criteria.text.strip()))) if criteria else None,
            tests=None,
            parts=parts,
            usage=Usage(),
            findings=[],
            checked=[],
            notes=[f"Binary, so not reviewed: {', '.join(binary[:_NAMED_FILES])}{more}."] if binary else [],
            withheld=files.withheld,
        )
        review.findings = merged(each for old in unfinished for each in old.findings)
        review.unfinished = "it was interrupted."
        return review

    def _review_parts(self, review: Review, parts: Sequence[str], rounds: Rounds) -> None:
        waiting = {number: part for number, part in enumerate(parts, 1) if digest(part) not in review.finished_parts}
        if not waiting:
            return
        self._budget.require(estimate_tokens(list(waiting.values())))
        before, files, settings = review.usage, self._files, self._settings
        with closing(connect(settings)) as model:
            tests = self._run_tests()
            review.tests = tests.outcome if tests else None
            criteria = review.criteria.text if review.criteria else None
            paths = [file.path for file in self._change.files]
            left_out = [f"{path} ({files.withheld[path]})" for path in paths if path in files.withheld]
            prompt = Prompt(files.mask(self._definition.text), criteria, files.measurements(), paths, left_out, tests)
            for number, part in waiting.items():
                subject = f"part {number} of {len(parts)}" if len(parts) > 1 else "the diff"
                self._progress(f"Sending {subject} to {settings.model} at {settings.server}.")
                conversation = Conversation(model, settings, files, self._budget)
                answer = conversation.run(prompt.system(), prompt.request(part, number, len(parts)))
                review.findings = merged([*review.findings, *map(self._clean_finding, answer.findings)])
                review.checked = list(dict.fromkeys([*review.checked, *map(self._clean, answer.checked)]))
                review.notes = list(dict.fromkeys([*review.notes, *answer.notes]))
                review.finished_parts.append(digest(part))
                review.usage = before + self._budget.usage
                self._save(review, rounds)

    def _save(self, review: Review, rounds: Rounds) -> None:
        review.withheld = review.withheld | self._files.withheld
        review.masked = sorted({*review.masked, *self._files.masked})
        review.read = sorted({*review.read, *self._files.read})
        rounds.save(review)

    def _run_tests(self) -> CommandResult | None:
        if not (command := self._request.test_command):
            return None
        self._progress("Running the test command in a throwaway checkout.")
        phrases = self._files.phrases_to_mask(command)
        return run_tests(command, self._change.snapshots["head"], self._settings.timeout, phrases)

    def _clean_finding(self, finding: Finding) -> Finding:
        # A verified path is the repository's own, even if some password is spelt like a part of it.
        written = ("problem", "trigger") if finding.verified else ("file", "problem", "trigger")
        return finding.model_copy(update={name: self._clean(getattr(finding, name)) for name in written})

    def _clean(self, text: str) -> str:
        return mask_phrases(text, self._secrets)
