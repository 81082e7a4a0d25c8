"""What a site's model is built from, as vectors and words: answers, the site's sample, and the base model's memory."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agent.detection.model import Model
from agent.detection.terms import Array, Familiar, WordKeys, word_keys
from agent.models.gate.costs import MISS_COST, Validation
from agent.models.gate.memory import read_memory, unpack_matrix, validation_in
from agent.store.site_sample import SampleRow
from feature_spec.errors import InputError
from feature_spec.process import Snapshot
from feature_spec.spec import load_spec
from feature_spec.text.words import holds_any, private_words
from trainer.datasets.sources import Source, unpack_sources, words_of

MAX_FAMILIAR_WORDS = 30_000
# The most rehearsal rows of each class. With more, a fine-tuning takes longer and learns the same.
MAX_REHEARSED = 1200


@dataclass
class Rows:
    """Vectors with their words."""

    matrix: Array
    words: list[WordKeys]

    def __len__(self) -> int:
        return len(self.words)

    def take(self, rows: Array) -> "Rows":
        """Some of them, by their numbers."""
        return Rows(self.matrix[rows], [self.words[row] for row in rows])


@dataclass
class Memory:
    """What the base model was trained and validated on."""

    rehearsal: Rows
    rehearsal_labels: Array
    validation: Validation
    validation_words: list[WordKeys]


@dataclass
class Site:
    """The site's own rows."""

    answers: Rows
    verdicts: Array
    sample: Rows
    # How often each row of the sample was seen, and how much traffic it stands for.
    counts: Array
    weights: Array
    familiar: Familiar
    # Words that hold the name of one of the site's hosts or users. None may enter the model.
    private_keys: Array
    # For each answer: the hash of the sandbox's sample that it is on, if any.
    sample_hashes: list[str]


def read_site(model: Model, labelled: list[Snapshot], verdicts: Array, sample: list[SampleRow]) -> Site:
    """Words are read afresh from the kept text, so labels gain from any later change to the extractor."""
    spec, snapshots = load_spec(model.manifest.spec), [*labelled, *(row.snapshot for row in sample)]
    words = [spec.words(snapshot) for snapshot in snapshots]
    everything = Rows(model.matrix(spec.features(one.facts) for one in snapshots), [word_keys(one) for one in words])
    answers, sampled = map(everything.take, np.split(np.arange(len(snapshots)), [len(labelled)]))
    private_keys = _private_keys(snapshots, {word for each in words for word in each})
    counts, weights = np.array([row.count for row in sample]), np.array([row.weight for row in sample])
    familiar = _familiar(sample, sampled, private_keys)
    hashes = [one.sample.sha256 if one.sample else "" for one in labelled]
    return Site(answers, verdicts, sampled, counts, weights, familiar, private_keys, hashes)


def _private_keys(snapshots: list[Snapshot], words: set[str]) -> Array:
    """Words that name any host or user of the site. The extractor leaves out only a process's own."""
    names = set[str]().union(*{private_words(one.host, one.who.user) for one in snapshots})
    return np.array([word_keys([word])[0] for word in words if holds_any(word, names)], np.int64)


def _familiar(sample: list[SampleRow], rows: Rows, private_keys: Array) -> Familiar:
    """A process counts once for a word, however many of its snapshots are in the sample."""
    by_process: dict[str, dict[int, int]] = defaultdict(dict)
    for row, words in sorted(zip(sample, rows.words, strict=True), key=lambda pair: pair[0].count):
        by_process[row.snapshot.who.id].update(dict.fromkeys(words, row.count))
    seen: Counter[int] = Counter()
    for counts in by_process.values():
        seen.update(counts)
    for key in private_keys.tolist():
        del seen[key]
    kept = sorted(sorted(seen, key=lambda key: (-seen[key], key))[:MAX_FAMILIAR_WORDS])
    return Familiar(np.array(kept, np.int64), np.array([seen[key] for key in kept], float))


def read_base_memory(model: Model, folder: Path, miss_cost: float = MISS_COST) -> Memory:
    """A bounded draw from the rehearsal rows, and the whole validation set. A row without a source has no words."""
    tensors, width = read_memory(folder), len(model.manifest.features)
    try:
        sources = unpack_sources(tensors)
        matrix, labels = unpack_matrix(tensors, "rehearsal", width), tensors["rehearsal.labels"]
        each: list[tuple[Source | None, ...]] = [found or (None,) for found in sources.rehearsal]
        distinct = list(dict.fromkeys((row, words_of(one)) for row, found in enumerate(each) for one in found))
        order = np.random.default_rng(0).permutation(len(distinct))
        classes = labels[[row for row, _ in distinct]][order]
        drawn = [distinct[place] for label in (0, 1) for place in order[classes == label][:MAX_REHEARSED]]
        rows = [row for row, _ in drawn]
        rehearsal = Rows(matrix[rows], [words for _, words in drawn])
        validation = validation_in(tensors, width, miss_cost)
        return Memory(rehearsal, labels[rows], validation, list(map(words_of, sources.validation)))
    except (LookupError, ValueError, TypeError) as error:
        raise InputError(f"the rehearsal vectors of {model.manifest.version} are damaged: {error}") from error
