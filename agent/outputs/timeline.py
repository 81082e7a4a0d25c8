"""A case as the rows of a timeline, in the form that Timesketch imports."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import IO, Literal, NamedTuple

import msgspec

from agent.detection.acts import acts_of
from agent.detection.case import Case, techniques_of
from agent.detection.explanation import headline, program
from agent.grouping import grouped
from agent.presentation import write_csv
from agent.severity import Severity
from agent.store.findings import FindingRow
from feature_spec.knowledge.attack import current_id
from feature_spec.process import Logon, Origin, Snapshot
from feature_spec.sign import ALWAYS_ALERT, Sign
from feature_spec.spec import load_spec

Kind = Literal["finding", "question", "logon"]

_EPOCH = datetime.fromtimestamp(0, UTC)
_START = "process_start"


class Entry(msgspec.Struct, kw_only=True):
    """One row. Timesketch needs the first three fields, and gives the next two their meaning."""

    message: str
    datetime: str
    timestamp_desc: str
    # In microseconds.
    timestamp: int
    data_type: str
    host: str
    account: str
    process: str = ""
    pid: int | None = None
    command: str = ""
    # Where the logon or the process's session came from. For `logon_elsewhere`, the computer that it went to.
    address: str = ""
    incident: str
    finding: str
    severity: str
    status: str
    techniques: list[str] = []
    # Of the record that the row's time is of. Earlier releases kept only that of the one that raised a case.
    source: str
    line: int | None
    record: int | None

    @property
    def kind(self) -> str:
        """One of `Kind`."""
        return self.data_type.partition(":")[2]


class _Moment(NamedTuple):
    """When a sign was shown. `event` is the kind of event, or nothing if that is no longer kept."""

    time: float
    event: str
    example: str
    origin: Origin | None


def entries_of(case: Case, row: FindingRow, kind: Kind) -> Iterator[Entry]:
    """The logons that it knows of, and each act at its own time."""
    snapshot, who = case.snapshot, case.snapshot.who

    def entry(time: float, kind: Kind, description: str, message: str, account: str, kept: Origin | None) -> Entry:
        microseconds, origin = round(time * 1e6), kept.in_full(snapshot.first_origin) if kept else Origin("")
        return Entry(
            message=" ".join(message.split()),
            # Timesketch drops each row whose time is not written exactly like the first row's.
            datetime=(_EPOCH + timedelta(microseconds=microseconds)).isoformat(timespec="microseconds"),
            timestamp_desc=description.replace("_", " ").capitalize(),
            timestamp=microseconds,
            data_type=f"vedette:{kind}",
            host=row.host_name,
            account=account,
            incident=row.incident_id,
            finding=case.id,
            severity=str(Severity(row.severity)),
            status=row.status,
            source=origin.source,
            line=origin.line or None,
            record=origin.record_id or None,
        )

    for logon, event, message in _logons_of(snapshot):
        made = entry(logon.time, "logon", event, message, logon.account, logon.origin)
        made.address = logon.source
        if event == "logon_elsewhere":
            made.process, made.pid, made.command = who.image, who.pid, who.command_line
        yield made
    session = snapshot.logon or Logon(0, "", "")
    account = who.user or ("" if session.has_failed else session.account)
    moments = grouped(_signs_in_time(case, row.first_time), lambda pair: pair[0])
    at_raising = [moment for moment in moments if moment.time == row.first_time and moment.event]
    for moment, pairs in moments.items() or [(_Moment(row.first_time, "", "", snapshot.origin), [])]:
        signs = [sign for _, sign in pairs]
        said = "; ".join(dict.fromkeys(_words_for(sign, moment) for sign in signs))
        example = f" ({moment.example})" if moment.example and moment.example not in said else ""
        message = f"{program(who)} {said}{example}" if signs else headline(case)
        origin = moment.origin or (snapshot.origin if at_raising == [moment] else None)
        made = entry(moment.time, kind, moment.event or f"{kind} raised", message, account, origin)
        made.process, made.pid, made.command = who.image, who.pid, who.command_line
        made.techniques, made.address = techniques_of(signs), session.source
        yield made


def _logons_of(snapshot: Snapshot) -> Iterator[tuple[Logon, str, str]]:
    """Each with its kind of event and its words. The session's may come twice, first with why it failed."""
    session = snapshot.logon
    # A finding learns of the computers that its process reached even after its last kept event.
    reached = snapshot.network.reached if snapshot.network else ()
    elsewhere = {(one.time, one.account): (one.other, one.origin) for one in reversed(reached) if one.account}
    for kept in snapshot.timeline:
        if kept.kind == "logon_elsewhere":
            elsewhere.setdefault((kept.time, kept.target), (kept.detail.removeprefix("for ").lower(), kept.origin))
        elif kept.kind in ("logon", "logon_failure"):
            how, _, why = kept.detail.partition(": ")
            # These go to a stand-in, which has one source.
            source = (session.address, session.computer) if session else ("", "")
            logon = Logon(kept.time, kept.target, how, *source, kept.kind == "logon_failure", kept.origin)
            yield logon, kept.kind, f"{logon.text}: {why}" if why else logon.text
    if session:
        yield session, "logon_failure" if session.has_failed else "logon", session.text
    for (time, account), (other, origin) in elsewhere.items():
        said = f"{snapshot.who.user or program(snapshot.who)} used the credentials of {account} for {other}"
        yield Logon(time, account, "", computer=other, origin=origin), "logon_elsewhere", said


def _words_for(sign: Sign, moment: _Moment) -> str:
    """The example of a row is given once, after all its signs."""
    return (sign.wording or sign.says) if moment.example else sign.reason


def _signs_in_time(case: Case, raised: float) -> Iterator[tuple[_Moment, Sign]]:
    snapshot, spec = case.snapshot, load_spec(case.snapshot.spec)
    acts = [act for act in acts_of(snapshot) if act.fact != ALWAYS_ALERT]
    of_acts, started = {act.fact for act in acts}, snapshot.who.started
    at_start = _Moment(started or 0, _START, "", snapshot.start_origin)
    at_raising = _Moment(raised, "", "", snapshot.origin)
    for sign in (sign for sign in case.signs if sign.fact not in of_acts):
        is_in_command = sign.fact and not (sign.is_measure or sign.relative)
        yield at_start if is_in_command and started else at_raising, sign
    on_unix, of_start = snapshot.who.image.startswith("/"), f"{snapshot.who.command_line} {snapshot.who.hashes}".lower()
    texts = [(kept.text.lower(), kept) for kept in snapshot.timeline]
    for act in acts:
        if (shown := spec.sign(act)) is None or shown.grade == "context":
            continue
        sign = msgspec.structs.replace(shown, techniques=tuple(current_id(one, on_unix) for one in shown.techniques))
        example = act.example.lower()
        # An example may be only a part of its event, as a list's entry is.
        naming = [(text != example, kept) for text, kept in texts if example and example in text]
        if naming:
            _, kept = min(naming, key=lambda pair: pair[0])
            yield _Moment(kept.time, kept.kind, kept.text, kept.origin), sign
        elif started and example in of_start:
            yield at_start, sign
        else:
            yield at_raising._replace(example=act.example), sign


def write_timeline(entries: Iterable[Entry], file: IO[str]) -> None:
    """As CSV."""
    write_csv(chain([Entry.__struct_fields__], (map(_cell, msgspec.structs.astuple(one)) for one in entries)), file)


def _cell(value: object) -> object:
    return " ".join(value) if isinstance(value, list) else "" if value is None else value
