"""Turns a page's function into an endpoint, and its values into safe HTML."""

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
from agent.health import describe_drift
from agent.presentation import counted, printable, timestamp
from agent.state import open_for_analyst
from agent.store import queue
from agent.store.database import Database, StorageError, describe_damage, is_damage
from agent.users import current_user
from feature_spec.errors import InputError
from feature_spec.event import base_name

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
    "counted": counted,
    "base_name": base_name,
    "program": explanation.program,
    "headline": explanation.headline,
    "rules_behind": explanation.rules_behind,
    "techniques": explanation.techniques,
    "technique_link": explanation.technique_link,
    "drift": describe_drift,
}


@dataclass
class Visit:
    """One request, with its own connection to the state."""

    request: Request
    database: Database

    @property
    def analyst(self) -> str:
        """The name that answers carry."""
        return _analyst(self.request)

    def given(self, name: str) -> str:
        """A value from the path, the form or the query."""
        request = self.request
        return (
            request.path_params.get(name) or request.state.form.get(name) or request.query_params.get(name, "")
        ).strip()

    def number(self, name: str) -> int:
        """A small whole number from the request, or 0."""
        text = self.given(name)
        return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else 0

    def page(self, template: str, **values: Any) -> Response:
        """Draw a template."""
        return _page(self.request, template, 200, queue.depth(self.database), values)

    def go_on(self, path: str, **query: str) -> Response:
        """To a page that will lead back to where the form was."""
        return RedirectResponse(f"{path}?{urlencode(query | {'back': self.given('back')})}", 303)

    def done(self, notice: str) -> Response:
        """Back to the page that the form was on."""
        back = self.given("back")
        is_local = back.startswith("/") and back[1:2].isalpha() and back.isprintable()
        response = RedirectResponse(back if is_local else "/review", 303)
        response.set_cookie(_NOTICE_COOKIE, quote(notice[:300]), httponly=True, samesite="strict")
        return response


def _analyst(request: Request) -> str:
    return printable(unquote(request.cookies.get(ANALYST_COOKIE, "")))[:100] or current_user()


def _page(request: Request, template: str, status: int, waiting: int, values: dict[str, Any]) -> Response:
    query = {name: value for name, value in request.query_params.items() if name != "token"}
    html = _templates.get_template(f"{template}.html").render(
        values,
        section=template,
        csrf=request.state.csrf,
        analyst=_analyst(request),
        waiting=waiting,
        notice=unquote(request.cookies.get(_NOTICE_COOKIE, "")),
        query=query,
        here=quote(request.url.path) + (f"?{urlencode(query)}" if query else ""),
        with_query=lambda **changes: f"?{urlencode(query | changes)}",
    )
    response = HTMLResponse(html, status)
    # A refresh in the background may overtake the page for which the notice is meant.
    if "vedette-refresh" not in request.headers:
        response.delete_cookie(_NOTICE_COOKIE)
    return response


def endpoint(folder: Path, handler: Callable[[Visit], Response]) -> Callable[[Request], Response]:
    """A page's function as Starlette calls it. What goes wrong is said on a page."""

    def answer(request: Request) -> Response:
        try:
            with closing(open_for_analyst(folder)) as database:
                return _handle(Visit(request, database), handler)
        except (InputError, StorageError, OSError) as error:
            problem = describe_damage(error) if is_damage(error) else str(error)
            return _page(request, "problem", 503, 0, {"title": "The state cannot be used", "problem": problem})

    return answer


def _handle(visit: Visit, handler: Callable[[Visit], Response]) -> Response:
    try:
        return handler(visit)
    except InputError as error:
        if visit.request.method == "POST":
            return visit.done(f"Not done: {error}")
        return _page(
            visit.request, "problem", 404, queue.depth(visit.database), {"title": "Not found", "problem": str(error)}
        )
