"""Caches of bounded size that last as long as the process."""

import threading
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_clearers: list[Callable[[], None]] = []


def cache_up_to(
    capacity: int, key: Callable[..., Hashable] | None = None
) -> Callable[[Callable[_Arguments, tuple[_Result, int]]], Callable[_Arguments, _Result]]:
    """Caches a function that returns a result and its size in bytes. Callers get the result alone.

    The results used longest ago go first. The newest stays, however large it is.
    """
    from cachetools import LRUCache, cached, keys  # `--help` loads this module, and no library

    def decorate(function: Callable[_Arguments, tuple[_Result, int]]) -> Callable[_Arguments, _Result]:
        cache: LRUCache[Hashable, tuple[_Result, int]] = LRUCache(capacity, lambda entry: min(entry[1], capacity))
        remembering = cached(cache, key or keys.hashkey, threading.Lock())(function)
        _clearers.append(remembering.cache_clear)
        return wraps(function)(lambda *arguments, **keywords: remembering(*arguments, **keywords)[0])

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
    for clear in _clearers:
        clear()
