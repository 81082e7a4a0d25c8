"""The CPU time of what users call. Parts: commands, labels, migration, messages, files.

HOSTS sets the size of the large state. EARLIER_RELEASE names the source of the release that a migration starts from.
"""

import csv
import json
import lzma
import os
import random
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import median

import msgspec

from benchmarks.abuses import abuses
from benchmarks.common import (
    VEDETTE,
    bare_subscriber,
    compound_recordings,
    cpu_seconds,
    print_table,
    run_parts,
    running,
    usage_of,
)
from tests.support.console import Console
from tests.support.running import Mosquitto, wait_for
from tests.support.stories import Story
from trainer.datasets.commands import documented, start_of

HOSTS = int(os.environ.get("HOSTS", "370"))
PAGES = ("/incidents", "/review", "/findings", "/processes", "/models", "/health")


def site_log(target: Path, hosts: int, crowded: int) -> Path:
    """Each host runs 100 published abuses and 50 documented commands. One more has `crowded` findings in a row."""
    chance, began, events = random.Random(7), time.time() - 86400, []
    attacks, harmless = abuses("windows"), documented("windows")
    for host in range(hosts):
        for step, command in enumerate([*chance.sample(attacks, 100), *chance.sample(harmless, 50)]):
            events.append(start_of(command, "windows", len(events), began + 400 * step, chance))
            events[-1].host = f"host-{host}"
    story = Story("crowded", began=began)
    for number in range(crowded):
        story.run(f"reg save HKLM\\SAM C:\\out\\{number}.hiv", through_shell=False)
    target.write_bytes(msgspec.json.Encoder().encode_lines(events) + story.lines())
    return target


def _output(*arguments: object, **options: object) -> str:
    done = subprocess.run([VEDETTE, *map(str, arguments)], capture_output=True, text=True, check=True, **options)
    return done.stdout


def site_state(folder: Path, hosts: int, crowded: int, **options: object) -> Path:
    log = site_log(folder.with_suffix(".jsonl"), hosts, crowded)
    _output("replay", log, "--json", "--state", folder, **options)
    return folder


def _seconds(*arguments: object) -> str:
    return f"{usage_of([VEDETTE, *arguments])[0]:.2f}"


