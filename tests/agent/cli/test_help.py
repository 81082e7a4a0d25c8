"""Help is read as Markdown, which must not swallow a wildcard or a name."""

import re
from collections import Counter

import pytest
import typer

from agent.cli import app
from tests.support.in_process import run_in_process


def commands(command, path=()):
    yield pytest.param(path, command, id=" ".join(path))
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, (*path, name))


def words(text):
    return Counter(re.findall(r"[\w*<>]+", text))


@pytest.mark.slow
@pytest.mark.parametrize(("path", "command"), list(commands(typer.main.get_command(app))))
def test_help_shows_every_word_that_was_written(path, command):
    written = [command.help, *(one.help for one in command.params if not one.hidden)]
    shown = run_in_process("vedette", [*path, "--help"]).stdout
    assert not words(" ".join(filter(None, written))) - words(shown)
