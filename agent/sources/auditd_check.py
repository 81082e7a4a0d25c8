"""What is wrong with this host's auditd, from the report that deploy/check-auditd.sh writes as root."""

import os
import time
from pathlib import Path

import msgspec

from agent.presentation import timestamp
from agent.sources.watches import Watch
from feature_spec.day import DAY_SECONDS

REPORT = Path("/run/vedette-auditd/report")
# The timer fires every five minutes.
OVERDUE_SECONDS = 20 * 60
LOSS_SHOWN_SECONDS = DAY_SECONDS


class _Report(msgspec.Struct):
    checked: int
    folder: str
    # Whether a program that the check started reached the log.
    logged: bool
    rules: int
    never_task: int
    # When the check last found that `lost` had risen.
    lost_at: int
    # From `auditctl -s`.
    enabled: int = 0
    pid: int = 0
    lost: int = 0


def auditd_problems(watched: list[str], path: Path = REPORT) -> list[str]:
    """Nothing, unless the installer has set up the check and the log that it is about is watched."""
    try:
        lines = (line.partition(" ") for line in path.read_text(errors="replace").splitlines())
        report = msgspec.convert({name: value for name, _, value in lines}, _Report, strict=False)
    except FileNotFoundError:
        return []
    except (OSError, msgspec.ValidationError) as error:
        return [f"the check of auditd left no usable report in {path}: {error}"]
    if not any(Watch(Path(entry)).leads_through(os.fsencode(report.folder)) for entry in watched):
        return []
    problems = []
    if time.time() - report.checked > OVERDUE_SECONDS:
        problems.append(
            f"auditd has not been checked since {timestamp(report.checked)} UTC: "
            "see `systemctl status vedette-auditd-check.timer`"
        )
    if not report.logged:
        problems.append(f"auditd logs nothing that programs do: {_cause_of_silence(report)}")
    elif not report.rules:
        problems.append("auditd lacks Vedette's rules: run `augenrules --load`")
    if time.time() - report.lost_at < LOSS_SHOWN_SECONDS:
        problems.append(
            f"auditd loses records: {report.lost:,} since boot, the last just before {timestamp(report.lost_at)} UTC. "
            "Raise the queue (-b) or the rate limit (-r) in /etc/audit/rules.d, or leave out a busy program"
        )
    return problems


def _cause_of_silence(report: _Report) -> str:
    if not report.pid:
        return "it is not running; run `systemctl start auditd`"
    if not report.enabled:
        return "auditing is switched off; run `auditctl -e 1`"
    if report.never_task:
        return "the rule `-a task,never` is loaded; run `deploy/install.sh --auditd` again"
    if not report.rules:
        return "Vedette's rules are not loaded; run `augenrules --load`, or reboot if the rules are locked"
    return "its disk may be full, or an earlier rule in `auditctl -l` may exclude them"
