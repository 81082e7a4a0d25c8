"""Records of the Security log that tell of logons."""

from datetime import UTC, datetime

from tests.support.rules import lines, record

NOON = datetime(2024, 6, 10, 12, tzinfo=UTC).timestamp()
DAY = 86400
SOURCE = "10.0.0.5"
WRONG_PASSWORD, LOCKED_OUT = "0xC000006A", "0xC0000234"


def at(second, number, host="desk", channel="Security", **fields):
    stamp = datetime.fromtimestamp(NOON + second, UTC).isoformat()
    return record(number, channel, host=host, TimeCreated=stamp, **fields)


def logon(second, user="ann", source=SOURCE, session="0x5000", kind=3, number=4624, **fields):
    who = {"TargetUserName": user, "TargetDomainName": "LAB", "TargetLogonId": session}
    return at(second, number, **who, LogonType=str(kind), IpAddress=source, **fields)


def failure(second, user="ann", why=WRONG_PASSWORD, **fields):
    return logon(second, user, session="", number=4625, Status="0xC000006D", SubStatus=why, **fields)


def failures(seconds, **fields):
    return [failure(second, **fields) for second in seconds]


def spray(seconds, **fields):
    return [failure(second, f"user{number}", **fields) for number, second in enumerate(seconds)]


def started(second, command, pid=4000, session="0x5000", user="ann", parent=900, **fields):
    """Sysmon's record of a start."""
    made = at(second, 1, channel="Microsoft-Windows-Sysmon/Operational", **fields)
    image = f"C:\\Windows\\System32\\{command.split()[0]}.exe"
    ids = {"ProcessGuid": f"{{{pid}-1}}", "ProcessId": pid, "ParentProcessGuid": f"{{{parent}-1}}"}
    who = {"User": f"LAB\\{user}", "LogonId": session, "ParentProcessId": parent}
    return made | ids | who | {"UtcTime": made["TimeCreated"], "Image": image, "CommandLine": command}


def in_order(*records):
    return lines(*sorted(records, key=lambda one: datetime.fromisoformat(one["TimeCreated"])))
