"""Writes a report as one self-contained page, or as Markdown."""

import os
import time
from pathlib import Path

from markupsafe import Markup

from agent import VERSION
from agent.report.advice import advice_on
from agent.report.campaign import Campaign, campaigns_among
from agent.report.markdown import markdown_of
from agent.report.overview import Overview
from agent.report.story import Story, story_of
from agent.report.templating import STATIC, new_environment
from agent.store import incidents
from agent.store.database import Database
from agent.triage.labels.answer_history import AnswerHistory
from feature_spec.errors import InputError
from feature_spec.knowledge.attack import catalogue

# Further incidents get a row in the summary, but no story.
MOST_INCIDENTS_TOLD = 300
_PAGE_ENDINGS, _MARKDOWN_ENDINGS = (".html", ".htm"), (".md", ".markdown")


def require_writable(path: Path) -> None:
    """Check a report's path before the work is done. Requiring these endings keeps a log from being overwritten."""
    if path.suffix.lower() not in _PAGE_ENDINGS + _MARKDOWN_ENDINGS:
        raise InputError(f"{path}: a report's name must end in .html or .md")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"{path}: cannot be written; give a file in a folder that exists and that you may write to")


def report_text(database: Database, overview: Overview, as_markdown: bool) -> str:
    """The overview, and then each incident's story."""
    records = (incidents.find(database, one.id) for one in overview.in_order[:MOST_INCIDENTS_TOLD])
    history = AnswerHistory(database)
    stories = [story_of(database, record, history) for record in records if record]
    campaigns = campaigns_among(database, (story.incident for story in stories))
    return (markdown_of if as_markdown else _page_of)(overview, stories, campaigns)


def write_report(database: Database, overview: Overview, path: Path) -> None:
    """Only its owner can read the file, since it holds command lines."""
    text = report_text(database, overview, as_markdown=path.suffix.lower() in _MARKDOWN_ENDINGS)
    with open(path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)


def _page_of(overview: Overview, stories: list[Story], campaigns: list[Campaign]) -> str:
    """It has no script, and fetches nothing."""
    styles = Markup("".join((STATIC / name).read_text() for name in ("base.css", "story.css", "report.css")))
    return (
        new_environment()
        .get_template("report.html")
        .render(
            overview=overview,
            stories=stories,
            advice=advice_on(overview.attacks, stories),
            campaigns=campaigns,
            told={story.incident.id for story in stories},
            styles=styles,
            now=time.time(),
            version=VERSION,
            attack_version=catalogue().version,
        )
    )
