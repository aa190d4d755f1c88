"""Tells whether a base file parses, without building its tree."""

import re
import symtable
import sys
import unicodedata
import warnings
from collections.abc import Sequence
from itertools import compress, count, repeat

import ast_serialize

from parsimony.languages.python.parsing import STRING

_LONGEST_LINE = 4_000  # bytes. Types in strings and comments are parsed too, and a long one overflows the stack
_GAP = rb"(?:[\s\\]|#.*)*+"  # between tokens in brackets
_SPACE = rb"(?: |\\\r?\n)*+"  # outside them
_OPERATOR = rb"(?:[,.%@<>=!&|^/:]|\*\*|(?:if|in|is|not|and|or|for|as|async)\b)"
# Where Ruff's parser may take what some Python refuses, whichever version it is told. Harmless text may match too.
# They are apart because `re` is fastest with a fixed start.
_DOUBTS = [
    re.compile(pattern)
    for pattern in (
        rb"type(?<!\wtype)\b%b[\w\x80-\xff]++%b[=\[]" % (_SPACE, _SPACE),
        rb"def\b%b[\w\x80-\xff]++%b\[" % (_SPACE, _SPACE),
        rb"class\b%b[\w\x80-\xff]++%b\[" % (_SPACE, _SPACE),
        rb"type:.{%d}" % _LONGEST_LINE,
        rb":=(?<![\w}] :=)(?<!\w:=)",  # not after a name
        rb"lazy%b(?:import|from)" % _SPACE,
        rb"yield\b(?:.*,)?%b%b" % (_SPACE, _OPERATOR),
        rb"\(%byield\b" % _GAP,
        rb"case(?<=[\n ] case)\b(?! =| \w+ (?!if |as )\w).*[:(\[{\\\"']",
        rb"as(?<=[\d.jJ]as)(?:ync)?\b",  # right after a number, as is the next
        rb"from(?<=[\d.jJ]from)\b",
        rb"![rsa]\s",  # in an f-string, as is the next
        rb"\{\s*+\*(?!\*)",
        rb"\\N\{",  # the names grow with Unicode
    )
]
_OPENS_WITH_A_STAR = re.compile(rb"[(\[{](?=%b\*(?!\*?\w++[,)]))" % _GAP)
_DIGITS = bytes.maketrans(b"123456789_", b"0" * 10)
_LONG_NUMBER = b"0" * sys.int_info.str_digits_check_threshold
_LONE_STRING = re.compile(rb"[ru]?(?:%b)\s*" % STRING)
_TOKEN = re.compile(STRING + rb"|#.*|(?<![A-Za-z_])for\b|[(\[{}\]),]")
_LONGEST_ITEM = 2_000  # bytes; a longer one is not read to its end
_NEWER_LETTERS = "\u30fb\uff65"  # besides those that this Python's Unicode lacks, or has as formats


def has_doubtful_line(codes: Sequence[bytes], widths: Sequence[int]) -> bool:
    """Whether a logical line is very long, may be `(a).b: int`, or starts a `try` with `else` and no `except`."""
    for at in compress(count(), map(bytes.startswith, codes, repeat((b"(", b"try")))):
        after = (codes[later] for later in range(at + 1, len(codes)) if widths[later] <= widths[at])
        if next(after, b"").startswith(b"else") if codes[at].startswith(b"try") else b":" in codes[at]:
            return True
    return any(len(code) > _LONGEST_LINE and not _LONE_STRING.fullmatch(code) for code in codes)


def surely_parses(source: bytes, is_doubtful: bool = False) -> bool:
    """True if CPython parses the source, which is UTF-8, nests little, and has only f-strings that 3.11 can end.

    Ruff's parser is several times as fast, and may only say yes. `symtable` then decides, which is still twice as fast
    as parsing, and fails some code that parses, such as `nonlocal x`.
    """
    is_doubtful = is_doubtful or _is_doubtful(source)
    if not is_doubtful and not ast_serialize.parse("base.py", source, True, sys.version_info[:2])[1]:
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            symtable.symtable(source, "<base>", "exec")  # type: ignore[arg-type, unused-ignore]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _is_doubtful(source: bytes) -> bool:
    letters = () if source.isascii() else set(source.decode())
    return (
        any(byte in source for byte in b"\t\f\v\0")
        or _LONG_NUMBER in source.translate(_DIGITS)
        or any(letter in _NEWER_LETTERS or unicodedata.category(letter) in ("Cn", "Cf") for letter in letters)
        or any(pattern.search(source) for pattern in _DOUBTS)
        or any(_may_be_comprehension(source, found.end()) for found in _OPENS_WITH_A_STAR.finditer(source))
    )


def _may_be_comprehension(source: bytes, start: int) -> bool:
    """Whether `for` may follow the first item in the brackets, as in `[*row for row in rows]`."""
    depth = 0
    for token in _TOKEN.finditer(source, start):
        if token.start() > start + _LONGEST_ITEM or (not depth and token[0] == b"for"):
            return True
        if not depth and token[0] in b",)]}":
            return False
        depth += (token[0] in b"([{") - (token[0] in b")]}")
    return False
