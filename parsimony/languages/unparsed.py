"""Finds the lines of a file that its parser refuses, and stand-ins with which the rest parses.

The stand-ins depend on the base alone, and go into both sides of a change, so they cost nothing. Both sides must then
parse without any error: a parser's own recovery is never trusted, as an edit can change it in code far away.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from parsimony.core.changes import split_lines
from parsimony.core.errors import SourceSyntaxError, TooLargeError

FirstError = Callable[[bytes], SourceSyntaxError | None]

_SEARCH_BYTES = 2**27  # that one search may have parsed: a count, so that the result is the same on every machine
_BYTES_PER_PARSE = 40_000  # for the call itself
_LINES_BACK = 4  # a parser often notices a mistake only in a later line
_CONVINCING = 3  # lines of code that a parser must get through for a blank line to be taken at once
_TOKEN = re.compile(
    rb"""(?P<open>/\*(?![\s\S]*?\*/)|\"\"\"|(?<!<)<<[<~-][ '"]*\w|\?>|<\?)|/\*[\s\S]*?\*/|//.*"""
    rb"""|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n]){1,80}+'|`[^`]*+`|(?P<quote>["`])|(?P<word>\w+)|\S"""
)
_CLOSES_COMMENT = re.compile(rb"(?:(?!/\*).)*?\*/", re.DOTALL)
_COMMENT_OR_BLANK = re.compile(rb"\s*(?:(?:/\*.*\*/\s*)?\Z|//|#\s|\*\s)")
_ENDS_ITEM = re.compile(rb"[;,{}(]\s*(?://.*\s*)?\Z")
_BRACKETS = {b")": b"(", b"]": b"[", b"}": b"{"}


class Refused(NamedTuple):
    """Lines `start:end` of a base, from 0, and the text that is parsed in their place."""

    start: int
    end: int
    stand_in: bytes  # of no more lines than they are
    error: SourceSyntaxError

    @property
    def lines(self) -> list[bytes]:
        lines = [line + b"\n" for line in self.stand_in.removesuffix(b"\n").split(b"\n")]
        return lines + [b"\n"] * (self.end - self.start - len(lines))


class Trials:
    """A file, the stand-ins chosen so far, and the parses that are left for trying others."""

    def __init__(self, source: bytes, first_error: FirstError) -> None:
        self.lines = split_lines(source)
        self.chosen: list[Refused] = []
        self.left = _SEARCH_BYTES // (len(source) + _BYTES_PER_PARSE)
        self._first_error = first_error

    def error_with(self, refused: Sequence[Refused]) -> SourceSyntaxError | None:
        self.left -= 1
        lines = self.lines.copy()
        for each in refused:
            lines[each.start : each.end] = each.lines
        return self._first_error(b"".join(lines))

    def plus(self, new: Refused) -> list[Refused]:
        """The chosen stand-ins, with `new` in place of those that it overlaps."""
        return [*(old for old in self.chosen if old.end <= new.start or old.start >= new.end), new]

    def line_of(self, error: SourceSyntaxError) -> int:
        return min(error.line or 1, len(self.lines)) - 1

    def without_the_rest(self, error: SourceSyntaxError) -> list[Refused]:
        """Closes what the file leaves open, or else refuses all from a line above the error at which it can end.

        Raises `TooLargeError` if the trials are spent, as the rest may well be valid.
        """
        if self.left <= 0:
            raise TooLargeError("too many of its lines do not parse")
        last = len(self.lines) - 1
        for closers in (b" " + closer * count for count in (1, 2, 3) for closer in (b"}", b";end", b")", b"]")):
            closed = Refused(last, last + 1, self.lines[last].rstrip() + closers, error)
            if not self.error_with([closed]):
                return [closed]
        tops = [index for index in range(self.line_of(error), 0, -1) if self.lines[index][:1].strip(b" \t\r\n})]")]
        for start in tops[:20]:
            if not self.error_with(refused := self.plus(Refused(start, len(self.lines), b"", error))):
                return refused
        return [Refused(0, len(self.lines), b"", error)]


def one_line_if_enough(trials: Trials, refused: list[Refused]) -> list[Refused]:
    """`refused`, or one line in its place. A stray bracket or quote shows only further down, and as many errors."""
    if sum(each.end - each.start for each in refused) > _CONVINCING and (error := trials.error_with([])):
        at = trials.line_of(error)
        above = (line for line in range(at - 1, -1, -1) if _is_uneven(trials.lines[line]))
        for line in (at, *islice(above, 30)):
            one = [Refused(line, line + 1, b"", error)]
            if not trials.error_with(one) and _is_still_code(trials, one, max(at, line + 1), len(trials.lines)):
                return one
    return refused


def _is_uneven(line: bytes) -> bool:
    """Whether the line leaves a bracket or a double quote open, or closes another line's."""
    return line.count(b'"') % 2 == 1 or any(line.count(one) != line.count(other) for one, other in _BRACKETS.items())


