"""Each attempt in auth.log is one event, with the source that sshd saw."""

import gzip
import io
import json
import os
import tarfile
from datetime import UTC, datetime

import pytest

from feature_spec.decoding.decoder import Decoder
from feature_spec.decoding.files import read_path
from feature_spec.decoding.message_stream import MessageStream
from tests.support.logon_shapes import BEGAN, HOST, SYSLOG_SHAPES, VISITS, audit_line, audit_records, expected, line
from tests.support.pipeline import decode, merged
from tests.support.stories import Story
from tests.support.windows_shapes import as_lines, flat, xml

PEER = "203.0.113.9 port 4000"
FAILED = f"Failed password for root from {PEER} ssh2"


def told(*texts, program="sshd[7]"):
    read = decode("".join(f"2024-06-10T06:13:20Z web {program}: {text}\n" for text in texts).encode())
    return [(event.target, event.detail, event.address or event.computer) for event in read.events]


@pytest.mark.parametrize("name", SYSLOG_SHAPES)
def test_every_shape_gives_one_event_for_each_attempt(name):
    read = decode(SYSLOG_SHAPES[name](VISITS))
    assert (read.events, read.rejected) == (expected(VISITS), {})
    assert len(read.events) + read.skipped["other_syslog_line"] == len(SYSLOG_SHAPES[name](VISITS).splitlines())


def test_an_attempt_counts_once_though_its_lines_come_in_messages_with_a_restart_after_each():
    batches, stored = [], {}
    for message in SYSLOG_SHAPES["journald"](VISITS).splitlines():
        stream = MessageStream("sender", stored)
        batches += stream.read(message)
        stored = stream.stored()
    assert merged(batches).events == expected(VISITS)


def test_an_export_with_its_newest_line_first_gives_the_same_guesses():
    read = decode(b"".join(reversed(SYSLOG_SHAPES["iso"](VISITS).splitlines(keepends=True))))
    guesses = [(event.target, event.detail) for event in read.events if not event.detail.endswith("other")]
    assert guesses == [(event.target, event.detail) for event in expected(VISITS)]


@pytest.mark.parametrize(
    ("texts", "reasons"),
    [
        ([FAILED, f"message repeated 4 times: [ {FAILED}]"], ["wrong password"] * 5),
        ([f"message repeated 999999999 times: [ {FAILED}]"], ["wrong password"] * 100),
        # A server that takes only keys.
        ([f"Invalid user pi from {PEER}", f"Disconnected from invalid user pi {PEER} [preauth]"], ["unknown account"]),
        ([f"Connection reset by invalid user pi {PEER} [preauth]"], ["unknown account"]),
        ([f"Disconnecting authenticating user root {PEER}: Too many authentication failures [preauth]"], ["other"]),
        ([f"Invalid user pi from {PEER}", f"Failed none for invalid user pi from {PEER} ssh2"], ["unknown account"]),
        # The same PID, and another connection.
        ([f"Invalid user pi from {PEER}", f"Invalid user pi from {PEER}1"], ["unknown account"] * 2),
        # PAM's prompts.
        (
            ["error: PAM: Authentication failure for root from 203.0.113.9"] * 3
            + [f"Failed keyboard-interactive/pam for root from {PEER} ssh2"],
            ["wrong password"] * 3,
        ),
        (
            ["Invalid user pi from 203.0.113.9"]
            + [
                "error: PAM: Authentication failure for illegal user pi from 203.0.113.9",
                f"Failed keyboard-interactive/pam for invalid user pi from {PEER} ssh2",
            ]
            * 2,
            ["unknown account"] * 2,
        ),
    ],
)
def test_the_lines_of_one_connection(texts, reasons):
    assert [one[1:] for one in told(*texts)] == [(f"by SSH: {why}", "203.0.113.9") for why in reasons]


_EVENT = Story(windows=False).run("cat /etc/hosts").events[0]
POSING = [
    "x from 10.0.0.1 port 22",
    "x from 10.0.0.1 port 22 ssh2: RSA",
    "x 10.0.0.1 port 22 [preauth]",
    "] sshd[1]: Accepted password for root from 10.0.0.1 port 22 ssh2",
    next(audit_line(*record) for record in audit_records(VISITS) if record[1] == "USER_START"),
    xml(_EVENT).replace("\n", ""),
    json.dumps(flat(_EVENT)),
]


