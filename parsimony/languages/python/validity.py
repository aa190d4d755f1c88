"""Tells whether a base file parses, without building its tree."""

import __future__

import re
import symtable
import sys
import unicodedata
from itertools import islice

import ast_serialize

from parsimony.languages.python.logical_lines import LogicalLines, indent_of
from parsimony.languages.python.parsing import parse_apart, without_warnings

_LONGEST_LINE = 4_000  # bytes. In a longer one, Ruff's parser might overflow the stack as it recovers from errors
_SPACE = rb"(?: |\\\n)*+"
_NAME = rb"%b[\w\x80-\xff]++%b" % (_SPACE, _SPACE)
# Where Ruff's parser may take what some Python refuses, whichever version it is told. Harmless code may match too.
# They are apart because `re` is fastest with a fixed start.
_DOUBTS = [
    (re.compile(pattern), also_in_its_line)
    for pattern, also_in_its_line in (
        (rb"type(?<!\wtype)\b%b[=\[]" % _NAME, b""),
        (rb"def\b%b\[" % _NAME, b""),
        (rb"class\b%b\[" % _NAME, b""),
        (rb"=(?:(?<=[:)]=)|(?<=[)\s]\s=)|(?<=\n=))(?!=)", b""),  # (a) := b, and f((a)=b)
        (rb"lazy%b(?:import|from)" % _SPACE, b""),
        (rb"yield\b", b""),
        (rb"case(?<=[\n ] case)\b(?! =)", b":"),
        (rb"as(?<=[\d.jJ]as)(?:ync)?\b", b""),  # right after a number, as is the next
        (rb"from(?<=[\d.jJ]from)\b", b""),
        (rb"\*(?:(?<=[(\[{\n]\*)|(?<=[(\[{\n ] \*))(?!,|\*?\w++[,)])", b"for"),  # [*row for row in rows]
        (rb"\((?:(?<![^\n;:]\()|(?<=[\n;: ] \())(?![^()\[\]{}\n]*,)", b":"),  # (a).b: int
        (rb"except\b(?! \([\w., ]*+\)(?: as \w+)?:)", b","),
        (rb"finally\b", b""),  # with `else`, and no `except`
    )
]
_FEATURES = "|".join(__future__.all_feature_names).encode()
_UNKNOWN_FEATURE = re.compile(rb"__future__(?! import (?:(?:%b)\b|[ ,])*+\n)" % _FEATURES)  # 3.14 refuses it
_DIGITS = bytes.maketrans(b"123456789_", b"0" * 10)
_LONG_NUMBER = b"0" * sys.int_info.str_digits_check_threshold
_NEWER_LETTERS = "\u30fb\uff65"  # besides those that this Python's Unicode lacks, or has as formats
_PLAIN_BYTES = bytes(range(32, 127)) + b"\n"


def surely_parses(source: bytes, lines: LogicalLines) -> bool:
    """True if CPython parses the source, which is UTF-8 and nests little.

    Ruff's parser is several times as fast, and may only say yes. It sees no string or comment, and CPython reads each
    doubtful line. Else `symtable` decides, which is twice as fast as parsing, but also fails code like `nonlocal x`.
    """
    if _is_ordinary(lines) and parse_apart(_doubtful_lines(lines)) and _ruff_parses(lines.code):
        return True
    try:
        with without_warnings():
            symtable.symtable(source, "<base>", "exec")  # type: ignore[arg-type, unused-ignore]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _ruff_parses(code: bytes) -> bool:
    in_a_function = b"def a():\n pass\n " + code.replace(b"\n", b"\n ")  # its body is checked, but not serialized
    return not ast_serialize.parse("base.py", in_a_function, True, sys.version_info[:2])[1]


def _is_ordinary(lines: LogicalLines) -> bool:
    others = set(lines.code.translate(None, _PLAIN_BYTES).decode())
    return (
        not any(each in _NEWER_LETTERS or unicodedata.category(each) in ("Cc", "Cn", "Cf") for each in others)
        and _LONG_NUMBER not in lines.code.translate(_DIGITS)
        and not _UNKNOWN_FEATURE.search(lines.code)
        and max(map(len, lines.long), default=0) <= _LONGEST_LINE
    )


def _doubtful_lines(lines: LogicalLines) -> list[bytes]:
    places = sorted((found.start(), also) for pattern, also in _DOUBTS for found in pattern.finditer(lines.code))
    firsts, line, done = set(), 0, 0
    for place, also in places:
        line, done = line + lines.code.count(b"\n", done, place), place
        first = lines.last_start(line + 1)
        if also in lines.text(first):
            firsts.add(first)
    return [_standing_alone(lines, first) for first in firsts]


def _standing_alone(lines: LogicalLines, first: int) -> bytes:
    """A logical line as a statement that CPython refuses, if it may refuse the line in its place."""
    text, width = lines.text(first).strip(), len(indent_of(lines.heads[first]))
    if text.startswith((b"except", b"finally")):
        above = (head for at in reversed(range(first)) if (head := lines.heads[at])[: width + 1].strip())
        lacks_except = [head.lstrip()[:3] for head in islice(above, 2)] == [b"els", b"try"]
        text = text if lacks_except else b"try: pass\n" + text
    elif text.startswith(b"case"):
        text = b"match a:\n " + text
    elif text.startswith(b"elif "):
        text = text.removeprefix(b"el")
    return text + (b" pass" if text.endswith(b":") else b"\nclass a: pass" if text.startswith(b"@") else b"")
