"""Finds a file's logical lines without parsing it, once its strings and comments are masked."""

import re
from itertools import chain, compress, count
from typing import NamedTuple

from parsimony.languages.python.parsing import STRING, parse_apart

# Blocks, brackets, `elif` clauses and one line's operators at these limits still nest less than MAX_DEPTH deep.
_MAX_BRACKETS = 20
_MAX_ELIFS = 200
_MAX_INDENTS = 50
_MAX_CHAIN = 400
_MAX_CHAIN_IN_STRING = 80
_CHAINING_WORDS = {b"if": 1, b"not": 1, b"await": 1, b"lambda": 2}
_NO_OPERATORS = bytes(set(range(256)) - set(b"([{.+-*/%@&|^~<>"))
_ROUND = bytes.maketrans(b"[{}]", b"(())")
_NO_STRUCTURE = bytes(set(range(256)) - set(b"([{}])\\\n"))

_STRING_OR_COMMENT = re.compile(rb"""(%b|#.*|"[\s\S]*|'[\s\S]*)""" % STRING)  # an open string takes the rest
_PREFIX = re.compile(rb"(?<![\w\x80-\xff])(?:[bftru]|r[bft]|[bft]r)\Z", re.IGNORECASE)
_ESCAPE_THAT_MAY_FAIL = re.compile(rb"\\[NuUx]")
_ODD_INDENT = re.compile(rb"\n[ \t]*+(?:\\|\f[ \t\f]*+\S)")
_HASH, _LF, _BACKSLASH, _OPEN = b"#\n\\("


class LogicalLines(NamedTuple):
    """A file without the texts of its strings and comments. Each line stays where it was, and counts from 0."""

    code: bytes
    heads: list[bytes]  # each line, or nothing if it goes on with the one before
    joined: dict[int, bytes]  # by its first line, each logical line that spans several
    long: list[bytes]  # the logical lines of several hundred bytes
    strings: list[bytes]  # those that may hold code or be invalid, with their prefixes

    def text(self, first: int) -> bytes:
        return self.joined.get(first) or self.heads[first]

    def last_start(self, before: int) -> int:
        """The first line of the last logical line that starts before this one."""
        line, heads = before - 1, self.heads
        while not heads[line].strip():
            line -= 1
        return line

    def end_of(self, first: int) -> int:
        return first + 1 + self.joined.get(first, b"").count(_LF)

    def is_shallow(self) -> bool:
        """Whether the text alone shows that the file is within the limit of nesting."""
        may_indent_far = b"\t" in self.code or b" " * _MAX_INDENTS in self.code
        return (
            self.code.count(b"elif") <= _MAX_ELIFS
            and not (may_indent_far and len({indent_of(head) for head in self.heads if head.strip()}) > _MAX_INDENTS)
            and all(_links(text) <= _MAX_CHAIN for text in self.long)
            and all(_links(text) <= _MAX_CHAIN_IN_STRING for text in self.strings if len(text) > _MAX_CHAIN_IN_STRING)
        )


def split_logical_lines(source: bytes) -> LogicalLines | None:
    """The logical lines of a file whose strings are valid. None if any is not, or if a line is delicate to read."""
    source = source.replace(b"\r\n", b"\n") if b"\r" in source else source
    parts = _STRING_OR_COMMENT.split(source if source.endswith(b"\n") else source + b"\n")
    strings = _strings_that_may_fail(parts)
    # A string that this Python ends elsewhere, as at a quote inside an f-string's braces, fails here too.
    if not parts[-1] or b"\0" in source or not parse_apart(strings):
        return None
    parts[1::2] = [  # the brackets join a string's lines, as any others do
        b" " if text[0] == _HASH else b'"""(%b)"""' % (b"\n" * text.count(_LF)) if _LF in text else b'"s"'
        for text in parts[1::2]
    ]
    code = b"".join(parts)
    spans = _spans_of_joined_lines(code)
    if spans is None or ((b"\\" in code or b"\f" in code) and _ODD_INDENT.search(b"\n" + code)):
        return None
    heads, joined = code.split(b"\n")[:-1], {}
    for first, end in spans:
        joined[first] = b"\n".join(heads[first:end])
        heads[first + 1 : end] = [b""] * (end - first - 1)
    long = [text for text in chain(heads, joined.values()) if len(text) > _MAX_CHAIN]
    return LogicalLines(code, heads, joined, long, strings)


def indent_of(text: bytes) -> bytes:
    return text[: len(text) - len(text.lstrip())]


def _spans_of_joined_lines(code: bytes) -> list[tuple[int, int]] | None:
    """None if the brackets do not close, or nest deeply."""
    brackets, room = code.translate(_ROUND, _NO_STRUCTURE).replace(b"\\\n", b"(\n)"), _MAX_BRACKETS
    while room and len(fewer := brackets.replace(b"()", b"")) < len(brackets):
        brackets, room = fewer, room - 1
    lines, spans, depth, first = brackets.split(b"\n"), [], 0, 0
    for number in compress(count(), lines):  # what is left of a line first closes, then opens
        first, opened = first if depth else number, lines[number].count(_OPEN)
        depth += 2 * opened - len(lines[number])
        if not opened <= depth <= room:
            return None
        if not depth:
            spans.append((first, number + 1))
    return None if depth or lines[-1] else spans


def _strings_that_may_fail(parts: list[bytes]) -> list[bytes]:
    """With their prefixes: bytes, f-strings and the like, and texts with escapes that need digits or a name."""
    suspects = [
        (lead[-3:], text)
        for lead, text in zip(parts[::2], parts[1::2], strict=False)
        if (lead[-1:].isalpha() or _BACKSLASH in text) and text[0] != _HASH
    ]
    return [
        prefix + text
        for lead, text in suspects
        if (prefix := found[0] if (found := _PREFIX.search(lead)) else b"") not in (b"r", b"R")
        and (prefix not in (b"", b"u") or _ESCAPE_THAT_MAY_FAIL.search(text))
    ]


def _links(code: bytes) -> int:
    """Each link of a chain such as `a + b + c` or `a.b().c` needs an operator of its own."""
    words = sum(weight * code.count(word) for word, weight in _CHAINING_WORDS.items())
    return words + len(code.translate(None, _NO_OPERATORS))
