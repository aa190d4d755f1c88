"""Finds a base file's logical lines, statements and blocks without parsing it, and only where a patch looks."""

import codecs
import re
import unicodedata
from bisect import bisect_left
from functools import cache
from itertools import accumulate, chain, repeat
from operator import add
from typing import NamedTuple

from parsimony.core.caching import cache_up_to
from parsimony.core.errors import RefusalError
from parsimony.core.limits import MAX_DEPTH
from parsimony.languages.base import Definition
from parsimony.languages.python.parsing import STRING, parse_module
from parsimony.languages.python.units import STAND_IN, walk
from parsimony.languages.python.validity import has_doubtful_line, surely_parses
from parsimony.languages.roles import ERRORS, LOGIC

_BRACKET_LEVELS = (5, 16)  # few files need the larger pattern, which is slow to compile
# Blocks, brackets, `elif` clauses and one line's operators at these limits still nest less than MAX_DEPTH deep.
_MAX_ELIFS = 200
_MAX_INDENTS = 50
_MAX_CHAIN = 400
_CHAINING_WORDS = {b"if": 1, b"not": 1, b"await": 1, b"lambda": 2}
_NO_OPERATORS = bytes(set(range(256)) - set(b"([.+-*/%@&|^~<>"))
_CODING = re.compile(rb"coding[:=][ \t]*+(?!utf-8[^-\w.])", re.IGNORECASE)
_PLAIN_STRING = rb"(?<![fFtT])(?<![fFtT][rR])(?:" + STRING + rb")"
_TEXT = _PLAIN_STRING + rb"|#.*|(" + STRING + rb")"
_BLANK = rb"(?>(?:[ \t\f]*+(?:\#.*+|\r)?\n)*)"

LATER_CLAUSE = re.compile(rb"[ \t]*(?:else|elif|except|finally)(?![\w\x80-\xff])")
_DEFINITION = re.compile(rb"[ \t]*(?:def|class|async[ \t\f]+def)[ \t\f]+([\w\x80-\xff]+)")
_BRANCH = re.compile(rb"(?:el)?if(?![\w\x80-\xff])")
_SPLIT_HEADER = re.compile(rb"(?:def|class|async)\b[^(:]*\\")
_STRING_START = re.compile(rb"""[ \t]*(?:\(|[rRuU]?["'])""")
_FUTURE_IMPORT = re.compile(rb"(?:^|;)[ \t]*+from[\s\\]++__future__", re.MULTILINE)
_MAX_LEVEL = 30  # Python allows 99 indents, and a piece that is parsed alone may add 60


class LogicalLines(NamedTuple):
    """A file's logical lines. Parallel lists, with one entry for each logical line. Line numbers count from 0."""

    widths: list[int]  # of the indent
    firsts: list[int]  # with one more entry: the file's length
    ends: list[int]  # the line after its code
    is_shallow: bool  # whether the text alone shows that the file is within the limit of nesting
    is_doubtful: bool = False  # whether only CPython may judge it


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


def split_logical_lines(source: bytes) -> LogicalLines | None:
    """The logical lines of valid source. None if any is delicate to read, as a quote nested in an f-string is."""
    ended = source if source.endswith(b"\n") else source + b"\n"
    lead = re.match(_BLANK, ended)
    assert lead is not None
    start = lead[0].count(b"\n")
    found, position = [], lead.end()
    for levels in _BRACKET_LEVELS:
        has_formatted = levels == _BRACKET_LEVELS[-1] or b'f"' in ended or b"f'" in ended
        found += _logical_line(levels, has_formatted).findall(ended, position)
        if not found or found[-1][1]:
            break
        found.pop()
        position = lead.end() + sum(map(len, chain.from_iterable(found)))
    else:
        return None
    if not found:
        return LogicalLines([], [start], [], is_shallow=True)
    indents, codes, blanks = zip(*found, strict=True)
    heights = list(map(bytes.count, codes, repeat(b"\n")))
    firsts = list(accumulate(map(add, heights, map(bytes.count, blanks, repeat(b"\n"))), initial=start))
    widths = list(map(len, indents))
    is_shallow = source.count(b"elif") <= _MAX_ELIFS and len(set(widths)) <= _MAX_INDENTS
    is_shallow = is_shallow and not any(_may_chain_far(code) for code in codes if len(code) > _MAX_CHAIN)
    return LogicalLines(widths, firsts, list(map(add, firsts, heights)), is_shallow, has_doubtful_line(codes, widths))


def _may_chain_far(code: bytes) -> bool:
    """Whether a logical line may nest too deeply.

    Each link of a chain such as `a + b + c` or `a.b().c` needs an operator of its own.
    """
    return (
        _links(code) > _MAX_CHAIN
        and _links(re.sub(_TEXT, lambda found: b"+" * len(found[1] or b""), code)) > _MAX_CHAIN
    )


def _links(code: bytes) -> int:
    words = sum(weight * code.count(word) for word, weight in _CHAINING_WORDS.items())
    return words + len(code.translate(None, _NO_OPERATORS))


