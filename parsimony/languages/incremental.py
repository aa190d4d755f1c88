"""Parses only what is near an edit, in every language but Python: the rest is cut, and comes from the cached base.

The parsers' own incremental modes do not serve. TypeScript's consumes the base's tree, so it cannot take a second
attempt, and tree-sitter's would keep every base's tree in memory and still leave a tree to walk.
"""

from abc import abstractmethod
from collections.abc import Set
from dataclasses import replace

from parsimony.core.caching import cache_up_to
from parsimony.core.changes import FileChange
from parsimony.core.errors import SourceSyntaxError, TooLargeError
from parsimony.languages.base import BaseSyntaxError, Comparison, Language, Units
from parsimony.languages.cuts import ParsedFile, blanked, plan_cuts, worth_cutting
from parsimony.languages.splicing import spliced, with_unlisted_apart
from parsimony.languages.unparsed import FirstError, Refused, search_refused_lines

_STUBS = ("x", "x()", "if (x)")
_BYTES_PER_UNIT = 150  # its label, its line, and its share of the outline


class IncrementalLanguage(Language):
    stubs: tuple[str, ...] = ()  # the heads of its constructs that may stand in for a refused line, besides `_STUBS`

    @abstractmethod
    def read(self, source: bytes, dialect: str, marked: Set[int] | None) -> ParsedFile:
        """Parses a file, and notes the items that start on the `marked` lines. None stands for every line."""

    def dialect(self, path: str) -> str:
        """What in a file's path changes how it parses."""
        return ""

    def parse(self, source: bytes, path: str) -> Units:
        return with_unlisted_apart(self.read(source, self.dialect(path), frozenset()).units)

    def refused_lines(self, source: bytes, path: str) -> list[Refused]:
        return search_refused_lines(source, self.error_finder(path), [stub.encode() for stub in (*_STUBS, *self.stubs)])

    def error_finder(self, path: str) -> FirstError:
        """A function that gives a text's first syntax error. It is called with many texts that differ little."""

        def first_error(source: bytes) -> SourceSyntaxError | None:
            try:
                self.parse(source, path)
            except SourceSyntaxError as error:
                return error.with_traceback(None)
            return None

        return first_error

    def compare(self, change: FileChange) -> Comparison | None:
        dialect = self.dialect(change.path)
        if not change.before or dialect != self.dialect(change.old_path or change.path):
            return None
        base = self._base(change.before, dialect)
        if isinstance(base, SourceSyntaxError):
            raise BaseSyntaxError(base.line, base.cause)
        if not change.after:
            return _comparison(base.units, Units())
        near = self._near_edits(base, change, dialect)
        return near or _comparison(base.units, self.read(change.after, dialect, frozenset()).units)

    @cache_up_to(128 * 2**20)
    def _base(self, source: bytes, dialect: str) -> tuple[ParsedFile | SourceSyntaxError, int]:
        try:
            units, lists, depth = self.read(source, dialect, None)
        except SourceSyntaxError as error:
            return SourceSyntaxError(error.line, error.cause), len(source) + 1000
        size = len(source) + _BYTES_PER_UNIT * (len(units.labels) + 10)
        return ParsedFile(_with_shared_labels(units), worth_cutting(lists), depth), size

    def _near_edits(self, base: ParsedFile, change: FileChange, dialect: str) -> Comparison | None:
        cuts = plan_cuts(base.lists, change.edits)
        if not cuts:
            return None
        try:
            rest = self.read(
                blanked(change.after_lines, cuts), dialect, {line for cut in cuts for line in cut.neighbours}
            )
        except (SourceSyntaxError, TooLargeError):
            return None  # blanking may be to blame
        return spliced(base, rest, cuts, change.edits)


def _comparison(before: Units, after: Units) -> Comparison:
    return Comparison(with_unlisted_apart(before), with_unlisted_apart(after))


def _with_shared_labels(units: Units) -> Units:
    """Equal labels become one object, which every attempt then copies, compares and looks up sooner."""
    first: dict[str, str] = {}
    return replace(units, labels=list(map(first.setdefault, units.labels, units.labels)))
