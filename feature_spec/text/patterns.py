"""Many patterns searched together by RE2, whose time is linear in the text whatever an attacker writes."""

from collections.abc import Iterable

import re2


def byte_options(**settings: object) -> re2.Options:
    """For patterns that take each byte for a character, which is the fastest."""
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    for name, value in settings.items():
        setattr(options, name, value)
    return options


def automaton_of(patterns: Iterable[str], options: re2.Options) -> re2.Set:
    """One automaton for all the patterns. Its `Match` gives the places of those that some bytes hold."""
    compiled = re2.Set.SearchSet(options)
    for pattern in patterns:
        compiled.Add(pattern.encode())
    compiled.Compile()
    return compiled


def filter_of(patterns: Iterable[str], options: re2.Options) -> re2.Filter:
    """The same, but it first looks for each pattern's literal parts, and tries only those whose parts are there."""
    compiled = re2.Filter()
    for pattern in patterns:
        compiled.Add(pattern.encode(), options)
    compiled.Compile()
    return compiled
