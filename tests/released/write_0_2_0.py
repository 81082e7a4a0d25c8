"""Writes 0.2.0.tar.xz: what a small fleet of release 0.2.0 stored, and what its commands then said.

Run it with that release, from a checkout of commit 416c506, whose test helpers it uses:

    PYTHONPATH=. .venv/bin/python PATH/TO/write_0_2_0.py
"""

import json
import shutil
import tarfile
from pathlib import Path

from tests.support.other_shapes import anyrun_report
from tests.support.running import Agent, Mosquitto, command, json_lines, train, wait_for
from tests.support.stories import Story

FOLDER = Path("/tmp/vedette-0.2.0")
SYSTEM = "C:\\Windows\\System32\\"
LISTS = {
    "findings": ("alerts", "--all"),
    "incidents": ("incidents", "--all"),
    "queue": ("queue", "list"),
    "reports": ("reports",),
    "suppressions": ("suppress", "list"),
    "models": ("models", "list"),
    "status": ("status",),
}


def send(agent, story):
    wanted = agent.status["events"] + len(story.events)
    with (agent.inbox / "events.jsonl").open("ab") as file:
        file.write(story.lines())
    story.events = []
    agent.wait_for_events(wanted)


def close(central, host, verdict, *options):
    (incident,) = wait_for(lambda: json_lines(central.command("incidents", "--host", host, "--json").stdout))
    central.command("incidents", "close", incident["id"], verdict, "--analyst", "ann", *options)


def service(host):
    story = Story(host)
    story.act(story.running(SYSTEM + "services.exe", 640), "service_install", "Inventory", "cmd /c C:\\ops\\list.bat")
    return story


def use(central, member):
    # A resolved incident that stays so, and one whose process then turns Defender off.
    send(central, Story("desk-1").dump_hashes())
    close(central, "desk-1", "malicious", "--note", "rebuilt")
    send(central, Story("desk-2").dump_hashes())
    story = Story("desk-3")
    shell = story.start(SYSTEM + "WindowsPowerShell\\v1.0\\powershell.exe")
    story.act(shell, "process_access", SYSTEM + "lsass.exe", "0x1010")
    send(central, story)
    close(central, "desk-3", "malicious")
    story.wait(86400).act(shell, "script_block", "no file", "Set-MpPreference -DisableRealtimeMonitoring $true")
    send(central, story)

    # A dismissal that reaches the member.
    send(central, service("desk-4"))
    close(central, "desk-4", "benign")
    wait_for(lambda: member.status["labels"] == 3)
    send(member, service("desk-5"))
    wait_for(lambda: json_lines(central.command("alerts", "--all", "--host", "desk-5", "--json").stdout))

    job = Story("desk-6")
    for _ in range(6):
        job.wait(300).start(SYSTEM + "reg.exe", "save HKLM\\SYSTEM C:\\out\\nightly.hiv", user="NT AUTHORITY\\SYSTEM")
    send(central, job)

    send(central, Story("desk-7").doubtful("A").doubtful("B").doubtful("C").doubtful("D"))
    for item in json_lines(central.command("queue", "list", "--json").stdout)[:3]:
        central.command("queue", "label", item["id"], "benign", "--analyst", "bob", "--note", "our sync job")
    train("finetune", "--state", central.state, "--detector", "intrusion")

    central.command("suppress", "add", "--host", "build-*", "--reason", "image builds", "--expires", "2999-01-01")
    send(central, Story("build-1").encrypt())
    (central.inbox / "report.json").write_text(json.dumps(anyrun_report(Story().encrypt().events, "task-1")))
    wait_for(lambda: central.status["reports"])


def main():
    FOLDER.mkdir()
    broker = Mosquitto(FOLDER / "broker").start()
    key = command("fleet", "keygen", FOLDER / "key").stdout.strip()
    roles = {
        "central": {"role": "central", "signing_key_file": str(FOLDER / "key")},
        "member": {"role": "member", "trusted_keys": [key]},
    }
    agents = {
        name: Agent(FOLDER / name, name=name, broker=broker.url, fleet=role).start() for name, role in roles.items()
    }
    try:
        use(**agents)
    finally:
        for agent in agents.values():
            agent.stop()
        broker.close()
    central = agents["central"]
    central.command("queue", "export", FOLDER / "labels.csv")
    central.command("backup", FOLDER / "backup")
    told = {name: json_lines(central.command(*call, "--json").stdout) for name, call in LISTS.items()}
    (FOLDER / "told.json").write_text(json.dumps(told))
    with tarfile.open(Path(__file__).with_name("0.2.0.tar.xz"), "w:xz") as archive:
        for name in (
            "central/state",
            "central/inbox",
            "member/state",
            "member/inbox",
            "labels.csv",
            "backup",
            "told.json",
        ):
            archive.add(FOLDER / name, name)
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
