"""Turns a page's function into an endpoint, and its values into safe HTML."""

import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from agent.console.flashes import Flash, Flashes
from agent.console.paging import PAGE_SIZE, Paging
from agent.health import describe_drift
from agent.presentation import printable
from agent.report.templating import new_environment
from agent.state import open_for_analyst
from agent.store import incidents, labels, queue
from agent.store.database import Database, StorageError, describe_damage, is_damage
from agent.triage.labels.answers import MAX_ANALYST_CHARACTERS
from agent.triage.labels.subjects import subject_of
from agent.users import current_user
from feature_spec.errors import InputError

# Holds the analyst's name. The page's script sets it too, as the name is typed.
NAME_COOKIE = "vedette-name"
_FLASH_COOKIE, _ANSWERS_COOKIE = "vedette-flash", "vedette-answers"
_ANSWERS_REMEMBERED = 10

_templates = new_environment(Path(__file__).with_name("templates"))
_templates.filters["drift"] = describe_drift
_flashes = Flashes()


class LastAnswer(NamedTuple):
    """What the bar at the foot of each page can undo."""

    id: str
    verdict: str
    subject: str
    # How many reports, or else cases, it was given on.
    size: int
    # The case's id, if it answered one question of the queue.
    question: str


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
        """A value from the path, the form or the query. Of several, the last: that is the button's."""
        return (self.request.path_params.get(name) or next(reversed(self.all_given(name)), "")).strip()

    def all_given(self, name: str) -> list[str]:
        """Each value of a name, from the form or else the query."""
        return self.request.state.form.getlist(name) or self.request.query_params.getlist(name)

    def number(self, name: str) -> int:
        """A small whole number from the request, or 0."""
        text = self.given(name)
        return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else 0

    def paging(self, total: int, size: int = PAGE_SIZE) -> Paging:
        """The page that was asked for, of a list of this length."""
        return Paging(total, self.number("page"), size)

    def page(self, template: str, status: int = 200, pinned: dict[str, str] | None = None, **values: Any) -> Response:
        """Draw a template. `pinned` joins the query in the page's address, so that coming back shows the same."""
        waiting = {"incidents": incidents.count_new(self.database), "review": queue.depth(self.database)}
        values |= {"waiting": waiting, "last_answer": self._last_answer()}
        return _page(self.request, template, status, values, pinned or {})

    def _last_answer(self) -> LastAnswer | None:
        """This browser's newest answer that is not undone. It goes by a cookie, since analysts may share a name."""
        for answer in _own_answers(self.request):
            given = labels.of_answer(self.database, answer)
            if given and not given[0].undone:
                first, size = given[0], len({label.task or label.case_id for label in given})
                question = first.case_id if size == 1 and first.question_kind else ""
                return LastAnswer(answer, first.verdict, subject_of(self.database, given), size, question)
        return None

    def go_on(self, path: str, flash: Flash | None = None, **query: str | list[str]) -> Response:
        """Redirect to a further page, and pass on the way back to the form. With no `flash`, an earlier one stays."""
        origin = {name: self.given(name) for name in ("back", "again", "draft") if self.given(name)}
        address = f"{path}?{urlencode(query | origin, doseq=True)}"
        return _redirect(address, flash) if flash else RedirectResponse(address, 303)

    def done(self, notice: str, answer: str = "") -> Response:
        """Back to the page that the form was on. `answer` is the id of one that was just given."""
        response = _redirect(_local(self.given("back")), Flash(notice))
        if answer:
            remembered = ".".join([answer, *_own_answers(self.request)][:_ANSWERS_REMEMBERED])
            response.set_cookie(_ANSWERS_COOKIE, remembered, httponly=True, samesite="strict")
        return response


def download(content: str | bytes, kind: str, name: str, ending: str) -> Response:
    """A file to save. `name` may be any text."""
    plain = re.sub(r"[^A-Za-z0-9-]", "_", name)[:80]
    return Response(content, 200, {"Content-Disposition": f'attachment; filename="{plain}.{ending}"'}, kind)


def _local(path: str) -> str:
    return path if path.startswith("/") and path[1:2].isalpha() and path.isprintable() else "/incidents"


def _redirect(path: str, flash: Flash, status: int = 303) -> Response:
    response: Response = RedirectResponse(path, 303)
    if status != 303:
        # A script sees the error status and its text. A browser follows the Refresh header at once.
        response = PlainTextResponse(flash.notice, status, {"Refresh": f"0; url={response.headers['location']}"})
    response.set_cookie(_FLASH_COOKIE, _flashes.keep(flash), httponly=True, samesite="strict")
    return response


def refused(request: Request, why: str, status: int = 303) -> Response:
    """Back to what the form was about, with all that was typed into it."""
    typed = dict(request.state.form)
    path = _local(typed.get("again") or typed.get("back", ""))
    return _redirect(path, Flash(f"Not done: {why}", True, typed), status)


def _own_answers(request: Request) -> list[str]:
    return list(filter(None, request.cookies.get(_ANSWERS_COOKIE, "").split(".")))[:_ANSWERS_REMEMBERED]


def _analyst(request: Request) -> str:
    return printable(unquote(request.cookies.get(NAME_COOKIE, ""))).strip()[:MAX_ANALYST_CHARACTERS] or current_user()


def _page(request: Request, template: str, status: int, values: dict[str, Any], pinned: dict[str, str]) -> Response:
    # A background refresh must not take the flash, which is meant for the next page that the analyst opens.
    is_refresh = "vedette-refresh" in request.headers
    asked = (pair for pair in request.query_params.multi_items() if pair[0] not in ("token", *pinned))
    query = [*asked, *pinned.items()]
    path = "/incidents" if request.url.path == "/" else quote(request.url.path)

    def with_query(**changes: object) -> str:
        pairs = [*(pair for pair in query if pair[0] not in changes), *(pair for pair in changes.items() if pair[1])]
        return f"{path}?{urlencode(pairs)}" if pairs else path

    html = _templates.get_template(f"{template}.html").render(
        values,
        section=template,
        csrf=request.state.csrf,
        analyst=_analyst(request),
        flash=Flash() if is_refresh else _flashes.take(request.cookies.get(_FLASH_COOKIE, "")),
        query=dict(query),
        here=with_query(),
        with_query=with_query,
    )
    return HTMLResponse(html, status)


def endpoint(folder: Path, handler: Callable[[Visit], Response]) -> Callable[[Request], Response]:
    """A page's function as Starlette calls it. What goes wrong is said on a page."""

    def answer(request: Request) -> Response:
        try:
            with closing(open_for_analyst(folder)) as database:
                return _handle(Visit(request, database), handler)
        except (InputError, StorageError, OSError) as error:
            problem = describe_damage(error) if is_damage(error) else str(error)
            if request.method == "POST":
                return refused(request, problem)
            values = {"title": "The state cannot be used", "problem": problem}
            return _page(request, "problem", 503, values | {"waiting": {}, "last_answer": None}, {})

    return answer


def _handle(visit: Visit, handler: Callable[[Visit], Response]) -> Response:
    try:
        return handler(visit)
    except InputError as error:
        if visit.request.method == "POST":
            return refused(visit.request, str(error))
        return visit.page("problem", 404, title="Not found", problem=str(error))
