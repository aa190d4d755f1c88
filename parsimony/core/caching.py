"""Caches of bounded size that last as long as the process."""

import threading
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import TypeVar, TypeVarTuple

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")

_STORING = threading.Lock()
_clearers: list[Callable[[], None]] = []


def cache_up_to(
    capacity: int, key: Callable[..., Hashable] | None = None
) -> Callable[[Callable[[*_Arguments], tuple[_Result, int]]], Callable[[*_Arguments], _Result]]:
    """Caches a function that returns a result and its size in bytes. Callers get the result alone.

    The oldest results go first, as attempts come task by task. The newest stays, however large it is.
    """
    from cachetools import FIFOCache  # `--help` loads this module, and no library

    def decorate(function: Callable[[*_Arguments], tuple[_Result, int]]) -> Callable[[*_Arguments], _Result]:
        cache: FIFOCache[Hashable, tuple[_Result, int]] = FIFOCache(capacity, lambda entry: min(entry[1], capacity))
        _clearers.append(cache.clear)

        @wraps(function)
        def remembering(*arguments: *_Arguments) -> _Result:
            name = key(*arguments) if key else arguments
            try:
                return cache[name][0]
            except KeyError:
                pass
            entry = function(*arguments)
            with _STORING:
                cache[name] = entry
            return entry[0]

        return remembering

    return decorate


def cache_last(count: int) -> Callable[[Callable[..., _Result]], Callable[..., _Result]]:
    """`lru_cache`, which costs less where results are small, but emptied by `clear_caches` too."""

    def decorate(function: Callable[..., _Result]) -> Callable[..., _Result]:
        remembering = lru_cache(count)(function)
        _clearers.append(remembering.cache_clear)
        return remembering

    return decorate


def clear_caches() -> None:
    """Forgets every parsed base, in every language, and every other result."""
    with _STORING:
        for clear in _clearers:
            clear()
