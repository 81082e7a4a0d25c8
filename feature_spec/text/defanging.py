"""Addresses that were written so that nobody can click them, such as `evil[.]example`."""

import re

_DEFANGED = re.compile(r"[\[({](\.|dot|:|://|/|@|at)[\])}]")
_SPELT_OUT = {"dot": ".", "at": "@"}


def refanged(text: str) -> str:
    """The text with its dots, colons and other signs as they were."""
    return _DEFANGED.sub(lambda found: _SPELT_OUT.get(found[1], found[1]), text)
