"""The change under review, and what git knows about it that the reviewer must not."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from parsimony.core.errors import MissingPrerequisiteError
from parsimony.core.measurement import Measurement
from parsimony.git.attribution import attribute, same_model
from parsimony.git.branch import change_patches, measure_patch, team_scope
from parsimony.git.patches import LanguagePatch
from parsimony.git.repository import Repository
from parsimony.review.base_files import BaseFiles
from parsimony.review.diff import FileDiff, diff_files
from parsimony.review.rounds import current_branch
from parsimony.review.snapshot import Snapshot
from parsimony.review.tools import Snapshots

_SHORTEST_PHRASE = 6  # withholding "fix" or "test" would garble a test's output, and hide nothing


@dataclass(frozen=True)
class Change:
    """`git diff BASE...HEAD`. The commits are fixed at the start, so that a commit made meanwhile changes nothing."""

    repository: Repository
    base: BaseFiles
    merge_base: str
    head: str

    @classmethod
    def of_current_branch(cls, repository: Repository, base: str | None) -> Self:
        base_files = BaseFiles(repository, base or repository.default_branch())
        return cls(repository, base_files, repository.merge_base(base_files.name), repository.commit("HEAD"))

    @cached_property
    def snapshots(self) -> Snapshots:
        return {"base": Snapshot(self.repository, self.merge_base), "head": Snapshot(self.repository, self.head)}

    @property
    def is_empty(self) -> bool:
        return self.snapshots["base"].entries == self.snapshots["head"].entries

    @cached_property
    def files(self) -> list[FileDiff]:
        return diff_files(self.snapshots["base"], self.snapshots["head"])

    @cached_property
    def measurements(self) -> list[Measurement]:
        return [self._measure(patch) for patch in change_patches(self.repository, self.merge_base, self.head)]

    def has_uncommitted_work(self) -> bool:
        if self.repository.git("rev-parse", "--is-inside-work-tree").strip() != b"true":
            return False
        return bool(self.repository.git("status", "--porcelain", "--untracked-files=normal"))

    def was_written_by(self, model: str) -> bool:
        return any(same_model(author, model) for commit in self._commits() for author in attribute(*commit).models)

    def private_phrases(self) -> list[str]:
        """The commits' messages, line by line, the branch's name, and the folder, which may be named for it."""
        phrases = {line.strip() for _, _, message in self._commits() for line in message.splitlines()}
        phrases |= {current_branch(self.repository) or "", str(self.repository.folder)}
        return [phrase for phrase in phrases if len(phrase) >= _SHORTEST_PHRASE]

    def _measure(self, patch: LanguagePatch) -> Measurement:
        """A missing parser leaves the size unknown. It is no reason to go without a review."""
        try:
            return measure_patch(self.repository, self.merge_base, patch, team_scope())
        except MissingPrerequisiteError as error:
            return replace(Measurement.unmeasured("parser_missing", str(error)), language=patch.language)

    def _commits(self) -> list[tuple[str, str, str]]:
        """Each one's author, address and message."""
        options = ("-z", "--no-show-signature", "--encoding=UTF-8", "--format=%an%x00%ae%x00%B")
        log = self.repository.git("log", *options, f"{self.base.commit}..{self.head}", "--")
        fields = log.decode("utf-8", "replace").split("\0")
        return list(zip(fields[0::3], fields[1::3], fields[2::3], strict=False))
