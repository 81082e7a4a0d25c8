"""What a fleet's labels cost a member. Parts: different, repeats.

The central Vedette has so many malicious labels. An attack is sent to a member by MQTT just after it has first
connected, and again just after a reload. A member of a fleet with no labels gives the baseline.
"""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from agent.store import cases
from agent.triage.labels import answers
from agent.triage.labels.applying import apply_labels
from agent.triage.labels.targets import Target
from benchmarks.common import cpu_seconds, print_table, run_parts, running
from tests.support.pipeline import Bench
from tests.support.running import Mosquitto, command, wait_for
from tests.support.stories import BEGAN, Story

COUNTS = (0, 2000, 8000)
_CONNECTED = "connected to the broker"


def _label_attacks(state: Path, count: int, file_of: Callable[[int], str]) -> None:
    bench = Bench(state)
    bench.feed(
        [
            event
            for number in range(count)
            for event in Story(f"host-{number}").run(f"reg save HKLM\\SAM {file_of(number)}", False).events
        ]
    )
    with closing(bench.database) as database:
        targets = (Target([case]) for _, case in list(cases.open_cases(database)))
        given = [label for one in targets for label in answers.new_labels(one, "malicious", "ann", "", time.time())]
        assert len(given) == count
        apply_labels(database, given)
        database.execute("DELETE FROM outbox")


def _measure(folder: Path, count: int, file_of: Callable[[int], str]) -> Iterator[str]:
    folder.mkdir()
    key = command("fleet", "keygen", folder / "key").stdout.strip()
    with closing(Mosquitto(folder / "broker").start()) as broker:
        role = {"role": "central", "signing_key_file": str(folder / "key")}
        with running(folder / "central", False, name="central", broker=broker.url, fleet=role) as central:
            _label_attacks(central.state, count, file_of)
            listener = broker.client("vedette/labels/+")
            central.start()
            wait_for(lambda: len(listener.messages) >= count)
            sensor, role = broker.client("vedette/alerts/#"), {"role": "member", "trusted_keys": [key]}
            with running(folder / "member", name="member", broker=broker.url, fleet=role) as member:

                def attack(host: str, cpu_before: float) -> Iterator[str]:
                    began = time.monotonic()
                    sensor.publish(f"vedette/events/{host}", Story(host, began=BEGAN + 99).dump_hashes().lines())
                    wait_for(lambda: sensor.on(f"vedette/alerts/{host}/"), 1800)
                    yield f"{time.monotonic() - began:.2f}"
                    wait_for(lambda: member.status["labels"] == count, 1800)
                    time.sleep(3)
                    yield f"{cpu_seconds(member) - cpu_before:.2f}"

                yield from attack("first", cpu_seconds(member))
                cpu_before = cpu_seconds(member)
                member.process.send_signal(signal.SIGHUP)
                wait_for(lambda: member.log.count(_CONNECTED) == 2)
                yield from attack("second", cpu_before)


def _table(scratch: Path, file_of: Callable[[int], str]) -> None:
    columns = ("Labels", "On joining, an attack waits (s)", "CPU (s)", "After a reload, it waits (s)", "CPU (s)")
    print_table(columns, ((count, *_measure(scratch / str(count), count, file_of)) for count in COUNTS))


def different(scratch: Path) -> None:
    """Each label is on another command."""
    letters = str.maketrans("0123456789", "ghijklmnop")
    _table(scratch, lambda number: f"C:\\out\\{str(number).translate(letters)}.hiv")


def repeats(scratch: Path) -> None:
    """All are on repeats of one command."""
    _table(scratch, lambda number: "C:\\out\\copy.hiv")


if __name__ == "__main__":
    run_parts(different, repeats)
