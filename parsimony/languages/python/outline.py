"""Finds a base file's statements and blocks without parsing it, and only where a patch looks."""

import codecs
import re
import unicodedata
from bisect import bisect_left
from typing import NamedTuple

from parsimony.core.caching import cache_up_to
from parsimony.core.errors import RefusalError
from parsimony.core.limits import MAX_DEPTH
from parsimony.languages.base import Definition
from parsimony.languages.python.logical_lines import LogicalLines, indent_of, split_logical_lines
from parsimony.languages.python.parsing import parse_module
from parsimony.languages.python.units import STAND_IN, walk
from parsimony.languages.python.validity import surely_parses
from parsimony.languages.roles import ERRORS, LOGIC

_CODING = re.compile(rb"coding[:=][ \t]*+(?!utf-8[^-\w.])", re.IGNORECASE)
LATER_CLAUSE = re.compile(rb"[ \t]*(?:else|elif|except|finally)(?![\w\x80-\xff])")
_DEFINITION = re.compile(rb"[ \t]*(?:def|class|async[ \t\f]+def)[ \t\f]+([\w\x80-\xff]+)")
_BRANCH = re.compile(rb"(?:el)?if(?![\w\x80-\xff])")
_SPLIT_HEADER = re.compile(rb"(?:def|class|async)\b[^(:]*\\")
_AT = ord("@")
_MAX_LEVEL = 30  # Python allows 99 indents, and a piece that is parsed alone may add 60


def is_plain_text(source: bytes) -> bool:
    """Whether the source means the same wherever it stands in a UTF-8 file, and ends its lines as a diff does."""
    if b"\r" in source and source.count(b"\r") != source.count(b"\r\n"):
        return False
    if b"barry_as_FLUFL" in source:  # a future import that changes the grammar
        return False
    try:
        source.decode()
    except UnicodeDecodeError:
        return False
    return True


def may_set_encoding(lines: list[bytes]) -> bool:
    head = b"".join(lines[:2])
    return head.startswith(codecs.BOM_UTF8) or _CODING.search(head) is not None


class Place(NamedTuple):
    """What the statements around a block make of it."""

    level: int = 0  # that of the module
    has_docstring_slot: bool = True
    around: tuple[Definition, ...] = ()  # by name and line alone
    role: int = LOGIC  # the highest that its units can have
    may_be_check: bool = False  # it is the body of a branch with no `else`


class Statement(NamedTuple):
    line: int  # as `ast` has it: from 1, after decorators
    clauses: list[int]  # the first lines of those at its own indent, and that of the next code after it


class Block(NamedTuple):
    """Statements at one indent. Lines count from 0."""

    statements: list[Statement]
    firsts: list[int]  # the first line of each, with decorators
    ends: list[int]  # the line after its code
    indent: bytes
    first: int  # the block spans the lines from its header's end
    end: int  # up to the next code outside it
    place: Place


class Outline:
    """The structure of one base file, which is known to parse."""

    def __init__(self, lines: list[bytes], logical: LogicalLines) -> None:
        self.lines, self.logical = lines, logical
        self.key = object()  # names this base in other caches, without keeping it alive
        self.last_future_import = _last_future_import(logical.code)
        self._blocks: dict[int, Block | None] = {}
        self.module = self._block(0, len(logical.heads), Place())

    def inner_block(self, block: Block, statement: Statement, line: int) -> Block | None:
        """The indented block of `statement` whose header is the last to start before `line`."""
        clauses = statement.clauses
        index = bisect_left(clauses, line, hi=len(clauses) - 1) - 1
        if index < 0:
            return None
        if (header := clauses[index]) not in self._blocks:
            self._blocks[header] = self._body(block.place, statement, index)
        return self._blocks[header]

    def defined_name(self, statement: Statement) -> str | None:
        found = _DEFINITION.match(self.lines[statement.line - 1])
        return unicodedata.normalize("NFKC", found[1].decode()) if found else None

    def _body(self, outer: Place, statement: Statement, clause: int) -> Block | None:
        start, end = statement.clauses[clause : clause + 2]
        header = self.logical.heads[start].lstrip()
        # What `match` holds are cases, not statements, and a name after a backslash is not looked for.
        if outer.level >= _MAX_LEVEL or header.startswith(b"match") or _SPLIT_HEADER.match(header):
            return None
        name = self.defined_name(statement)
        place = Place(
            level=outer.level + 1,
            has_docstring_slot=bool(name),
            around=(*outer.around, Definition(name, 0, 0, statement.line)) if name else outer.around,
            role=ERRORS if header.startswith(b"except") else outer.role,
            may_be_check=end == statement.clauses[-1] and _BRANCH.match(header) is not None,
        )
        body = self._block(self.logical.end_of(start), end, place)
        return body if body.statements else None

    def _block(self, start: int, end: int, place: Place) -> Block:
        logical, heads = self.logical, self.logical.heads[start:end]
        indent = indent_of(next(filter(bytes.strip, heads), b""))
        width, decorated = len(indent), False
        groups: list[list[int]] = []
        lines: list[int] = []
        for at, head in [(at, head) for at, head in enumerate(heads, start) if head and head[width : width + 1] > b" "]:
            if groups:
                groups[-1].append(at)
            if decorated:
                lines[-1] = at + 1
            elif head[width] not in b"ef" or not LATER_CLAUSE.match(head):
                groups.append([at])
                lines.append(at + 1)
            decorated = head[width] == _AT
        if groups:
            groups[-1].append(end)
        firsts, ends = (
            [group[0] for group in groups],
            [logical.end_of(logical.last_start(group[-1])) for group in groups],
        )
        return Block(list(map(Statement, lines, groups)), firsts, ends, indent, start, end, place)


def _last_future_import(code: bytes) -> int:
    """The last line that may be part of a future import, or -1."""
    at = code.rfind(b"__future__")
    return code.count(b"\n", 0, at) if at >= 0 else -1


@cache_up_to(96 * 2**20, key=lambda source, lines: source)
def outline_of(source: bytes, lines: list[bytes]) -> tuple[Outline | None, int]:
    """The file's outline. None if it does not parse, or is too unusual to be measured piece by piece."""
    return _build(source, lines), 2000 + 4 * len(source) + 400 * len(lines)


def _build(source: bytes, lines: list[bytes]) -> Outline | None:
    if may_set_encoding(lines) or not is_plain_text(source) or STAND_IN.encode() in source:
        return None
    logical = split_logical_lines(source)
    if logical is None:
        return None
    if not (logical.is_shallow() and surely_parses(source, logical)):
        try:
            walk(parse_module(source).body, max_depth=MAX_DEPTH // 2)
        except RefusalError:
            return None
    return Outline(lines, logical)
