"""Values as the readers of sandbox reports take them."""

import re
from collections.abc import Iterable

from feature_spec.cache import cached
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.values import dig, parse_hashes, parse_id, parse_time, text_of
from feature_spec.text.masking import mask_secrets

_TECHNIQUE = re.compile(r"T[0-9]{4}(\.[0-9]{3})?")
_MOST_TECHNIQUES = 8


def time_or(value: object, fallback: float) -> float:
    """Within a report, an entry with no readable time still belongs to the run."""
    if value is None:
        return fallback
    try:
        # Cuckoo writes a Linux guest's times as MongoDB does.
        return parse_time(value.get("$date") if isinstance(value, dict) else value)
    except BadRecord:
        return fallback


def sample_text(value: object, limit: int) -> str:
    """A sample's name or link. These are stored and published as they are, and a URL may hold a secret."""
    return mask_secrets(text_of(value))[:limit]


def hashes_in(entry: object) -> str:
    """The hashes of a file that a report describes."""
    return parse_hashes("", *(text_of(dig(entry, name)) for name in ("md5", "sha1", "sha256")))


def texts_at(record: object, *keys: str) -> list[str]:
    """The texts in the list at a path of keys. A lone text is a list of one."""
    found = dig(record, *keys)
    return list(filter(None, map(text_of, found if isinstance(found, list) else [found])))


def word_in(value: object) -> str:
    """One of a report's fixed words, such as an operation, in one spelling."""
    return text_of(value).strip().lower()


def is_set(flag: object) -> bool:
    """Whether a flag is true. Some tools pass flags on as numbers or words."""
    return word_in(flag) in ("true", "1")


def techniques_in(ids: Iterable[str]) -> tuple[str, ...]:
    """The first few that are ATT&CK's. CAPE lists those of other catalogues among them."""
    return tuple(dict.fromkeys(filter(_TECHNIQUE.fullmatch, ids)))[:_MOST_TECHNIQUES]


@cached(8192)
def number_in(text: str) -> int | None:
    """A whole number in decimal or hex."""
    try:
        return int(text, 16 if text[:2].lower() == "0x" else 10) if len(text) <= 24 else None
    except ValueError:
        return None


def pid_in(text: str) -> int | None:
    """A process's id. Monitors log zero where they could not tell it."""
    try:
        number = parse_id(text)
    except BadRecord:
        return None
    return number if number and number < 1 << 32 else None


def score_in(value: object) -> float | None:
    """A sandbox's score, if it gave one."""
    try:
        score = float(text_of(value))
    except ValueError:
        return None
    return score if 0 <= score <= 1e6 else None
