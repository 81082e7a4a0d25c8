"""The manual's links lead somewhere, its commands exist, and its table of techniques is current."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main

from agent.cli import app
from benchmarks import coverage
from feature_spec.knowledge.indicators import Indicator, all_indicators

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_each_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@every_page
def test_each_command_takes_the_options_that_are_shown(page):
    for line in re.findall(r"^(?:sudo )?vedette (.*)", page.read_text(), re.MULTILINE):
        words, command = shlex.split(line, comments=True), typer.main.get_command(app)
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        known = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known, line


def test_the_table_of_techniques_is_current():
    written = (CHECKOUT / "docs/coverage.md").read_text()
    assert written == coverage.page(all_indicators().values()), "run: python -m benchmarks.coverage > docs/coverage.md"


def test_a_technique_stands_once_under_its_strongest_grade():
    graded = [("T1003.001", "weak"), ("T1003.002", "strong"), ("T1110", "medium"), ("T1555", "context")]
    page = coverage.page(
        Indicator("", "", grade, "", [], attack, tactic="credential_access") for attack, grade in graded
    )
    assert page.endswith("---|\n| Credential Access | T1003 | T1110 |  |\n")