def search_refused_lines(source: bytes, first_error: FirstError, stubs: Sequence[bytes]) -> list[Refused]:
    """Works down the file, and at each error takes the stand-in with which the parser gets furthest.

    `stubs` are the shortest heads of the language's constructs, such as `if (x)`.
    """
    trials = Trials(source, first_error)
    error = first_error(source)
    while error:
        found = _best_stand_in(trials, error, stubs)
        if found is None:
            return one_line_if_enough(trials, trials.without_the_rest(error))
        trials.chosen, error = found
    for doubtful in trials.chosen[::-1]:  # another stand-in may have removed the cause
        others = [each for each in trials.chosen if each is not doubtful]
        if trials.left > 0 and not trials.error_with(others):
            trials.chosen = others
    return one_line_if_enough(trials, trials.chosen)


def _best_stand_in(
    trials: Trials, error: SourceSyntaxError, stubs: Sequence[bytes]
) -> tuple[list[Refused], SourceSyntaxError | None] | None:
    """The stand-ins with one more, and the next error. None if none gets the parser any further."""
    lines, at = trials.lines, trials.line_of(error)
    convincing = next(islice(_code_lines(lines, range(at + 1, len(lines))), _CONVINCING, None), len(lines))
    # After a whole statement, or in a run of refused lines, the next error is most likely a new one, however close.
    around = (at, *islice(_code_lines(lines, range(at - 1, -1, -1)), 1))
    is_run = len(trials.chosen) > 1 and at - trials.chosen[-2].end < 2 * _CONVINCING
    if is_run or all(_ENDS_ITEM.search(lines[index]) for index in around):
        convincing = at + 1
    best, furthest = None, at
    for spans in _suspects(lines, at):
        for start, end in spans:
            stand_ins = _stand_ins(b"".join(lines[start:end]), stubs)
            for stand_in in dict.fromkeys([*stand_ins.careful, *stand_ins.rash]):
                if trials.left <= 0:
                    return None
                refused = trials.plus(Refused(start, end, stand_in, error))
                following = trials.error_with(refused)
                reached = trials.line_of(following) if following else len(lines)
                if following and stand_in not in stand_ins.careful and (best or start < at):
                    continue  # a lost bracket only puts the error off
                if reached > max(furthest, end - 1) and _is_still_code(trials, refused, max(at, end), reached):
                    best, furthest = (refused, following), reached
                    if not following or (reached >= convincing and not stand_in):
                        return best
            if furthest >= convincing:
                break
        if best:
            return best
    return None


def _is_still_code(trials: Trials, refused: list[Refused], line: int, reached: int) -> bool:
    """False if the last stand-in silences the parser at `line`, as by taking away the end of a heredoc."""
    opens_text = any(token["open"] or token["quote"] for token in _TOKEN.finditer(refused[-1].stand_in))
    if line >= reached or (opens_text and line == refused[-1].end):
        return True
    error = trials.error_with([*refused, Refused(line, line + 1, b")]}", refused[-1].error)])
    return error is not None and trials.line_of(error) < reached


def _code_lines(lines: list[bytes], indices: range) -> Iterator[int]:
    return (index for index in indices if not _COMMENT_OR_BLANK.match(lines[index]))


def _suspects(lines: list[bytes], at: int) -> Iterator[list[tuple[int, int]]]:
    """The spans to try for an error on line `at`: single lines first, then ever more around it."""
    above = list(islice(_code_lines(lines, range(at - 1, -1, -1)), 32))
    below, near = islice(_code_lines(lines, range(at + 1, len(lines))), 1), above[:_LINES_BACK]
    yield [(line, line + 1) for line in (at, *below, *near)] + [(line, at + 1) for line in near[:2]]
    yield [(line, line + 1) for line in above[_LINES_BACK : 3 * _LINES_BACK]]
    for size in (1, 2, 4, 8, 16, 32):
        start, end = min([at, *above[:size]]), min(at + size + 1, len(lines))
        yield [(at, end), (start, at + 1), (start, end)]


class _StandIns(NamedTuple):
    careful: list[bytes]  # they keep the brackets, strings and comments that reach past the refused lines
    rash: list[bytes]  # it drops brackets and a double quote too, as they may be the mistake


def _stand_ins(text: bytes, stubs: Sequence[bytes]) -> _StandIns:
    """The texts to try in place of refused lines."""
    head = found[0] if (found := _CLOSES_COMMENT.match(text)) else b""
    tail, unmatched, words, last = b"", list[bytes](), [], b""
    for token in _TOKEN.finditer(text, len(head)):
        if token["open"] or token["quote"]:
            tail = text[token.start() :]
            break
        if unmatched and _BRACKETS.get(token[0]) == unmatched[-1]:
            unmatched.pop()
        elif token[0] in (*_BRACKETS, *_BRACKETS.values()):
            unmatched.append(token[0])
        words += [token.span()] if token["word"] else []
        last = last if token[0].startswith((b"//", b"/*")) else token[0]
    brackets = b"".join(unmatched)
    openers = brackets.lstrip(b")]}")
    closers, separator = brackets[: len(brackets) - len(openers)], last if last in (b",", b";", b":") else b""
    # Only a lost brace can go unnoticed for long.
    texts = [] if brackets.strip(b"()[]") or (brackets and (head or tail)) else [head + tail]
    texts += [text[:start] + text[end:] for start, end in words[:4]]
    texts += [b"%b%b %b %b%b%b" % (head, closers, stub, openers, separator, tail) for stub in (b"", *stubs)]
    return _StandIns(texts, [] if head or tail[:1] not in b'"' else [b""])
