"""A file's lines, and the search for a hunk's place in them."""

from functools import cached_property

from parsimony.core.changes import split_lines
from parsimony.core.errors import TooLargeError
from parsimony.core.limits import MAX_FILE_BYTES, MAX_FILE_LINES


class Text:
    """Raises `TooLargeError` past the limits of one file."""

    def __init__(self, data: bytes, lines: list[bytes] | None = None) -> None:
        if len(data) > MAX_FILE_BYTES:
            raise TooLargeError(f"it has more than {MAX_FILE_BYTES:,} bytes")
        self.data = data
        self.lines = split_lines(data) if lines is None else lines
        if len(self.lines) > MAX_FILE_LINES:
            raise TooLargeError(f"it has more than {MAX_FILE_LINES:,} lines")

    def find(self, wanted: list[bytes], near: int, earliest: int, *, any_ending: bool) -> int | None:
        """Where `wanted` starts, from `earliest` on and nearest to `near`; of two equally near, the later."""
        if any_ending:
            return self._any_ending.find(_with_lf(wanted), near, earliest)
        if near >= earliest and self.lines[near : near + len(wanted)] == wanted:
            return near
        return self._exact.find(wanted, near, earliest)

    @cached_property
    def _exact(self) -> "_Index":
        return _Index(self.lines)

    @cached_property
    def _any_ending(self) -> "_Index":
        return _Index(_with_lf(self.lines)) if b"\r\n" in self.data else self._exact


class _Index:
    """Spells each line as one character, so that `str.find`, which takes linear time, does the search."""

    def __init__(self, lines: list[bytes]) -> None:
        self._letters = dict(zip(lines, map(chr, range(len(lines))), strict=True))
        self._forward = "".join(map(self._letters.__getitem__, lines))
        self._backward = self._forward[::-1]  # `str.rfind` can take quadratic time

    def find(self, wanted: list[bytes], near: int, earliest: int) -> int | None:
        try:
            needle = "".join(map(self._letters.__getitem__, wanted))
        except KeyError:
            return None
        later = self._forward.find(needle, max(near, earliest))
        if later >= 0:
            earliest = max(earliest, 2 * near - later + 1)
        last = len(self._forward) - len(needle)
        if earliest < near and earliest <= last:
            from_end = self._backward.find(needle[::-1], max(0, last - near), len(self._forward) - earliest)
            if from_end >= 0:
                return last - from_end
        return later if later >= 0 else None


def _with_lf(lines: list[bytes]) -> list[bytes]:
    return [line[:-2] + b"\n" if line.endswith(b"\r\n") else line for line in lines]