@cache
def _logical_line(levels: int, has_formatted: bool) -> re.Pattern[bytes]:
    """Each level of brackets takes time to compile, and most of it for f-strings."""
    formatted = b"|".join(_formatted_string(*quotes) for quotes in ((b'"', b"'"), (b"'", b'"')))
    atom = rb"""(?=["'])(?:%b|(?<![tT])(?<![tT][rR])(?:%b))|\#.*+|\\\r?\n""" % (
        _PLAIN_STRING,
        formatted if has_formatted else b"(?!)",
    )
    brackets = rb"(?!)"
    for _ in range(levels):
        brackets = rb"""[(\[{](?>(?:[^"'#\\()\[\]{}]++|%b|%b)*)[)\]}]""" % (brackets, atom)
    code = rb"""(?![\f\\])(?>(?:[^"'#\\()\[\]{}\n]++|%b|%b)*)\n""" % (brackets, atom)
    # The last alternative takes the rest of the file, and leaves the groups empty.
    return re.compile(rb"([ \t]*+)(%b)(%b)|[\s\S]+" % (code, _BLANK))


def _formatted_string(quote: bytes, other: bytes) -> bytes:
    """A pattern for the f-strings whose end every version of Python finds in the same place."""
    patterns = []
    for is_triple in (True, False):
        inner = rb"""O(?!OO)[^"'{}\\\n]*+O""" + (rb"""|Q(?!QQ)[^"'{}\\\n]*+Q(?!Q)""" if is_triple else b"")
        field = rb"""\{(?>(?:[^"'{}\\\n#]++|(?<![tT])(?<![tT][rR])(?:%b)|\{[\w.]++\})*)(?:(?<=:)\#\w*+)?\}""" % inner
        text = rb"[^Q{}\\]++|Q(?!QQ)" if is_triple else rb"[^Q{}\\\n]++"
        body = rb"(?>(?:%b|\\(?=[{}])|\\\r?[\s\S]|\{\{|\}\}|%b)*)" % (text, field)
        patterns.append(rb"QQQ%bQQQ" % body if is_triple else rb"Q(?!QQ)%bQ" % body)
    return b"|".join(patterns).replace(b"Q", quote).replace(b"O", other)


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
    around: tuple[Definition, ...]  # by name and line alone
    role: int  # the highest that its units can have
    may_be_check: bool  # it is the body of a branch with no `else`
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
        self.module = self._block(0, len(logical.widths), 0, True, (), LOGIC, False)

    def inner_block(self, block: Block, statement: Statement, line: int) -> Block | None:
        """The indented block of `statement` whose header is the last to start before `line`."""
        firsts, clauses = self._logical.firsts, statement.clauses
        index = bisect_left(clauses, line, hi=len(clauses) - 1, key=firsts.__getitem__) - 1
        if index < 0 or block.level >= _MAX_LEVEL or clauses[index] + 1 == clauses[index + 1]:
            return None
        start, header = clauses[index] + 1, self.lines[firsts[clauses[index]]].lstrip()
        if start not in self._blocks:
            # What `match` holds are cases, not statements, and a name after a backslash is not looked for.
            if header.startswith(b"match") or _SPLIT_HEADER.match(header):
                return None
            name = self.defined_name(statement)
            around = (*block.around, Definition(name, 0, 0, statement.line)) if name else block.around
            role = ERRORS if header.startswith(b"except") else block.role
            may_be_check = index + 2 == len(clauses) and _BRANCH.match(header) is not None
            self._blocks[start] = self._block(
                start, clauses[index + 1], block.level + 1, bool(name), around, role, may_be_check
            )
        return self._blocks[start]

    def defined_name(self, statement: Statement) -> str | None:
        found = _DEFINITION.match(self.lines[statement.line - 1])
        return unicodedata.normalize("NFKC", found[1].decode()) if found else None

    def may_be_string(self, statement: Statement) -> bool:
        return _STRING_START.match(self.lines[statement.first]) is not None

    def _block(
        self, start: int, end: int, level: int, has_slot: bool, around: tuple[Definition, ...], role: int, check: bool
    ) -> Block:
        widths, firsts, ends, *_ = self._logical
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
        return Block(statements, starts, stops, indent, level, has_slot, around, role, check, first, firsts[end])


def _last_future_import(source: bytes) -> int:
    """The line of the last future import, or -1."""
    found = list(_FUTURE_IMPORT.finditer(source, 0, source.rfind(b"__future__") + len(b"__future__")))
    return source.count(b"\n", 0, found[-1].end()) if found else -1


@cache_up_to(96 * 2**20, key=lambda source, lines: source)
def outline_of(source: bytes, lines: list[bytes]) -> tuple[Outline | None, int]:
    """The file's outline. None if it does not parse, or is too unusual to be measured piece by piece."""
    return _build(source, lines), 2000 + 2 * len(source) + 400 * len(lines)


def _build(source: bytes, lines: list[bytes]) -> Outline | None:
    if may_set_encoding(lines) or not is_plain_text(source) or STAND_IN.encode() in source:
        return None
    logical = split_logical_lines(source)
    if logical is None:
        return None
    if not (logical.is_shallow and surely_parses(source, logical.is_doubtful)):
        try:
            walk(parse_module(source).body, max_depth=MAX_DEPTH // 2)
        except RefusalError:
            return None
    return Outline(source, lines, logical)
