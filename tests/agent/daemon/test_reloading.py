"""Reloads, with the daemon's loop turned by hand."""

import gc
import os
import signal
import socket
import time
import weakref
from functools import partial

import pytest

from agent.config import load_config
from agent.daemon import reloading, rule_reloading
from agent.daemon.service import Daemon
from agent.daemon.signals import Signals
from agent.store import allowed
from tests.support.rules import lines, sysmon
from tests.support.running import Agent, wait_for


class Site(Agent):
    def __init__(self, folder):
        self.feed, self.allow_list = folder / "feed.txt", folder / "allowed.txt"
        self.usual = {"rules": str(self.feed), "allow_list": str(self.allow_list)}
        super().__init__(folder, **self.usual)
        self.feed.write_text("first.example\n")
        self.allow_list.write_text("ours.example\n")
        self.signals, self._hosts = Signals(), 0
        self.daemon = Daemon(partial(load_config, self.config_file), self.signals)

    def until(self, condition):
        wait_for(lambda: (self.daemon._turn(), condition())[1])
        self.daemon._beat(stopping=False)

    def reload(self):
        self.signals.reload = True
        self.until(lambda: not self.daemon._reload)

    def alerts_on(self, name):
        self._hosts += 1
        before = len(self.findings)
        (self.inbox / f"{self._hosts}.jsonl").write_bytes(lines(sysmon(22, QueryName=name, host=f"h{self._hosts}")))
        self.until(lambda: self.status["events"] == self._hosts)
        return len(self.findings) > before


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    yield site
    site.daemon._drain()


def before_reading(monkeypatch, act):
    """The child does this first."""
    read = rule_reloading.read_with_last_good
    monkeypatch.setattr(rule_reloading, "read_with_last_good", lambda *given: (act(), read(*given))[1])


@pytest.mark.slow
def test_the_old_rules_judge_until_the_new_are_read_and_a_signal_meanwhile_is_not_lost(site, tmp_path, monkeypatch):
    before_reading(monkeypatch, lambda: wait_for((tmp_path / "go").exists))
    site.feed.write_text("second.example\n")
    site.signals.reload = True
    assert (site.alerts_on("first.example"), site.alerts_on("second.example")) == (True, False)
    site.configure(**site.usual, name="renamed")
    site.signals.reload = True
    (tmp_path / "go").touch()
    site.until(lambda: site.status["agent"] == "renamed")
    assert (site.alerts_on("first.example"), site.alerts_on("second.example")) == (False, True)


@pytest.mark.parametrize("how", ["reload", "tuning", "mending"])
def test_the_old_rules_leave_memory(site, how, monkeypatch):
    monkeypatch.setattr(rule_reloading, "LOOK_SECONDS", 0)
    if how == "mending":
        site.feed.write_text("")
        site.reload()
    assert site.alerts_on("first.example")
    old = weakref.ref(site.daemon._rules.in_force)
    site.feed.write_text("second.example\n")
    gc.disable()
    try:
        if how == "tuning":
            site.command("rules", "tune", "list:feed.txt", "low", "--reason", "noisy")
        site.signals.reload = how == "reload"
        site.until(lambda: site.daemon._rules.in_force is not old())
        assert old() is None
    finally:
        gc.enable()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"queue": {"cap": "many"}}, "`queue.cap`"),
        ({"rules": "/no/such/rules"}, "/no/such/rules"),
        ({"allow_list": "/no/such/list"}, "/no/such/list"),
        ({"state": "elsewhere"}, "`state` cannot change"),
        ({"metrics_port": None}, "`metrics_port`"),
    ],
)
def test_a_refusal_is_a_problem_with_its_reason_until_a_reload_succeeds(site, change, reason):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        site.configure(**site.usual | {key: value or taken.getsockname()[1] for key, value in change.items()})
        site.feed.write_text("second.example\n")
        site.reload()
    (problem,) = site.status["problems"]
    assert problem.startswith("the new config is refused, and the old one stays: ") and reason in problem
    assert site.alerts_on("first.example")
    site.configure(**site.usual)
    site.reload()
    assert (site.status["problems"], site.status["counters"]["config.refused"]) == ([], 1)
    assert site.alerts_on("second.example")


def test_a_spoilt_allow_list_leaves_the_old_entries_and_a_good_one_replaces_them(site):
    names = ["ours.example", "theirs.example"]
    site.allow_list.write_text("")
    site.reload()
    assert "allowed.txt" in site.status["problems"][0]
    assert allowed.first_of(site.daemon.database, names) == "ours.example"
    site.allow_list.write_text("theirs.example\n")
    site.reload()
    assert allowed.first_of(site.daemon.database, names) == "theirs.example"


def test_a_reload_works_with_a_python_that_has_no_files_in_memory(site, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    site.feed.write_text("second.example\n")
    site.reload()
    assert site.alerts_on("second.example")


def test_a_child_that_dies_refuses_the_reload(site, monkeypatch):
    before_reading(monkeypatch, lambda: os.kill(os.getpid(), signal.SIGKILL))
    site.reload()
    assert "died (status -9), perhaps for lack of memory" in site.status["problems"][0]
    assert site.alerts_on("first.example")


def test_a_restore_during_a_reload_begins_it_again(site, tmp_path, monkeypatch):
    site.command("backup", tmp_path / "backup.zip")
    monkeypatch.setattr(reloading, "_WAIT_SECONDS", 0)
    with monkeypatch.context() as patch:
        before_reading(patch, lambda: time.sleep(1000))
        site.configure(**site.usual, name="renamed")
        site.signals.reload = True
        site.until(lambda: site.daemon._reload)
    site.command("restore", tmp_path / "backup.zip")
    site.until(lambda: site.status["agent"] == "renamed")
    assert site.alerts_on("first.example")
