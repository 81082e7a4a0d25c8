"""What a site's answers add to each policy's margin: a network's output, and a weight for each term of a process.

A term is a feature, a word, or how rare the process is at the site. Words are known only by a checksum. A sign that
has no feature of its own, as an imported one has not, is known by a word.

Under a strong sign, padding an attack with a site's benign words must hide nothing. There the network does not count,
words and features can only raise the margin, and what padding could shed (pairs, the outline, the shape) cannot raise
it. Only terms that go with that very set of signs can lower it. For a blatant sign, that takes a particular parent and
command too.

What installed software runs has weights of its own. An inventory script runs what an intruder runs, and an
answer on one says little about the other.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from feature_spec.extractors.words.extractor import BY_SOFTWARE_MARK, CUT, LEADING_KINDS, NO_WORD, PAIRS
from feature_spec.sign import SIGN_WORD, STRONG_ACT_WORD, STRONG_SIGN_WORD
from feature_spec.spec import Spec

Array = NDArray[Any]
# Weights (inputs by outputs) and biases, with ReLU between the layers.
Layers = list[tuple[Array, Array]]
# The checksums of a process's words, in order. 0 stands in for one that is left out.
WordKeys = Sequence[int]

_PROGRAM, _STARTED, _OUTLINE, _SHAPE, _JOB = range(len(LEADING_KINDS))
_NO_JOB, _NO_WORD, _PAIRS, _CUT, _SOFTWARE = (
    crc32(word.encode()) for word in ("job:", NO_WORD, PAIRS, CUT, BY_SOFTWARE_MARK)
)
# The directions in which a term may move the margin.
EITHER, UP, DOWN = 0, 1, -1

# A term's value says how readily its weight is learnt: the larger, the fewer answers it takes.
_LEADING_VALUE, _FEATURE_VALUE, _RARITY_VALUE, _UNFAMILIAR_VALUE = 0.7, 0.5, 0.7, 0.3
# A sign that only its command can excuse has few terms that may lower the margin, so each of them is learnt faster.
_SIGNS_VALUE, _SIGNS_WITH_WORD_VALUE, _SIGNS_WITH_COMMAND_ONLY_VALUE = 2.0, 1.5, 3.0

# A sign's word is learnt fastest, so that answers on one imported sign say little about the others.
_SIGN_WORD_VALUE = 4.0

# Checksums have 32 bits. The bits above them keep the other kinds of term apart.
_FEATURE, _SIGNS, _SIGNS_WITH_WORD, _RARITY, _UNFAMILIAR, _CONSTANT = (kind << 32 for kind in range(1, 7))
# Added to the key of each term of what installed software ran.
BY_SOFTWARE = 8 << 32
# No term has this key. Its weight is not learnt, but makes up for a raised threshold: see `model.with_head_start`.
HEAD_START = 16 << 32
# Added to the checksum of a sign's word, and of a strong sign's or act's. The first is also the kind of their terms.
_OF_SIGN, _OF_STRONG_SIGN = 7 << 32, 32 << 32


def word_keys(words: Iterable[str]) -> tuple[int, ...]:
    """The checksum of each word. Those of strong acts and of signs come last, and are marked as such."""
    words = list(words)
    keys = list(map(crc32, map(str.encode, words)))
    for place in reversed(range(len(words))):
        if not words[place].startswith((SIGN_WORD, STRONG_SIGN_WORD, STRONG_ACT_WORD)):
            break
        keys[place] += _OF_SIGN if words[place].startswith(SIGN_WORD) else _OF_STRONG_SIGN
    return tuple(keys)


def command_in(words: WordKeys) -> tuple[int, ...]:
    """The program, parent and shape of command. Empty where there are no words for them, as for a sandbox's sample."""
    return tuple(words[:_JOB]) if len(words) > _SHAPE and words[_SHAPE] != _NO_WORD else ()


class Terms(NamedTuple):
    """Some rows' terms, as parallel arrays."""

    rows: Array
    keys: Array
    values: Array
    directions: Array


class FlatWords(NamedTuple):
    """For each word of some rows: its row, key and place, and whether padding could displace it."""

    rows: Array
    keys: Array
    places: Array
    can_be_shed: Array
    # For each row: whether its command was too long to be read whole.
    is_cut: Array
    # The words of signs and of strong acts, which are not among the words above.
    sign_rows: Array
    sign_words: Array
    # For each row: whether installed software ran it. The features say so only of a process with a sign.
    by_software: Array


