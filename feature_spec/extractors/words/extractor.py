"""The words of a process: its program, parent, arguments and decoded script, and what it touched.

They are read from a snapshot's kept text, which is masked, and are never stored as facts.
"""

from collections.abc import Iterable, Mapping
from itertools import chain, pairwise
from typing import Any, NamedTuple

import msgspec

from feature_spec.cache import cached
from feature_spec.event import base_name, program_name
from feature_spec.extractor import Extractor
from feature_spec.extractors.words.unstaging import unstaged
from feature_spec.knowledge.programs import is_a
from feature_spec.process import Act, Identity, KeptEvent, Snapshot
from feature_spec.processes.actors import actor_of
from feature_spec.sign import STRONG_ACT_WORD, Sign
from feature_spec.text.words import MAX_WORDS, SAMPLE, destination_words, private_words, words_in

# The kinds of word that come first, in this order, with or without a value. `job` has one only under a parent that
# starts nothing but its own work.
LEADING_KINDS = ("program", "started", "outline", "shape", "job")
# Keeps the place of a leading word that would only say that the process is a sandbox's sample, or was started by one.
NO_WORD = "none:"
# One of these stands before the pairs, which come last. The second says that not all of the command was read.
PAIRS, CUT = "pairs:", "cut:"
# Among the words of what installed software ran.
BY_SOFTWARE_MARK = "software:"

_VERBS = {"file_create": "wrote", "registry_set": "set", "network_connect": "contacted", "dns_query": "contacted"}
_LAST_PARTS = 3
_SAYS = {
    "program": "is {}",
    "started": "is this pair of parent and program: {}",
    "outline": "has the outline `{}`",
    "shape": "has the shape `{}`",
    "job": "is the job `{}`",
    "parent": "was started by {}",
    "grandparent": "has the grandparent {}",
    "folder": "runs from the folder `{}`",
    "word": "has the word `{}`",
    "pair": "has the words `{}`",
    "software": "was run by installed software",
    "none": "is, or was started by, a sandbox's sample",
    "pairs": "was read whole",
    "cut": "has a command too long to be read whole",
    "wrote": "wrote a file with `{}` in its path",
    "set": "set a registry value with `{}` in its name",
    "contacted": "contacted {}",
    "did": "showed a strong sign in `{}`",
}


class _Section(msgspec.Struct, forbid_unknown_fields=True):
    # Whether the files, keys and destinations in the timeline count too, and the acts behind its strong signs.
    touched: bool = False


class Words(Extractor):
    """A word is `KIND:TEXT`. Only a site's model has weights for them."""

    def __init__(self, section: Any) -> None:
        if msgspec.convert(section, _Section).touched:
            self.text_kinds = frozenset(_VERBS)

    def words(self, snapshot: Snapshot, signs: Mapping[str, Sign]) -> list[str]:
        snapshot = unstaged(snapshot)
        who, ancestors = snapshot.who, snapshot.ancestors
        parent, grandparent = (ancestors[0].image if ancestors else ""), (ancestors[1].image if ancestors[1:] else "")
        setting = _setting_of(snapshot.host, who.user, who.image, parent, grandparent)
        found, pairs = _command_words(setting, who.arguments, bool(who.command_digest))
        if _has_installed_ancestor(ancestors) and actor_of(who, ancestors, False, bool(snapshot.sample)) == "installed":
            found = [*found, BY_SOFTWARE_MARK]
        if snapshot.timeline and (touching := [one for one in snapshot.timeline if one.kind in self.text_kinds]):
            touched = (_touched(kept.kind, kept.target, _port_of(kept), setting.private) for kept in touching)
            found = [*found, *dict.fromkeys(chain.from_iterable(touched))]
        # A sample's acts name its own files, and an answer on a sample is bound to its hash.
        has_acts = self.text_kinds and snapshot.examples and not snapshot.sample
        return [*found, *pairs, *(_strong_acts(snapshot, signs, setting.private) if has_acts else ())]

    def explain(self, fact: str, count: float, example: str) -> str | None:
        kind, colon, text = fact.partition(":")
        return _SAYS[kind].format(text or "nothing known") if colon and kind in _SAYS else None


