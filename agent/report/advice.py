"""What happened and what to do first, in plain words. Each sentence is given only if the report bears it out."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from agent.detection.evidence import Trace, traces_of
from agent.detection.named_hosts import hosts_named_in, is_elsewhere
from agent.report.story import Step, Story
from agent.triage.incidents.summary import IncidentSummary
from feature_spec.event import program_name
from feature_spec.sign import Sign

_NAMES_GIVEN = 5
_PSEXEC = re.compile(r"p[sa]exec(64)?|remcom")
# `\\files`, or `@hosts.txt`.
_GIVEN_COMPUTERS = re.compile(r'\s"?(?:@|\\\\(?!(?:\.|localhost|127\.0\.0\.1)\s))', re.IGNORECASE)
# How the detail of an access to a share ends.
_CLIENT = re.compile(r" from (\S+)$")
_NETWORK = ("address", "domain", "url")


class _Seen(NamedTuple):
    """An incident's signs of one tactic. One that the report does not tell in full has no story, and so no signs."""

    story: Story | None
    signs: list[tuple[Step, Sign]]


class _Saying(NamedTuple):
    what: str
    todo: str
    # It is said of the signs with these techniques, or else of those that no earlier saying has taken.
    techniques: tuple[str, ...] = ()
    # It is said only if this gives something. A list holds the names that follow `todo`.
    needs: Callable[[_Seen], list[str] | bool] = lambda seen: True


@dataclass
class Advice:
    """`names` come from telemetry, and follow `todo`. `places` are the hosts or samples that it is about."""

    what: str
    todo: str
    all_names: dict[str, None] = field(default_factory=dict)
    places: dict[str, None] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """The first few."""
        return list(self.all_names)[:_NAMES_GIVEN]

    @property
    def names_left_out(self) -> int:
        """How many more there are."""
        return len(self.all_names) - len(self.names)


def _hosts_among(traces: Iterable[Trace], step: Step) -> Iterator[str]:
    named = (one.value for one in traces if one.kind in ("address", "domain"))
    return (name for name in named if is_elsewhere(name, step.case.snapshot.host))


def _contacted(seen: _Seen) -> list[str]:
    return [name for step, _ in seen.signs for name in _hosts_among(traces_of(step.case.snapshot), step)]


def _lists_a_host(seen: _Seen) -> bool:
    return bool(
        seen.story and seen.signs and any(_hosts_among((one for one, _ in seen.story.traces), seen.signs[0][0]))
    )


def _ran_psexec_locally(seen: _Seen) -> bool:
    """PsExec installs its service and opens its pipes in the same way when it is given no other computer."""
    steps = seen.story.steps if seen.story else []
    ran = (who for step in steps for who in (*step.case.ancestors, step.case.snapshot.who) if who.command_line)
    runs = [who.arguments for who in ran if _PSEXEC.fullmatch(program_name(who.image))]
    return bool(runs) and not any(_GIVEN_COMPUTERS.search(f" {arguments}") for arguments in runs)


def _other_computers(seen: _Seen) -> list[str]:
    found, is_local = list[str](), _ran_psexec_locally(seen)
    for step in {step.case.id: step for step, _ in seen.signs}.values():
        snapshot = step.case.snapshot
        examples = [sign.example for one, sign in seen.signs if one is step]
        names = [one.name for one in hosts_named_in(f"{snapshot.who.command_line} {' '.join(examples)}", step.script)]
        names += (
            one.value
            for one in traces_of(snapshot)
            if one.kind == "address" and any(one.value in text for text in examples)
        )
        names += (
            client[1]
            for kept in snapshot.timeline
            if kept.kind == "share_access" and (client := _CLIENT.search(kept.detail))
        )
        names += [snapshot.logon.source] if snapshot.logon and snapshot.logon.source and not is_local else []
        found += (name for name in names if is_elsewhere(name, snapshot.host))
    return found