def command_times(state: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    """Those that change the state come last."""
    incident = json.loads(_output("incidents", "--json", "--host", "crowded", "--state", state).splitlines()[0])["id"]
    yield "--version", _seconds("--version")
    for line in (
        *("status", "alerts", "alerts --json", "alerts --csv", "alerts --host crowded --search 7.hiv"),
        *("incidents", "incidents --json", "incidents show INCIDENT", "processes", "models list", "suppress list"),
        *("queue list", "queue export --queue", "backup FILE", "queue label INCIDENT malicious"),
        *("queue undo INCIDENT", "incidents close INCIDENT malicious"),
    ):
        words = [{"INCIDENT": incident, "FILE": scratch / "backup.zip"}.get(word, word) for word in line.split()]
        yield line, _seconds(*words, "--state", state)


def commands(scratch: Path) -> None:
    states = [site_state(scratch / "small", 1, 10), site_state(scratch / "large", HOSTS, 1000)]
    for state in states:
        status = json.loads(_output("status", "--json", "--state", state))
        counts = ", ".join(f"{status[name]:,} {name}" for name in ("processes", "findings", "incidents", "queue"))
        print(f"The {state.name} state: {counts}; {(state / 'state.db').stat().st_size >> 20:,} MiB.")
    small, large = (dict(command_times(state, scratch)) for state in states)
    print_table(("CPU seconds", "Small", "Large"), ((line, small[line], large[line]) for line in small))


def label_file(state: Path, target: Path, **options: object) -> int:
    """Answers on all the findings, by their ids. Returns how many."""
    rows = list(csv.DictReader(_output("alerts", "--csv", "--state", state, **options).splitlines()))
    # By the command, so that the repeats of one get one verdict.
    answers = [(row["id"], ("benign", "malicious")[len(row["command_line"]) % 2]) for row in rows]
    with target.open("w", newline="") as file:
        csv.writer(file).writerows([("id", "verdict"), *answers])
    return len(rows)


def labels(scratch: Path) -> None:
    """The first import runs beside a daemon, which is sent an attack whenever it has told of the one before."""
    with running(scratch, start=False) as agent:
        by_id, exported = scratch / "ids.csv", scratch / "exported.csv"
        count = label_file(site_state(agent.state, HOSTS, 1000), by_id)
        unlabelled = shutil.copytree(agent.state, scratch / "unlabelled")
        agent.start()
        with ThreadPoolExecutor() as beside:
            importing, delays = beside.submit(_seconds, "queue", "import", by_id, "--state", agent.state), []
            while not importing.done():
                delays.append(_seconds_to_alert(agent, f"meanwhile-{len(delays)}"))
        print(f"An alert took {median(delays):.2f} s meanwhile, and {max(delays):.2f} s at the most.")
    rows = [("import, by id", importing.result())]
    rows += [
        (name, _seconds("queue", verb, exported, "--state", state))
        for name, verb, state in (
            ("export", "export", agent.state),
            ("import, with evidence", "import", unlabelled),
            ("import, again", "import", unlabelled),
        )
    ]
    print_table((f"{count:,} labels", "CPU seconds"), rows)
    with closing(Console(agent)) as console:
        print_table(("Page", "CPU ms"), ((path, _page_milliseconds(console, path)) for path in PAGES))


def _seconds_to_alert(agent, host: str) -> float:
    began = time.monotonic()
    (agent.inbox / host).write_bytes(Story(host).run("wevtutil cl Security").lines())
    wait_for(lambda: f" on {host}: " in agent.log)
    return time.monotonic() - began


def _page_milliseconds(console: Console, path: str) -> int:
    if console.ask(path)[0] != 200:
        raise SystemExit(f"{path} failed")
    before = cpu_seconds(console)
    for _ in range(5):
        console.ask(path)
    return round(200 * (cpu_seconds(console) - before))


def migration(scratch: Path) -> None:
    if "EARLIER_RELEASE" not in os.environ:
        print("Set EARLIER_RELEASE to a checkout of an earlier release to time a migration.")
        return
    earlier = os.environ | {"PYTHONPATH": os.environ["EARLIER_RELEASE"]}
    states = [site_state(scratch / f"{hosts}", hosts, 10, env=earlier) for hosts in (1, HOSTS // 10, HOSTS)]
    rows = (
        ((state / "state.db").stat().st_size >> 20, _seconds("suppress", "list", "--state", state)) for state in states
    )
    print_table(("MiB before", "CPU seconds to migrate"), rows)


def real_lines(count: int) -> list[bytes]:
    with lzma.open(compound_recordings()[0]) as file:
        return list(islice(file, count))


def messages(scratch: Path) -> None:
    """A backlog of OTRF's lines, one in each message, against a client that only receives them."""
    lines = real_lines(20_000)
    with closing(Mosquitto(scratch / "broker").start()) as broker, running(scratch, broker=broker.url) as agent:
        client = broker.client("vedette/alerts/last/#")
        client.publish("vedette/events/a", b"\n", retain=True)
        bare_start, before = bare_subscriber(broker.port, 1), cpu_seconds(agent)
        agent.process.send_signal(signal.SIGSTOP)
        client.publish("vedette/events/a", *lines, Story("last").dump_hashes().lines())
        agent.process.send_signal(signal.SIGCONT)
        wait_for(lambda: client.messages, 600)
        ours, bare = cpu_seconds(agent) - before, bare_subscriber(broker.port, len(lines)) - bare_start
    row = (f"{len(lines) / ours:,.0f}", f"{len(lines) / bare:,.0f}", f"{ours / bare:.2f}")
    print_table(("Messages a CPU second: agent", "Bare subscriber", "Times its cost"), [row])


def files(scratch: Path) -> None:
    """OTRF's lines, five in each file, against the same lines in one file."""
    lines, rows = real_lines(20_000), []
    for count in (1, 1_000, 4_000):
        with running(scratch / f"agent{count}", start=False) as agent:
            source, each = iter(lines), 5 if count > 1 else len(lines)
            for number in range(count):
                (agent.inbox / f"{number}.jsonl").write_bytes(b"".join(islice(source, each)))
            (agent.inbox / "last.jsonl").write_bytes(Story("last").dump_hashes().lines())
            time.sleep(6)  # Finished files, and no live logs.
            agent.start()
            before = cpu_seconds(agent)
            wait_for(lambda agent=agent: " on last: " in agent.log, 900)
            rows.append((f"{count:,}", f"{count * each:,}", f"{cpu_seconds(agent) - before:.1f}"))
    print_table(("Files", "Lines", "CPU seconds"), rows)


if __name__ == "__main__":
    run_parts(commands, labels, migration, messages, files)