class _Setting(NamedTuple):
    """All that does not depend on a process's arguments."""

    private: frozenset[str]
    program: str
    parent: str
    is_job: bool
    leading: tuple[str, ...]
    others: tuple[str, ...]


@cached(8192)
def _setting_of(host: str, user: str, image: str, parent_image: str, grandparent_image: str) -> _Setting:
    private = private_words(host, user)
    program, parent, grandparent = (
        "".join(words_in(program_name(one), private)) for one in (image, parent_image, grandparent_image)
    )
    folder = " ".join(words_in(image.removesuffix(base_name(image)), private))
    others = [f"parent:{parent}", f"folder:{folder}", *([f"grandparent:{grandparent}"] if grandparent_image else [])]
    leading = [f"program:{program}", f"started:{parent} > {program}"]
    if SAMPLE in f"{image}{parent}{grandparent}":
        others = [word for word in others if SAMPLE not in word and word != "folder:"]
        leading = [NO_WORD if SAMPLE in word else word for word in leading]
    # A placeholder, such as that for a sample, stands for a parent that is not known.
    is_job = bool(parent) and not {"<", ">"} & set(parent) and not is_a("starts_anything", parent)
    return _Setting(private, program, parent, is_job, tuple(leading), tuple(others))


# Commands repeat, and a process is scored again as it acts. The cache is small, since an entry can be large.
@cached(512)
def _command_words(setting: _Setting, arguments: str, is_cut: bool) -> tuple[Iterable[str], Iterable[str]]:
    """The words that come before what it touched, and those that come after."""
    command = [setting.program, *words_in(arguments, setting.private)]
    outline = " ".join([*command[:2], *sorted({word for word in command[2:] if word[0] in "-/"})])
    job = f"job:{setting.parent} > {outline}" if setting.is_job else "job:"
    whole = (NO_WORD, NO_WORD) if command == [SAMPLE] else (f"outline:{outline}", f"shape:{' '.join(command)}")
    words = dict.fromkeys([f"word:{word}" for word in command if word != SAMPLE])
    mark = CUT if is_cut or len(command) > MAX_WORDS else PAIRS
    return (
        (*setting.leading, *whole, job, *setting.others, *words),
        dict.fromkeys([mark, *[f"pair:{first} {second}" for first, second in pairwise(command)]]),
    )


# Siblings share their ancestors, so this spares most processes the whole question.
@cached(1024)
def _has_installed_ancestor(ancestors: tuple[Identity, ...]) -> bool:
    return actor_of(Identity(""), ancestors, is_own_act=False, in_sandbox=False) == "installed"


def _strong_acts(snapshot: Snapshot, signs: Mapping[str, Sign], private: frozenset[str]) -> list[str]:
    """One word for each. The command of services.exe, for one, says nothing of the service that it installed."""
    firsts = (Act(fact, example) for fact, example in snapshot.examples.items() if fact in snapshot.facts)
    strong = (act for act in (*firsts, *snapshot.acts) if act.fact in signs and signs[act.fact].grade == "strong")
    texts = (text for act in strong for text in (act.example, act.uncut) if text)
    return sorted({STRONG_ACT_WORD + " ".join(words_in(text, private)) for text in texts})


def _port_of(kept: KeptEvent) -> str:
    return kept.detail if kept.kind == "network_connect" and kept.detail.isdigit() else ""


@cached(8192)
def _touched(kind: str, target: str, port: str, private: frozenset[str]) -> tuple[str, ...]:
    verb = _VERBS[kind]
    if verb != "contacted":
        return tuple(f"{verb}:{word}" for word in words_in(target, private)[-_LAST_PARTS:] if word != SAMPLE)
    destination = " ".join(words_in(destination_words(target.lower()), private))
    return (f"{verb}:{destination}", f"{verb}:port {port}") if port else (f"{verb}:{destination}",)
