"""Parses a run of whole statements apart from its file."""

import ast
from typing import NamedTuple

from parsimony.core.caching import BoundedCache
from parsimony.core.errors import SourceSyntaxError
from parsimony.languages.base import Units
from parsimony.languages.python.logical_lines import is_plain_text
from parsimony.languages.python.nodes import without_docstring
from parsimony.languages.python.outline import Block, Outline
from parsimony.languages.python.parsing import parse_module
from parsimony.languages.python.units import walk

# Deeper pieces are left to the whole-file way, as their place in the file could put them past a limit.
_MAX_DEPTH = 60
_UNIT_BYTES = 160


class Piece(NamedTuple):
    units: Units
    starts: dict[int, int]  # by a statement's line, where its units start


_NOTHING = Piece(Units(), {})
_base_pieces: BoundedCache[tuple[object, int, int], Piece] = BoundedCache(128 * 2**20)


def parse_piece(lines: list[bytes], first: int, end: int, block: Block, *, opens_block: bool) -> Piece | None:
    """None unless `lines[first:end]` are whole statements that fit between any two of the block's own."""
    text = b"".join(lines[first:end])
    if not text:
        return _NOTHING
    if not text.endswith(b"\n"):
        text += b"\n"
    if text.endswith((b"\\\n", b"\\\r\n")) or not is_plain_text(text):
        return None
    # The statements around it fail a piece that continues the one before, or that the next one would continue.
    head = b"if 1:\n" + block.indent + b"pass\n" if block.level else b"pass\n\n"
    try:
        statements = parse_module(head + text + block.indent + b"pass\n").body
    except SourceSyntaxError:
        return None
    if block.level:
        wrapper = statements[0]
        if len(statements) > 1 or not isinstance(wrapper, ast.If) or wrapper.orelse:
            return None
        statements = wrapper.body
    statements = statements[1:-1]
    if opens_block and block.has_docstring_slot:
        statements = without_docstring(statements)
    return Piece(*walk(statements, first - 2, _MAX_DEPTH))


def base_piece(outline: Outline, block: Block, start: int, stop: int) -> Piece | None:
    """The block's statements `start:stop`, parsed once for all the patches that touch them."""
    if start == stop:
        return _NOTHING
    first, end = block.firsts[start], block.ends[stop - 1]
    key = (outline.key, first, end)
    piece = _base_pieces.get(key)
    if piece is None and (piece := parse_piece(outline.lines, first, end, block, opens_block=start == 0)):
        units = piece.units  # its extras hold syntax trees, and only the patched side's are looked at
        piece = Piece(Units(units.labels, units.lines, units.nodes, units.complexity, units.definitions), piece.starts)
        _base_pieces.put(key, piece, 1500 + sum(map(len, units.labels)) + _UNIT_BYTES * len(units.labels))
    return piece
