"""The bounded memory that the measures share, and how they are reported."""

from collections.abc import Callable
from typing import TypeVar
from zlib import crc32

import msgspec

from feature_spec.knowledge.file_names import key_of

RECENT_LIMIT = 1024
TALLY_LIMIT = 48

Key = TypeVar("Key")

# Sets a measure (or adds one to it, given None), with an example.
Count = Callable[[str, int | None, str], None]


class Recent(msgspec.Struct, array_like=True, gc=False):
    """Hashes of what was counted lately, oldest first, so that repeats count once."""

    keys: dict[int, bool] = {}

    def has(self, *parts: str) -> bool:
        """Whether this has been counted lately."""
        # `key_of` is written out here and below, since every change to a file comes this way several times.
        return crc32("\0".join(parts).encode()) in self.keys

    def is_new(self, *parts: str) -> bool:
        """Whether this has not been counted lately. From now on it has."""
        key = crc32("\0".join(parts).encode())
        first = self.keys.pop(key, True)
        self.keys[key] = False
        if len(self.keys) > RECENT_LIMIT:
            self.keys = dict.fromkeys(list(self.keys)[RECENT_LIMIT // 4 :], False)
        return first

    def forget(self, *parts: str) -> bool:
        """Whether this has been counted lately. From now on it has not."""
        return self.keys.pop(key_of(*parts), None) is not None


def tally(counts: dict[Key, int], key: Key) -> int:
    """Count `key`. When the tally is full, the rarer half is forgotten, oldest first."""
    counts[key] = count = counts.get(key, 0) + 1
    if len(counts) > TALLY_LIMIT:
        for rare in sorted(counts, key=counts.__getitem__)[: TALLY_LIMIT // 2]:
            del counts[rare]
    return count
