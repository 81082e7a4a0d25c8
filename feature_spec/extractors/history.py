"""How usual a process's signs are at its site. `feature_spec.history` adds these facts to a snapshot."""

from typing import Any, NamedTuple

import msgspec

from feature_spec.cache import cached
from feature_spec.extractor import Extractor, Facts, Site, Watcher
from feature_spec.sign import Sign

PREFIX = "history."
# Without this fact the others say nothing, so it stands for them all in an explanation.
HISTORY = f"{PREFIX}days"
_OF_WEAK_SIGN = f"{PREFIX}of_weak_sign"
_OF_LOOSE_PROGRAM = f"{PREFIX}of_loose_program"

# A history of so many days counts half as much as an endless one, and so does a habit of so many days or hosts.
_HALF_A_HISTORY, _HALF_A_HABIT = 10, 5
# From so many days on, an act is a job of the site's.
USUAL_FROM_DAYS = 10


class Seen(NamedTuple):
    """Counts of earlier days. An act is a sign with its program, that program's parent and who acted."""

    # On which the site was watched for the sign.
    days: int = 0
    # On which installed software, or else anybody but that, showed the sign.
    sign_days: int = 0
    act_days: int = 0
    act_hosts: int = 0
    # On which this host, and this account, did the act.
    host_days: int = 0
    account_days: int = 0
    program_days: int = 0
    # On which that parent started the program.
    start_days: int = 0
    # On which the site did some act of this kind for the first time.
    restless_days: int = 0

    @property
    def is_usual(self) -> bool:
        """Whether the site has done the act for long enough that nobody need be asked about it."""
        return self.act_days >= USUAL_FROM_DAYS

    def in_words(self) -> str:
        """For an analyst."""
        period = f"{self.days} days" if self.days > 1 else "1 day"
        if not self.act_days:
            if self.sign_days:
                return f"this site has done the like on {self.sign_days} of {period}, but never in this way"
            return f"no host here has done this in {period}" + ("" if self.program_days else ", or run this program")
        for who, days in (("account", self.account_days), ("host", self.host_days), ("site", self.act_days)):
            if days >= 3 and 2 * days > self.days:
                return f"this {who} does this most days ({days} of {period})"
        hosts = "1 host here has" if self.act_hosts <= 1 else f"{self.act_hosts} hosts here have"
        never = "" if self.host_days else ", but never this host"
        return f"{hosts} done this on {self.act_days} of {period}{never}"


_COUNTS = tuple(PREFIX + name for name in Seen._fields)


def as_facts(seen: Seen, grade: str, is_loose: bool = False) -> dict[str, float]:
    """None at all where there is no history. A loose program lies outside the system's and the installed folders."""
    if not seen.days:
        return {}
    facts: dict[str, float] = {name: count for name, count in zip(_COUNTS, seen, strict=True) if count}
    return facts | {
        name: 1 for name, holds in ((_OF_WEAK_SIGN, grade == "weak"), (_OF_LOOSE_PROGRAM, is_loose)) if holds
    }


def seen_in(facts: Facts) -> Seen:
    """Undo `as_facts`."""
    return Seen._make([int(facts.get(name, 0)) for name in _COUNTS]) if facts.get(HISTORY) else Seen()


def without_history(facts: Facts) -> dict[str, float]:
    """The facts that the process would have at a site with no history."""
    return {name: count for name, count in facts.items() if not name.startswith(PREFIX)}


class _Section(msgspec.Struct, forbid_unknown_fields=True):
    # The kinds of knowledge whose signs are counted.
    sources: list[str]
    # Beside this feature the policies are told nothing of the history, so it cannot excuse what that counts.
    never_beside: str


class HistoryFacts(Extractor):
    """Each feature is from 0 to 1, is 0 where there is no history, and moves by a little each day."""

    fact_names = frozenset({_OF_WEAK_SIGN, _OF_LOOSE_PROGRAM, *_COUNTS})
    feature_names = (
        *(f"{kind}_sign_{name}" for kind in ("dual_use", "weak") for name in ("rarity", "surprise")),
        "dual_use_act_surprise",
        *("program_rarity", "start_rarity", "site_calm", "usual_at_site", "usual_here", "usual_on_many_hosts"),
        "new_loose_program",
    )

    def __init__(self, section: Any) -> None:
        chosen = msgspec.convert(section, _Section)
        self._sources, self.never_beside = chosen.sources, chosen.never_beside

    def watcher(self, site: Site) -> Watcher | None:
        return None

    def counts(self, sign: Sign) -> bool:
        """Whether the history counts this sign. Each rule is counted, but not what stands for any rule of a level."""
        is_one_thing = bool(sign.id) if sign.level else sign.grade != "context"
        return is_one_thing and sign.source in self._sources and not sign.relative

    def features(self, facts: Facts) -> dict[str, float]:
        return _features(seen_in(facts), bool(facts.get(_OF_WEAK_SIGN)), facts.get(_OF_LOOSE_PROGRAM, 0)).copy()

    def is_evidence(self, fact: str, count: float) -> bool:
        return False


@cached(1024)
def _features(seen: Seen, is_weak: bool, loose: float) -> dict[str, float]:
    if not seen.days:
        return {}
    depth, kind = seen.days / (seen.days + _HALF_A_HISTORY), "weak" if is_weak else "dual_use"
    # The share of days on which nothing of this kind was new.
    calm = max(0, 1 - seen.restless_days / seen.days)
    features = {
        f"{kind}_sign_rarity": depth / (1 + seen.sign_days),
        f"{kind}_sign_surprise": depth * calm * _rarity(seen.sign_days),
        # Each new download shows a weak sign in a new way, so for a weak one that is no surprise.
        "dual_use_act_surprise": depth * calm * _rarity(seen.act_days) * (kind == "dual_use"),
        "program_rarity": depth * _rarity(seen.program_days),
        # It rises late, since in a site's first days every program is new: 0.03 after a week, 0.32 after a month.
        "new_loose_program": loose * (depth * _rarity(seen.program_days)) ** 4,
        "start_rarity": depth * _rarity(seen.start_days),
        "site_calm": depth * calm,
        "usual_at_site": _habit(seen.act_days),
        "usual_here": _habit(max(seen.host_days, seen.account_days)),
        "usual_on_many_hosts": _habit(seen.act_days) * _habit(seen.act_hosts),
    }
    return {name: round(value, 2) for name, value in features.items() if round(value, 2)}


def _rarity(days: int) -> float:
    """What was seen on a day or two may be the same intruder, so it is nearly as rare as what never was."""
    return 1 / (1 + (days / 3) ** 2)


def _habit(count: int) -> float:
    return count / (count + _HALF_A_HABIT)
