"""`vedette history`, and what `status` says of the history."""

import json

import pytest

from tests.support.history import SYSTEM, daily, day_on, lines, work
from tests.support.in_process import run_in_process
from tests.support.pipeline import Bench

RULE = """
title: Notes Were Opened
id: 7c1e0d52-1111-4222-8333-444455556666
level: medium
logsource: {category: process_creation, product: windows}
detection: {selection: {CommandLine|contains: notes.txt}, condition: selection}
"""


def vedette(state, *arguments):
    done = run_in_process("vedette", [*map(str, arguments), "--state", str(state)])
    assert done.returncode == 0, done.stderr
    return done


def entries(state, *text):
    return [json.loads(line) for line in vedette(state, "history", *text, "--json").stdout.splitlines()]


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    folder, odd = tmp_path_factory.mktemp("site"), day_on(11, "lab")
    odd.start("C:\\Tools\\[bold]Ünï\x1b[2J.exe", user="LAB\\bob")
    events = [*daily(range(12), "users", "edit"), *work(1, "users", host="srv"), *work(11, "service", host="srv")]
    events += [*work(2, "dump", host="lab"), *odd.events]
    (folder / "log.jsonl").write_bytes(lines(sorted(events, key=lambda event: event.time)))
    (folder / "rule.yml").write_text(RULE)
    vedette(folder / "state", "replay", folder / "log.jsonl", "--rules", folder / "rule.yml")
    return folder / "state"


def test_it_tells_the_usual_from_the_new_and_the_rare(state):
    signs = {one["program"].removeprefix(SYSTEM.lower()): one for one in entries(state) if one["kind"] == "sign"}
    standings = {name: one["standing"] for name, one in signs.items()}
    assert standings == {"sc.exe": "new", "net.exe": "usual", "notepad.exe": "usual", "reg.exe": "rare"}
    fields = ("parent", "actor", "days", "host_names", "account_names", "first_day", "last_day")
    expected = ["explorer.exe", "person", 12, ["desk", "srv"], ["lab\\ann"], "2024-06-10", "2024-06-21"]
    assert [signs["net.exe"][name] for name in fields] == expected


@pytest.mark.parametrize(
    ("text", "programs"),
    [
        (["NET.exe"], {"net.exe"}),
        (["Srv"], {"net.exe", "sc.exe"}),
        (["srv", "service"], {"sc.exe"}),
        (["notes were OPENED"], {"notepad.exe"}),
        (["lab\\BOB", "üNÏ"], {"[bold]ünï\x1b[2j.exe"}),
        (["show", "forget"], set()),
    ],
)
def test_text_finds_a_program_host_account_sign_or_rule(state, text, programs):
    assert {one["program"].rpartition("\\")[2] for one in entries(state, *text)} == programs


def test_the_tables_are_short_and_keep_text_as_text(state, monkeypatch):
    output = vedette(state, "history").stdout
    assert "[bold]ünï\\u001b[2j.exe" in output and "\x1b" not in output and "“Notes Were Opened”" in output
    monkeypatch.setattr("agent.cli.history._ROWS_SHOWN", 1)
    assert "Usual programs (1 more" in vedette(state, "history").stdout
    assert vedette(state, "history", "--all").stdout == output
    assert "Nothing in the history matches" in vedette(state, "history", "zzz").stderr


def test_a_confirmed_attack_is_set_apart_and_a_forgotten_day_goes(tmp_path):
    bench = Bench(tmp_path).feed(work(0, "dump"), work(1, "edit"))
    bench.answer(bench.finding_ids[0], "malicious")
    assert {one["standing"] for one in entries(tmp_path, "reg.exe")} == {"attack"}
    assert entries(tmp_path, "notepad")
    vedette(tmp_path, "history", "forget", "--since", "2024-06-11")
    assert entries(tmp_path, "notepad") == []


@pytest.mark.parametrize(("days", "says"), [(0, "none yet"), (3, "still growing"), (31, "that is enough")])
def test_status_says_how_far_the_history_has_come(tmp_path, days, says):
    Bench(tmp_path).feed(daily(range(days), "edit"))
    status = json.loads(vedette(tmp_path, "status", "--json").stdout)
    assert (status["history"]["days"], status["problems"]) == (days, [])
    assert says in vedette(tmp_path, "status").stdout and says in vedette(tmp_path, "history").stderr
