"""Takes directives out of a parser's way in C, C++ and C#, without running a preprocessor.

No grammar can place them all, as they may stand anywhere. They are counted token by token, and all branches of an `#if`
are measured.
"""

import re
from dataclasses import dataclass

from parsimony.languages.treesitter.walk import counted_comment

_COMMENT = rb"//(?:\\\r?\n|.)*+|/\*(?:[\s\S]*?\*/|[\s\S]*)"
_PLAIN_STRING = rb""""(?:\\\r?[\s\S]|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'"""
_NUMBER = rb"(?<!\w)\.?\d(?:[eEpP][+-]|'\w|[\w.])*+"
_DIRECTIVE = rb"(?:^|(?<=\A\xef\xbb\xbf))[ \t]*+(?P<directive>\#[ \t]*+(?P<name>\w*+)%b)"
_NO_BODY = re.compile(rb"(#else\s++);(?=\s++#endif)")  # the `;` that stands for a member's body, which costs nothing
_WIDEST_ARGUMENTS = 4_000

_BRACKET = re.compile(rb"[()]")
_LAST_REVERSED = re.compile(rb"\w+|::|>-|\S")
_NEXT = re.compile(rb"\w+|::|->|&&|\[\[|\S|\Z")
_CODE = re.compile(rb"\S")


@dataclass(frozen=True)
class Syntax:
    """How a language spells what must not be taken for code."""

    skipped: re.Pattern[bytes]  # comments, strings and directives
    token: re.Pattern[bytes]

    @classmethod
    def of(cls, comment: bytes, string: bytes, directive_text: bytes) -> "Syntax":
        skipped = rb"%b|%b|(?P<string>%b)|\d'(?=\w)" % (_DIRECTIVE % directive_text, comment, string)
        skipped = rb"""(?=[ \t#/"'@R\d])(?:%b)""" % skipped  # most places then fail at their first character
        token = (
            rb"%b|\\\r?\n|(?P<directive>^[ \t]*\#[ \t]*\w+)|(?P<literal>%b|%b|(?<=include)[ \t]*<[^>\n]*>)"
            % (comment, string, _NUMBER)
            + rb"|(?P<identifier>[\w$\x80-\xff]+)|[(),;]"
            + rb"|(?P<operator>::|->|\.\.\.|\#\#|&&|\|\||\+\+|--|(?:<<|>>|[-+*/%&|^!=<>])=?|\S)"
        )
        return cls(re.compile(skipped, re.MULTILINE), re.compile(token, re.MULTILINE))


C_SYNTAX = Syntax.of(
    _COMMENT,
    rb'R"(?P<fence>[^\s()\\]{0,16})\([\s\S]*?\)(?P=fence)"|' + _PLAIN_STRING,
    rb"(?:\\\r?\n|%b|%b|.)*+" % (_COMMENT, _PLAIN_STRING),
)
C_SHARP_SYNTAX = Syntax.of(
    rb"//.*+|/\*(?:[\s\S]*?\*/|[\s\S]*)|^[ \t]*\#[ \t]*(?:end)?region\b.*+",
    rb'(?P<fence>"{3,}+)[\s\S]*?(?P=fence)|@\$?"(?:""|[^"])*+"|' + _PLAIN_STRING,
    rb".*+",
)


