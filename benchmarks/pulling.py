"""What pulling costs, and how long other alerts wait beside a huge report. The sandboxes are stand-ins on loopback."""

import os
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from benchmarks.common import print_table, run_parts, running
from benchmarks.sandbox import report_paths, unpacked
from tests.support.certificates import certificate
from tests.support.running import Mosquitto, wait_for
from tests.support.runs import TEMP, implant
from tests.support.sandboxes import KEY, KINDS, StandIn
from tests.support.stories import Story

REPORTS_A_DAY = 10_000
ROUNDS = 3
IDLE_SECONDS = 60
HUGE_FILES = 300_000


def _cpu_seconds_with_children(agent: Any) -> float:
    fields = Path(f"/proc/{agent.process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def _entry(service: StandIn, scratch: Path) -> dict[str, object]:
    files = {"key_file": str(scratch / "key"), "ca_file": str(scratch / "ca.pem")}
    return {"kind": service.kind, "url": service.url, "requests_per_minute": 600} | files


def _stand_ins(stack: ExitStack, scratch: Path) -> dict[str, StandIn]:
    (scratch / "key").write_text(KEY)
    certificate(scratch, "api", certificate(scratch, "ca"))
    return {kind: stack.enter_context(closing(StandIn(kind, tls=scratch / "api"))) for kind in KINDS}


def _add_as_new_task(service: StandIn, data: bytes) -> None:
    task, report = service.add(), orjson.loads(data)
    if service.kind == "anyrun":
        body = report.get("reports", report)
        body.get("data", body)["analysis"]["uuid"] = task.id
    else:
        report["info"]["id"] = task.id
    task.body = orjson.dumps(report, option=orjson.OPT_INDENT_2 if b"\n " in data[:99] else 0)


def cost(scratch: Path) -> None:
    """The real reports over TLS, each as several tasks, to verdicts on MQTT; and then polling with nothing new."""
    with ExitStack() as stack:
        services = _stand_ins(stack, scratch)
        broker = stack.enter_context(closing(Mosquitto(scratch / "broker").start()))
        for path in report_paths():
            for data in [unpacked(path)] * ROUNDS:
                _add_as_new_task(services[path.parent.name], data)
        bodies = [task.body or b"" for service in services.values() for task in service.tasks]
        listener, entries = broker.client("vedette/verdicts/#"), [_entry(one, scratch) for one in services.values()]
        agent = stack.enter_context(running(scratch / "agent", watch=[], broker=broker.url, sandboxes=entries))
        began = _cpu_seconds_with_children(agent)
        wait_for(lambda: len(listener.messages) >= len(bodies), 1800)
        judged = _cpu_seconds_with_children(agent)
        time.sleep(IDLE_SECONDS)
        idle = (_cpu_seconds_with_children(agent) - judged) / IDLE_SECONDS
    each, parsing_began = (judged - began) / len(bodies), time.process_time()
    for body in bodies:
        orjson.loads(body)
    rows = [
        ("Reports, and their mean size in MB", f"{len(bodies)}, {sum(map(len, bodies)) / len(bodies) / 1e6:.1f}"),
        ("CPU seconds a report", f"{each:.3f}"),
        ("The same, in times bare orjson", f"{(judged - began) / (time.process_time() - parsing_began):.1f}"),
        ("Share of a core while polling three sandboxes", f"{idle:.4f}"),
        (f"Share of a core at {REPORTS_A_DAY:,} reports a day", f"{idle + each * REPORTS_A_DAY / 86_400:.3f}"),
    ]
    print_table(("", ""), rows)


def _huge_report() -> bytes:
    run = implant()
    for number in range(HUGE_FILES):
        run.processes[0].write(f"{TEMP}\\cache\\{number}.tmp")
    return run.bytes()


def _delays_until(is_over: Any, agent: Any, listener: Any) -> np.ndarray:
    """From an attack's lines in a watched log to its alert on MQTT, five times a second."""
    sent: dict[str, float] = {}
    while not is_over():
        host = f"host-{time.monotonic_ns()}"
        lines, sent[f"vedette/alerts/{host}/intrusion"] = Story(host).dump_hashes().lines(), time.monotonic()
        with (agent.inbox / "live.log").open("ab") as log:
            log.write(lines)
        time.sleep(0.2)
    wait_for(lambda: sent.keys() <= {message.topic for message in list(listener.messages)})
    first = {message.topic: message.timestamp for message in reversed(listener.messages)}
    return np.array([first[topic] - when for topic, when in sent.items()])


def _beside(way: str, report: bytes, scratch: Path) -> tuple[object, ...]:
    scratch.mkdir()
    with ExitStack() as stack:
        service = _stand_ins(stack, scratch)["cape"]
        broker = stack.enter_context(closing(Mosquitto(scratch / "broker").start()))
        listener = broker.client("vedette/alerts/#", "vedette/verdicts/#")
        config = {"broker": broker.url, "sandboxes": [_entry(service, scratch)]}
        agent = stack.enter_context(running(scratch / "agent", start=False, **config))
        if way == "in a folder, with no child":
            agent.with_limits({"agent.sources.children.LARGE_BYTES": 1 << 40})
        (scratch / "report.json").write_bytes(report if "folder" in way else b"")
        agent.start()
        # The first alert pays for what is loaded only when it is needed.
        _delays_until(lambda: listener.messages, agent, listener)
        began = time.monotonic()
        if way == "pulled":
            service.add(body=report)
        elif "folder" in way:
            (scratch / "report.json").rename(agent.inbox / "report.json")

        def is_over() -> bool:
            return time.monotonic() > began + 20 if way == "none" else bool(listener.on("vedette/verdicts"))

        delays = _delays_until(is_over, agent, listener)
        return way, len(delays), f"{np.median(delays):.2f}", f"{delays.max():.2f}", f"{time.monotonic() - began:.0f}"


def huge(scratch: Path) -> None:
    """The report is synthetic: a sample that writes very many files."""
    report, ways = _huge_report(), ("none", "pulled", "in a folder", "in a folder, with no child")
    columns = (f"A report of {len(report) / 1e6:.0f} MB", "Alerts", "Median wait, s", "Longest, s", "Whole run, s")
    print_table(columns, (_beside(way, report, scratch / str(number)) for number, way in enumerate(ways)))


if __name__ == "__main__":
    run_parts(cost, huge)
