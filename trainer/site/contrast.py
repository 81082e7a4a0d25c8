"""Made-up processes that share with the answers all but what was answered. They are scored, and never run.

Where answers are one-sided, whatever they have in common would take the credit. So each answer gets some like rows,
which the policies must go on judging as the base model does:

| Answer | Its contrast |
|---|---|
| `malicious` | Harmless commands in its wrapping, some of them on folders that many of the attacks name |
| `benign` | The weak and dual-use indicators' examples in its wrapping |
| On a rule's match | Those commands, matching another rule of that level |
| On a sandbox's sample | A harmless program in its place, in the same guest |
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from agent.detection.model import Model
from agent.detection.terms import Array, word_keys
from feature_spec.extractors.history import Seen, as_facts, seen_in
from feature_spec.extractors.words.unstaging import unstaged
from feature_spec.harmless.wrapping import Wrapping, harmless_acts, run_in, wrappings_of_each
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.process import KeptEvent, Snapshot
from feature_spec.spec import Spec, load_spec
from feature_spec.text.words import SAMPLE
from trainer.site.rows import Rows

_MOST_ROWS, _ROWS_AN_ANSWER, _FEWEST_ROWS = 4000, 40, 4
# What this share of the samples do, given enough of them, may be the guest's doing.
_GUESTS_SHARE, _FEWEST_SAMPLES = 0.8, 5
_MOST_ACTS = 6
# The folder of an absolute path among a command's arguments.
_FOLDER = re.compile(r"""(?<=[\s"'=:,])(?:[A-Za-z]:(?:\\[\w.$-]+)+(?=\\)|(?:/[\w.-]+)+(?=/))""")
# A folder that this many different attacks name may only be where the site's work is done.
_FEWEST_IN_A_FOLDER = 4


class Contrast(NamedTuple):
    """For each row: how many answers it stands against, and the kind of its wrapping, if it has one."""

    rows: Rows
    answers: Array
    kinds: list[Hashable]


class _Lot(NamedTuple):
    """Rows that stand together against some answers."""

    snapshots: list[Snapshot]
    answers: float
    kind: Hashable = None
    # Facts that count for the features, but give no words.
    unnamed: tuple[str, ...] = ()


def contrast_to(base: Model, answered: list[Snapshot], verdicts: Array) -> Contrast:
    """There is none for a detector that cannot alert on words."""
    spec, chance, lots = load_spec(base.manifest.spec), random.Random(0), list[_Lot]()
    if spec.words_are_evidence:
        lots = [*_in_wrappings(spec, answered, verdicts, chance), *_harmless_samples(spec, answered, verdicts, chance)]
    seen = next((counts for one in reversed(answered) if (counts := seen_in(one.facts)).days), Seen())
    each = [(lot, snapshot) for lot in lots for snapshot in lot.snapshots]
    facts = (_new_here(spec, {**one.facts, **dict.fromkeys(lot.unnamed, 1)}, seen) for lot, one in each)
    rows = Rows(base.matrix(map(spec.features, facts)), [word_keys(spec.words(one)) for _, one in each])
    shares = np.array([lot.answers / len(lot.snapshots) for lot, _ in each])
    return Contrast(rows, shares, [lot.kind for lot, _ in each])


def _in_wrappings(spec: Spec, answered: list[Snapshot], verdicts: Array, chance: random.Random) -> Iterator[_Lot]:
    alike: dict[tuple[Hashable, bool, tuple[str, ...]], list[Wrapping]] = defaultdict(list)
    for snapshot, verdict, wrappings in zip(answered, verdicts, wrappings_of_each(answered), strict=True):
        imported = tuple(sign.fact for sign in spec.imported_signs(snapshot)[:1])
        for wrapping in wrappings:
            for unnamed in {(), imported}:
                alike[wrapping.kind, bool(verdict), unnamed].append(wrapping)
    commonest = sorted(alike.items(), key=lambda pair: (-len(pair[1]), pair[0][2]))[: _MOST_ROWS // _FEWEST_ROWS]
    rows_each = min(_ROWS_AN_ANSWER, _MOST_ROWS / max(sum(len(wrappings) for _, wrappings in commonest), 1))
    folders = _shared_folders(compress(answered, verdicts))
    for (kind, is_attack, unnamed), wrappings in commonest:
        commands = wrappings[0].harmless_commands("learnt") if is_attack or unnamed else _dual_use_commands()
        commands = chance.sample(commands, min(max(int(rows_each * len(wrappings)), _FEWEST_ROWS), len(commands)))
        if is_attack:
            commands[::2] = (_moved_to(folders, command, chance) for command in commands[::2])
        yield _Lot(run_in(wrappings[0], commands, spec.name), len(wrappings), kind if is_attack else None, unnamed)


def _shared_folders(attacks: Iterable[Snapshot]) -> list[str]:
    lines = {one.who.command_line for one in attacks}
    counts = Counter(folder for line in lines for folder in set(_FOLDER.findall(line)))
    return sorted(folder for folder, count in counts.items() if count >= _FEWEST_IN_A_FOLDER)


def _moved_to(folders: list[str], command: str, chance: random.Random) -> str:
    """The command with each of its folders replaced by one of these, of the same system."""

    def other(found: re.Match[str]) -> str:
        return chance.choice([one for one in folders if ("/" in one) == ("/" in found[0])] or [found[0]])

    return _FOLDER.sub(other, command) if folders else command


@cache
def _dual_use_commands() -> list[str]:
    """A strong sign needs no contrast, since no word can lower it."""
    chosen = (one.example for one in all_indicators().values() if one.grade in ("weak", "medium"))
    return [example for example in chosen if isinstance(example, str)]


def _anywhere(act: KeptEvent) -> KeptEvent:
    return replace(act, time=0, origin=None)


def _harmless_samples(spec: Spec, answered: list[Snapshot], verdicts: Array, chance: random.Random) -> Iterator[_Lot]:
    pairs = zip(answered, verdicts, strict=True)
    samples = [one for one, verdict in pairs if verdict and one.sample and unstaged(one).who.image == SAMPLE]
    if not samples:
        return
    done = Counter(act for one in samples for act in {_anywhere(act) for act in unstaged(one).timeline})
    least = max(_FEWEST_SAMPLES, _GUESTS_SHARE * len(samples))
    guests = sorted((act for act, count in done.items() if count >= least), key=lambda act: (act.kind, act.target))

    def harmless(sample: Snapshot) -> Snapshot:
        signs = (sign for fact in sample.facts if (sign := spec.sign_named(fact)))
        facts = {sign.fact: 1.0 for sign in signs if sign.grade == "context" and not (sign.level or sign.relative)}
        acts: list[KeptEvent] = chance.sample(harmless_acts(), chance.randrange(_MOST_ACTS))
        return replace(sample, facts=facts, examples={}, acts=(), timeline=(*guests, *acts))

    count = min(_ROWS_AN_ANSWER * len(samples), _MOST_ROWS // 4)
    yield _Lot(list(map(harmless, chance.choices(samples, k=count))), len(samples))


def _new_here(spec: Spec, facts: dict[str, float], seen: Seen) -> dict[str, float]:
    """At a site with a history, an attack's signs are new. So are these, or the answers would teach that instead."""
    grades = {sign.grade for fact in facts if (sign := spec.sign_named(fact))} - {"context"}
    new = Seen(days=seen.days, restless_days=seen.restless_days)
    return facts | as_facts(new, "weak" if grades == {"weak"} else "medium") if grades else facts
