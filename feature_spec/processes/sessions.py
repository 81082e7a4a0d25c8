"""Gives each process the logon that began its session, whichever of their two logs is read first."""

import msgspec

from feature_spec.cache import cached
from feature_spec.event import STAND_IN, Event
from feature_spec.process import Logon, Origin, Process, plain_account
from feature_spec.processes.host import Host
from feature_spec.processes.observation import Observation, state_of
from feature_spec.text.kept_text import keep_name, keep_text

# How many sessions are remembered for one account and source in a day.
MAX_SESSIONS = 64
_OVER_THE_NETWORK = "over the network"
# With a session's id: the key under which a host's index has the process that holds its logon.
_HOLDER = "SESSION "


class _Sessions(msgspec.Struct, gc=False):
    logons: dict[str, Logon] = {}


def note_logon(event: Event, observation: Observation) -> None:
    """The stand-in of a logon, or of a failed one, says where that came from."""
    process = observation.process
    logon = logon_in(event, process.origin_of(event, observation.source))
    process.logon = process.logon or _in_full(logon, process.origin)
    if event.kind == "logon" and event.session:
        process.is_unpaired |= logon.is_a_persons
        _open(keep_name(event.session), logon, observation)


def note_start(event: Event, observation: Observation) -> None:
    """A new process is in the session that its start names, or else in its parent's."""
    process = observation.process
    if event.session:
        process.session = keep_name(event.session)
    if observation.host.has_sessions:
        process.logon = _find(process, observation.host)


def note_act(event: Event, observation: Observation) -> None:
    """Any other record may name its session too, or even where that came from."""
    process, session = observation.process, keep_name(event.session)
    if not process.who.uid.startswith(STAND_IN):
        process.session = process.session or session
        return
    # An account may have many sessions. Once its stand-in has done something of note, the first known logon stays.
    is_of_note = not observation.dual_use.isdisjoint(process.facts)
    if is_of_note and process.logon:
        return
    logon = _session_logon(session, process, observation.host) or _implied_logon(event, session, observation)
    if logon or not (is_of_note and process.session):
        if process.is_unpaired:
            observation.host.waiting.remove(process)
        process.session, process.logon = session, logon
    if logon and is_of_note:
        observation.with_contacts.append(process)


def _implied_logon(event: Event, session: str, observation: Observation) -> Logon | None:
    """A record that names its client, as an access to a share does, stands for a logon that was not logged."""
    if not event.address or event.kind == "logon_elsewhere":
        return None
    process = observation.process
    logon = _logon_of(event, event.user, _OVER_THE_NETWORK, process.origin_of(event, observation.source))
    if session:
        _open(session, logon, observation)
    return _in_full(logon, process.origin)


def look_for_logon(process: Process, observation: Observation) -> None:
    """For a process with a sign and no logon. If it may well be a finding, it waits for that to be read."""
    host = observation.host
    process.logon = _find(process, host)
    if process.logon is None and (process.states or not observation.dual_use.isdisjoint(process.facts)):
        host.waiting.add(process)


def set_back(holder: Process, seconds: float) -> None:
    """Date the logons of the sessions that a stand-in holds so much earlier."""
    if "sessions" in holder.states:
        logons = state_of(holder, "sessions", _Sessions).logons
        logons |= {session: msgspec.structs.replace(one, time=one.time - seconds) for session, one in logons.items()}


def logon_in(event: Event, origin: Origin | None = None) -> Logon:
    """What an event of a logon says."""
    return _logon_of(event, event.target, event.detail.partition(":")[0], origin)


def _logon_of(event: Event, account: str, how: str, origin: Origin | None) -> Logon:
    address, computer = keep_text(event.address), keep_text(event.computer)
    has_failed = event.kind == "logon_failure"
    return Logon(event.time, keep_text(account), keep_text(how), address, computer, has_failed, origin)


# The processes of a session share the result.
@cached(1024)
def _in_full(logon: Logon, holders: Origin | None) -> Logon:
    """A process's logon names its file, since it is handed on to other processes."""
    return msgspec.structs.replace(logon, origin=logon.origin and logon.origin.in_full(holders))


def _open(session: str, logon: Logon, observation: Observation) -> None:
    host, holder = observation.host, observation.process
    logons = state_of(holder, "sessions", _Sessions).logons
    logons[session] = logon
    host.has_sessions = True
    if host.with_key(_HOLDER + session) is not holder:
        host.claim(holder, (_HOLDER + session,))
    if len(logons) > MAX_SESSIONS:
        # Most logons over the network only fetch a file, and start nothing.
        oldest = next((one for one in logons if logons[one].how == _OVER_THE_NETWORK), next(iter(logons)))
        del logons[oldest]
        if host.with_key(_HOLDER + oldest) is holder:
            host.release(holder, _HOLDER + oldest)
    _tell_those_waiting(session, observation)


def _tell_those_waiting(session: str, observation: Observation) -> None:
    host = observation.host
    for process in sorted(filter(None, map(host.with_id, host.waiting.take(session))), key=lambda one: one.seen):
        host.waiting.remove(process)
        host.mark_changed(process)
        process.logon = _find(process, host)
        if process.logon:
            observation.with_contacts.append(process)


def _find(process: Process, host: Host) -> Logon | None:
    """What `runas` or `su` starts has a session of its own, but still came from where its parent's did."""
    own = next(filter(None, (_session_logon(session, process, host) for session in process.sessions)), None)
    parent = host.processes.get(process.ancestors[0].id) if process.ancestors else None
    inherited = parent.logon if parent else None
    return inherited if inherited and (own is None or (inherited.source and not own.source)) else own


def _session_logon(session: str, process: Process, host: Host) -> Logon | None:
    holder = host.with_key(_HOLDER + session)
    if holder is None or (logon := state_of(holder, "sessions", _Sessions).logons.get(session)) is None:
        return None
    # Windows gives its ids out again after a restart. On Linux a session keeps its id when it becomes root.
    user = process.who.user
    is_anothers = session.startswith("0x") and user and plain_account(user) != plain_account(logon.account)
    return None if is_anothers else _in_full(logon, holder.origin)
