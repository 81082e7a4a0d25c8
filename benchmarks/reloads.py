"""What a reload costs a daemon that has SigmaHQ's rules and a million list entries. Parts: memory, delay."""

import itertools
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.common import DATA, megabytes, print_table, run_parts, running  # isort: skip
from agent.fleet.signing import generate_key
from agent.store import counters
from agent.store.database import Database
from tests.support.rules import lines, sysmon
from tests.support.running import Mosquitto
from tests.support.stories import Story

ENTRIES = 1_000_000 - 100
PROCESSES = 20_000
_ENTRY: dict[str, Callable[[int], str]] = {
    "hashes": lambda number: f"{number + 1:064x}",
    "networks": lambda number: f"{11 + (number >> 16)}.{number >> 8 & 255}.{number & 255}.0/24",
}
_numbers = itertools.count()


@contextmanager
def _daemon(scratch: Path, kind: str, **config: object) -> Iterator[Any]:
    (rules := scratch / "rules").mkdir(parents=True)
    (rules / "large.txt").write_text("".join(f"{_ENTRY[kind](number)}\n" for number in range(ENTRIES)))
    (rules / "small.txt").write_text("first.example\n")
    with running(scratch, rules=[str(DATA / "sigma/rules.tar.xz"), str(rules)], **config) as agent:
        _time_to_judge(agent, Story().chatter(PROCESSES).lines())
        yield agent


def _time_to_judge(agent: Any, events: bytes = b"") -> float:
    """From a file's arrival until its events are committed."""
    number = next(_numbers)
    events = events or lines(sysmon(1, Image="C:\\tool.exe", CommandLine=f"tool {number}", host=f"host{number}"))
    with closing(Database(agent.state, create=False)) as database:
        wanted, began = counters.totals(database).get("events", 0) + events.count(b"\n"), time.monotonic()
        (agent.inbox / f"{number}.jsonl").write_bytes(events)
        while counters.totals(database).get("events", 0) < wanted:
            time.sleep(0.01)
    return time.monotonic() - began


def _reload(agent: Any, changed: str, seconds_after: float = 0) -> tuple[float, float]:
    """The longest delay of an event meanwhile, and the time until the new rules are in force."""
    if changed:
        with (agent.inbox.with_name("rules") / changed).open("a") as file:
            print(f"added{next(_numbers)}.example", file=file)
    before, began, delays = agent.log.count("rules in force"), time.monotonic(), []
    agent.process.send_signal(signal.SIGHUP)
    while agent.log.count("rules in force") == before:
        delays.append(_time_to_judge(agent))
        time.sleep(0.05)
    ended = time.monotonic()
    while time.monotonic() <= ended + seconds_after or not delays:
        delays.append(_time_to_judge(agent))
        time.sleep(0.05)
    return max(delays), ended - began


def memory(scratch: Path) -> None:
    """Sixteen reloads, of which every fourth changes the large list."""
    with _daemon(scratch, "hashes") as agent:
        sizes = [megabytes(agent)]
        for number in range(1, 17):
            _reload(agent, "small.txt" if number % 4 else "large.txt", 0.2)
            sizes.append(megabytes(agent))
    row = (*(f"{size:,.0f}" for size in (sizes[0], sizes[-1], max(sizes))), f"{sizes[-1] / sizes[0]:.2f}")
    print_table(("MB at the start", "After 16 reloads", "Most after any", "Ratio"), [row])


def _delays(scratch: Path, name: str, kind: str, **config: object) -> Iterator[tuple[str, ...]]:
    with _daemon(scratch / name, kind, **config) as agent:
        if config:
            time.sleep(10)  # The first release is on its way.
        usual = max(_time_to_judge(agent) for _ in range(10))
        for changed in ("small.txt", "large.txt"):
            longest, until = _reload(agent, changed, 8 if config else 2)
            yield name, changed, f"{usual:.2f}", f"{longest:.2f}", f"{until:.1f}"


def delay(scratch: Path) -> None:
    """One line is added to a file, and events keep coming."""
    generate_key(scratch / "key")
    with closing(Mosquitto(scratch / "broker").start()) as broker:
        central = {"broker": broker.url, "fleet": {"role": "central", "signing_key_file": str(scratch / "key")}}
        rows = itertools.chain(
            _delays(scratch, "Hashes", "hashes"),
            _delays(scratch, "Networks", "networks"),
            _delays(scratch, "Hashes, central", "hashes", **central),
        )
        print_table(("List", "Changed", "Usual delay, s", "Longest in the reload", "Until in force"), rows)


if __name__ == "__main__":
    run_parts(memory, delay)