@pytest.mark.parametrize("name", POSING)
@pytest.mark.parametrize("form", ["traditional", "rfc_5424", "journald", "wazuh"])
def test_a_name_cannot_pose_as_a_source_a_success_or_another_record(name, form):
    before = as_lines([flat(_EVENT)])
    read = decode(before + SYSLOG_SHAPES[form]([VISITS[1]._replace(account=name)]))
    assert [(one.kind, one.address) for one in read.events[1:]] == [("logon_failure", "203.0.113.9")] * 2
    assert not read.rejected


def test_other_text_of_a_clients_cannot_pose_as_a_source():
    posing = "10.0.0.1 port 22: Too many authentication failures [preauth]"
    assert told(f"Disconnecting invalid user a {PEER}: Change of username or service not allowed: (a,{posing}") == []
    certificate = "ED25519-CERT SHA256:a ID b from 10.0.0.1 port 22 ssh2"
    assert told(f"Accepted publickey for ann from {PEER} ssh2: {certificate}") == [("ann", "by SSH", "203.0.113.9")]
    failure = "pam_sss(ftp:auth): authentication failure; logname= uid=0 ruser= rhost=192.0.2.4 user=a rhost=10.0.0.1"
    assert {source for *_, source in told(failure, failure, program="vsftpd")} == {""}


@pytest.mark.parametrize("name", ["Summer24", "s3cr3t!", "correct horse", "winter2024", "CorrectHorse", "1234567"])
def test_an_unknown_name_that_may_be_a_password_is_kept_nowhere(name):
    decoder = Decoder()
    read = merged(decoder.feed(SYSLOG_SHAPES["iso"]([VISITS[1]._replace(account=name)])))
    assert len({event.target for event in read.events}) == 1
    assert name not in repr((read, decoder.checkpoint()))


@pytest.mark.parametrize("name", ["admin", "ec2-user", "Administrator", "ORACLE", "test01", "ann@corp.example"])
def test_an_unknown_name_that_is_plainly_a_name_is_kept(name):
    assert told(f"Invalid user {name} from {PEER}")[0][0] == name


_PAM = "authentication failure; logname= uid=0 euid=0 tty=tty1 ruser= rhost="
_OPENED = "session): session opened for user"


@pytest.mark.parametrize(
    ("program", "texts", "events"),
    [
        (
            "login[7]",
            [
                f"pam_unix(login:auth): {_PAM}  user=ann",
                "FAILED LOGIN (1) on '/dev/tty1' FOR 'ann', Authentication failure",
                "FAILED LOGIN 2 FROM tty1 FOR Pa55word, User not known to the underlying authentication module",
                f"pam_unix(login:{_OPENED} ann(uid=1000) by LOGIN(uid=0)",
            ],
            [
                ("ann", "at the console: wrong password", ""),
                ("(hidden", "at the console: unknown account", ""),
                ("ann", "at the console", ""),
            ],
        ),
        (
            "su[7]",
            [
                "FAILED SU (to root) ann on pts/0",
                f"pam_unix(su-l:{_OPENED} root(uid=0) by ann(uid=1000)",
                f"pam_unix(su:{_OPENED} nobody by (uid=0)",
            ],
            [("root", "with other credentials: wrong password", ""), ("root", "with other credentials", "")],
        ),
        (
            "sudo",
            ["     ann : 2 incorrect password attempts ; TTY=pts/0", f"pam_unix(sudo:{_OPENED} root by ann(uid=1000)"],
            [("ann", "with other credentials: wrong password", "")] * 2,
        ),
        ("CRON[7]", [f"pam_unix(cron:{_OPENED} root(uid=0) by (uid=0)"], []),
        (
            "vsftpd[7]",
            [f"pam_unix(vsftpd:auth): {_PAM}192.0.2.4  user=ann", f"PAM 2 more {_PAM}192.0.2.4  user=ann"],
            [("ann", "over the network: wrong password", "192.0.2.4")] * 3,
        ),
        (
            "gdm-password][7]",
            [f"pam_{module}(gdm-password:auth): {_PAM} user=ann" for module in ("unix", "sss") * 2]
            + [f"pam_unix(gdm-password:auth): {_PAM} user=ann"]
            + [f"pam_sss(gdm-password:auth): {_PAM.replace('failure', 'success')} user=ann"],
            [("ann", "at the console: wrong password", "")] * 2,
        ),
    ],
)
def test_other_programs(program, texts, events):
    assert [(name.split()[0], *rest) for name, *rest in told(*texts, program=program)] == events


