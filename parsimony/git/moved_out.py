"""Finds code that a change cuts from a file that counts, and pastes into one that does not."""

import re
from collections.abc import Iterator, Sequence, Set

from parsimony.core.changes import split_lines

FEWEST_LINES = 5  # fewer, such as a few imports, may be the same by chance
_SAME_BLOCK = re.compile(rb"[])}{]|(?:end|else|elif|elsif|except|finally|catch|rescue|ensure|when)\b")


def lines_of(content: bytes) -> set[bytes]:
    """The lines that are not blank, without their indentation."""
    return set(map(bytes.strip, content.split(b"\n"))) - {b""}


def moved_lines(before: bytes, moved: Set[bytes], there: Set[bytes]) -> list[int]:
    """The lines, from 0, of the indented blocks that hold a line of `moved`, and are `there` whole."""
    lines = split_lines(before)
    texts = [line.strip() for line in lines]
    runs: list[list[int]] = [[]]
    covered = 0
    for start in range(len(lines)):
        if start < covered or not texts[start]:
            continue
        block = (
            list(_block(lines, texts, start)) if texts[start] in there and not _SAME_BLOCK.match(texts[start]) else []
        )
        if any(texts[at] in moved for at in block) and all(texts[at] in there for at in block):
            runs[-1] += block
            covered = block[-1] + 1
        elif runs[-1]:
            runs.append([])
    return [at for run in runs if len(run) >= FEWEST_LINES for at in run]


def _block(lines: Sequence[bytes], texts: Sequence[bytes], start: int) -> Iterator[int]:
    """Yields a line, those indented under it, and those that close it. A decorator goes with what follows it."""
    depth, last = _depth(lines[start]), start
    yield start
    for at in range(start + 1, len(lines)):
        if texts[at]:
            goes_on = _SAME_BLOCK.match(texts[at]) or texts[last].startswith((b"@", b"#["))
            if _depth(lines[at]) < depth + (not goes_on):
                return
            yield (last := at)


def _depth(line: bytes) -> int:
    return len(line) - len(line.lstrip())
