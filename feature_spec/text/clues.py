"""A pattern's clue: some short patterns without gaps such as `.*`, one of which any text that it matches must hold.

One automaton for hundreds of patterns with gaps never stops growing. One for their clues stays small, and rules out
most texts in one pass.
"""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"(\\x..|\\.|\[\^?(?:\\.|[^\\])(?:\\.|[^\]\\])*\]|\(\?:|.)((?:[*+?]|\{\d+(?:,\d*)?\})\??)?", re.DOTALL
)
# Flags, named classes and the like.
_RARE_SYNTAX = re.compile(r"\(\?[^:]|\[:|\\[AzQpP0-9]|\\x\{")
# A clue of this weight is rare enough, and a longer one would only make the automaton larger.
_ENOUGH = 8
_MOST_SPELLINGS = 64


class Clue(NamedTuple):
    """`weight` is about the fewest letters that it takes to match it. With none, any text may."""

    weight: float = 0.0
    spellings: tuple[str, ...] = ("",)
    # False if it is only a part of what it was taken from.
    is_whole: bool = True


def clue_of(pattern: str) -> Clue:
    """For a valid RE2 pattern."""
    return Clue() if _RARE_SYNTAX.search(pattern) else _of_group(_TOKEN.finditer(pattern), _ENOUGH)[0]


def any_of(clues: Iterable[Clue]) -> str:
    """One pattern for them all. RE2 joins alternatives that begin alike, if they stand together."""
    return "|".join(sorted({spelling for clue in clues for spelling in clue.spellings}))


def _of_group(tokens: Iterator[re.Match[str]], enough: float = math.inf) -> tuple[Clue, str]:
    """Reads on to the end of a group. Gives its clue, and how often it is repeated."""
    alternatives, repeat = [[Clue()]], ""
    for token in tokens:
        item, repeat, runs = token[1], token[2] or "", alternatives[-1]
        if item == ")":
            break
        if item == "|":
            alternatives.append([Clue()])
            continue
        part, repeat = _of_group(tokens) if item[0] == "(" else (Clue(_weight_of(item), (item,)), repeat)
        if repeat[1:-1].isdigit() and len(part.spellings) == 1 and part.is_whole:
            part, repeat = Clue(part.weight * min(int(repeat[1:-1]), 4), (part.spellings[0] * int(repeat[1:-1]),)), ""
        elif repeat == "?" and part.is_whole:
            part, repeat = Clue(0.0, ("", *part.spellings)), ""
        if repeat.startswith(("?", "*", "{0")):
            runs.append(Clue())
        elif repeat or not part.is_whole:
            runs += [part, Clue()]
        elif runs[-1].weight >= enough or len(runs[-1].spellings) * len(part.spellings) > _MOST_SPELLINGS:
            runs.append(part)
        elif not runs[-1].weight and len(runs[-1].spellings) > 1:
            # It need not begin with what is optional.
            runs.append(part)
        else:
            joined = tuple([start + end for start in runs[-1].spellings for end in part.spellings])
            runs[-1] = Clue(runs[-1].weight + part.weight, joined)
    best = [max(runs) for runs in alternatives]
    spellings = tuple([spelling for one in best for spelling in one.spellings])
    return Clue(min(best).weight, spellings, all(len(runs) == 1 for runs in alternatives)), repeat


def _weight_of(item: str) -> float:
    if item in (".", r"\S", r"\w") or item.startswith("[^"):
        return 0.0
    return 0.6 if item in ("^", "$", " ", "-", r"\b", r"\d") or item[0] == "[" else 1.0 if item.isalpha() else 1.2
