"""The units and figures of one changed file."""

from contextlib import suppress
from typing import NamedTuple

from parsimony.core import alignment
from parsimony.core.changes import FileChange
from parsimony.core.errors import RefusalError, SourceSyntaxError, TooLargeError
from parsimony.core.limits import MAX_ALIGNMENT
from parsimony.languages.base import Comparison, Language, Units


class FileSyntaxError(RefusalError):
    status = SourceSyntaxError.status


class Figures(NamedTuple):
    net_units: int
    units_added: int
    units_deleted: int
    churn: int
    structural_churn: int
    ast_delta: int
    complexity_delta: int


class ComparedFile(NamedTuple):
    change: FileChange
    comparison: Comparison
    figures: Figures

    def whole(self, language: Language) -> Comparison:
        """All units before and after. The file is parsed again only if `comparison` may leave some out."""
        return self.comparison if self.comparison.is_whole else whole_comparison(self.change, language)


def compare_file(change: FileChange, language: Language, *, whole_file: bool) -> ComparedFile:
    try:
        if not whole_file and (compared := _fast(change, language)):
            return compared
        comparison = whole_comparison(change, language)
        return ComparedFile(change, comparison, _figures(comparison))
    except TooLargeError as error:
        raise TooLargeError(f"{change.path}: {error}") from None


def _fast(change: FileChange, language: Language) -> ComparedFile | None:
    with suppress(SourceSyntaxError, TooLargeError):
        if comparison := language.compare(change):
            figures = _figures(comparison)
            # The limit counts units that this way may have left out, of which there are fewer than two to a byte.
            if figures.churn * 2 * (len(change.before) + len(change.after)) <= MAX_ALIGNMENT:
                return ComparedFile(change, comparison, figures)
    return None


def whole_comparison(change: FileChange, language: Language) -> Comparison:
    before = _parse(change.before, change.old_path or change.path, "before", language)
    return Comparison(before, _parse(change.after, change.path, "after", language), is_whole=True)


def _parse(source: bytes, path: str, side: str, language: Language) -> Units:
    try:
        return language.parse(source, path) if source else Units()
    except SourceSyntaxError as error:
        place = f"{path}:{error.line}" if error.line else path
        raise FileSyntaxError(f"{place}: {error.cause} ({side} the patch)") from None


def _figures(comparison: Comparison) -> Figures:
    before, after = comparison.before, comparison.after
    old, new = comparison.aligned or (before.labels, after.labels)
    net = len(new) - len(old)
    churn, structural = alignment.churns(old, new)
    added, deleted = (churn + net) // 2, (churn - net) // 2
    nodes, complexity = after.nodes - before.nodes, after.complexity - before.complexity
    return Figures(net, added, deleted, churn, structural, nodes, complexity)
