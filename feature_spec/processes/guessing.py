"""Works out from one source's logons on a host whether it is guessing passwords, or has got in by that.

No log holds the password, so only the pace tells a guess from a slip of the hand or from a service's stale password.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import get_args

import msgspec

from feature_spec.day import DAY_SECONDS, day_of
from feature_spec.event import Event
from feature_spec.process import Logon, is_built_in, plain_account, shorten
from feature_spec.processes.observation import Observation, state_of
from feature_spec.processes.sessions import logon_in
from feature_spec.reading.logons import How
from feature_spec.text.addresses import parse_address

# So many failures of one account within so many seconds are guesses. A program with a stale password may try several
# times at once, and syslog folds repeats into one line. So, except in a flood, failures in one moment count once.
_MOMENT_SECONDS = 0.2
_FLOOD, _FAST = (30, 60), (10, 60)
# At a pace that no timer keeps.
_UNSTEADY = (20, 300)
# Where a password is typed, far fewer are enough.
_TYPED = ("by SSH", "at the console", "by remote desktop")
_TYPED_FLOOD, _TYPED_FAST = (8, 2), (4, 2)
# A source from which the account has logged on before is likely to hold its old password, and needs so many times more.
_TIMES_MORE_IF_KNOWN = 3
_SHORTEST_TIMER_SECONDS, _TIMER_JITTER = 3, 0.25
# So many accounts within so many seconds. They must also outnumber those that get in, which a gateway's never do.
_SPRAY, _SLOW_SPRAY = (5, 600), (10, DAY_SECONDS)
_FAILED_TO_ONE_KNOWN = 2
# Once so many addresses on the internet have guessed at a host in a day, the next is only more of the same.
_BACKGROUND_SOURCES = 2
_MAX_ACCOUNTS, _LONGEST_NAME, _FAILURES_KEPT = 100, 32, 20
_GUESSES = ("wrong password", "unknown account")
_WAYS = frozenset(get_args(How))
_KEY = "guessing"


class _Source(msgspec.Struct, gc=False, omit_defaults=True):
    """What one source has done on one host in the last day. Accounts are named by `_key_of`."""

    # By account and way of logging on, since one attempt may be logged in two ways: the times of the last failures.
    failures: dict[str, dict[str, list[float]]] = {}
    # By account: its first logon and its latest.
    known: dict[str, tuple[float, float]] = {}
    # By account, or by "" for a spray: when it was last found guessing.
    attacked: dict[str, float] = {}
    is_background: bool = False


def behaviours_in(event: Event, observation: Observation) -> Iterator[Event]:
    """The behaviours that a logon, a failed one, or the use of an account's password for another computer completes."""
    logon, why = logon_in(event), event.detail.partition(": ")[2]
    if not logon.is_a_persons:
        return
    if event.kind == "logon_elsewhere":
        found = _tried_elsewhere(logon, observation)
    elif event.kind == "logon":
        found = _succeeded(logon, _source_of(logon, observation))
    else:
        found = _failed(logon, why, _source_of(logon, observation), observation)
    yield from (msgspec.structs.replace(event, kind="behaviour", target=did, detail="") for did in found)


def _key_of(logon: Logon) -> str:
    return shorten(plain_account(logon.account), _LONGEST_NAME)


def _source_of(logon: Logon, observation: Observation) -> _Source:
    """A source has a stand-in for each day, and for each account that gets in. The one that acted last holds this."""
    process, host, key = observation.process, observation.host, f"SOURCE {logon.source}"
    if (earlier := host.with_key(key)) is not process:
        if earlier is not None:
            process.states[_KEY] = earlier.states.pop(_KEY, None)
        host.claim(process, (key,))
    return state_of(process, _KEY, _Source)


def _failed(logon: Logon, why: str, source: _Source, observation: Observation) -> Iterator[str]:
    account, now = _key_of(logon), logon.time
    # A tool goes on after it has locked the account.
    if why not in _GUESSES and not (why == "locked out" and account in source.failures):
        return
    times = _note_failure(source, account, logon.how, now)
    observation.keep_event = len(observation.process.timeline) < _FAILURES_KEPT
    times_more = _TIMES_MORE_IF_KNOWN if logon.source and account in source.known else 1
    if _is_guessing(times, logon.how, times_more) and _is_news(source, account, logon, observation):
        yield _worded(f"many wrong ones for {logon.account}", logon, source)
    began = _start_of_spray(source, now, is_slow_too=bool(logon.source))
    if began is not None and _is_news(source, "", logon, observation):
        yield _worded("wrong ones for many accounts", logon, source)
        # Where a log names no source, anybody's logon may lie among the failures.
        early = [name for name, (first, _) in source.known.items() if first >= began and logon.source]
        yield from (f"got in as {name} {_from(logon)}" for name in early)


