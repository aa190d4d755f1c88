"""The fast path of every language but Python: a base is parsed once, and of a change only what is near an edit."""

from abc import abstractmethod
from collections.abc import Set
from dataclasses import replace

from parsimony.core.caching import BoundedCache
from parsimony.core.changes import FileChange
from parsimony.core.errors import SourceSyntaxError, TooLargeError
from parsimony.languages.base import Comparison, Language, Units
from parsimony.languages.outline import Outlined, blanked, plan_cuts, spliced, worth_cutting

_CACHE_BYTES = 128 * 2**20
_BYTES_PER_UNIT = 150  # its label, its line, and its share of the outline
_bases: BoundedCache[tuple[Language, str, bytes], Outlined] = BoundedCache(_CACHE_BYTES)


class IncrementalLanguage(Language):
    @abstractmethod
    def read(self, source: bytes, dialect: str, marked: Set[int] | None) -> Outlined:
        """As `parse`, and with the marks that are on the `marked` lines. None stands for every line."""

    def dialect(self, path: str) -> str:
        """What in a file's path changes how it parses."""
        return ""

    def parse(self, source: bytes, path: str) -> Units:
        return self.read(source, self.dialect(path), frozenset()).units

    def compare(self, change: FileChange) -> Comparison | None:
        dialect = self.dialect(change.path)
        if not change.before or dialect != self.dialect(change.old_path or change.path):
            return None
        base = self._base(change.before, dialect)
        if not change.after:
            return Comparison(base.units, Units(), is_whole=True)
        after = self._near_edits(base, change, dialect) or self.parse(change.after, change.path)
        return Comparison(base.units, after, is_whole=True)

    def _base(self, source: bytes, dialect: str) -> Outlined:
        key = (self, dialect, source)
        if (base := _bases.get(key)) is None:
            base = self.read(source, dialect, None)
            base = Outlined(_with_shared_labels(base.units), worth_cutting(base.lists), base.depth)
            _bases.put(key, base, len(source) + _BYTES_PER_UNIT * (len(base.units.labels) + 10))
        return base

    def _near_edits(self, base: Outlined, change: FileChange, dialect: str) -> Units | None:
        cuts = plan_cuts(base.lists, change.edits)
        if not cuts:
            return None
        try:
            rest = self.read(
                blanked(change.after_lines, cuts), dialect, {line for cut in cuts for line in cut.neighbours}
            )
        except (SourceSyntaxError, TooLargeError):
            return None  # blanking may be to blame
        return spliced(base, rest, cuts)


def _with_shared_labels(units: Units) -> Units:
    """Equal labels become one object, which every attempt then copies, compares and looks up sooner."""
    first: dict[str, str] = {}
    return replace(units, labels=list(map(first.setdefault, units.labels, units.labels)))
