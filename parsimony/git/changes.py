"""Sorts the files of a team's change: which count, in which language, and why the others do not."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from posixpath import basename

from parsimony.core.errors import BaseUnavailableError, RefusalError
from parsimony.core.exclusion import GENERATED
from parsimony.core.scope import Scope
from parsimony.git.deltas import Delta, ReadEntry, or_empty, with_renames
from parsimony.git.repository import Repository, TreeEntry
from parsimony.git.scope import FileRules, source_language
from parsimony.languages import LANGUAGES

LEFT_SCOPE = "left_scope"
_FAMILIES = {"typescript": "javascript", "c++": "c"}  # a file renamed within one is the same file


@dataclass
class LanguageChanges:
    """The changed files of one language. A renamed file has the language of its new name."""

    language: str
    counted: list[Delta] = field(default_factory=list)
    excluded: dict[Delta, str] = field(default_factory=dict)  # with the reason
    entering: list[str] = field(default_factory=list)  # paths at which the base has a file that did not count
    outside: list[Delta] = field(default_factory=list)  # files that do not count, and that code may have moved into
    noticed: list[str] = field(default_factory=list)  # files that count, but gain a generator's notice
    fault: BaseUnavailableError | RefusalError | None = None  # why it is not known what changed


class TeamChange:
    """One change's source files, judged by their paths. No source file is read until `judged`."""

    def __init__(
        self, repository: Repository, base: str | None, deltas: Sequence[Delta], scope: Scope, header: str = "c"
    ) -> None:
        """`base` is the commit whose attributes hold, and `header` the language of `.h` files."""
        self._rules = FileRules(repository, base, scope, (delta.path for delta in deltas))
        self._header = header
        self._created = [new for old, new in deltas if new and new.is_file and not old]
        self.by_path: dict[str, LanguageChanges] = {}
        for delta in deltas:
            if language := source_language(delta.versions[-1], header):
                changes = self.by_path.setdefault(language, LanguageChanges(language))
                try:
                    reason = self._rules.by_path(delta.versions[-1], language)
                except BaseUnavailableError as error:
                    changes.fault, reason = error, None
                if reason:
                    changes.excluded[delta] = reason
                else:
                    changes.counted.append(delta)

    def languages(self, chosen: Collection[str] = ()) -> list[str]:
        """The languages with unit rules that are touched within `scope.only`, and among `chosen` if any are."""
        return sorted(
            name
            for name, changes in self.by_path.items()
            if name in (chosen or LANGUAGES) and (changes.counted or set(changes.excluded.values()) != {"scope.only"})
        )

    def blobs(self, chosen: Collection[str] = ()) -> Iterator[str]:
        """Yields the ids of the blobs that judging the chosen languages, and writing their patches, may read."""
        languages = self._with_families(chosen)
        edited = {_family(changes.language) for changes in languages if any(old for old, _ in changes.counted)}
        for changes in languages:
            # Code may have moved into an excluded file, and Python's flags look at what is imported from one.
            searched = _family(changes.language) in edited or (changes.counted and changes.language == "python")
            deltas = [*changes.counted, *(changes.excluded if searched else ())]
            yield from (version.blob for delta in deltas for version in delta.versions if version.is_file)
            yield from (
                new.blob for new in self._destinations([old for old, new in changes.counted if old and not new])
            )

    def judged(self, read: ReadEntry, chosen: Collection[str] = ()) -> list[LanguageChanges]:
        """Returns the chosen languages' changes, judged by content too, and with renames paired."""
        families: dict[str, list[LanguageChanges]] = defaultdict(list)
        for changes in self._with_families(chosen):
            families[_family(changes.language)].append(self._by_content(changes, read))
        for family in families.values():
            self._pair_renames({changes.language: changes for changes in family if not changes.fault}, read)
        found = {changes.language: changes for family in families.values() for changes in family}
        touched = (found[name] for name in self.languages(chosen))
        return [changes for changes in touched if changes.counted or changes.excluded or changes.fault]

    def _with_families(self, chosen: Collection[str]) -> list[LanguageChanges]:
        families = set(map(_family, self.languages(chosen)))
        return [changes for name, changes in self.by_path.items() if _family(name) in families]

    def _by_content(self, by_path: LanguageChanges, read: ReadEntry) -> LanguageChanges:
        changes = LanguageChanges(by_path.language, excluded=dict(by_path.excluded), fault=by_path.fault)
        try:
            for delta in by_path.counted:
                before, after = (
                    each and self._rules.by_content(each.path, changes.language, read(each)) for each in delta
                )
                if delta.old and not before and after in (None, GENERATED):  # a notice added later hides nothing
                    changes.counted.append(delta)
                    changes.noticed += [delta.path] if after else []
                elif delta.new and not after:
                    changes.counted.append(Delta(None, delta.new))
                    changes.entering += [delta.path] if delta.old else []
                else:
                    changes.excluded[delta] = after or before or ""
        except (BaseUnavailableError, RefusalError) as error:
            changes.fault = error
        return changes

    def _pair_renames(self, family: dict[str, LanguageChanges], read: ReadEntry) -> None:
        """Pairs each deleted file with a new one that counts, or else with one that does not: that is no deletion."""
        counted = [delta for changes in family.values() for delta in changes.counted]
        noticed = {
            delta
            for name, changes in family.items()
            for delta in self.by_path[name].counted
            if not delta.old and changes.excluded.get(delta) == GENERATED
        }
        counted = [delta for delta in with_renames([*counted, *noticed], read, by_stem=True) if delta not in noticed]
        arrived = {new for _, new in counted if new}
        deleted = [old for old, new in counted if old and not new]
        elsewhere = [new for new in self._destinations(deleted) if new not in arrived]
        moves = with_renames(
            [*(Delta(old, None) for old in deleted), *(Delta(None, new) for new in elsewhere)], or_empty(read)
        )
        left = {Delta(old, None) for old, new in moves if old and new}
        excluded = (delta for changes in family.values() for delta in changes.excluded)
        outside = [
            delta
            for delta in {*excluded, *(Delta(None, new) for new in elsewhere)}
            if delta.new and delta.new.is_file and delta.new not in arrived
        ]
        for changes in family.values():
            changes.noticed += [new.path for old, new in changes.excluded if new and new in arrived]
            changes.counted, changes.outside = [], outside
            changes.excluded = {delta: why for delta, why in changes.excluded.items() if delta.new not in arrived}
        for delta in counted:
            changes = family[source_language(delta.versions[-1], self._header) or ""]
            if delta in left:
                changes.excluded[delta] = LEFT_SCOPE
            else:
                changes.counted.append(delta)

    def _destinations(self, deleted: Sequence[TreeEntry]) -> list[TreeEntry]:
        """The new files that the deleted ones may have become: those with the same content, stem or extension."""
        keys = {key for old in deleted for key in _likeness(old)}
        return [new for new in self._created if not keys.isdisjoint(_likeness(new))] if keys else []


def _family(language: str) -> str:
    return _FAMILIES.get(language, language)


def _likeness(entry: TreeEntry) -> tuple[str, str, str]:
    name = basename(entry.path)
    return entry.blob, name.partition(".")[0], "." + _family(source_language(entry) or name)
