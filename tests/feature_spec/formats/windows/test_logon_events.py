"""The event that each of the Security log's records of a logon becomes."""

import pytest

from tests.support.logons import at, failure, logon, started
from tests.support.pipeline import decode
from tests.support.rules import lines, security

BOB = {"TargetUserName": "bob"}


def told(given):
    return [f"{one.kind}|{one.target}|{one.detail}|{one.address}|{one.computer}" for one in decode(lines(given)).events]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (logon(0, WorkstationName="KALI"), "logon|LAB\\ann|over the network|10.0.0.5|kali"),
        (logon(0, kind=10, WorkstationName="DESK"), "logon|LAB\\ann|by remote desktop|10.0.0.5|"),
        (logon(0, kind="RemoteInteractive", source="::1"), "logon|LAB\\ann|by remote desktop||"),
        (logon(0, kind=2, source="127.0.0.1"), "logon|LAB\\ann|at the console||"),
        (logon(0, kind=5, source="-"), "logon|LAB\\ann|as a service||"),
        (logon(0, kind=8, source="-", ProcessName="C:\\OpenSSH\\sshd.exe"), "logon|LAB\\ann|by SSH||"),
        (failure(0), "logon_failure|LAB\\ann|over the network: wrong password|10.0.0.5|"),
        (failure(0, why="0xc0000064"), "logon_failure|LAB\\ann|over the network: unknown account|10.0.0.5|"),
        (failure(0, why="-1073741724"), "logon_failure|LAB\\ann|over the network: unknown account|10.0.0.5|"),
        (failure(0, why=3221225585), "logon_failure|LAB\\ann|over the network: not allowed|10.0.0.5|"),
        (at(0, 4768, **BOB, Status="0x0", IpAddress="::ffff:10.0.0.5"), "logon|bob|by Kerberos|10.0.0.5|"),
        (at(0, 4768, **BOB, Status="0x6"), "logon_failure|bob|by Kerberos: unknown account||"),
        (at(0, 4771, **BOB, Status="0x18"), "logon_failure|bob|by Kerberos: wrong password||"),
        (at(0, 4771, **BOB, Status="0x25"), "logon_failure|bob|by Kerberos: other||"),
        (at(0, 4776, **BOB, Status="0x0", Workstation="\\\\PC7"), "logon|bob|by NTLM||pc7"),
        (at(0, 4776, **BOB, Status="0xC0000234"), "logon_failure|bob|by NTLM: locked out||"),
        (
            security(4648, **BOB, TargetServerName="FS1", IpAddress="10.0.0.9"),
            "logon_elsewhere|bob|for FS1|10.0.0.9|fs1",
        ),
        (
            security(4648, **BOB, TargetServerName="localhost", IpAddress="10.0.0.9"),
            "logon_elsewhere|bob|for localhost||",
        ),
    ],
)
def test_a_record_becomes_its_event(given, expected):
    assert told(given) == [expected]


def test_a_password_that_was_typed_as_the_name_is_not_kept():
    (event,) = told(failure(0, "Summer#2024!", why="0xc0000064"))
    assert event.startswith("logon_failure|(hidden name ")


@pytest.mark.parametrize(
    ("number", "message", "expected"),
    [
        (
            4771,
            "Kerberos pre-authentication failed.\n\n"
            "Account Information:\n\tSecurity ID:\t\tLAB\\bob\n\tAccount Name:\t\tbob"
            "\n\nService Information:\n\tService Name:\t\tkrbtgt/LAB\n\nNetwork Information:\n\tClient Address:\t\t"
            "::ffff:10.0.0.5\n\tClient Port:\t\t49254\n\nAdditional Information:\n\tTicket Options:\t\t0x40810010\n\t"
            "Failure Code:\t\t0x18\n\tPre-Authentication Type:\t2",
            "logon_failure|bob|by Kerberos: wrong password|10.0.0.5|",
        ),
        (
            4776,
            "The computer attempted to validate the credentials for an account.\n\nAuthentication Package:\tMSV1_0\n"
            "Logon Account:\tbob\nSource Workstation:\tPC7\nError Code:\t0xC0000064",
            "logon_failure|bob|by NTLM: unknown account||pc7",
        ),
    ],
)
def test_the_message_alone_is_enough(number, message, expected):
    assert told(at(0, number, Message=message)) == [expected]


@pytest.mark.parametrize(
    ("given", "session"),
    [("0x5A00", "0x5a00"), (23040, "0x5a00"), ("0x0000000000005a00", "0x5a00"), ("0x3e7", ""), ("?", "")],
)
def test_a_start_and_a_logon_spell_their_session_alike(given, session):
    new = security(4688, NewProcessName="C:\\a.exe", NewProcessId="0x10", ProcessId="0x4", SubjectLogonId=given)
    events = decode(lines(logon(0, session=given), started(1, "cmd", session=given), new)).events
    assert [one.session for one in events] == [session] * 3