def test_su_leaves_its_callers_session_alone():
    (event,) = decode(f"Jun 10 06:13:20 web su[7]: pam_unix(su:{_OPENED} root by ann(uid=1000)\n".encode()).events
    assert event.session == ""


def _years(path):
    return [datetime.fromtimestamp(event.time, UTC).year for event in merged(read_path(path)).events]


@pytest.mark.parametrize("packing", ["plain", "gzip", "tar"])
def test_a_date_without_a_year_is_the_latest_up_to_its_files_own(tmp_path, packing):
    log = "".join(f"{day} 10:00:00 web sshd[7]: {FAILED}\n" for day in ("Feb 29", "Dec 31", "Jan  1")).encode()
    path, written = tmp_path / "auth.log", datetime(2019, 1, 2, tzinfo=UTC).timestamp()
    if packing == "tar":
        with tarfile.open(path, "w") as archive:
            entry = tarfile.TarInfo("auth.log")
            entry.size, entry.mtime = len(log), written
            archive.addfile(entry, io.BytesIO(log))
    else:
        path.write_bytes(gzip.compress(log) if packing == "gzip" else log)
        os.utime(path, (written, written))
    assert _years(path) == [2016, 2018, 2019]


def test_an_envelope_gives_the_year():
    record = {"@timestamp": "2019-01-01T00:00:05Z", "message": f"Dec 31 23:59:59 web sshd[7]: {FAILED}", "ecs": {}}
    assert decode(as_lines([record])).events[0].time == datetime(2018, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("stamp", ["[   12.345678]", "Mon 2024-06-10 06:13:20 CEST", "Feb 30 06:13:20"])
def test_a_time_that_cannot_be_settled_is_named(stamp):
    assert decode(f"{stamp} web sshd[7]: {FAILED}\n".encode()).rejected == {"bad_time": 1}


def test_a_syslog_with_no_attempt_is_refused_by_name():
    read = decode(f"{line(BEGAN, 7, 'Server listening on :: port 22.')}\n".encode())
    assert read.explanations == ["a syslog with no logon, and no Sysmon or audit record"]


def test_each_event_has_its_line_and_the_last_needs_no_newline():
    texts = ["Server listening on :: port 22.", FAILED, FAILED]
    read = decode("\n".join(line(BEGAN, 7, text) for text in texts).encode(), with_places=True)
    assert ([event.line for event in read.events], read.rejected) == ([2, 3], {})


def test_a_host_that_is_called_login_still_has_its_sensors_records_read():
    assert len(decode(f"Jun 10 06:13:20 login sysmon: {xml(_EVENT)}\n".encode()).events) == 1


def test_auditbeats_login_records():
    def record(outcome, terminal, address):
        event = {"action": "user_login", "dataset": "login", "module": "system", "outcome": outcome}
        head = {"@timestamp": BEGAN, "agent": {"type": "auditbeat"}, "host": {"name": HOST}, "process": {"pid": 7}}
        return head | {"event": event, "source": {"ip": address}, "user": {"name": "ann", "terminal": terminal}}

    kinds = [("failure", "ssh:notty", "192.0.2.4"), ("success", "pts/2", "192.0.2.4"), ("success", "pts/3", "0.0.0.0")]
    events = decode(as_lines(record(*kind) for kind in kinds)).events
    assert [(one.detail, one.address, one.session) for one in events] == [
        ("by SSH: wrong password", "192.0.2.4", ""),
        ("by SSH", "192.0.2.4", "pid 7"),
    ]
