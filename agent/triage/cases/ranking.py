"""The order in which questions are asked. The review queue and the trainer's simulated analyst both follow it."""

from collections.abc import Iterator
from itertools import cycle, islice
from typing import TypeVar

Question = TypeVar("Question")

_DOUBTFUL_IN_A_ROW = 8


def in_turns(
    doubtful: Iterator[Question], novel: Iterator[Question], audits: Iterator[Question], already_asked: int = 0
) -> Iterator[Question]:
    """Eight doubtful questions, a novel one and a random audit, over and over. A kind that has run out is passed over.

    Doubt alone never finds an attack that the model is sure is benign. Each kind comes with its best question first.
    """
    turns, passed_over = [*[doubtful] * _DOUBTFUL_IN_A_ROW, novel, audits], 0
    for kind in islice(cycle(turns), already_asked % len(turns), None):
        if (question := next(kind, None)) is not None:
            passed_over = 0
            yield question
        elif (passed_over := passed_over + 1) == len(turns):
            return