def flatten(words: Sequence[WordKeys]) -> FlatWords:
    """Some rows' words as arrays."""
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    keys = np.fromiter(chain.from_iterable(words), np.int64, lengths.sum())
    rows = np.repeat(np.arange(len(words)), lengths)
    places = np.arange(len(keys)) - (np.cumsum(lengths) - lengths)[rows]
    is_mark, pairs_from, is_cut = (keys == _PAIRS) | (keys == _CUT), lengths.copy(), np.zeros(len(words), bool)
    pairs_from[rows[is_mark]], is_cut[rows[keys == _CUT]] = places[is_mark], True
    can_be_shed = (places > pairs_from[rows]) | ((places >= _OUTLINE) & (places <= _JOB))
    is_of_sign = keys >= _OF_SIGN
    present = (keys != 0) & (keys != _NO_JOB) & (keys != _NO_WORD) & (keys != _SOFTWARE) & ~is_mark & ~is_of_sign
    words_alone = (rows[present], keys[present], places[present], can_be_shed[present])
    by_software = np.bincount(rows[keys == _SOFTWARE], minlength=len(words)) > 0
    return FlatWords(*words_alone, is_cut, rows[is_of_sign], keys[is_of_sign], by_software)


class StrongSigns(NamedTuple):
    """For each row: a key for its set of strong signs, or 0; whether one is blatant; whether software acted."""

    keys: Array
    blatant: Array
    by_software: Array


@dataclass
class Familiar:
    """How often each word was seen in the site's sample."""

    keys: Array
    counts: Array

    def count(self, keys: Array) -> Array:
        """The count of each of some words."""
        places, known = look_up(self.keys, keys)
        counts = np.zeros(len(keys))
        counts[known] = self.counts[places[known]]
        return counts

    def times_seen(self, words: WordKeys) -> int:
        """How often a command with this outline was seen."""
        return int(self.count(np.array(words[_OUTLINE : _OUTLINE + 1], np.int64)).sum())


class TermReader:
    """Finds the terms in rows that have one model's features."""

    def __init__(self, spec: Spec, features: list[str]) -> None:
        self._keys = np.array(word_keys(features), np.int64)
        self._strong = np.array([name in spec.strong_features for name in features], bool)
        self._blatant_from = np.array([spec.blatant_from.get(name, np.inf) for name in features])
        self._by_software = np.array([name == "act_by_installed" for name in features], bool)
        self._needs_command = spec.excused_by_command_only

    def signs(self, matrix: Array) -> StrongSigns:
        """Each row's strong signs."""
        keys = (matrix[:, self._strong] > 0) @ self._keys[self._strong] % (1 << 32)
        return StrongSigns(keys, (matrix >= self._blatant_from).sum(axis=1) > 0, matrix @ self._by_software > 0)

    def can_be_excused(self, signs: StrongSigns, words: Sequence[WordKeys]) -> Array:
        """For each row: whether any weight could lower its margin."""
        return ~signs.blatant | np.array([len(one) > _JOB and one[_JOB] != _NO_JOB for one in words], bool)

    def feature_terms(self, matrix: Array, signs: StrongSigns) -> Terms:
        """The terms that do not depend on words."""
        rows, columns = np.nonzero(matrix)
        values = _FEATURE_VALUE * np.log2(1 + np.abs(matrix[rows, columns])).clip(max=2)
        directions = np.where(signs.keys > 0, UP, EITHER)
        return _joined(
            signs,
            (rows, _FEATURE + self._keys[columns], values, directions[rows]),
            (np.arange(len(matrix)), _CONSTANT, 1.0, directions),
        )

    def word_terms(self, words: FlatWords, signs: StrongSigns) -> Terms:
        """Each word alone and, under strong signs, those signs alone and with each leading word."""
        rows, keys, places, can_be_shed, is_cut, sign_rows, sign_words, by_software = words
        # Strong imported signs share one feature, and so do the acts of one sign. Their words join the key of the
        # row's strong signs, so that an answer excuses only the sign or act that it was about.
        is_strong = sign_words >= _OF_STRONG_SIGN
        from_words = np.bincount(sign_rows[is_strong], sign_words[is_strong] - _OF_STRONG_SIGN, len(is_cut))
        sign_keys = (signs.keys + from_words.astype(np.int64)) % (1 << 32)
        signs = StrongSigns(sign_keys, signs.blatant, signs.by_software | by_software)
        guarded, leads = signs.keys[rows] > 0, places < len(LEADING_KINDS)
        alone = ~(guarded & can_be_shed)
        # What was not read of a command may be the attack.
        excusable, by_command = (signs.keys > 0) & ~is_cut, signs.blatant | self._needs_command
        first = np.where(signs.blatant, _JOB, _OUTLINE if self._needs_command else _PROGRAM)
        paired = excusable[rows] & leads & (places >= first[rows])
        in_general = np.flatnonzero(excusable & ~by_command)
        return _joined(
            signs,
            (
                rows[alone],
                keys[alone],
                np.where(leads, _LEADING_VALUE, 1.0)[alone],
                np.where(guarded, UP, EITHER)[alone],
            ),
            (
                sign_rows,
                _OF_SIGN + sign_words % (1 << 32),
                _SIGN_WORD_VALUE,
                np.where(signs.keys[sign_rows] > 0, UP, EITHER),
            ),
            (
                in_general,
                _SIGNS + signs.keys[in_general],
                np.where(from_words[in_general] > 0, _SIGN_WORD_VALUE, _SIGNS_VALUE),
                EITHER,
            ),
            (
                rows[paired],
                _SIGNS_WITH_WORD + (31 * signs.keys[rows[paired]] + keys[paired]) % (1 << 32),
                np.where(by_command[rows[paired]], _SIGNS_WITH_COMMAND_ONLY_VALUE, _SIGNS_WITH_WORD_VALUE),
                np.where(can_be_shed[paired], DOWN, EITHER),
            ),
        )

    def rarity_terms(self, words: FlatWords, signs: StrongSigns, familiar: Familiar, own: int = 0) -> Terms:
        """How rare the program, its parent and its outline are, and how many words are new.

        `own` is taken off each count, for rows that are themselves in the sample.
        """
        rows, keys, places, can_be_shed, *_ = words
        counts, directions = (familiar.count(keys) - own).clip(min=0), np.where(signs.keys > 0, UP, EITHER)
        counted = ~(can_be_shed & (directions[rows] == UP))
        leads = counted & (places <= _OUTLINE)
        new_words = np.bincount(
            rows[counted & (counts == 0) & (places >= len(LEADING_KINDS))], minlength=len(directions)
        )
        return _joined(
            signs,
            (rows[leads], _RARITY + places[leads], _RARITY_VALUE / np.sqrt(1 + counts[leads]), directions[rows[leads]]),
            (np.arange(len(directions)), _UNFAMILIAR, _UNFAMILIAR_VALUE * np.log1p(new_words), directions),
        )


