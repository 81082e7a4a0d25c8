"""One page of a list, so that no list stops without saying so."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

PAGE_SIZE = 25

Item = TypeVar("Item")


@dataclass
class Paging:
    """`number` counts from 1. One past the end, as after the last row is answered, becomes the last."""

    total: int
    number: int
    size: int = PAGE_SIZE

    def __post_init__(self) -> None:
        self.number = min(max(self.number, 1), self.last)

    @property
    def last(self) -> int:
        """The last page's number."""
        return max(1, math.ceil(self.total / self.size))

    @property
    def skip(self) -> int:
        """How many rows come before this page."""
        return (self.number - 1) * self.size

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        """This page's part of the whole list."""
        return items[self.skip : self.skip + self.size]
