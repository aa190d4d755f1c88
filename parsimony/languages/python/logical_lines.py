"""Splits valid Python source into logical lines with one regular expression, or declines to."""

import codecs
import re
from functools import cache
from itertools import accumulate, repeat
from operator import add
from typing import NamedTuple

from parsimony.languages.python.parsing import STRING

_BRACKET_LEVELS = 16
# Blocks, brackets, `elif` clauses and one line's operators at these limits still nest less than MAX_DEPTH deep.
_MAX_ELIFS = 200
_MAX_CHAIN = 400
_CHAINING_WORDS = {b"if": 1, b"not": 1, b"await": 1, b"lambda": 2}
_NO_OPERATORS = bytes(set(range(256)) - set(b"([.+-*/%@&|^~<>"))
_CODING = re.compile(rb"coding[:=][ \t]*+(?!utf-8[^-\w.])", re.IGNORECASE)
_PLAIN_STRING = rb"(?<![fFtT])(?<![fFtT][rR])(?:" + STRING + rb")"


class LogicalLines(NamedTuple):
    """Parallel lists, with one entry for each logical line. Line numbers count from 0."""

    widths: list[int]  # of the indent
    firsts: list[int]  # with one more entry: the file's length
    ends: list[int]  # the line after its code
    is_shallow: bool  # whether the text alone shows that the file is within the limit of nesting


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
    """None if the source has anything whose reading is delicate, such as a quote nested in an f-string."""
    ended = source if source.endswith(b"\n") else source + b"\n"
    blank, logical = _patterns()
    lead = blank.match(ended)
    assert lead is not None
    found = logical.findall(ended, lead.end())
    start = lead[0].count(b"\n")
    if not found:
        return LogicalLines([], [start], [], is_shallow=True)
    indents, codes, blanks = zip(*found, strict=True)
    if not codes[-1]:
        return None
    heights = list(map(bytes.count, codes, repeat(b"\n")))
    firsts = list(accumulate(map(add, heights, map(bytes.count, blanks, repeat(b"\n"))), initial=start))
    is_shallow = source.count(b"elif") <= _MAX_ELIFS and not any(
        _may_chain_far(code) for code in codes if len(code) > _MAX_CHAIN
    )
    return LogicalLines(list(map(len, indents)), firsts, list(map(add, firsts, heights)), is_shallow)


def _may_chain_far(code: bytes) -> bool:
    """Each link of a chain such as `a + b + c` or `a.b().c` needs an operator of its own."""
    code = re.sub(_PLAIN_STRING + rb"|(#.*)|(" + STRING + rb")", lambda found: b"+" * len(found[2] or b""), code)
    words = sum(weight * code.count(word) for word, weight in _CHAINING_WORDS.items())
    return words + len(code.translate(None, _NO_OPERATORS)) > _MAX_CHAIN


@cache
def _patterns() -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    formatted = b"|".join(_formatted_string(*quotes) for quotes in ((b'"', b"'"), (b"'", b'"')))
    atom = rb"""(?=["'])(?:%b|%b)|\#.*+|\\\r?\n""" % (_PLAIN_STRING, formatted)
    brackets = rb"(?!)"
    for _ in range(_BRACKET_LEVELS):
        brackets = rb"""[(\[{](?>(?:[^"'#\\()\[\]{}]++|%b|%b)*)[)\]}]""" % (brackets, atom)
    code = rb"""(?![\f\\])(?>(?:[^"'#\\()\[\]{}\n]++|%b|%b)*)\n""" % (brackets, atom)
    blank = rb"(?>(?:[ \t\f]*+(?:\#.*+|\r)?\n)*)"
    # The last alternative takes the rest of the file, and leaves the groups empty.
    return re.compile(blank), re.compile(rb"([ \t]*+)(%b)(%b)|[\s\S]+" % (code, blank))


def _formatted_string(quote: bytes, other: bytes) -> bytes:
    """An f-string or t-string whose fields are so simple that every version of Python finds the same end."""
    patterns = []
    for is_triple in (True, False):
        inner = rb"""O(?!OO)[^"'{}\\\n]*+O""" + (rb"""|Q(?!QQ)[^"'{}\\\n]*+Q(?!Q)""" if is_triple else b"")
        field = rb"""\{(?>(?:[^"'{}\\\n#]++|%b|\{[\w.]++\})*)(?:(?<=:)\#\w*+)?\}""" % inner
        text = rb"[^Q{}\\]++|Q(?!QQ)" if is_triple else rb"[^Q{}\\\n]++"
        body = rb"(?>(?:%b|\\(?=[{}])|\\\r?[\s\S]|\{\{|\}\}|%b)*)" % (text, field)
        patterns.append(rb"QQQ%bQQQ" % body if is_triple else rb"Q(?!QQ)%bQ" % body)
    return b"|".join(patterns).replace(b"Q", quote).replace(b"O", other)
