"""Acts scenarios out in the guest, and saves their audit logs.

Run it as `python -m trainer.recordings.linux.record FILE.yaml [NAME]...`.
"""

import json
import lzma
import re
import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from trainer.recordings.linux.index import RECORDINGS, log_path, pids_path
from trainer.recordings.linux.machine import run_job
from trainer.recordings.linux.scenarios import Scenario, read_scenarios

_GUEST = Path(__file__).with_name("guest")
_RULES = Path(__file__).parents[3] / "deploy" / "audit.rules"
_CALL = re.compile(rb"type=SYSCALL msg=audit\(([\d.:]+)\).* ppid=(\d+) pid=(\d+) ")
_LAST_ARGUMENT = re.compile(rb'type=EXECVE msg=audit\(([\d.:]+)\).*=(?:"([^"]*)"|([0-9A-F]+))$', re.MULTILINE)


def prepare_job(job: Path, scenarios: list[Scenario]) -> None:
    """Put into the folder `job` what the guest needs to act out scenarios."""
    shutil.copytree(_GUEST, job, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    given = [msgspec.structs.asdict(one) | {"commands": one.commands} for one in scenarios]
    (job / "scenarios.json").write_bytes(msgspec.json.encode(given))


def technique_pids(scenario: Scenario, log: bytes, notes: dict[str, Any]) -> set[int]:
    """The shell that was given the scenario's commands, and all that it started from then on."""
    if scenario.via == "terminal":
        log, pids = log[notes["typed_from"] : notes["typed_to"]], {notes["shell"]}
    else:
        log, commands = log[notes["start"] : notes["end"]], {one.encode() for one in scenario.commands}
        last_arguments = _LAST_ARGUMENT.findall(log)
        given = {event for event, text, coded in last_arguments if (text or bytes.fromhex(coded.decode())) in commands}
        pids = {int(pid) for event, _, pid in _CALL.findall(log) if event in given}
    children = {(int(parent), int(pid)) for _, parent, pid in _CALL.findall(log)}
    while more := {pid for parent, pid in children if parent in pids} - pids:
        pids |= more
    return pids


def save_recordings(scenarios: list[Scenario], results: Path, into: Path) -> list[str]:
    """Cut the guest's log into recordings. Returns the names of the scenarios that gave none."""
    if not (results / "status.txt").exists() or "\nlost 0\n" not in (results / "status.txt").read_text():
        return [one.name for one in scenarios]
    log = (results / "audit.log").read_bytes()
    all_notes = map(json.loads, (results / "notes.jsonl").read_text().splitlines())
    into.mkdir(parents=True, exist_ok=True)
    failed = []
    for scenario, notes in zip(scenarios, all_notes, strict=True):
        if "error" in notes or (scenario.technique and not (pids := technique_pids(scenario, log, notes))):
            failed.append(scenario.name)
            continue
        log_path(into, scenario.name).write_bytes(lzma.compress(log[notes["start"] : notes["end"]]))
        if scenario.technique:
            pids_path(into, scenario.name).write_text(" ".join(map(str, sorted(pids))) + "\n")
    return failed


def record(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A file of scenarios.")],
    names: Annotated[list[str] | None, typer.Argument(help="Only these of them.")] = None,
    into: Annotated[Path, typer.Option(help="The folder for the recordings.")] = RECORDINGS,
) -> None:
    """Act out scenarios in one boot of a virtual machine that has no network, and save what auditd logs of each."""
    try:
        scenarios = [one for one in read_scenarios(file) if not names or one.name in names]
    except msgspec.DecodeError as error:
        raise typer.BadParameter(f"{file}: {error}") from error
    if unknown := set(names or ()) - {one.name for one in scenarios}:
        raise typer.BadParameter(f"{file} has no scenario {', '.join(sorted(unknown))}")
    scratch = Path(tempfile.mkdtemp(prefix="vedette-record."))
    job, results = scratch / "job", scratch / "results"
    prepare_job(job, scenarios)
    shutil.copy(_RULES, job)
    shutil.copy(job / "record.sh", job / "main")
    run_job(job, results)
    if failed := save_recordings(scenarios, results, into):
        typer.echo(f"Not recorded: {' '.join(failed)}\nThe guest's logs are in {results}", err=True)
        raise typer.Exit(1)
    shutil.rmtree(scratch)


if __name__ == "__main__":
    typer.run(record)
