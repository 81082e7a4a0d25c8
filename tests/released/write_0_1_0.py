"""Writes 0.1.0.tar.xz: what a small fleet of release 0.1.0 stored, and what its commands then said.

Run it with that release, from a checkout of commit 402f71d, whose test helpers it uses:

    PYTHONPATH=. .venv/bin/python PATH/TO/write_0_1_0.py
"""

import json
import shutil
import tarfile
import time
from pathlib import Path

from tests.support.other_shapes import anyrun_report
from tests.support.running import Agent, Mosquitto, command, json_lines, train, wait_for
from tests.support.stories import Story

FOLDER = Path("/tmp/vedette-0.1.0")
TEMP = "C:\\Users\\ann\\AppData\\Local\\Temp\\"
LISTS = {
    "findings": ("alerts", "--all"),
    "queue": ("queue", "list"),
    "reports": ("reports",),
    "suppressions": ("suppress", "list"),
    "models": ("models", "list"),
    "status": ("status",),
}


def send(agent, data, name="events.jsonl"):
    before = agent.status["events"]
    with (agent.inbox / name).open("ab") as file:
        file.write(data)
    wait_for(lambda: agent.status["events"] > before)
    time.sleep(1)


def finding_on(agent, host):
    return wait_for(lambda: [one for one in agent.findings if one["device"]["hostname"] == host])[0]["finding_info"][
        "uid"
    ]


def report(task, sha256):
    return json.dumps(anyrun_report(Story().encrypt().events, task)).replace("ab" * 32, sha256).encode()


def use(central, member):
    # One dismissal closes a true repeat and another program, here and on the member.
    send(central, Story("desk-1").encrypt(image=TEMP + "setup.tmp").lines())
    central.command("queue", "label", finding_on(central, "desk-1"), "benign", "--analyst", "ann", "--note", "vérifié")
    wait_for(lambda: member.status["labels"])
    for agent, host, name in (
        (central, "desk-2", "setup.tmp"),
        (central, "desk-3", "wncry.tmp"),
        (member, "desk-4", "setup.tmp"),
        (member, "desk-5", "wncry.tmp"),
    ):
        send(agent, Story(host).encrypt(image=TEMP + name).lines())

    send(central, report("task-1", "ab" * 32), "1.json")
    central.command("queue", "label", "task-1", "benign", "--analyst", "bob")
    send(central, report("task-2", "cd" * 32), "2.json")

    send(central, Story("desk-6").doubtful("A").doubtful("B").doubtful("C").doubtful("D").doubtful("E").lines())
    items = json_lines(central.command("queue", "list", "--json").stdout)
    for item in items[:4]:
        central.command("queue", "label", item["id"], "benign", "--analyst", "ann", "--note", "our sync job")
    central.command("queue", "undo", "--analyst", "ann")
    train("finetune", "--state", central.state, "--detector", "intrusion")

    central.command("suppress", "add", "--host", "build-*", "--reason", "image builds", "--expires", "2999-01-01")
    send(central, Story("build-1").dump_hashes().lines())

    leaky = Story("desk-7", windows=False)
    leaky.start("/usr/bin/cat", "/etc/shadow", leaky.start("/usr/bin/sshpass", "-phunter2 ssh web"))
    send(central, leaky.run("curl -sSu bob:hunter2 https://files.example/a").lines())

    # An attack of which too little has been logged to alert on. The test sends the rest.
    lines = Story("desk-8").encrypt(image="C:\\Tools\\late.exe").lines().splitlines(keepends=True)
    send(central, b"".join(lines[:5]))
    (FOLDER / "rest.jsonl").write_bytes(b"".join(lines[5:]))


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
    told = {name: json_lines(central.command(*call, "--json").stdout) for name, call in LISTS.items()}
    (FOLDER / "told.json").write_text(json.dumps(told))
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz"), "w:xz") as archive:
        for name in (
            "central/state",
            "central/inbox",
            "member/state",
            "member/inbox",
            "labels.csv",
            "rest.jsonl",
            "told.json",
        ):
            archive.add(FOLDER / name, name)
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
