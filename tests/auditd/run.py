"""`make auditd-test`: installs Vedette beside real auditd in a virtual machine, works there, and acts out stand-ins."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from trainer.recordings.linux.index import SCENARIOS
from trainer.recordings.linux.machine import run_job
from trainer.recordings.linux.record import prepare_job, technique_pids
from trainer.recordings.linux.scenarios import read_scenarios

CHECKOUT = Path(__file__).parents[2]
# All from the training and development splits: this tests the whole chain, and measures nothing.
EVERYDAY = [
    "apt-install-tools",
    "make-c-project",
    "git-daily",
    "logrotate-system",
    "backup-tar-nightly",
    "backup-rsync-local",
    "sqlite-session",
    "look-around",
]
STAND_INS = ["web-shell-commands", "bash-to-socket", "download-and-run", "shadow-copied", "copy-then-delete"]


def add_vedette(job):
    """What is committed, and the wheels that the guest's Python 3.11 needs to install it."""
    subprocess.run(["git", "clone", "--quiet", "--depth=1", CHECKOUT.as_uri(), job / "src"], check=True)
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
    download += ["--python-version=3.11", "--only-binary=:all:", "--constraint", CHECKOUT / "constraints.txt"]
    subprocess.run([*download, "--dest", job / "wheels", job / "src", "hatchling"], check=True)


def failures(scenarios, results):
    if not (results / "finished").exists() or not (results / "audit.log").exists():
        yield "the guest did not finish"
        return
    if (results / "failed").exists():
        yield from (results / "failed").read_text().splitlines()
    log, path = (results / "audit.log").read_bytes(), results / "findings.jsonl"
    findings = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    unexplained = {one["evidences"][0]["process"]["pid"]: one["message"] for one in findings}
    for scenario, line in zip(scenarios, (results / "notes.jsonl").read_text().splitlines(), strict=True):
        notes = json.loads(line)
        if "error" in notes:
            yield f"{scenario.name} did not run"
        elif scenario.technique:
            alerts = [unexplained.pop(pid) for pid in technique_pids(scenario, log, notes) & set(unexplained)]
            print(f"{scenario.name}: {'; '.join(alerts)}")
            if not alerts:
                yield f"no alert on {scenario.name}"
    yield from (f"a false alarm: {message}" for message in unexplained.values())


def main():
    known = {one.name: one for file in SCENARIOS.glob("*.yaml") for one in read_scenarios(file)}
    scenarios = [known[name] for name in EVERYDAY + STAND_INS]
    scratch = Path(tempfile.mkdtemp(prefix="vedette-auditd."))
    job, results = scratch / "job", scratch / "results"
    prepare_job(job, scenarios)
    add_vedette(job)
    shutil.copy(Path(__file__).with_name("inside.sh"), job / "main")
    run_job(job, results)
    if found := list(failures(scenarios, results)):
        sys.exit("\n".join([*found, f"The guest's logs are in {results}"]))
    shutil.rmtree(scratch)
    print("passed")


if __name__ == "__main__":
    main()
