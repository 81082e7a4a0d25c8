"""Small rules and Windows records, and what comes of them."""

import json

import yaml

from agent.rules.documents import parse_file
from agent.rules.loading import link
from agent.rules.parsed import Parsed
from feature_spec.table import ProcessTable
from tests.support.pipeline import decode
from tests.support.stories import Story, guid

SYSMON = "Microsoft-Windows-Sysmon/Operational"
POWERSHELL = "Microsoft-Windows-PowerShell/Operational"
DEFENDER = "Microsoft-Windows-Windows Defender/Operational"


def sigma(detection, name="rule", level="high", source=None, **rest):
    """A rule's text. A detection without a condition is its one selection."""
    detection = detection if "condition" in detection else {"selection": detection, "condition": "selection"}
    logsource = source or {"product": "windows", "category": "process_creation"}
    head = {"title": f"Title of {name}", "id": name, "author": "Ann Author", "level": level}
    return yaml.safe_dump(head | rest | {"logsource": logsource, "detection": detection}, sort_keys=False)


def correlation(name, level="high", **body):
    return yaml.safe_dump({"title": f"Title of {name}", "id": name, "level": level, "correlation": body})


def load(*texts, name="rules.yml"):
    """Some files' rules, with the notes on them."""
    parsed = Parsed()
    for text in texts:
        parsed.add(parse_file(name, text.encode()))
    return link(parsed)


def rules_of(*texts, name="rules.yml"):
    return load(*texts, name=name).rules


def record(number, channel=SYSMON, second=0, host="desk", **fields):
    stamp = f"2024-06-10T06:{second // 60:02}:{second % 60:02}Z"
    return {"EventID": number, "Channel": channel, "Hostname": host, "TimeCreated": stamp, **fields}


def sysmon(number, pid=4000, image="C:\\Tools\\a.exe", **fields):
    made = record(number, **fields)
    return {"UtcTime": made["TimeCreated"], "ProcessGuid": guid(pid), "ProcessId": pid, "Image": image} | made


def start(command="a.exe", **fields):
    parent = {"ParentProcessGuid": guid("desktop"), "ParentProcessId": 900, "ParentImage": "C:\\Windows\\explorer.exe"}
    return sysmon(1, **({"CommandLine": command} | parent | fields))


def security(number, user="ann", **fields):
    return record(number, "Security", **({"SubjectUserName": user, "SubjectDomainName": "LAB"} | fields))


def lines(*records):
    return "".join(json.dumps(one) + "\n" for one in records).encode()


def matched(rules, *inputs, undecided=False):
    """The id of each match, in order, in some records or bytes."""
    found = []
    table = ProcessTable(
        ["intrusion"],
        listener=lambda rule, event, process, sure: sure != undecided and found.append(rule.id),
        rules=rules,
    )
    for given in inputs:
        batch = decode(given if isinstance(given, bytes) else lines(given), keep=table.kept_fields)
        assert not batch.rejected, batch.explanations
        table.observe(batch.all_events())
    return found


def on_word(word, level="high", **rest):
    """A rule, named after the word of a command that it matches."""
    return sigma({"CommandLine|contains": word}, word, level, **rest)


def tool_runs(*arguments, host="desk", user="LAB\\ann"):
    """A person starts a tool that shows no sign of its own, once with each of the arguments."""
    story = Story(host)
    for one in arguments:
        story.start("C:\\Tools\\tool.exe", one, user=user)
    return story
