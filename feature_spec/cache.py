"""The one kind of bounded cache. Telemetry repeats itself, but its text has any length, so a count is no bound.

A cache draws on a budget of bytes. When that is spent, all the caches that share it start again.
"""

from collections.abc import Callable, Iterable
from functools import _lru_cache_wrapper, lru_cache, wraps
from typing import Any, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_ENTRY_BYTES = 600


class Budget:
    """So many megabytes, for one cache or for several."""

    def __init__(self, megabytes: int) -> None:
        self._most, self._spent = megabytes << 20, 0
        self._in_use: dict[int, Callable[[], None]] = {}

    def spend(self, cache: object, clear: Callable[[], None], size: int) -> None:
        """Make room in a cache for something of about `size` bytes."""
        self._spent += size
        if self._spent > self._most:
            for clear_one in self._in_use.values():
                clear_one()
            self._in_use, self._spent = {}, size
        self._in_use[id(cache)] = clear


class Memo(dict[Key, Value]):
    """`memo[key]` is `compute(key)`. Without `compute`, it is asked through `many`."""

    def __init__(self, budget: Budget, compute: Callable[[Key], Value] | None, size: Callable[[Key], int]) -> None:
        self._budget, self._size, self._compute = budget, size, compute

    def many(self, keys: list[Key], compute: Callable[[list[Key]], Iterable[Value]]) -> list[Value]:
        """The value of each key. Those that are missing are computed in one call."""
        # A key may be long, so one that is known is looked up only once.
        found = list(map(self.get, keys))
        new = list(dict.fromkeys(key for key, value in zip(keys, found, strict=True) if value is None))
        fresh = {key: self._keep(key, value) for key, value in zip(new, compute(new), strict=True)} if new else {}
        return [fresh[key] if value is None else value for key, value in zip(keys, found, strict=True)]

    def _keep(self, key: Key, value: Value) -> Value:
        self._budget.spend(self, self.clear, _ENTRY_BYTES + self._size(key))
        self[key] = value
        return value

    def __missing__(self, key: Key) -> Value:
        if self._compute is None:
            raise KeyError(key)
        return self._keep(key, self._compute(key))


def cached(entries: int, megabytes: int = 2) -> "Callable[[Callable[..., Value]], _lru_cache_wrapper[Value]]":
    """Keeps a function's latest results. The text among its arguments has a budget of its own."""

    def decorate(function: Callable[..., Value]) -> "_lru_cache_wrapper[Value]":
        most, spent = megabytes << 20, 0

        @lru_cache(entries)
        @wraps(function)
        def remembering(*arguments: Any) -> Value:
            nonlocal spent
            for argument in arguments:
                if type(argument) is str:
                    spent += len(argument)
                elif type(argument) is tuple:
                    spent += sum(len(part) for part in argument if type(part) is str)
            if spent > most:
                remembering.cache_clear()
                spent = 0
            return function(*arguments)

        return remembering

    return decorate
