"""Builds a benchmark in which each accepted change is a task, and its one attempt has a row for each language."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from parsimony.core.errors import BaseUnavailableError, InputError
from parsimony.core.measurement import printable
from parsimony.git.branch import language_of_headers
from parsimony.git.changes import TeamChange
from parsimony.git.deltas import entry_reader, list_deltas
from parsimony.git.patches import write_patch
from parsimony.git.running import GitError
from parsimony.git.scope import NO_UNIT_RULES, attribute_blobs, check_paths, team_scope
from parsimony.git.team_config import TeamConfig, config_blobs, read_team_config
from parsimony.languages import LANGUAGES
from pipeline.model.benchmark import Attempt, Benchmark, Submission, Task
from pipeline.model.config import ScopeConfig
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
    files: TeamChange
    languages: list[str]


class History:
    """The changes that a branch accepted, read from its commits and trees. No source file is read until `benchmark`."""

    def __init__(self, spec: HistorySpec, cache: Path | None = None) -> None:
        """A `spec` without a tip is a new one, and takes in the scope of the repository's config."""
        self._origin = origin = open_origin(spec.repo, cache)
        tip = origin.tip(spec.tip or spec.branch)
        try:
            with origin.repository:
                scope = spec.scope if spec.tip else self._with_team_config(spec.scope, tip)
                self.spec = spec.model_copy(update={"repo": origin.location, "tip": tip, "scope": scope})
                self._scope = team_scope(scope.as_scope())
                self._log = read_log(origin.repository, tip)
                self._changes = [change for change in self._log.changes if self._is_in_period(change.commit)]
                self._files = self._changed_files(tip)
        except (GitError, BaseUnavailableError) as error:
            raise InputError(
                f"cannot read the commits and trees of {origin.location} ({error}). Use a whole clone, or its URL."
            ) from error
        self._authors = Authors(spec, self._log)
        self._accepted = [
            _LabelledChange(change, self._authors.label(change), files, languages)
            for change, files in zip(self._changes, self._files, strict=True)
            if (languages := files.languages(spec.languages))
        ]

    @property
    def counted_languages(self) -> frozenset[str]:
        """The languages that need a parser: a script among a Python project's docs is no reason to install Node."""
        return frozenset(name for each in self._accepted for name in each.languages if each.files.by_path[name].counted)

    @property
    def location(self) -> str:
        return self._origin.location

    @property
    def bases(self) -> BaseSource:
        return RepositoryBases(self._origin.repository.folder, self._origin.repository.is_git_dir)

    def benchmark(self) -> Benchmark:
        """Fetches the blobs that are needed, and returns the changes as tasks."""
        self._origin.fetch_blobs({blob for each in self._accepted for blob in each.files.blobs(self.spec.languages)})
        name = printable(self._origin.name)
        tasks = [Task(each.change.commit.id, name, each.change.base, each.languages[0]) for each in self._accepted]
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

    def _with_team_config(self, given: ScopeConfig, tip: str) -> ScopeConfig:
        self._origin.fetch_blobs(config_blobs(self._origin.repository, tip))
        scope = read_team_config(self._origin.repository, tip).with_flags(TeamConfig(scope=given.as_scope())).scope
        return given.model_copy(update={key: list(getattr(scope, key)) for key in ("include", "exclude", "only")})

    def _changed_files(self, tip: str) -> list[TeamChange]:
        """Each change's files, judged with the attributes that its own base has."""
        repository = self._origin.repository
        pairs = [(change.base, change.commit.id) for change in self._changes]
        listed = [(base, deltas) for (base, _), deltas in zip(pairs, list_deltas(repository, pairs), strict=True)]
        paths = list({delta.path for _, deltas in listed for delta in deltas})
        check_paths(self._scope, repository, [tip], paths)
        self._origin.fetch_blobs(
            {
                blob
                for base, deltas in listed
                for blob in attribute_blobs(repository, base, (each.path for each in deltas)).values()
            }
        )
        header = language_of_headers(repository, tip, paths)
        return [TeamChange(repository, base, deltas, self._scope, header) for base, deltas in listed]

    def _is_in_period(self, commit: Commit) -> bool:
        since, until, date = self.spec.since, self.spec.until, _date(commit)
        return (since is None or since <= date) and (until is None or date <= until)

    def _attempts(self) -> Iterator[Attempt]:
        with self._origin.repository as repository:
            for each in self._accepted:
                read = entry_reader(repository)
                for changed in each.files.judged(read, self.spec.languages):
                    written = write_patch(changed, read)
                    yield Attempt(
                        each.label.submission,
                        each.change.commit.id,
                        written.patch,
                        outcome="resolved",  # it was accepted
                        origin=f"commit {each.change.commit.id}",
                        unavailable=printable(str(written.fault)) if written.fault else None,
                        language=changed.language,
                        tool=each.label.tool,
                        model=each.label.model,
                        date=_date(each.change.commit),
                        subject=each.change.commit.message.strip().partition("\n")[0].strip(),
                    )

    def _notes(self) -> Iterator[str]:
        yield (
            f"Of {len(self._changes):,} changes up to {str(self.spec.tip)[:12]}, "
            f"{len(self._accepted):,} touch a language and path that was measured; the others have no row."
        )
        skipped = Counter(
            name
            for files in self._files
            for name, changes in files.by_path.items()
            if NO_UNIT_RULES in changes.excluded.values()
            or (changes.counted and name not in (self.spec.languages or LANGUAGES))
        )
        for why, has_rules in (("they have no unit rules", False), ("--language leaves them out", True)):
            if named := [
                f"{name} ({count:,})" for name, count in skipped.most_common() if (name in LANGUAGES) == has_rules
            ]:
                yield f"Languages skipped, as {why}, with the changes that touch each: {', '.join(named)}."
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
