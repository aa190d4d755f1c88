"""Compares a change by parsing only the statements that it touches."""

from itertools import chain

from parsimony.core.changes import FileChange
from parsimony.languages.base import Comparison, Definition, Units
from parsimony.languages.python.gaps import aligned_labels
from parsimony.languages.python.logical_lines import may_set_encoding
from parsimony.languages.python.outline import Outline, outline_of
from parsimony.languages.python.regions import RegionFinder


def compare(change: FileChange) -> Comparison | None:
    outline = outline_of(change.before, change.before_lines) if change.before and change.after else None
    if outline is None or _changes_how_it_is_read(change, outline):
        return None
    regions = RegionFinder(outline, change.after_lines).find(outline.module, change.edits)
    if regions is None:
        return None
    before, after = _joined([region.before for region in regions]), _joined([region.after for region in regions])
    if len(regions) < 2:
        return Comparison(before, after)
    aligned = aligned_labels(outline, regions)
    return Comparison(before, after, aligned) if aligned else None


def _changes_how_it_is_read(change: FileChange, outline: Outline) -> bool:
    if change.edits and change.edits[0].old_start < 2 and may_set_encoding(change.after_lines):
        return True
    # Some versions check a future import while they parse, but only at the top of a file.
    return any(
        b"__future__" in b"".join(change.after_lines[edit.new_start : edit.new_end])
        or edit.old_start <= outline.last_future_import
        for edit in change.edits
    )


def _joined(parts: list[Units]) -> Units:
    if len(parts) == 1:
        return parts[0]
    labels: list[str] = []
    definitions: list[Definition] = []
    for part in parts:
        shift = len(labels)
        definitions += [
            Definition(name, start + shift, end + shift, line) for name, start, end, line in part.definitions
        ]
        labels += part.labels
    return Units(
        labels,
        list(chain.from_iterable(part.lines for part in parts)),
        sum(part.nodes for part in parts),
        sum(part.complexity for part in parts),
        definitions,
        [extra for part in parts for extra in part.extras],
    )
