"""Feeds one load to a calm agent and to one that is killed again and again. Its logs are rotated inside a record."""

import gzip
import os
import random
import shutil
import time

from tests.support.linux_shapes import auditd
from tests.support.pipeline import without_origins
from tests.support.running import PATIENCE, Agent, Mosquitto, wait_for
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


def _rotate(log, number):
    """In turn by rename and by copy-and-truncate. Every third part is compressed."""
    rotated = log.with_name(f"{log.name}.{number}")
    if number % 2:
        log.rename(rotated)
    else:
        shutil.copyfile(log, rotated)
        os.truncate(log, 0)
    if number % 3 == 2:
        rotated.with_name(f"{rotated.name}.gz").write_bytes(gzip.compress(rotated.read_bytes(), 1))
        rotated.unlink()


def run_with_kills(folder, rounds, seed, kill, rotate_every):
    """Returns the events sent and counted, the findings, the journal, and the revisions that reached the broker."""
    folder.mkdir()
    cutting, chance, broker, total = random.Random(seed), random.Random(seed), Mosquitto(folder / "broker").start(), 0
    # The writer stops in the middle of a record for as long as a restart takes, and must not be given up meanwhile.
    agent = (
        Agent(folder, broker=broker.url).with_limits({"agent.sources.file_reader.GIVE_UP_SECONDS": PATIENCE}).start()
    )
    try:
        client = broker.client("vedette/alerts/#")
        for number in range(rounds):
            sysmon, audit, messages, events = _round(number)
            total += events
            cuts = [cutting.randrange(len(data)) for data in (sysmon, audit)]
            for part in (0, 1):
                for name, data, cut in zip(("sysmon.jsonl", "audit.log"), (sysmon, audit), cuts, strict=True):
                    with (agent.inbox / name).open("ab") as file:
                        file.write(data[cut:] if part else data[:cut])
                    if not part and number % rotate_every == rotate_every - 1:
                        _rotate(agent.inbox / name, number // rotate_every)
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
        wait_for(lambda: agent.status["events"] >= total and not agent.status["outbox"])

        def revisions(findings):
            return [(finding["finding_info"]["uid"], finding["metadata"]["sequence"]) for finding in findings]

        wait_for(lambda: set(revisions(client.on("vedette/alerts"))) >= set(revisions(agent.journal)))
        agent.stop()
        return (
            total,
            agent.status["events"],
            without_origins(agent.findings),
            sorted(revisions(agent.journal)),
            set(revisions(client.on("vedette/alerts"))),
        )
    finally:
        agent.kill()
        broker.close()
