"""How a report's reader says which parts of the report it uses, so that a large one need not be held whole."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias


@dataclass(frozen=True)
class Condensed:
    """For entries so many that each is boiled down as it is parsed: to a tuple, or to None if it is of no use."""

    parts: Mapping[str, "Parts"]
    condense: Callable[[dict[str, Any]], tuple[Any, ...] | None]


# The keys that are used of an object, or of each object in a list, each with the parts used of its value.
Parts: TypeAlias = Mapping[str, "Parts"] | Condensed


# For a list whose entries are records of their own. They are handed over whole, as they are parsed.
RECORDS: Parts = {"each record": {}}
# Stands for every key of an object.
ANY_KEY = "any key"


class Entries(list[Any]):
    """What is kept of a list, and the count of its entries that were of no use."""

    __slots__ = ("unused",)

    def __init__(self) -> None:
        self.unused = 0


def values(names: str) -> dict[str, Parts]:
    """The parts of an object whose named values are plain: numbers, texts, or lists of them."""
    return {name: {} for name in names.split()}


def anything(levels: int) -> dict[str, Parts]:
    """The parts of an object whose keys cannot be foreseen, down to some depth."""
    return {ANY_KEY: anything(levels - 1)} if levels else {}


def joined(*readers: Mapping[str, Parts]) -> dict[str, Parts]:
    """The parts that any of several readers uses. Two sandboxes may have a key of one name."""
    found: dict[str, Parts] = {}
    for parts in readers:
        for key, inner in parts.items():
            known = found.get(key)
            is_shared = isinstance(known, Mapping) and isinstance(inner, Mapping)
            found[key] = joined(known, inner) if is_shared else inner  # type: ignore[arg-type]
    return found
