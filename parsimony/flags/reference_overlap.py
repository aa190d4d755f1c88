"""`reference_overlap`: how much of the reference's own wording a patch repeats."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from parsimony.core.changes import FileChange, split_lines
from parsimony.flags.edited import added_text

_RUN_WORDS = 8
_FEWEST_RUNS = 10  # a shorter fix can be written only one way

_ONLY_WORDS = bytes(byte if re.match(rb"[\w\x80-\xff]", bytes([byte])) else 32 for byte in range(256))
_ENOUGH = re.compile(b"\1{%d,}" % _RUN_WORDS)
_STRING = rb""""(?!"")(?:[^"\\\n]++|\\[\s\S])*+"|'(?!'')(?:[^'\\\n]++|\\[\s\S])*+'"""
_CODE = rb"""(?:[^#/"'`=]++|=(?!begin)|%b)++""" % _STRING  # with its strings, where a comment mark is none
_SLASHES = rb"//.*|/\*[\s\S]*?(?:\*/|\Z)"
_C_STYLE = rb"%b|(%b)|`[^`]*+`" % (_CODE, _SLASHES)
_COMMENTS = {  # compiled when they are used, which a hook never does
    "python": rb"""%b|(#.*)|("{3}|'{3})(?:[^\\"']++|\\?[\s\S])*?(?:\2|\Z)""" % _CODE,
    "ruby": rb"%b|(#.*|(?<=\n)=begin[\s\S]*?(?:\n=end|\Z))" % _CODE,
    "php": rb"%b|(#(?!\[).*|%b)" % (_CODE, _SLASHES),
}

_Run = tuple[bytes, ...]


class _Runs:
    """The runs that the reference adds and none of the known texts has, or none if too few are left.

    Added lines are joined, so a run may span several edits. Each part of it is kept with the words that lead up to it
    in the patched file, where it can be found beside an edit, whatever other lines were reformatted.
    """

    def __init__(self, runs: dict[_Run, set[_Run]], known: set[_Run]) -> None:
        left = {run: parts for run, parts in runs.items() if run not in known}
        self.parts = left if len(left) >= _FEWEST_RUNS else {}
        every_part = set().union(*self.parts.values())
        self._words = set(chain(*self.parts, *every_part))
        self._short = {part for part in every_part if len(part) < _RUN_WORDS}  # they start a file

    def thousandths(self, changes: Sequence[FileChange], added_words: list[list[bytes]]) -> int:
        if all(map(self._words.isdisjoint, added_words)):
            return 0
        touched = [words for change in changes for words, _, _ in _around_edits(change)]
        in_place = set(_runs_of(touched, self._words))
        in_place.update(part for part in self._short for words in touched if part == tuple(words[: len(part)]))
        added = set(_runs_of(added_words, self._words))
        if not (added or in_place):
            return 0
        return 1000 * sum(run in added or parts <= in_place for run, parts in self.parts.items()) // len(self.parts)


class ReferenceRuns:
    """The runs of words that only the reference has: with its comments, and without."""

    def __init__(self, reference: Sequence[FileChange], problem_statement: str, language: str) -> None:
        self._comments = _COMMENTS.get(language, _C_STYLE)
        if sum(len(_added_words(change)) for change in reference) < _RUN_WORDS + _FEWEST_RUNS - 1:
            reference = ()  # only for speed
        whole, bare = (
            dict(chain.from_iterable(map(_added_runs, each))) for each in (reference, map(self._code, reference))
        )
        texts = [problem_statement.encode("utf-8", "replace"), *(change.before for change in reference)]
        allowed = set(chain(*whole, *bare))
        words = list(map(_words, texts)) if max(len(whole), len(bare)) >= _FEWEST_RUNS else []
        known = set(_runs_of(words, allowed))
        self._whole = _Runs(whole, known)
        if len(left := bare.keys() - known) >= _FEWEST_RUNS:
            known.update(_runs_of((_words(self._without_comments(text)) for text in texts), set(chain(*left))))
        self._bare = _Runs(bare, known)

    def overlap(self, changes: Sequence[FileChange]) -> float | None:
        """The higher share of the runs that the changes add, rounded down to 3 decimals. None if there are too few."""
        bare = self._bare.parts
        if not (self._whole.parts or bare):
            return None
        added = list(map(_added_words, changes))
        thousandths = self._whole.thousandths(changes, added)
        # Comments are found by reading whole files, which is worth it only if the words are there at all.
        if 1000 * sum(map(set(chain(*added)).issuperset, bare)) > thousandths * len(bare):
            code = list(map(self._code, changes))
            thousandths = max(thousandths, self._bare.thousandths(code, list(map(_added_words, code))))
        return thousandths / 1000

    def _code(self, change: FileChange) -> FileChange:
        return change._replace(after_lines=split_lines(self._without_comments(_up_to_last_edit(change))))

    def _without_comments(self, source: bytes) -> bytes:
        """The source with comments and docstrings blanked, each line where it was."""

        def blanked(match: re.Match[bytes]) -> bytes:
            if not match.lastindex:
                return match[0]
            if match.lastindex == 2:  # in triple quotes: a docstring if it starts its line
                lead = source[max(match.start() - 200, 0) : match.start()].rpartition(b"\n")[2]
                if lead.rstrip(b"rRuU").strip():
                    return match[0]
            return b" " + b"\n" * match[0].count(b"\n")

        return re.sub(self._comments, blanked, source)


def _words(text: bytes) -> list[bytes]:
    return text.translate(_ONLY_WORDS).split()


def _added_words(change: FileChange) -> list[bytes]:
    return _words(added_text(change))


def _up_to_last_edit(change: FileChange) -> bytes:
    return b"".join(change.after_lines[: change.edits[-1].new_end]) if change.edits else b""


def _added_runs(change: FileChange) -> Iterator[tuple[_Run, set[_Run]]]:
    added = [
        (word, tuple(words[max(at + 1 - _RUN_WORDS, 0) : at + 1]), at + 1 == end)
        for words, start, end in _around_edits(change)
        for at, word in enumerate(words[start:end], start)
    ]
    for run in zip(*(added[at:] for at in range(_RUN_WORDS)), strict=False):
        yield tuple(word for word, _, _ in run), {run[-1][1], *(part for _, part, ends_edit in run if ends_edit)}


def _around_edits(change: FileChange) -> Iterator[tuple[list[bytes], int, int]]:
    """For each edit that adds words: all words of the runs that touch them, and where its own start and end."""
    lines = change.after_lines
    for _, _, start, end in change.edits:
        if own := _words(b"".join(lines[start:end])):
            above = _first_words(_words(lines[at])[::-1] for at in reversed(range(start)))[::-1]
            below = _first_words(_words(lines[at]) for at in range(end, change.edits[-1].new_end))
            yield [*above, *own, *below], len(above), len(above) + len(own)


def _first_words(lines: Iterator[list[bytes]]) -> list[bytes]:
    return list(islice(chain.from_iterable(lines), _RUN_WORDS - 1))


def _runs_of(texts: Iterable[list[bytes]], allowed: set[bytes]) -> Iterator[_Run]:
    """The texts' runs that have no other words than these."""
    for words in texts:
        for stretch in _ENOUGH.finditer(bytes(map(allowed.__contains__, words))):
            near = words[stretch.start() : stretch.end()]
            yield from zip(*(near[at:] for at in range(_RUN_WORDS)), strict=False)
