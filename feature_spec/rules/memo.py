"""Remembered results, within one bound on their size. Telemetry repeats itself, so most records cost a look-up."""

from collections.abc import Callable
from typing import Any, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_MAX_BYTES = 48 << 20
_ENTRY_BYTES = 600


class Budget:
    """What all the memos of a rule set share. When it is spent, they all start again."""

    def __init__(self) -> None:
        self._memos: dict[int, dict[Any, Any]] = {}
        self._spent = 0

    def spend(self, memo: dict[Any, Any], size: int) -> None:
        """Make room for an entry that holds about so many bytes."""
        self._spent += _ENTRY_BYTES + size
        if self._spent > _MAX_BYTES:
            for full in self._memos.values():
                full.clear()
            self._memos, self._spent = {}, _ENTRY_BYTES + size
        self._memos[id(memo)] = memo


class Memo(dict[Key, Value]):
    """`memo[key]` is `compute(key)`."""

    def __init__(self, budget: Budget, compute: Callable[[Key], Value], size: Callable[[Key], int]) -> None:
        self._budget, self._compute, self._size = budget, compute, size

    def __missing__(self, key: Key) -> Value:
        value = self._compute(key)
        self._budget.spend(self, self._size(key))
        self[key] = value
        return value
