"""Harmless commands are started as an answered case was."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.detection.judge import Judge
from feature_spec.harmless.wrapping import common_wrappings, run_in, wrappings_in
from feature_spec.knowledge.bundled import load_bundled
from feature_spec.spec import load_spec
from feature_spec.table import ProcessTable
from tests.support.pipeline import models
from tests.support.stories import Story

SYSTEM = "C:\\Windows\\System32\\"
CMD, POWERSHELL = f"{SYSTEM}cmd.exe", f"{SYSTEM}WindowsPowerShell\\v1.0\\powershell.exe"


def encoded(script):
    return base64.b64encode(script.encode("utf-16-le")).decode()


def last_of(story):
    return ProcessTable(["intrusion"]).observe(story.events)[-1]


def started(image, arguments):
    story = Story(windows=not image.startswith("/"))
    story.start(image, arguments)
    return last_of(story)


def lines_of(*snapshots):
    return [wrapping.identity_with("X").command_line for wrapping in wrappings_in(snapshots)]


@pytest.mark.parametrize(
    ("image", "arguments", "expected"),
    [
        (CMD, "/c steal it", "cmd.exe /c X"),
        (CMD, '/d /s /C "cd /d C:\\site & steal it 2>&1"', 'cmd.exe /d /s /C "cd /d C:\\site & X 2>&1"'),
        (POWERSHELL, "-NoP -w hidden -ep bypass -c steal -it", "powershell.exe -NoP -w hidden -ep bypass -c X"),
        (POWERSHELL, "-NoProfile Steal-It -c 1", "powershell.exe -NoProfile X"),
        (POWERSHELL, "-NoProfile -File steal.ps1", "powershell.exe -NoProfile -Command X"),
        (POWERSHELL, f"-nop -enc {encoded('steal it now')}", f"powershell.exe -nop -enc {encoded('X')}"),
        ("/usr/bin/bash", "--login -ec 'steal it'", "bash --login -ec 'X'"),
        ("/usr/bin/dash", "steal.sh", "dash -c X"),
        ("/usr/bin/sudo", "-E -u www steal it", "sudo -E -u www X"),
        ("/usr/bin/su", "- www -c steal", "su - www -c X"),
        ("/usr/bin/timeout", "30 steal it", "timeout 30 X"),
        ("/usr/bin/ssh", "-q -p 22 -o BatchMode=yes ann@db steal it", "ssh -q -p 22 -o BatchMode=yes ann@db X"),
        ("/usr/bin/docker", "exec -it shop steal it", "docker exec -it shop X"),
        ("/usr/bin/python3.11", "-c steal()", "python3.11 X"),
        ("/usr/bin/docker", "run --privileged steal", "X"),
        ("/usr/bin/ssh", "-o ProxyCommand=steal db", "X"),
        ("/tmp/steal", "it", "X"),
    ],
)
def test_the_launcher_stays_and_the_command_goes(image, arguments, expected):
    assert lines_of(started(image, arguments))[0] == expected


def test_a_launcher_within_the_command_is_wrapping_once_several_cases_share_it():
    cases = [started("/usr/bin/sudo", f"/bin/sh -c '{what}'") for what in ("steal", "wipe", "spy")]
    assert "sudo /bin/sh -c 'X'" in lines_of(*cases)
    assert set(lines_of(*cases[:2])) == set(lines_of(*[started("/usr/bin/sudo", "/bin/sh")] * 3)) == {"sudo X", "X"}


def test_a_wrapped_command_is_seen_as_if_it_had_really_been_run_so():
    def story_with(command, *written):
        story = Story()
        agent = story.start("C:\\Program Files\\Fleet\\agent.exe", "--service")
        shell = story.start(POWERSHELL, f"-NoProfile -c {command}", agent, user="NT AUTHORITY\\SYSTEM")
        for path in ("C:\\Windows\\Temp\\__PSScriptPolicyTest_a1.ps1", *written):
            story.act(shell, "file_create", path)
        return story

    wrapping, as_child = wrappings_in([last_of(story_with("steal it", "C:\\loot.zip"))])
    commands, words = ["whoami", "net user", "Get-Date"], load_spec("intrusion").words
    for command, wrapped in zip(commands, run_in(wrapping, commands, "intrusion"), strict=True):
        real = last_of(story_with(command))
        assert (wrapped.facts, words(wrapped)) == (real.facts, words(real))
    (child,) = run_in(as_child, ["hostname"], "intrusion")
    assert {"started:powershell > hostname", "grandparent:agent", "software:"} < set(words(child))


def test_the_signs_of_an_attacks_parent_are_no_wrapping():
    story = Story()
    story.start(f"{SYSTEM}reg.exe", "query x", story.start(CMD, "/c reg save HKLM\\SAM sam.hiv"))
    attack = last_of(story)
    (wrapped,) = run_in(wrappings_in([attack])[0], ["hostname"], "intrusion")
    assert [any(fact.startswith("ancestors.") for fact in one.facts) for one in (attack, wrapped)] == [True, False]


def test_the_shipped_model_alerts_on_none_of_the_harmless_commands():
    others = [started(image, "x") for image in ("/usr/bin/python3", "/usr/bin/perl", "/usr/bin/node")]
    for wrapping in (*common_wrappings(), *wrappings_in([*others, started(f"{SYSTEM}cscript.exe", "x.vbs")])):
        cases = Judge(models()).cases_of(run_in(wrapping, wrapping.harmless_commands("tried"), "intrusion"))
        assert len(cases) >= 8
        assert [case.snapshot.who.command_line for case in cases if case.level == "alert"] == []


def test_the_gate_tries_no_command_that_fine_tuning_has_learnt():
    learnt, tried = (load_bundled(f"harmless/{use}") for use in ("learnt", "tried"))
    assert tried.keys() <= learnt.keys()
    assert set("\n".join(learnt.values()).splitlines()) & set("\n".join(tried.values()).splitlines()) <= {""}


@pytest.mark.parametrize(("image", "arguments"), [("/bin/ssh", "-o " * 600), ("/bin/docker", "exec " + "-u " * 600)])
def test_options_that_can_be_read_in_countless_ways_are_read_in_one(image, arguments):
    assert lines_of(started(image, arguments)) == ["X"]


_PIECES = ["-c", "/c", "-e", "-", "--", "sh", "sudo", "cmd", "exec", "-o", '"', "'", "cd a &", "2>&1", "\n", "é", "\\"]


@given(
    st.sampled_from([CMD, POWERSHELL, "/bin/sh", "/bin/su", "/bin/sudo", "/bin/ssh", "/bin/env", "/bin/docker", "x"]),
    st.lists(st.sampled_from(_PIECES), max_size=8),
    st.sampled_from([1, 1, 200]),
)
def test_any_command_line_gives_wrappings_that_can_be_run(image, pieces, times):
    wrappings = wrappings_in([started(image, " ".join(pieces * times))] * 3)
    assert {len(run_in(one, one.harmless_commands("tried")[:1], "intrusion")) for one in wrappings} == {1}
