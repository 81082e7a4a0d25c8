"""A search by clues finds what trying every pattern does."""

import random
import re

from feature_spec.knowledge.commands import plain_command
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.text.clues import ClueSearch, Group
from feature_spec.text.patterns import automaton_of, byte_options

ITEMS = ["abca", "bcab", "c", " ", r"\b", "^", "$", ".", r"\S", "[ab]", "[^a]", r"\.", "-"]


def pattern_of(chance, depth=0):
    def item():
        one = f"({pattern_of(chance, depth + 1)})" if depth < 2 and chance.random() < 0.3 else chance.choice(ITEMS)
        return one + (
            "" if one in (r"\b", "^", "$") else chance.choice(["", "", "", "", "?", "*", "+", "{2}", "{0,2}"])
        )

    return "|".join("".join(item() for _ in range(chance.randint(1, 5))) for _ in range(chance.choice([1, 1, 2])))


def matches_by_both(patterns, texts):
    by_clues = ClueSearch(
        dict(enumerate(patterns)), [Group(frozenset({one})) for one in range(len(patterns))], byte_options()
    )
    each = [automaton_of([pattern], byte_options()).Match for pattern in patterns]
    count = 0
    for text in map(str.encode, texts):
        expected = {patterns[place] for place, match in enumerate(each) if match(text)}
        assert {patterns[place] for place in by_clues.search(text)} == expected, text
        count += len(expected)
    return count


def test_on_random_patterns():
    chance = random.Random(0)
    texts = ["".join(chance.choices(["abca", "bcab", *"abc .-"], k=chance.randrange(10))) for _ in range(400)]
    assert matches_by_both([pattern_of(chance) for _ in range(300)], texts) > 1000


def test_on_the_bundled_patterns():
    known = all_indicators().values()
    given = [clause.get(key, []) for one in known for clause in one.when for key in ("command", "line")]
    patterns = sorted({pattern for one in given for pattern in ([one] if isinstance(one, str) else one)})
    examples = [plain_command(one.example) for one in known if isinstance(one.example, str)]
    assert matches_by_both(patterns, [re.sub("^(cmd /c|sh -c) ", "", one) for one in examples]) > len(examples)
