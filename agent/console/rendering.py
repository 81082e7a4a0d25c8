"""Turns a page's function into an endpoint, and its values into safe HTML."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode

import jinja2
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from agent.detection import explanation
from agent.presentation import printable, timestamp
from agent.store import queue
from agent.store.answers import current_user
from agent.store.database import Database
from agent.store.status import describe_drift, describe_source
from feature_spec.errors import InputError

ANALYST_COOKIE = "vedette-analyst"
_NOTICE_COOKIE = "vedette-notice"


def _as_text(value: object) -> object:
    """Jinja escapes markup; control characters and direction overrides are made visible here."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    finalize=_as_text,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "time": timestamp,
    "number": lambda value: f"{value:,.0f}",
    "counted": lambda count, noun, plural="": f"{count:,} {noun if count == 1 else plural or noun + 's'}",
    "program": explanation.program,
    "headline": explanation.headline,
    "techniques": explanation.techniques,
    "technique_link": explanation.technique_link,
    "drift": describe_drift,
    "source": describe_source,
}


@dataclass
class Visit:
    request: Request
    database: Database

    @property
    def analyst(self) -> str:
        return printable(unquote(self.request.cookies.get(ANALYST_COOKIE, "")))[:100] or current_user()

    def given(self, name: str) -> str:
        """A value from the path, the form or the query."""
        request = self.request
        return (
            request.path_params.get(name) or request.state.form.get(name) or request.query_params.get(name, "")
        ).strip()

    def number(self, name: str) -> int:
        text = self.given(name)
        return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else 0

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        request = self.request
        query = {name: value for name, value in request.query_params.items() if name != "token"}
        html = _templates.get_template(f"{template}.html").render(
            values,
            section=template,
            csrf=request.state.csrf,
            analyst=self.analyst,
            waiting=queue.depth(self.database),
            notice=unquote(request.cookies.get(_NOTICE_COOKIE, "")),
            query=query,
            here=quote(request.url.path) + (f"?{urlencode(query)}" if query else ""),
            with_query=lambda **changes: f"?{urlencode(query | changes)}",
        )
        response = HTMLResponse(html, status)
        response.delete_cookie(_NOTICE_COOKIE)
        return response

    def done(self, notice: str) -> Response:
        """Back to the page that the form was on."""
        back = self.given("back")
        is_local = back.startswith("/") and back[1:2].isalpha() and back.isprintable()
        response = RedirectResponse(back if is_local else "/review", 303)
        response.set_cookie(_NOTICE_COOKIE, quote(notice[:300]), httponly=True, samesite="strict")
        return response


def endpoint(folder: Path, handler: Callable[[Visit], Response]) -> Callable[[Request], Response]:
    def answer(request: Request) -> Response:
        with closing(Database(folder, create=False)) as database:
            visit = Visit(request, database)
            try:
                return handler(visit)
            except (InputError, sqlite3.OperationalError) as error:
                if request.method == "POST":
                    return visit.done(f"Not done: {error}")
                return visit.page("problem", 404, problem=str(error))

    return answer
