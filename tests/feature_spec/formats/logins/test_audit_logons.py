"""Each attempt in an audit log is one event, and a process names the session that its logon began."""

import lzma
import re

import pytest

from tests.support.linux_shapes import auditbeat, auditd, laurel
from tests.support.logon_shapes import AUDIT_SHAPES, BEGAN, VISITS, audit_line, expected
from tests.support.pipeline import decode
from tests.support.stories import Story
from tests.support.windows_shapes import as_lines


def record(kind, operation, program="sshd", ses=5, uid=0, pid=7, **fields):
    own = {"op": operation, "exe": f"/usr/sbin/{program}", "hostname": "?", "addr": "?", "res": "success"} | fields
    return audit_line(BEGAN, kind, {"pid": pid, "uid": uid, "ses": ses}, own)


def told(*records):
    events = decode("".join(f"{one}\n" for one in records).encode()).events
    return [(event.target, event.detail, event.address, event.session) for event in events]


@pytest.mark.parametrize("name", AUDIT_SHAPES)
def test_every_shape_gives_one_event_for_each_attempt(name):
    read = decode(AUDIT_SHAPES[name](VISITS))
    assert (read.events, read.rejected) == (expected(VISITS, session=lambda pid: str(pid + 1)), {})
    assert len(read.events) + sum(read.skipped.values()) == len(AUDIT_SHAPES[name](VISITS).splitlines())


@pytest.mark.parametrize(("given", "session"), [(12, "12"), (4294967295, "")])
def test_a_start_names_its_session(given, session):
    start = Story(windows=False).run("cat /etc/hosts").events[0]
    by_laurel, by_beat = laurel(start), auditbeat(start)
    by_laurel["SYSCALL"]["ses"], by_beat["auditd"]["session"] = given, session or "unset"
    log = auditd([start]).replace(b" uid=", b" ses=%d uid=" % given) + as_lines([by_laurel, by_beat])
    assert [event.session for event in decode(log).events] == [session] * 3


def test_su_and_sudo_leave_the_session_to_the_logon_that_began_it():
    records = [record("USER_START", "PAM:session_open", "sshd-session", acct="ann", addr="192.0.2.4")]
    for program in ("sudo", "su"):
        of_it = {"program": program, "uid": 1000, "pid": 8, "acct": "root", "addr": "10.0.0.1"}
        records += [record("USER_AUTH", "PAM:authentication", res=result, **of_it) for result in ("failed", "success")]
        records.append(record("USER_START", "PAM:session_open", **of_it))
    failure = ("root", "with other credentials: wrong password", "", "")
    assert told(*records) == [
        ("ann", "by SSH", "192.0.2.4", "5"),
        failure,
        failure,
        ("root", "with other credentials", "", ""),
    ]


@pytest.mark.parametrize(
    ("program", "hows"),
    [("cron", ["as a scheduled job"]), ("login", ["at the console"]), ("systemd", []), ("runuser", [])],
)
def test_a_local_session_has_no_source(program, hows):
    opened = record("USER_START", "PAM:session_open", program, acct="ann", hostname="other-name")
    assert told(opened) == [("ann", how, "", "5") for how in hows]


@pytest.mark.parametrize(
    ("number", "added", "account"), [(1000, "", "1000"), (0, "", "root"), (9, '\x1dID="ann"', "ann")]
)
def test_without_pam_the_first_terminal_is_the_logon(number, added, account):
    terminal = record("USER_LOGIN", "login", ses=4294967295, id=number, addr="192.0.2.4") + added
    assert told(terminal, terminal) == [(account, "by SSH", "192.0.2.4", "pid 7")]


def test_failures_that_try_no_password():
    def failed(kind, operation, pid, account):
        return record(kind, operation, pid=pid, acct=account, addr="192.0.2.4", res="failed")

    records = [failed("USER_LOGIN", "login", 1, "(unknown user)"), failed("USER_ERR", "PAM:bad_ident", 1, "?")]
    records += [failed("USER_LOGIN", "login", 2, "root"), failed("USER_ERR", "PAM:bad_ident", 2, "?")]
    records.append(failed("USER_ACCT", "PAM:accounting", 3, "ann"))
    assert [one[1] for one in told(*records)] == [
        f"by SSH: {why}" for why in ("unknown account", "other", "not allowed")
    ]


def test_a_name_that_may_be_a_password_is_not_kept_and_poses_as_no_field():
    ((name, *rest),) = told(
        record("USER_AUTH", "PAM:authentication", res="failed", acct="a' res=success addr=10.0.0.1")
    )
    assert (name.startswith("(hidden name"), *rest) == (True, "by SSH: wrong password", "", "")


def test_a_real_attack_gives_an_event_for_each_password_that_pam_refused(public_data):
    log = lzma.decompress((public_data / "auditd/msticpy/auditd_log.txt.xz").read_bytes())
    failures = [event for event in decode(log).events if event.kind == "logon_failure"]
    assert len(failures) == len(re.findall(rb"op=PAM:authentication .* res=failed", log)) > 100
    assert {event.target for event in failures if event.detail.endswith("unknown account")} == {"admin", "ubnt"}
