"""Builds a benchmark in which each accepted change is a task, and its one attempt has a row for each language."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from parsimony.core.errors import InputError
from parsimony.core.measurement import printable
from parsimony.git.branch import check_paths, team_scope
from parsimony.git.deltas import list_deltas
from parsimony.git.patches import LanguageChanges, changes_by_language, write_patch
from parsimony.git.repository import GitError
from pipeline.model.benchmark import Attempt, Benchmark, Submission, Task
from pipeline.repos.bases import BaseSource
from pipeline.repos.clones import RepositoryBases
from pipeline.sources.history.authors import BOT, Authors, Label
from pipeline.sources.history.config import HistorySpec
from pipeline.sources.history.log import Change, Commit, read_log
from pipeline.sources.history.origin import open_origin

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST_SECOND = 253_402_300_799  # of the year 9999; git stores later ones


@dataclass(frozen=True)
class _LabelledChange:
    change: Change
    label: Label
    languages: list[LanguageChanges]


class History:
    """The changes that a branch accepted, read from its commits and trees. No blob is read until `benchmark`."""

    def __init__(self, spec: HistorySpec, cache: Path | None = None) -> None:
        self._origin = origin = open_origin(spec.repo, cache)
        tip = origin.tip(spec.tip or spec.branch)
        self.spec = spec.model_copy(update={"repo": origin.location, "tip": tip})
        self._scope = team_scope(spec.scope.as_scope())
        try:
            self._log = read_log(origin.repository, tip)
            self._changes = [change for change in self._log.changes if self._is_in_period(change.commit)]
            pairs = [(change.base, change.commit.id) for change in self._changes]
            listings = list(list_deltas(origin.repository, pairs))
            check_paths(self._scope, origin.repository, [tip], (delta.path for each in listings for delta in each))
        except GitError as error:
            raise InputError(
                f"cannot read the commits and trees of {origin.location} ({error}). Use a whole clone, or its URL."
            ) from error
        languages = [changes_by_language(deltas, self._scope, spec.languages) for deltas in listings]
        self._authors = Authors(spec, self._log)
        self._accepted = [
            _LabelledChange(change, self._authors.label(change), own)
            for change, own in zip(self._changes, languages, strict=True)
            if own
        ]

    @property
    def counted_languages(self) -> frozenset[str]:
        """The languages that need a parser: a script among a Python project's docs is no reason to install Node."""
        return frozenset(changed.language for each in self._accepted for changed in each.languages if changed.counted)

    @property
    def location(self) -> str:
        return self._origin.location

    @property
    def bases(self) -> BaseSource:
        return RepositoryBases(self._origin.repository.folder, self._origin.repository.is_git_dir)

    def benchmark(self) -> Benchmark:
        """Fetches the blobs that are needed, and returns the changes as tasks."""
        self._origin.fetch_blobs(
            {blob for each in self._accepted for changed in each.languages for blob in changed.blobs}
        )
        name = printable(self._origin.name)
        tasks = [
            Task(each.change.commit.id, name, each.change.base, each.languages[0].language) for each in self._accepted
        ]
        authors = sorted({each.label.submission for each in self._accepted})
        return Benchmark(
            name=self.spec.name or name,
            tasks=tasks,
            attempts=self._attempts,
            submissions=[Submission(author, ranked=False, tags=(BOT,) if author == BOT else ()) for author in authors],
            kind="history",
            scope=self._scope,
            config=self.spec.model_dump(mode="json", exclude_defaults=True),
            notes=[printable(text) for text in self._notes()],
        )

    def _is_in_period(self, commit: Commit) -> bool:
        since, until, date = self.spec.since, self.spec.until, _date(commit)
        return (since is None or since <= date) and (until is None or date <= until)

    def _attempts(self) -> Iterator[Attempt]:
        with self._origin.repository as repository:
            for each in self._accepted:
                for changed in each.languages:
                    written = write_patch(changed, repository, self._scope)
                    yield Attempt(
                        each.label.submission,
                        each.change.commit.id,
                        written.patch,
                        outcome="resolved",  # it was accepted
                        origin=f"commit {each.change.commit.id}",
                        unavailable=written.unavailable and printable(written.unavailable),
                        language=changed.language,
                        tool=each.label.tool,
                        model=each.label.model,
                        date=_date(each.change.commit),
                    )

    def _notes(self) -> Iterator[str]:
        yield (
            f"Of {len(self._changes):,} changes up to {str(self.spec.tip)[:12]}, "
            f"{len(self._accepted):,} touch a language and path that was measured; the others have no row."
        )
        cut_off, since = self._log.cut_off, self.spec.since
        if cut_off and (since is None or since <= _date(cut_off)):
            yield (
                f"The clone is shallow: commit {cut_off.id[:12]} of {_date(cut_off):%Y-%m-%d} and all before it are "
                "cut off, and not measured. To get them, run: git fetch --unshallow"
            )
        if merges := sum(each.change.partly_seen for each in self._accepted):
            yield f"The clone is shallow: {merges:,} of the merges may bring in marks that are cut off."
        if unmatched := self._authors.unmatched_overrides:
            yield f"{len(unmatched):,} of the overrides name no commit of this branch, the first at {unmatched[0]}."


def _date(commit: Commit) -> datetime:
    return _EPOCH + timedelta(seconds=min(commit.time, _LAST_SECOND))
