"""Who wrote each change: the built-in marks, then the config's, then the overrides."""

from parsimony.git.attribution import Attribution, attribute, combine
from pipeline.sources.history.config import HistorySpec
from pipeline.sources.history.labels import Label, label_of
from pipeline.sources.history.log import Change, Commit, Log
from pipeline.sources.history.overrides import match_overrides, overridden


class Authors:
    def __init__(self, spec: HistorySpec, log: Log) -> None:
        self._patterns = [mark.compiled() for mark in spec.marks]
        self._bots = set(spec.bots)
        self._overrides, self.unmatched_overrides = match_overrides(spec.overrides, log.commits)

    def label(self, change: Change) -> Label:
        commits = [change.commit, *change.brought]
        whole = combine(
            merges=[self._of_commit(commit) for commit in commits if len(commit.parents) > 1],
            commits=[self._of_commit(commit) for commit in commits if len(commit.parents) <= 1],
        )
        return label_of(overridden(whole, self._overrides.get(change.commit.id)))

    def _of_commit(self, commit: Commit) -> Attribution:
        found = attribute(commit.author_name, commit.author_email, commit.message, self._patterns)
        if not found.marks and self._bots & {commit.author_name.lower(), commit.author_email.lower()}:
            found = Attribution(bot=commit.author_name.lower() or commit.author_email.lower())
        return overridden(found, self._overrides.get(commit.id))
