import time

import pytest

from agent.sources.auditd_check import auditd_problems

WATCHED = ["/var/spool/vedette", "/var/log/audit"]


@pytest.fixture
def problems(tmp_path):
    def given(watched=WATCHED, **changes):
        report = {"checked": int(time.time()), "folder": "/var/log/audit", "logged": 1, "enabled": 1, "pid": 300}
        report |= {"lost": 0, "lost_at": 0, "rules": 30, "never_task": 0} | changes
        (tmp_path / "report").write_text("".join(f"{name} {value}\n" for name, value in report.items()))
        return auditd_problems(watched, tmp_path / "report")

    return given


def test_a_sound_auditd_and_an_old_loss_are_no_problem(problems, tmp_path):
    assert auditd_problems(WATCHED, tmp_path / "report") == []
    assert problems() == problems(lost=9, lost_at=int(time.time()) - 2 * 86400) == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"logged": 0, "pid": 0}, "not running"),
        ({"logged": 0, "enabled": 0}, "switched off"),
        ({"logged": 0, "never_task": 1}, "task,never"),
        ({"logged": 0, "rules": 0}, "not loaded"),
        ({"logged": 0}, "disk may be full"),
        ({"rules": 0}, "lacks Vedette's rules"),
        ({"lost": 1200, "lost_at": int(time.time())}, "loses records: 1,200"),
        ({"checked": 1718000000}, "not been checked since 2024-06-10"),
        ({"checked": "never"}, "no usable report"),
    ],
)
def test_each_fault_is_named_with_its_cause(problems, changes, words):
    (problem,) = problems(**changes)
    assert words in problem


def test_an_agent_that_does_not_watch_the_log_is_not_told(problems):
    assert problems(["/srv/inbox"], logged=0) == []
