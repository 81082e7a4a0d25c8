"""Writes 0.2.0-rules.tar.xz: a state of release 0.2.0 with users' rules, and what that release made of a later log.

Run it as `write_0_2_0.py` says.
"""

import json
import shutil
import tarfile
from pathlib import Path

from tests.support.rules import sigma
from tests.support.running import command, json_lines, train
from tests.support.stories import BEGAN, Story

FOLDER = Path("/tmp/vedette-0.2.0-rules")
STATE, RULES = FOLDER / "state", FOLDER / "rules"
TOOL = "C:\\Tools\\tool.exe"
WORDS = ("alpha", "bravo", "charlie", "delta", "echo", "foxtrot")


def write_rules():
    RULES.mkdir(parents=True)
    tags = ["attack.persistence", "attack.t1053.005", "attack.t1543.003"]
    for word, level in (("noisy", "high"), ("other", "high"), ("sharp", "low"), ("watched", "low")):
        (RULES / f"{word}.yml").write_text(sigma({"CommandLine|contains": word}, word, level, tags=tags))
    (RULES / "listed.txt").write_text("# always_alert: true\nbad.example\nworse.example\n")


def runs(word, *others):
    stories = [Story(f"{word}-{other}") for other in others]
    for story, other in zip(stories, others, strict=True):
        story.start(TOOL, f"{other} {word}")
    return stories


def lookup(host, name):
    story = Story(host)
    story.act(story.start(TOOL, "sync"), "dns_query", name)
    return story


def replay(name, stories, state):
    (FOLDER / name).write_bytes(b"".join(story.lines() for story in stories))
    return json_lines(command("replay", FOLDER / name, "--rules", RULES, "--state", state, "--json").stdout)


def main():
    write_rules()
    ordinary = [Story(f"desk-{number}").run("git status").run("make all") for number in range(60)]
    # This process matches a rule before the upgrade, and is found only after it.
    (lasting,) = runs("watched", "long")
    first = [*ordinary, *runs("noisy", *WORDS), *runs("sharp", *WORDS), *runs("other", "alpha"), lasting]
    for finding in replay("first.jsonl", [*first, lookup("listed", "bad.example")], STATE):
        if not finding["device"]["hostname"].startswith("other"):
            command("queue", "label", finding["finding_info"]["uid"], "benign", "--analyst", "ann", "--state", STATE)
    for process in json_lines(command("processes", "tool.exe sharp", "--json", "--state", STATE).stdout):
        command("queue", "label", process["id"], "malicious", "--detector", "intrusion", "--state", STATE)
    train("finetune", "--state", STATE, "--detector", "intrusion")
    command("queue", "export", FOLDER / "labels.csv", "--state", STATE)
    told = {"findings": json_lines(command("alerts", "--all", "--json", "--state", STATE).stdout)}

    going_on = Story(lasting.host, began=BEGAN + 60)
    going_on.act(lasting.events[0], "dns_query", "worse.example")
    later = [going_on, lookup("repeat", "bad.example"), lookup("no-repeat", "worse.example")]
    later += [story for word in ("noisy", "other", "sharp") for story in runs(word, "golf")]
    told["later"] = replay("later.jsonl", later, shutil.copytree(STATE, FOLDER / "copy"))
    (FOLDER / "told.json").write_text(json.dumps(told))
    with tarfile.open(Path(__file__).with_name("0.2.0-rules.tar.xz"), "w:xz") as archive:
        for name in ("state", "rules", "labels.csv", "later.jsonl", "told.json"):
            archive.add(FOLDER / name, name)
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
