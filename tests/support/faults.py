"""Feeds one load to a calm agent and to one that is killed again and again."""

import random
import time

from tests.support.linux_shapes import auditd
from tests.support.pipeline import without_origins
from tests.support.running import Agent, Mosquitto, wait_for
from tests.support.stories import BEGAN, Story
from tests.support.windows_shapes import SHAPES


def _round(number):
    """Bytes for a Sysmon log, bytes for an audit log, MQTT messages, and how many events that makes."""
    began = BEGAN + 100 * number
    logged = Story("logged", began=began).chatter(300).encrypt().dump_hashes()
    audited = Story("audited", windows=False, began=began).encrypt(20, by="rename")
    sent = Story("sent", began=began).leave_notes().chatter(100)
    lines = sent.lines().splitlines(keepends=True)
    messages = [b"".join(lines[start : start + 5]) for start in range(0, len(lines), 5)]
    return (
        SHAPES["flat"](logged.events),
        auditd(audited.events),
        messages,
        sum(len(one.events) for one in (logged, audited, sent)),
    )


def _comparable(findings):
    """A rotated log may be read after its successor. Its incident then has the same findings, but another id."""
    findings, firsts = without_origins(findings), {}
    for finding in findings:
        about = finding["metadata"]
        about["correlation_uid"] = firsts.setdefault(about["correlation_uid"], finding["finding_info"]["uid"])
    return findings


def run_with_kills(folder, rounds, seed, kill):
    """Returns the events sent and counted, the findings, the journal, and the revisions that reached the broker."""
    folder.mkdir()
    chance, broker, total = random.Random(seed), Mosquitto(folder / "broker").start(), 0
    agent = Agent(folder, broker=broker.url).start()
    try:
        client = broker.client("vedette/alerts/#")
        for number in range(rounds):
            sysmon, audit, messages, events = _round(number)
            total += events
            cuts = [chance.randrange(len(data)) for data in (sysmon, audit)]
            for part in (0, 1):
                for name, data, cut in zip(("sysmon.jsonl", "audit.log"), (sysmon, audit), cuts, strict=True):
                    with (agent.inbox / name).open("ab") as file:
                        file.write(data[cut:] if part else data[:cut])
                client.publish(
                    "vedette/events/sent", *messages[len(messages) // 2 :] if part else messages[: len(messages) // 2]
                )
                if kill and not part:
                    time.sleep(chance.choice([0.002, 0.02, 0.1, 0.6]) * chance.random())
                    agent.kill()
                    # Some kills land in start-up, and the others in a daemon that is at work on its backlog.
                    agent.launch() if chance.random() < 0.3 else agent.start()
            if kill and number % 10 == 2:
                wait_for(client.paho.is_connected)
                broker.stop()
                wait_for(lambda: not client.paho.is_connected())
                broker.start()
                wait_for(client.paho.is_connected)
            if number % 7 == 3:
                # A live log goes ahead of a backlog. Read that way, incidents form apart and merge, which adds updates.
                if not kill:
                    agent.wait_for_events(total, 120)
                (agent.inbox / "sysmon.jsonl").rename(agent.inbox / f"sysmon.jsonl.{number}")
        wait_for(lambda: agent.status["events"] >= total and not agent.status["outbox"], 120)

        def revisions(findings):
            return [(finding["finding_info"]["uid"], finding["metadata"]["sequence"]) for finding in findings]

        wait_for(lambda: set(revisions(client.on("vedette/alerts"))) >= set(revisions(agent.journal)))
        agent.stop()
        return (
            total,
            agent.status["events"],
            _comparable(agent.findings),
            sorted(revisions(agent.journal)),
            set(revisions(client.on("vedette/alerts"))),
        )
    finally:
        agent.kill()
        broker.close()
