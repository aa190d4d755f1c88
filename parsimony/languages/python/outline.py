"""Where a base file's statements and blocks lie, found from indentation alone and only where a patch looks."""

import re
from bisect import bisect_left
from typing import NamedTuple

from parsimony.core.caching import BoundedCache
from parsimony.core.errors import RefusalError
from parsimony.core.limits import MAX_DEPTH
from parsimony.languages.python.logical_lines import LogicalLines, is_plain_text, may_set_encoding, split_logical_lines
from parsimony.languages.python.parsing import parse_module, surely_parses
from parsimony.languages.python.units import walk

LATER_CLAUSE = re.compile(rb"[ \t]*(?:else|elif|except|finally)(?![\w\x80-\xff])")
_DEFINITION = re.compile(rb"[ \t]*(?:def|class|async[\s\\]+def)(?![\w\x80-\xff])")
_STRING_START = re.compile(rb"""[ \t]*(?:\(|[rRuU]?["'])""")
_FUTURE_IMPORT = re.compile(rb"(?:^|;)[ \t]*+from[\s\\]++__future__", re.MULTILINE)
_MAX_LEVEL = 30  # Python allows 99 indents, and a piece that is parsed alone may add 60

_outlines: "BoundedCache[bytes, Outline | bool]" = BoundedCache(96 * 2**20)


class Statement(NamedTuple):
    first: int  # its first line, from 0, with decorators
    end: int  # the line after its code
    line: int  # as `ast` has it: from 1, after decorators
    clauses: list[int]  # the logical lines at its own indent, and the one after its last


class Block(NamedTuple):
    statements: list[Statement]
    firsts: list[int]
    ends: list[int]
    indent: bytes
    level: int  # 0 for the module
    has_docstring_slot: bool
    first: int  # it spans the lines from its header's end
    end: int  # up to the next code outside it


class Outline:
    """The structure of one base file, which is known to parse."""

    def __init__(self, source: bytes, lines: list[bytes], logical: LogicalLines) -> None:
        self.lines = lines
        self.key = object()  # names this base in other caches, without keeping it alive
        self.last_future_import = _last_future_import(source)
        self._logical = logical
        self._blocks: dict[int, Block] = {}
        self.module = self._block(0, len(logical.widths), level=0, has_docstring_slot=True)

    def inner_block(self, block: Block, statement: Statement, line: int) -> Block | None:
        """The indented block of `statement` whose header is the last to start before `line`."""
        firsts, clauses = self._logical.firsts, statement.clauses
        index = bisect_left(clauses, line, hi=len(clauses) - 1, key=firsts.__getitem__) - 1
        if index < 0 or block.level >= _MAX_LEVEL or clauses[index] + 1 == clauses[index + 1]:
            return None
        start, header = clauses[index] + 1, self.lines[firsts[clauses[index]]].lstrip()
        if start not in self._blocks:
            # What `match` holds are cases, not statements, and a lone `async` may go on to be a `def`.
            if header.startswith(b"match") or (header.startswith(b"async") and b"\\" in header):
                return None
            has_slot = _DEFINITION.match(header) is not None
            self._blocks[start] = self._block(start, clauses[index + 1], block.level + 1, has_slot)
        return self._blocks[start]

    def may_be_string(self, statement: Statement) -> bool:
        return _STRING_START.match(self.lines[statement.first]) is not None

    def _block(self, start: int, end: int, level: int, has_docstring_slot: bool) -> Block:
        widths, firsts, ends, _ = self._logical
        width = widths[start] if start < end else 0
        groups: list[list[int]] = []
        lines: list[int] = []
        decorated = False
        for index in [index for index in range(start, end) if widths[index] == width]:
            text = self.lines[firsts[index]]
            if decorated:
                groups[-1].append(index)
                lines[-1] = firsts[index] + 1
            elif LATER_CLAUSE.match(text):
                groups[-1].append(index)
            else:
                if groups:
                    groups[-1].append(index)
                groups.append([index])
                lines.append(firsts[index] + 1)
            decorated = text.startswith(b"@", width)
        if groups:
            groups[-1].append(end)
        starts, stops = [firsts[group[0]] for group in groups], [ends[group[-1] - 1] for group in groups]
        statements = list(map(Statement, starts, stops, lines, groups))
        indent = self.lines[starts[0]][:width] if starts else b""
        first = ends[start - 1] if level else 0
        return Block(statements, starts, stops, indent, level, has_docstring_slot, first, firsts[end])


def _last_future_import(source: bytes) -> int:
    """Its line, or -1."""
    found = list(_FUTURE_IMPORT.finditer(source, 0, source.rfind(b"__future__") + len(b"__future__")))
    return source.count(b"\n", 0, found[-1].end()) if found else -1


def outline_of(source: bytes, lines: list[bytes]) -> Outline | None:
    """None if the file does not parse, or is too unusual to be measured piece by piece."""
    outline = _outlines.get(source)
    if outline is None:
        outline = _outlines.put(source, _build(source, lines) or False, 2000 + 2 * len(source) + 400 * len(lines))
    return outline if isinstance(outline, Outline) else None


def _build(source: bytes, lines: list[bytes]) -> Outline | None:
    if may_set_encoding(lines) or not is_plain_text(source):
        return None
    logical = split_logical_lines(source)
    if logical is None:
        return None
    if not (logical.is_shallow and surely_parses(source)):
        try:
            walk(parse_module(source).body, max_depth=MAX_DEPTH // 2)
        except RefusalError:
            return None
    return Outline(source, lines, logical)
