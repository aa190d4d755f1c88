"""Bounded caches that last as long as the process."""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_caches: "weakref.WeakSet[BoundedCache[Any, Any]]" = weakref.WeakSet()


class BoundedCache(Generic[Key, Value]):
    """Forgets the entries used longest ago once all together weigh more than `capacity`."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._weight = 0
        self._entries: OrderedDict[Key, tuple[Value, int]] = OrderedDict()
        self._lock = threading.Lock()
        _caches.add(self)

    def get(self, key: Key) -> Value | None:
        with self._lock:
            entry = self._entries.get(key)
            if entry is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def put(self, key: Key, value: Value, weight: int) -> Value:
        """Store `value` and return it. The newest entry stays, however heavy it is."""
        with self._lock:
            self._weight += weight - self._entries.pop(key, (value, 0))[1]
            self._entries[key] = (value, weight)
            while self._weight > self._capacity and len(self._entries) > 1:
                self._weight -= self._entries.popitem(last=False)[1][1]
        return value

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._weight = 0


def clear_caches() -> None:
    """Forget every parsed base and earlier result, in every language."""
    for cache in list(_caches):
        cache.clear()
