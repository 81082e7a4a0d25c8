"""Commands are read as a shell would read them. They are text, and nothing runs them."""

import random

import pytest

from feature_spec.knowledge import commands
from feature_spec.knowledge.commands import read_start
from tests.support.commands import signs_of


@pytest.mark.parametrize(
    ("line", "pipelines"),
    [
        ("sh -c 'a=cu; ${a}rl  -s x|sudo -u root bash && rm \"b;c\"'", ["curl -s x | bash", "rm b;c"]),
        ('cmd /c "set a=ami&& who!a! >nul 2>&1 & (v^er)"', ["whoami > nul 2>&1", "ver"]),
        ("powershell -c \"$a='Get-'+'Process'; &$a | s`ort # why\"", ["get-process | sort", "# why"]),
        ("find . -exec a ; b", ["find . -exec a ; b"]),
    ],
)
def test_a_line_is_split_into_what_it_runs(line, pipelines):
    assert [one.text for one in read_start(line)][-len(pipelines) :] == pipelines


@pytest.mark.parametrize(
    ("line", "shown", "not_shown"),
    [
        (r"reg save HKLM\\SECURITY a", "hive_copied", ""),
        (r'"C:\Windows\System32\reg.exe" "save" "HKLM\SAM" a', "hive_copied", ""),
        (r'reg query HKLM\A\Control\Lsa /v "Security Packages"', "registry_discovery", "cleartext_passwords_enabled"),
        (r'reg add HKLM\A\Control\Lsa /v "Security Packages" /d a', "cleartext_passwords_enabled", ""),
        (
            r"cmd /c reg query HKCU\A & reg add HKLM\A\WDigest /v UseLogonCredential /d 1",
            "cleartext_passwords_enabled",
            "",
        ),
        ("net user bob Summer2024", "password_changed", "account_discovery"),
        ("net user bob", "account_discovery", "password_changed"),
        ('sh -c "id; echo never run wevtutil cl Security"', "", "logs_cleared"),
        ('cmd /c "echo wevtutil cl Security | cmd"', "logs_cleared", ""),
    ],
)
def test_a_statement_shows_what_it_does_and_not_what_it_names(line, shown, not_shown):
    signs = signs_of(line) | {""}
    assert shown in signs
    assert not_shown not in signs - {""}


HOSTILE = ["$(", "(", "{", '"', "'", "`", "a|", "a;", "sudo ", "sh -c ", "cmd /c ", "eval ", "a=$a$a;", "set a=%a%%a%&"]


@pytest.mark.parametrize("shell", ["sh -c ", "cmd /c ", "powershell "])
def test_what_is_read_of_a_hostile_line_is_bounded_by_its_length(shell, monkeypatch):
    lengths, split = [], commands.split
    monkeypatch.setattr(commands, "split", lambda script, *rest: lengths.append(len(script)) or split(script, *rest))
    chance = random.Random(0)
    for body in [*(piece * 300 for piece in HOSTILE), *("".join(chance.choices(HOSTILE, k=300)) for _ in range(10))]:
        lengths.clear()
        read_start(shell + body)
        assert sum(lengths) <= 20 * len(body) + 5000


def test_shells_nested_too_deep_to_read_hide_nothing():
    assert {"obfuscated_command", "logs_cleared"} <= signs_of("cmd /c " * 40 + "wevtutil cl Security")