def _logon_sources(seen: _Seen) -> list[str]:
    logons = (step.case.snapshot.logon for step, _ in seen.signs)
    return [logon.source for logon in logons if logon and logon.source]


def _has_script(seen: _Seen) -> bool:
    return any(step.script for step, _ in seen.signs)


def _sample_left(*kinds: str) -> Callable[[_Seen], bool]:
    return lambda seen: bool(
        seen.story and seen.story.sample and any(one.kind in kinds for one in seen.story.sample.observables)
    )


def _sample_has_hash(seen: _Seen) -> bool:
    return bool(seen.story and (sample := seen.story.sample) and (sample.sha256 or sample.sha1 or sample.md5))


_WAS_MEANT = "ask the host's owner whether it was meant"
_CHANNEL = "a program reached out, as for tools or orders"
# A reverse shell is filed under execution, and a signed tool that runs a script from the web under stealth.
_BLOCK = _Saying(_CHANNEL, "block these, unless they are your own", needs=_contacted)
# By tactic, the most pressing first.
_ON_A_HOST = {
    "impact": [
        _Saying(
            "files or backups were attacked",
            "check that backups are whole and out of the host's reach",
            ("T1485", "T1486", "T1490", "T1561"),
        ),
        _Saying(
            "the host was put to another's use, such as mining",
            "stop the program, and find out how it came",
            ("T1496", "T1498"),
        ),
        _Saying("the host's work was disturbed", "find out what was stopped or changed, and restore it"),
    ],
    "credential_access": [
        _Saying(
            "passwords were guessed at",
            "change any that worked, and examine or block the source",
            ("T1110",),
            _logon_sources,
        ),
        _Saying("passwords were guessed at", "find out whether any worked, and change those", ("T1110",)),
        _Saying("passwords or keys were sought", "change the passwords and keys that were used on these hosts"),
    ],
    "exfiltration": [
        _Saying("data was sent out, or made ready for that", "find out which, and whether that must be reported")
    ],
    "lateral_movement": [
        _Saying("one computer reached into another", "examine the other end", needs=_other_computers),
        _Saying(
            "a tool such as PsExec was run on the host itself",
            "find out who ran it, and why",
            needs=_ran_psexec_locally,
        ),
        _Saying(
            "a means of remote access was used or opened",
            "look in the logons of that time for whether another computer took part",
        ),
    ],
    "command_and_control": [
        _BLOCK,
        _Saying(
            _CHANNEL,
            "check the addresses and domains among the observables, and block those that are not your own",
            needs=_lists_a_host,
        ),
        _Saying(_CHANNEL, "look in your firewall's and DNS logs for where it connected"),
    ],
    "persistence": [
        _Saying(
            "accounts, or the ways to log on to them, were added or changed", "undo those changes", ("T1098", "T1136")
        ),
        _Saying("a scheduled task or job was set up", "remove it, and what it runs", ("T1053",)),
        _Saying("a service was installed or changed", "remove or restore it, if it is still there", ("T1543",)),
        _Saying(
            "a server was made to run commands",
            "search it for added scripts and modules",
            ("T1505.001", "T1505.003", "T1505.004"),
        ),
        _Saying(
            "something was set to start by itself",
            "remove that entry, and what it runs",
            ("T1037", "T1137", "T1546", "T1547"),
        ),
        _Saying("a way to come back was set up", "find what was added or changed, and undo it"),
    ],
    "privilege_escalation": [
        _Saying("higher privileges were sought", "treat the host's administrator accounts as taken")
    ],
    "defense_impairment": [
        _Saying(
            "logs were cleared", "expect gaps, and look for a copy that was sent elsewhere", ("T1685.005", "T1685.006")
        ),
        _Saying(
            "defences or logging were weakened",
            "turn them on again, and expect to have missed things",
            ("T1685", "T1686"),
        ),
        _Saying("settings or permissions were changed", "check them, and put them back"),
    ],
    "collection": [_Saying("data was gathered", "find out what the host's users could read")],
    "initial_access": [_Saying("a way in was used", "close it, and look for the same weakness elsewhere")],
    "stealth": [
        _Saying("traces were removed", "expect files, history or their times to be missing or wrong", ("T1070",)),
        _Saying("activity was disguised", "read the decoded commands for what they hid", needs=_has_script),
        _BLOCK,
        _Saying("activity was disguised", "find out what the programs really were and ran"),
    ],
    "execution": [_BLOCK, _Saying("suspect code was run", _WAS_MEANT)],
    "discovery": [_Saying("the host or its network was explored", _WAS_MEANT)],
}
_MALWARE, _SENDS, _FETCHES = (
    "a sample acted as malware in the sandbox",
    "a sample sends data out",
    "a sample fetches tools or orders",
)
_RETURNS = "a sample sets itself up to come back"
# A sandbox's guest is thrown away after the run. What matters is whether the sample has reached a real computer.
_OF_A_SAMPLE = {
    "": [
        _Saying(_MALWARE, "do not release it; block its hash, and find out who else got it", needs=_sample_has_hash),
        _Saying(_MALWARE, "do not release it, and find out who else got it"),
    ],
    "impact": [
        _Saying("a sample attacks files, backups or services", "check the backups of any computer that has run it")
    ],
    "credential_access": [_Saying("a sample seeks passwords or keys", "change those of anybody who has run it")],
    "exfiltration": [
        _Saying(_SENDS, "search your network logs for its addresses and domains", needs=_sample_left(*_NETWORK)),
        _Saying(_SENDS, "find out what any computer that has run it could read"),
    ],
    "lateral_movement": [_Saying("a sample tries to reach other computers", "isolate any computer that has run it")],
    "command_and_control": [
        _Saying(_FETCHES, "block the addresses and domains that are listed", needs=_sample_left(*_NETWORK)),
        _Saying(_FETCHES, "isolate any computer that has run it"),
    ],
    "persistence": [
        _Saying(
            _RETURNS,
            "search your computers for what it left, which is listed",
            needs=_sample_left("file", "persistence"),
        ),
        _Saying(_RETURNS, "check what starts by itself on any computer that has run it"),
    ],
}