class Preprocessing:
    """One file, and the spans of it that the parser is not to see."""

    def __init__(self, source: bytes, syntax: Syntax) -> None:
        self._source, self._syntax = source, syntax
        self.code = bytearray(source)  # with spaces for comments and hidden spans, and only quotes for strings
        self._blank = 0, 0  # from the span last hidden up to the next code, so that no search crosses it twice
        self._hidden: list[tuple[int, int]] = []
        conditionals: list[int] = []  # where the open ones start
        self._unmatched: set[int] = set()  # conditionals without a partner, which the parser is to refuse
        for found in syntax.skipped.finditer(source):
            start, end = found.span()
            if found["directive"]:
                self.hide(start := found.start("directive"), end)
                if found["name"].startswith(b"if"):
                    conditionals.append(start)
                elif found["name"].startswith((b"el", b"endif")) and not conditionals:
                    self._unmatched.add(start)
                elif found["name"] == b"endif":
                    conditionals.pop()
            elif found["string"] or source[start] in b"/":
                self.code[start:end] = (b'"' if found["string"] else b" ") * (end - start)
        self._unmatched.update(conditionals)

    def hide(self, start: int, end: int) -> None:
        self._hidden.append((start, end))
        self.code[start:end] = b" " * (end - start)
        self._blank = start, self.next_code(end)

    def next_code(self, position: int) -> int:
        """Where the first code from `position` on starts."""
        start, end = self._blank
        if position <= start and not _CODE.search(self.code, position, start):
            position = max(position, end)
        return found.start() if (found := _CODE.search(self.code, position)) else len(self.code)

    def before(self, position: int) -> tuple[bytes, int]:
        """The word or sign of code that comes last before `position`, and where it starts. At the top, it is `;`."""
        size = 64
        while not (text := self.code[max(position - size, 0) : position].rstrip()) and size < position:
            size *= 4
        end = max(position - size, 0) + len(text)
        found = _LAST_REVERSED.match(self.code[max(end - 80, 0) : end][::-1])
        return (bytes(found[0][::-1]), end - found.end()) if found else (b";", 0)

    def after(self, position: int) -> tuple[bytes, int]:
        """The word or sign of code that comes first from `position` on, and where it ends."""
        found = _NEXT.match(self.code, self.next_code(position))
        assert found is not None
        return bytes(found[0]), found.end()

    def past_arguments(self, position: int) -> int:
        """Where the round brackets that follow `position` end, or `position` if none do."""
        sign, end = self.after(position)
        depth = 1
        for bracket in _BRACKET.finditer(self.code, end, end + _WIDEST_ARGUMENTS) if sign == b"(" else ():
            depth += 1 if bracket[0] == b"(" else -1
            if not depth:
                return bracket.end()
        return position

    def before_arguments(self, position: int) -> tuple[bytes, int]:
        """What `before` gives for the round brackets that close at `position`."""
        depth, start = 0, max(position - _WIDEST_ARGUMENTS, 0)
        for bracket in _BRACKET.finditer(self.code[start : position + 1][::-1]):
            depth += 1 if bracket[0] == b")" else -1
            if not depth:
                return self.before(position - bracket.start())
        return b"", 0

    def text(self) -> bytes:
        """The source, with counted comments in place of the hidden spans."""
        pieces, done = list[bytes](), 0
        for start, end in sorted(self._hidden, key=lambda span: (span[0], -span[1])):
            if start >= done:
                pieces += self._source[done:start], b")" * (start in self._unmatched)
                pieces.append(_counted(self._source[start:end], self._syntax.token))
                done = end
        return b"".join([*pieces, self._source[done:]])


def _counted(text: bytes, tokens: re.Pattern[bytes]) -> bytes:
    """Comments that count as the text's tokens, line by line. As in a tree, round brackets and separators are free."""
    lines: list[list[bytes]] = [[] for _ in range(text.count(b"\n") + 1)]
    line = done = 0
    for token in tokens.finditer(text):
        if kind := token.lastgroup:
            line, done = line + text.count(b"\n", done, token.start()), token.start()
            is_valued = kind in ("identifier", "literal")
            lines[line].append(
                b"%b\t%b" % (kind.encode(), token[0].strip()) if is_valued else b"".join(token[0].split())
            )
    return b"\n".join(map(counted_comment, lines))


def without_directives(source: bytes, path: str) -> bytes:
    """Respells C#."""
    return Preprocessing(_NO_BODY.sub(rb"\1", source), C_SHARP_SYNTAX).text()