def _note_failure(source: _Source, account: str, how: str, now: float) -> list[float]:
    how = how if how in _WAYS else ""
    by_how = source.failures[account] = source.failures.pop(account, {})
    recent = [time for time in by_how.get(how, ()) if abs(now - time) <= _UNSTEADY[1]]
    # Where stamps are whole seconds, only a step back shows that a log is being read again.
    if not (now in recent and (now % 1 or now < recent[-1])):
        by_how[how] = [*recent[1 - _FLOOD[0] * _TIMES_MORE_IF_KNOWN :], now]
    if len(source.failures) > _MAX_ACCOUNTS:
        del source.failures[next(iter(source.failures))]
    return by_how[how]


def _moments(times: list[float]) -> list[float]:
    """A stamp in whole seconds beside a finer one is the same attempt in a second log, as in syslog beside auditd."""
    twice = {int(time) for time in times if time % 1}.intersection(times)
    # One fine stamp may be whole by chance.
    once = sorted(time for time in times if time not in twice or len(twice) == 1)
    return [once[0], *(later for one, later in pairwise(once) if later - one >= _MOMENT_SECONDS)]


def _is_guessing(times: list[float], how: str, times_more: int) -> bool:
    def reaches(limit: tuple[int, int], among: list[float]) -> bool:
        return sum(abs(times[-1] - time) <= limit[1] for time in among) >= limit[0] * times_more

    moments = _moments(times)
    is_too_fast_to_type = how in _TYPED and (reaches(_TYPED_FLOOD, times) or reaches(_TYPED_FAST, moments))
    if is_too_fast_to_type or reaches(_FLOOD, times) or reaches(_FAST, moments):
        return True
    pauses = [pause for one, later in pairwise(moments) if (pause := later - one) >= _SHORTEST_TIMER_SECONDS]
    is_timed = not pauses or max(pauses) - min(pauses) <= _TIMER_JITTER * max(pauses)
    return reaches(_UNSTEADY, moments) and not is_timed


def _start_of_spray(source: _Source, now: float, is_slow_too: bool) -> float | None:
    if len(source.failures) < _SPRAY[0]:
        return None
    latest = [max(times[-1] for times in by_how.values()) for by_how in source.failures.values()]
    known = sum(abs(now - last) <= DAY_SECONDS for _, last in source.known.values())
    for least, seconds in (_SPRAY, _SLOW_SPRAY) if is_slow_too else (_SPRAY,):
        within = [time for time in latest if abs(now - time) <= seconds]
        if len(within) >= max(least, _FAILED_TO_ONE_KNOWN * known):
            return min(within)
    return None


def _is_news(source: _Source, account: str, logon: Logon, observation: Observation) -> bool:
    """Take note of an attack. It is news once a day, and a spray says all there is of its single accounts."""
    now, state = logon.time, observation.host.state
    today = {name for name, time in source.attacked.items() if day_of(time) == day_of(now)}
    if not today and (address := parse_address(logon.address)) and address.is_global:
        earlier = [time for time in state.guessed_at if abs(now - time) <= DAY_SECONDS]
        source.is_background = len(earlier) >= _BACKGROUND_SOURCES
        state.guessed_at = [*earlier, now][-_BACKGROUND_SOURCES:]
    source.attacked = {name: time for name, time in source.attacked.items() if name in today}
    if "" not in today or not account:
        source.attacked[account] = now
    return today.isdisjoint((account, ""))


def _succeeded(logon: Logon, source: _Source) -> Iterator[str]:
    account, now = _key_of(logon), logon.time
    failed, known = source.failures.pop(account, {}), source.known.pop(account, None)
    source.known[account] = (known[0] if known else now, now)
    if len(source.known) > _MAX_ACCOUNTS:
        del source.known[next(iter(source.known))]
    attacked = {name for name, time in source.attacked.items() if abs(now - time) <= DAY_SECONDS}
    # Behind a source that many use, an account that is new today may well be its owner.
    is_new = not known and logon.source and len(source.known) <= _SPRAY[0]
    if (failed and not attacked.isdisjoint((account, ""))) or (attacked and is_new):
        yield f"got in as {logon.account} {_from(logon)}"
    elif not known and any(len(_moments(times)) >= _UNSTEADY[0] for times in failed.values()):
        # Either a patient tool, or a service whose stale password has just been mended.
        yield f"a steady run of them from {logon.source or 'the host itself'}"
    if logon.source and not (known and day_of(known[1]) == day_of(now)):
        yield f"logged on {_from(logon)}"


def _tried_elsewhere(logon: Logon, observation: Observation) -> Iterator[str]:
    """The system's own services pass on everybody's passwords, and the outcome is not logged here."""
    process = observation.process
    if is_built_in(process.who.user):
        return
    source = state_of(process, _KEY, _Source)
    _note_failure(source, _key_of(logon), "", logon.time)
    if not source.attacked and _start_of_spray(source, logon.time, is_slow_too=False) is not None:
        source.attacked[""] = logon.time
        yield "five or more accounts in minutes"


def _worded(did: str, logon: Logon, source: _Source) -> str:
    return f"guessed {_from(logon)} as others do" if source.is_background else f"{did} {_from(logon)}"


def _from(logon: Logon) -> str:
    return f"from {logon.source}" if logon.source else logon.how