def advice_on(attacks: list[IncidentSummary], stories: list[Story]) -> list[Advice]:
    """On the attacks of a report, which tells these stories."""
    told, given = {story.incident.id: story for story in stories}, dict[_Saying, Advice]()
    for incident in attacks:
        story = told.get(incident.id)
        signs = [(step, sign) for step in (story.counting if story else ()) for sign in step.signs]
        for tactic, sayings in (_OF_A_SAMPLE if incident.task else _ON_A_HOST).items():
            seen = _Seen(story, [(step, sign) for step, sign in signs if tactic in (sign.attack_tactic, sign.tactic)])
            for saying, names in _fitting(sayings, seen) if seen.signs or tactic in ("", *incident.tactics) else ():
                advice = given.setdefault(saying, Advice(saying.what, saying.todo))
                advice.all_names |= dict.fromkeys(names)
                advice.places |= dict.fromkeys(incident.hosts)
    in_order = (saying for sayings in (*_ON_A_HOST.values(), *_OF_A_SAMPLE.values()) for saying in sayings)
    return [given[saying] for saying in dict.fromkeys(in_order) if saying in given]


def _fitting(sayings: list[_Saying], seen: _Seen) -> Iterator[tuple[_Saying, list[str]]]:
    """Each sign goes to the first saying that fits it."""
    left = seen.signs
    for saying in sayings:
        prefixes = saying.techniques or ""
        own = [one for one in left if one[1].technique.startswith(prefixes)]
        if (own or not saying.techniques) and (found := saying.needs(_Seen(seen.story, own))):
            yield saying, found if isinstance(found, list) else []
            if not (left := [one for one in left if not one[1].technique.startswith(prefixes)]):
                return