def _joined(signs: StrongSigns, *parts: tuple[Array, Any, Any, Any]) -> Terms:
    """Each part is rows, keys, values and directions. A single number stands for all of its rows."""
    filled = ([one if isinstance(one, np.ndarray) else np.full(len(part[0]), one) for one in part] for part in parts)
    terms = Terms(*map(np.concatenate, zip(*filled, strict=True)))
    return terms._replace(keys=terms.keys + BY_SOFTWARE * signs.by_software[terms.rows])


def look_up(ordered: Array, keys: Array) -> tuple[Array, Array]:
    """Each key's place among some ordered keys, and whether it is there."""
    if not len(ordered):
        return np.zeros(len(keys), np.int64), np.zeros(len(keys), bool)
    places = np.searchsorted(ordered, keys).clip(max=len(ordered) - 1)
    return places, ordered[places] == keys


@dataclass
class SiteWeights:
    """For each term, in the order of `keys`, and each policy. A term's weight is `raising - lowering`."""

    keys: Array
    raising: Array
    lowering: Array
    familiar: Familiar
    # For each policy, or for none: a network whose margin is added too, except beside a strong sign.
    networks: list[Layers] = field(default_factory=list)

    @property
    def head_start(self) -> float:
        """By how much the margin that alerts has been raised."""
        return float(self.raising[-1, 0]) if HEAD_START in self.keys[-1:] else 0.0

    def add_up(self, terms: Terms, count: int) -> Array:
        """What the terms add to the margin, for each of `count` rows and each policy."""
        places, known = look_up(self.keys, terms.keys)
        known = np.flatnonzero(known)
        rows, keys, values, directions = (part[known] for part in terms._replace(keys=places))
        up, down = (values * (directions != DOWN))[:, None], (values * (directions != UP))[:, None]
        added = self.raising[keys] * up - self.lowering[keys] * down
        return np.column_stack([np.bincount(rows, column, count) for column in added.T])

    def strongest(self, words: WordKeys, most: int) -> list[int]:
        """The places of the leading words, and of the others that have the largest weights."""
        sizes = np.zeros(len(words))
        for offset in (0, BY_SOFTWARE):
            places, known = look_up(self.keys, np.array(words, np.int64) + offset)
            sizes[known] += np.abs((self.raising[places[known]] - self.lowering[places[known]]).mean(axis=1))
        leading = range(min(len(words), len(LEADING_KINDS)))
        others = [
            place for place in np.argsort(-sizes, kind="stable").tolist() if place not in leading and sizes[place]
        ]
        return [*leading, *others[:most]]
