"""Finds a file's top-level data and other statements, which no language lists among its definitions."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, compress, count

from parsimony.core.caching import cache_up_to
from parsimony.core.changes import VALUE_MARK
from parsimony.flags.edited import EditedFile, EditedSide, indentation
from parsimony.languages.base import BLOCK_END, Definition, numbered_runs, outer_first

NAMELESS = ""

# Told by the text, which works in every language: `a = `, `pub static A: T = `, `static int *a[] = `.
_DATA = re.compile(rb"(?:[\w()]++[ *&]++){0,8}?\$?([\w\x80-\xff]++)(?:\s*+[:\[,][^=]*+|\s*+)=(?![=>])")
_STATEMENT = re.compile(rb"[A-Za-z_$(\x80-\xff]")

# The lines under these belong to the scope around them.
_NAME_LIST = re.compile(
    rb"(?:export |pub(?:\([\w :]*\))? )?(?:(?:import|use)\s|(?:const|let|var)\s*[{(\[])|export\s*\{|[\w:]+::\{"
)
_BRANCH = re.compile(rb"(?:\}\s*)?(?:if|elif|else|try|except|catch|finally|with)\b")
_TOP_BRANCH = re.compile(rb"\n(?=[a-z])%b" % _BRANCH.pattern)
_ZEROS = re.compile(b"\0+")
_NO_HEADER = (b"#", b"//", b")")


class Statement(Definition):
    """Top-level code that is no function or class. Its name is the one that it assigns, or `NAMELESS`."""


def with_old_statements(file: EditedFile) -> EditedFile:
    """The file with its edited top-level data, and the other top-level statements that it drops, as definitions."""
    before = file.before
    if not (found := list(_statements(before, file.change.before, file.change.before_lines, file.is_gone))):
        return file
    any_at_top = any(is_top_level for _, is_top_level in found)
    deleted, added = (_edit_sizes(side) if any_at_top else Counter[int]() for side in (before, file.after))
    old = [
        item
        for item, is_top_level in found
        for edit in [before.edited[item.line]]
        if item.name or file.is_gone or (is_top_level and 4 * added[edit] < deleted[edit])
    ]
    return file._replace(before=before._replace(definitions=outer_first([*before.definitions, *old])))


def with_new_statements(file: EditedFile) -> EditedFile:
    """The file with the top-level data that it adds, as definitions."""
    new = [item for item, _ in _statements(file.after, file.change.after, file.change.after_lines) if item.name]
    return file._replace(after=file.after._replace(definitions=outer_first([*file.after.definitions, *new])))


def _edit_sizes(side: EditedSide) -> Counter[int]:
    sizes = Counter[int]()
    for start, end, edit in numbered_runs(side.units.lines, side.edited):
        sizes[edit] += end - start
    return sizes


def _statements(
    side: EditedSide, source: bytes, lines: Sequence[bytes], is_gone: bool = False
) -> Iterator[tuple[Statement, bool]]:
    """The edited units outside edited definitions, cut at each edit and top-level line, and if each starts at one."""
    numbers = side.units.lines
    unnested = {line for line in side.edited if not indentation(lines[line - 1])}
    if len(unnested) < len(side.edited):
        unnested |= side.edited.keys() & _under_branches(source, lines)
    if not (unnested or is_gone):
        return
    defined = bytearray(len(numbers))
    for _, start, end, *_ in side.definitions:
        defined[start:end] = b"\1" * (end - start)
    runs = numbered_runs(numbers, side.edited)
    spans = [found.span() for start, end, _ in runs for found in _ZEROS.finditer(defined, start, end)]
    edited = unnested.intersection(chain.from_iterable(numbers[start:end] for start, end in spans))
    top_level = {line for line in edited if _STATEMENT.match(lines[line - 1].lstrip())}
    for start, end in _cut_at(top_level, spans, numbers):
        line = side.units.lines[start]
        # The end of a branch that stays around it is among the units only if the whole file was parsed.
        while end > start and side.units.labels[end - 1] == BLOCK_END and indentation(lines[line - 1]) and not is_gone:
            end -= 1
        if end > start:
            match = _DATA.match(lines[line - 1].lstrip()) if line in top_level else None
            name = match[1].decode(errors="replace") if match else NAMELESS
            values = (label.partition(VALUE_MARK)[2].lstrip("$") for label in side.units.labels[start:end])
            yield Statement(name if name in values else NAMELESS, start, end, line), line in top_level


def _cut_at(top_level: set[int], spans: list[tuple[int, int]], numbers: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The spans, cut where the units first reach a top-level line."""
    latest = done = 0
    for start, end in spans:
        for at in compress(count(start), map(top_level.__contains__, numbers[start:end])):
            if at > start and numbers[at] > numbers[at - 1]:
                latest, done = max(latest, *numbers[done:at]), at
                if numbers[at] > latest:
                    yield start, at
                    start = at
        yield start, end


@cache_up_to(16 * 2**20, key=lambda source, lines: source)
def _under_branches(source: bytes, lines: Sequence[bytes]) -> tuple[set[int], int]:
    """The lines that are under nothing but branches."""
    found: set[int] = set()
    start = done = 0
    for branch in _TOP_BRANCH.finditer(b"\n" + source):
        start, done = start + source.count(b"\n", done, branch.start()), branch.start()
        end = next((at for at in range(start + 1, len(lines)) if lines[at][:1].isalpha()), len(lines))
        found.update(line for line, scope in enumerate(scopes(lines[start:end]), start + 1) if scope == (0, False))
    return found, 1000 + len(source) + 100 * len(found)


def scopes(lines: Sequence[bytes]) -> Iterator[tuple[int, bool]]:
    """For each line, its indentation without the branches and lists of names around it, and whether it is in a list."""
    headers: list[tuple[int, int, bytes]] = []  # the indentation, scope and text of the lines that it lies under
    for line in lines:
        depth, text = indentation(line), line.strip()
        if not text or text.startswith(_NO_HEADER):
            yield depth, False
            continue
        while headers and headers[-1][0] >= depth:
            headers.pop()
        _, outer, header = headers[-1] if headers else (0, 0, b"")
        is_listed = bool(_NAME_LIST.match(header))
        scope = outer if is_listed or _BRANCH.match(header) else depth
        headers.append((depth, scope, text))
        yield scope, is_listed
