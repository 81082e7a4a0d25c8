"""The Jinja environment of the report and the console, in which text from telemetry stays text."""

from pathlib import Path

import jinja2
from markupsafe import Markup

from agent.detection import evidence, explanation
from agent.presentation import counted, hosts_in_words, printable, short_name, timestamp
from agent.report.tree_picture import tree_picture
from agent.severity import Severity
from feature_spec.event import base_name
from feature_spec.knowledge import attack

TEMPLATES, STATIC = Path(__file__).with_name("templates"), Path(__file__).with_name("static")


def _as_text(value: object) -> object:
    """Jinja escapes markup; control characters and direction overrides are made visible here."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def lines_of(text: str) -> list[str]:
    """A script's lines, so that its line breaks are shown as such."""
    return text.replace("\r\n", "\n").replace("\t", "    ").split("\n")


def new_environment(*folders: Path) -> jinja2.Environment:
    """It finds templates in these folders, and then among the report's."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "time": timestamp,
        "number": lambda value: f"{value:,.0f}",
        "counted": counted,
        "lines": lines_of,
        "short": short_name,
        "hosts": lambda names: hosts_in_words([short_name(names[0]), *names[1:]]),
        "base_name": base_name,
        "severity": lambda number: str(Severity(number)),
        "program": explanation.program,
        "headline": explanation.headline,
        "further_reasons": explanation.further_reasons,
        "history_reason": explanation.history_reason,
        "host_name": evidence.host_name,
        "hashes": evidence.hashes_of,
        "script": evidence.decoded_script,
        "technique_link": attack.technique_link,
        "technique_name": attack.technique_name,
        "tactic_name": attack.tactic_name,
        "tree_picture": tree_picture,
    }
    return environment
