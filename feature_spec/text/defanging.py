"""Addresses that were written so that nobody can click them, such as `evil[.]example`."""

import re

_DEFANGED = re.compile(r"[\[({](\.|dot|:|://)[\])}]")


def refanged(text: str) -> str:
    """The text with its dots and colons as they were."""
    return _DEFANGED.sub(lambda found: found[1].replace("dot", "."), text)
