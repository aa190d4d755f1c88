"""`reference_overlap`: how much of the reference's own wording a patch repeats."""

import re
from collections.abc import Iterable, Sequence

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


class ReferenceRuns:
    """The runs of words that only the reference has: with its comments, and without."""

    def __init__(self, reference: Sequence[FileChange], problem_statement: str, language: str) -> None:
        self._comments = _COMMENTS.get(language, _C_STYLE)
        known = [problem_statement.encode("utf-8", "replace"), *(change.before for change in reference)]
        self._whole = _judged(_runs(map(added_text, reference)), known)
        self._bare: set[_Run] = set()
        if len(runs := _runs(map(self._added_code, reference))) >= _FEWEST_RUNS:
            self._bare = _judged(runs, [*known, *map(self._without_comments, known)])

    def overlap(self, changes: Sequence[FileChange]) -> float | None:
        """The higher share of the runs that the changes add, rounded down to 3 decimals. None if there are too few."""
        if not (self._whole or self._bare):
            return None
        added = list(map(added_text, changes))
        thousandths = _thousandths(self._whole, added)
        # Comments are found by reading whole files, which is worth it only if the words are there at all.
        words = {word for text in added for word in _words(text)}
        if 1000 * sum(map(words.issuperset, self._bare)) > thousandths * len(self._bare):
            thousandths = max(thousandths, _thousandths(self._bare, map(self._added_code, changes)))
        return thousandths / 1000

    def _added_code(self, change: FileChange) -> bytes:
        if len(_words(added_text(change))) < _RUN_WORDS:
            return b""
        up_to_last_edit = b"".join(change.after_lines[: change.edits[-1].new_end])
        return added_text(change._replace(after_lines=split_lines(self._without_comments(up_to_last_edit))))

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


def _runs(texts: Iterable[bytes]) -> set[_Run]:
    return {run for words in map(_words, texts) for run in zip(*(words[at:] for at in range(_RUN_WORDS)), strict=False)}


def _judged(runs: set[_Run], known: Iterable[bytes]) -> set[_Run]:
    """The runs that none of the known texts has, or none if too few are left."""
    for text in known:
        if len(runs) >= _FEWEST_RUNS:
            words, firsts = _words(text), {run[0] for run in runs}
            runs = runs - {tuple(words[at : at + _RUN_WORDS]) for at, word in enumerate(words) if word in firsts}
    return runs if len(runs) >= _FEWEST_RUNS else set()


def _thousandths(runs: set[_Run], texts: Iterable[bytes]) -> int:
    return 1000 * len(runs & _runs(texts)) // len(runs) if runs else 0
