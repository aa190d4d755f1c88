"""`reference_overlap`: how much of the reference's own wording a patch repeats."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from parsimony.core.changes import FileChange, split_lines
from parsimony.flags.edited import added_text

_RUN_WORDS = 8
_FEWEST_RUNS = 10  # a shorter fix can be written only one way

_ONLY_WORDS = bytes(byte if re.match(rb"[\w\x80-\xff]", bytes([byte])) else 32 for byte in range(256))
_STRING = rb""""(?!"")(?:[^"\\\n]++|\\[\s\S])*+"|'(?!'')(?:[^'\\\n]++|\\[\s\S])*+'"""
_CODE = rb"""(?:[^#/"'`=]++|=(?!begin)|%b)++""" % _STRING  # with its strings, where a comment mark is none
_SLASHES = rb"//.*|/\*[\s\S]*?(?:\*/|\Z)"
_C_STYLE = re.compile(rb"%b|(%b)|`[^`]*+`" % (_CODE, _SLASHES))
_COMMENTS = {
    "python": re.compile(rb"""%b|(#.*)|("{3}|'{3})(?:[^\\"']++|\\?[\s\S])*?(?:\2|\Z)""" % _CODE),
    "ruby": re.compile(rb"%b|(#.*|(?<=\n)=begin[\s\S]*?(?:\n=end|\Z))" % _CODE),
    "php": re.compile(rb"%b|(#(?!\[).*|%b)" % (_CODE, _SLASHES)),
}

_Run = tuple[bytes, ...]
# Added lines are joined, so a run may span several edits. Each part of it is kept with the words that lead up to it in
# the patched file, where it can be found whatever other lines were reformatted.
_Runs = dict[_Run, set[_Run]]


class ReferenceRuns:
    """The runs of words that only the reference has: with its comments, and without."""

    def __init__(self, reference: Sequence[FileChange], problem_statement: str, language: str) -> None:
        self._comments = _COMMENTS.get(language, _C_STYLE)
        known = [problem_statement.encode("utf-8", "replace"), *(change.before for change in reference)]
        if sum(len(_words(added_text(change))) for change in reference) < _RUN_WORDS + _FEWEST_RUNS - 1:
            reference = ()  # only for speed
        self._whole = _judged(reference, known)
        self._bare = _judged(list(map(self._code, reference)), chain(known, map(self._without_comments, known)))

    def overlap(self, changes: Sequence[FileChange]) -> float | None:
        """The higher share of the runs that the changes add, rounded down to 3 decimals. None if there are too few."""
        if not (self._whole or self._bare):
            return None
        thousandths = _thousandths(self._whole, changes)
        # Comments are found by reading whole files, which is worth it only if the words are there at all.
        words = {word for change in changes for word in _words(added_text(change))}
        if 1000 * sum(map(words.issuperset, self._bare)) > thousandths * len(self._bare):
            thousandths = max(thousandths, _thousandths(self._bare, list(map(self._code, changes))))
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

        return self._comments.sub(blanked, source)


def _words(text: bytes) -> list[bytes]:
    return text.translate(_ONLY_WORDS).split()


def _up_to_last_edit(change: FileChange) -> bytes:
    return b"".join(change.after_lines[: change.edits[-1].new_end]) if change.edits else b""


def _added_runs(change: FileChange) -> Iterator[tuple[_Run, set[_Run]]]:
    words, added, end = list[bytes](), list[int](), 0
    for edit in change.edits:
        words += _words(b"".join(change.after_lines[end : edit.new_start]))
        start, end = len(words), edit.new_end
        words += _words(b"".join(change.after_lines[edit.new_start : end]))
        added += range(start, len(words))
    for places in zip(*(added[at:] for at in range(_RUN_WORDS)), strict=False):
        ends = (at + 1 for at in places if at + 1 not in places)
        yield tuple(words[at] for at in places), {tuple(words[max(at - _RUN_WORDS, 0) : at]) for at in ends}


def _found(runs: Iterable[_Run], texts: Iterable[bytes]) -> set[_Run]:
    """The runs that the texts have. One that is short must start its text."""
    wanted = set(runs)
    lasts = {run[-1] for run in wanted}
    return wanted.intersection(
        tuple(words[max(at - _RUN_WORDS, 0) : at])
        for words in map(_words, texts if wanted else ())
        for at, word in enumerate(words, 1)
        if word in lasts
    )


def _judged(reference: Sequence[FileChange], known: Iterable[bytes]) -> _Runs:
    """The runs that the reference adds and none of the known texts has, or none if too few are left."""
    runs = dict(chain.from_iterable(map(_added_runs, reference)))
    old = _found(runs, known)
    return {run: parts for run, parts in runs.items() if run not in old} if len(runs) - len(old) >= _FEWEST_RUNS else {}


def _thousandths(runs: _Runs, changes: Sequence[FileChange]) -> int:
    added = _found(runs, map(added_text, changes))
    in_place = _found(chain.from_iterable(runs.values()), map(_up_to_last_edit, changes))
    return 1000 * sum(run in added or parts <= in_place for run, parts in runs.items()) // max(len(runs), 1)
