#!/usr/bin/env python3
"""Acts out scenarios.json inside the guest, with the standard library alone, and notes where each lies in the log."""

import json
import os
import re
import secrets
import select
import shutil
import subprocess
import termios
import time
from pathlib import Path
from typing import Any

Scenario = dict[str, Any]

LOG = Path("/var/log/audit/audit.log")
# The login id of this program and its children. 05-stagehand.rules keeps them out of the log.
STAGEHAND = 4242
SSH = ["ssh", "-i", "/run/job/key"]
# In seconds: how long a command may take, or stay silent at a terminal.
PATIENCE = 150


class Failed(Exception):
    """A command failed. The message is what it printed."""


def run(*command: str | Path) -> str:
    # A pipe would be held open by whatever the command leaves running.
    with Path("/run/job/output").open("w+", errors="replace") as output:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, timeout=PATIENCE)
        output.seek(0)
        printed = output.read()
    if done.returncode:
        raise Failed(f"{command[-1]}\n{printed}")
    return printed


def settled_size() -> int:
    """The log's size, once auditd has caught up."""
    size = -1
    while size != (size := LOG.stat().st_size):
        time.sleep(0.3)
    return size


def at_terminal(scenario: Scenario, notes: dict[str, Any]) -> None:
    command = [*SSH, "-tt", f"{scenario['user']}@lab"]
    keys, terminal = os.openpty()
    # So tall that no program stops to page its output.
    termios.tcsetwinsize(terminal, (2000, 200))
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE, bufsize=0) as session:
        screen = session.stdout
        assert screen

        def enter(line: str) -> str:
            os.write(keys, line.encode() + b"\n")
            shown = b""
            while not (prompt := re.search(rb"<<(\d+) (\d+)>>", shown)):
                if not (select.select([screen], [], [], PATIENCE)[0] and (more := screen.read(65536))):
                    raise Failed(f"{line}: no prompt\n{shown.decode(errors='replace')}")
                shown += more
            if prompt[1] != b"0":
                raise Failed(shown.decode(errors="replace"))
            return prompt[2].decode()

        try:
            notes["shell"] = int(enter("export TERM=vt100 PAGER=cat; PS1='<<$? $$>>'"))
            notes["typed_from"] = settled_size()
            for line in scenario["commands"]:
                enter(line)
            notes["typed_to"] = settled_size()
            os.write(keys, b"exit\n")
            session.communicate(timeout=PATIENCE)
        finally:
            session.kill()
            os.close(keys)
            os.close(terminal)


def by_cron(scenario: Scenario) -> None:
    # Cron runs jobs on the minute, so the clock is put forward to just before one.
    run("systemctl", "stop", "cron")
    minute = (int(time.time()) // 60 + 2) * 60
    command, table = scenario["commands"][0].replace("%", r"\%"), Path("/etc/cron.d/local")
    table.write_text(f"PATH={os.environ['PATH']}\n{minute // 60 % 60} * * * * {scenario['user']} {command}\n")
    time.clock_settime(time.CLOCK_REALTIME, minute - 5)
    start = LOG.stat().st_size
    run("systemctl", "start", "cron")
    try:
        while not (end := re.search(rb'type=USER_END .* pid=(\d+) .*exe="/usr/sbin/cron"', log_from(start))):
            if time.time() > minute + PATIENCE:
                raise Failed("cron did not finish the job")
            time.sleep(1)
    finally:
        table.unlink()
    if re.search(rb"syscall=231 a0=[1-9a-f]\w* .* ppid=%b " % end[1], log_from(start)):
        raise Failed(f"{command}: the job failed")


def log_from(start: int) -> bytes:
    with LOG.open("rb") as log:
        log.seek(start)
        return log.read()


def in_container(command: str) -> None:
    path = Path("/var/lib/box/config.json")
    config = json.loads(path.read_text())
    config["process"] |= {"terminal": False, "args": ["/bin/sh", "-c", command]}
    config["root"]["readonly"] = False
    config["mounts"] = [one for one in config["mounts"] if one["destination"] != "/usr"]
    config["mounts"].append({"destination": "/usr", "source": "/usr", "options": ["rbind", "ro"]})
    config["linux"]["namespaces"] = [one for one in config["linux"]["namespaces"] if one["type"] != "network"]
    path.write_text(json.dumps(config))
    as_service("root", "runc", "run", "--bundle", "/var/lib/box", secrets.token_hex(32))


def as_service(user: str, *command: str) -> None:
    run("systemd-run", "--quiet", "--wait", "--pipe", "--collect", f"--uid={user}", *command)


def perform(scenario: Scenario, notes: dict[str, Any]) -> None:
    via, user = scenario["via"], scenario["user"]
    if via == "terminal":
        at_terminal(scenario, notes)
    elif via == "cron":
        by_cron(scenario)
    elif via == "web":
        run("systemctl", "start", "nginx", "php8.2-fpm")
    for command in scenario["commands"]:
        if via == "ssh":
            run(*SSH, f"{user}@lab", command)
        elif via == "service":
            as_service(user, *([command] if scenario["script"] else ["/bin/sh", "-c", command.replace("$", "$$")]))
        elif via == "web":
            run("curl", "-sS", "--fail-with-body", "http://lab/run.php", "--data-urlencode", f"line={command}")
        elif via == "container":
            in_container(command)
        elif via == "outside":
            run("bash", "-c", command)


def act(scenario: Scenario) -> dict[str, Any]:
    notes: dict[str, Any] = {"name": scenario["name"], "start": LOG.stat().st_size}
    try:
        if scenario["script"]:
            Path(scenario["script"]).write_text("#!/bin/bash\nset -e\n" + scenario["run"])
            Path(scenario["script"]).chmod(0o755)
        if scenario["setup"]:
            run("bash", "-ec", scenario["setup"])
        perform(scenario, notes)
    except (Failed, OSError, subprocess.TimeoutExpired) as error:
        notes["error"] = str(error)[-1500:]
    notes["end"] = settled_size()
    if scenario["cleanup"]:
        subprocess.run(["bash", "-c", scenario["cleanup"]], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        settled_size()
    return notes


def boot(scenario: Scenario) -> dict[str, Any]:
    """The boot is all that was logged before this job began."""
    log = log_from(0)
    job = log.rindex(b"type=SYSCALL", 0, log.index(b"tar xf /dev/vdb".hex().upper().encode()))
    return {"name": scenario["name"], "start": 0, "end": log.rindex(b"\n", 0, job) + 1}


def main() -> None:
    if not Path("/etc/systemd/system/job.service").exists():
        raise SystemExit("error: this changes the machine that it runs on, and is only for the recorder's guest")
    Path("/proc/self/loginuid").write_text(str(STAGEHAND))
    run("bash", "prepare.sh")
    with Path("out/notes.jsonl").open("w") as out:
        for scenario in json.loads(Path("scenarios.json").read_text()):
            began = time.monotonic()
            notes = boot(scenario) if scenario["via"] == "boot" else act(scenario)
            print(json.dumps(notes), file=out, flush=True)
            print(f"{scenario['name']}: {time.monotonic() - began:.0f} s", notes.get("error", ""), flush=True)
    shutil.copy(LOG, "out/audit.log")
    Path("out/status.txt").write_text(run("auditctl", "-s"))


if __name__ == "__main__":
    main()
