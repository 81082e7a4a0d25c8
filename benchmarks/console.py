"""How long the console's pages take with 100,000 findings, beside its stylesheet, which needs no database."""

import time
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.common import print_table, run_parts, running
from tests.support.console import Console
from tests.support.running import json_lines, wait_for
from tests.support.stories import Story

PATHS = (
    "/static/console.css",
    "/incidents",
    "/incidents?search=reg.exe+save",
    "/incidents?search=host-77+123.hiv+124.hiv",
    "/incidents?host=host-7&technique=T1003",
    "/incidents/{incident}",
    "/cases/{case}",
    "/review",
    "/findings",
    "/findings?page=1500",
    "/findings?search=absent",
    "/findings?search=reg.exe+save",
    "/findings?search=host-77+123.hiv",
    "/findings?search=zq",
    "/findings?host=host-7&status=all&detector=intrusion&since=24h",
    "/findings?technique=T1003&severity=high",
    "/processes",
    "/processes?search=absent",
    "/processes?search=reg.exe",
    "/samples",
    "/suppressions",
    "/models",
    "/health",
)


def pages(scratch: Path) -> None:
    with running(scratch) as agent, closing(Console(agent)) as console:
        for host in range(500):
            story = Story(f"host-{host}", began=time.time() - 3600).doubtful(f"task{chr(97 + host % 26)}")
            for number in range(200):
                story.run(f"reg save HKLM\\SAM C:\\out\\{number}.hiv", through_shell=False)
            (agent.inbox / str(host)).write_bytes(story.lines())
        wait_for(lambda: agent.status["findings"] >= 100_000, 900)
        finding = json_lines(agent.command("alerts", "--json", "--host", "host-7").stdout)[0]
        ids = {"case": finding["finding_info"]["uid"], "incident": finding["metadata"]["correlation_uid"]}
        print(f"The database has {(agent.state / 'state.db').stat().st_size >> 20:,} MiB.")

        def milliseconds(path: str) -> float:
            began = time.monotonic()
            if console.ask(path.format_map(ids))[0] != 200:
                raise SystemExit(f"{path} failed")
            return 1000 * (time.monotonic() - began)

        print_table(("Page", "Median ms"), ((path, round(median(map(milliseconds, [path] * 7)))) for path in PATHS))


if __name__ == "__main__":
    run_parts(pages)
