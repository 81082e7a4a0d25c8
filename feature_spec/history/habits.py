"""A habit is one thing that an account does on a host: it logs on, starts a program, or shows a sign with one."""

import ipaddress
import re
from typing import NamedTuple

from feature_spec.cache import cached
from feature_spec.event import base_name, names_a_host
from feature_spec.extractors.history import HistoryFacts
from feature_spec.knowledge.programs import is_in
from feature_spec.process import Snapshot, plain_account, shorten
from feature_spec.processes.actors import actor_in
from feature_spec.sign import Sign
from feature_spec.spec import SPEC_NAMES, load_spec
from feature_spec.text.kept_text import digest
from feature_spec.text.paths import one_form

# Most programs change a file or two, so a measure of files is a habit only from this count on.
_LEAST_MEASURE = 4
SYSTEMS = ("windows", "unix")
# The `actor` of a logon's habit, whose `program` is where that came from.
LOGON = "logon"
_REMOTE_LOGON, NEW_SOURCE = "remote_logon", "logon_from_new_source"

_HOME = re.compile(r"^(.:\\users\\|/home/)[^/\\]+")
_WHOLE_PATH = re.compile(r"/|\\\\|.:[/\\]")
# Versions, ids and temporary names.
_CHANGING = re.compile(r"[0-9a-f][0-9a-f-]{7,}|\d+(?:[._-]\d+)+|\d{3,}|(?<=tmp)\.?\w{6,}")


class Habit(NamedTuple):
    """All that the history knows is on which days each of these was seen."""

    host: str
    account: str
    # A path, and the parent's name. See `steady_program`.
    program: str
    parent: str
    # The sign's fact, and who acted. Both are empty for a program's start.
    sign: str = ""
    actor: str = ""
    # Who spoke for the host, if it did not speak for itself: a collector, or a member of the fleet.
    reporter: str = ""

    @property
    def act(self) -> tuple[str, ...]:
        """What it is, whoever did it and wherever."""
        return key_of(self.sign), self.program, self.parent, self.actor

    @property
    def system(self) -> str:
        """A history of Windows hosts says nothing of the first Linux host, or of logons. Empty if it does not tell."""
        if self.actor == LOGON or self.sign == NEW_SOURCE:
            return LOGON
        if self.program.startswith("/"):
            return "unix"
        return "windows" if "\\" in self.program or self.program.endswith(".exe") or "\\" in self.account else ""


@cached(4096)
def steady_program(image: str) -> str:
    """A program's path, without what differs between users, versions and runs."""
    path = image if image.startswith("/") else image.lower()
    return shorten(_CHANGING.sub("*", _HOME.sub(r"\1*", path)))


@cached(4096)
def is_loose(image: str) -> bool:
    """Whether a program is known to lie outside the system's folders and those of installed software."""
    path = one_form(image)
    return bool(_WHOLE_PATH.match(path)) and not is_in("common", path)


def start_of(snapshot: Snapshot) -> Habit:
    """The habit of starting the snapshot's program."""
    who, parent = snapshot.who, snapshot.ancestors[0].image if snapshot.ancestors else ""
    host = snapshot.host.lower() if names_a_host(snapshot.host) else ""
    account, reporter = shorten(who.user.lower()), snapshot.reporter.lower()
    return Habit(host, account, steady_program(who.image), base_name(steady_program(parent)), reporter=reporter)


def logon_of(snapshot: Snapshot) -> Habit | None:
    """The habit of logging on from where the snapshot's session came from."""
    logon = snapshot.logon
    if logon is None or logon.has_failed or not logon.source:
        return None
    account, source = plain_account(logon.account), steady_source(logon.source)
    return start_of(snapshot)._replace(account=account, program=source, parent="", actor=LOGON)


def is_of_a_logon(snapshot: Snapshot) -> bool:
    """Whether it was taken at an account's first logon of the day from another computer."""
    return _REMOTE_LOGON in snapshot.news


def steady_source(source: str) -> str:
    """A computer changes the second half of its IPv6 address every day or so."""
    try:
        return str(ipaddress.IPv6Network((source, 64), strict=False)) if ":" in source else source
    except ValueError:
        return source


def mark_of(habit: Habit) -> str:
    """Stands for the habit of a confirmed attack, whoever reported it and whoever seemed to act at the time."""
    return digest("\0".join((habit.host, habit.account, habit.program, habit.parent, key_of(habit.sign))))


def marks_of(snapshot: Snapshot) -> list[str]:
    """What to leave out of the history if the snapshot is of an attack. A sandbox run was never in it."""
    habits = filter(None, (start_of(snapshot), logon_of(snapshot), *habits_of(snapshot)))
    return [] if snapshot.sample else list(map(mark_of, habits))


def habits_of(snapshot: Snapshot) -> dict[Habit, Sign]:
    """The habit of each sign that the snapshot's process has shown itself, if the history counts that sign."""
    facts = snapshot.facts
    signs = counted_signs(snapshot.spec, tuple(facts))
    signs = signs and tuple(sign for sign in signs if not sign.is_measure or facts[sign.fact] >= _LEAST_MEASURE)
    if not signs:
        return {}
    start, actor = start_of(snapshot), actor_in(facts)
    return {start._replace(sign=sign.fact, actor=actor): sign for sign in signs}


@cached(4096)
def counted_signs(spec_name: str, facts: tuple[str, ...]) -> tuple[Sign, ...]:
    """Those of some facts' signs that a spec has the history count."""
    spec = load_spec(spec_name)
    reader = spec.extractor(HistoryFacts)
    return tuple(sign for sign in map(spec.sign_named, facts) if sign and reader and reader.counts(sign))


@cached(8192)
def sign_of(fact: str) -> Sign | None:
    """The sign of a habit. None for a start, and for a sign that this release does not know."""
    return next((sign for name in SPEC_NAMES for sign in counted_signs(name, (fact,))), None)


def key_of(fact: str) -> str:
    """What a sign is counted as. A rule keeps its history when its level or tactic is changed."""
    sign = sign_of(fact)
    return imported_key(sign.source, sign.id) if sign and sign.id else fact


def imported_key(source: str, id: str) -> str:
    """What a rule or the like is counted as."""
    return f"{source}:{id}"
