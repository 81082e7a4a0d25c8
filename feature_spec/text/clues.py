"""Searches for many patterns by their clues: short patterns without gaps such as `.*`, one of which a match must hold.

One automaton for hundreds of patterns with gaps never stops growing. One for their clues stays small, and leaves few
patterns to be tried.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import re2

from feature_spec.text.patterns import automaton_of

# Each token is an item and how often it is repeated. Letters that are not repeated come as one item.
_TOKEN = re.compile(
    r"((?:[\w /=:,%@<>-](?![*+?{]))+|\\x..|\\.|\[\^?(?:\\.|[^\\])(?:\\.|[^\]\\])*\]|\(\?:|.)"
    r"((?:[*+?]|\{\d+(?:,\d*)?\})\??)?",
    re.DOTALL,
)
# Flags, named classes and the like.
_RARE_SYNTAX = re.compile(r"(?<![^\\]\\)\(\?[^:]|\[:\^?[a-z]+:\]|\\[AzQpP0-9]|\\x\{")
# A clue of this weight is rare enough, and a longer one would only make the automaton larger.
_ENOUGH = 14
# A clue below this weight is so common that the pattern itself takes its place.
_TOO_LITTLE = 3.1
_MOST_SPELLINGS = 64
_WEIGHTS = dict.fromkeys((".", r"\S", r"\w"), 0.0) | dict.fromkeys(("$", r"\b", r"\d", r"\s"), 0.6) | {"^": 3.0}


class Clue(NamedTuple):
    """`weight` is about the fewest letters that it takes to match it."""

    weight: float = 0.0
    spellings: tuple[str, ...] = ("",)


_NO_CLUE = Clue()


class Group(NamedTuple):
    """The ids of patterns that matter only in a text which all of `needs` match."""

    needs: frozenset[int]
    others: frozenset[int] = frozenset()


class ClueSearch:
    """Finds every pattern of each group whose needs a text meets. Of the rest it may find some that match."""

    def __init__(self, patterns: Mapping[int, str], groups: list[Group], options: re2.Options) -> None:
        self._patterns, self._options = patterns, options
        self._compiled: dict[int, Callable[[bytes], object]] = {}
        clues = {number: clue_of(patterns[number]) for number in set().union(*[one.needs for one in groups])}
        # The need with the best clue leads a group, and the other patterns are tried only once it has matched.
        self._followers: dict[int, set[int]] = defaultdict(set)
        for group in groups:
            self._followers[max(group.needs, key=clues.__getitem__)] |= group.needs | group.others
        leaders = defaultdict(list)
        for number in self._followers:
            for spelling in clues[number].spellings if clues[number].weight >= _TOO_LITTLE else [patterns[number]]:
                leaders[spelling].append(number)
        self._finds_clues, self._leaders = automaton_of(leaders, options).Match, list(leaders.values())

    def search(self, text: bytes) -> tuple[int, ...]:
        """The ids of those patterns."""
        places = self._finds_clues(text)
        if not places:
            return ()
        found = []
        for leader in {leader for place in places for leader in self._leaders[place]}:
            if self._matches(leader, text):
                found += [one for one in self._followers[leader] if one == leader or self._matches(one, text)]
        return tuple(found)

    def _matches(self, number: int, text: bytes) -> object:
        if number not in self._compiled:
            self._compiled[number] = automaton_of([self._patterns[number]], self._options).Match
        return self._compiled[number](text)


def clue_of(pattern: str) -> Clue:
    """For a valid RE2 pattern."""
    return _NO_CLUE if _RARE_SYNTAX.search(pattern) else _best_of(_alternatives(iter(_TOKEN.findall(pattern)), True)[0])


def _alternatives(tokens: Iterator[tuple[str, str]], is_outermost: bool = False) -> tuple[list[list[Clue]], str]:
    """Reads on to the end of a group. Gives each alternative's runs between gaps, and the group's repeat."""
    runs = [_NO_CLUE]
    alternatives = [runs]
    for item, repeat in tokens:
        if item == ")":
            return alternatives, repeat
        if item == "|":
            alternatives.append(runs := [_NO_CLUE])
            continue
        inner, times = _alternatives(tokens) if item[0] == "(" else ([[Clue(_weight_of(item), (item,))]], repeat)
        head, has_gap = _any_of([one[0] for one in inner]), any(len(one) > 1 for one in inner)
        if times == "?" and not has_gap:
            _extend(runs, Clue(0.0, ("", *head.spellings)), is_outermost)
        elif times.startswith(("?", "*", "{0")):
            runs.append(_NO_CLUE)
        else:
            _extend(runs, head, is_outermost)
            if has_gap:
                runs += [_best_of(inner), _NO_CLUE]
            elif times:
                # What follows stands after the last repeat.
                runs.append(head)
    return alternatives, ""


def _extend(runs: list[Clue], part: Clue, is_outermost: bool) -> None:
    last = runs[-1]
    if last is _NO_CLUE:
        runs[-1] = part
    elif len(last.spellings) * len(part.spellings) > _MOST_SPELLINGS or (
        is_outermost and not 0 < last.weight < _ENOUGH
    ):
        runs.append(part)
    else:
        joined = tuple([start + end for start in last.spellings for end in part.spellings])
        runs[-1] = Clue(last.weight + part.weight, joined)


def _best_of(alternatives: list[list[Clue]]) -> Clue:
    return _any_of([max(runs) for runs in alternatives])


def _any_of(clues: list[Clue]) -> Clue:
    if len(clues) == 1:
        return clues[0]
    return Clue(min(clues).weight, tuple([spelling for one in clues for spelling in one.spellings]))


def _weight_of(item: str) -> float:
    if item[0] == "[":
        return 0.0 if item[1] == "^" else 0.6
    return _WEIGHTS.get(item, 1.2 if item[0] == "\\" else len(item) - 0.4 * item.count(" "))
