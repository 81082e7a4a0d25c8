"""What each sandbox's API is asked, and how its answers read. These are the only paths that Vedette ever requests.

The same key can download samples and, in CAPE and Cuckoo, delete a task with a plain GET. So nothing from a reply
reaches a path but a task's id, and that only if it is no more than an id.
"""

import hashlib
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

from agent.config import Sandbox
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.values import dig, parse_time, text_of


class Entry(NamedTuple):
    """A task in a list."""

    # It tells the task from any other, even from one that had its number in an earlier database.
    key: str
    # Empty if what the list gives is no id.
    id: str
    # When it was made, if the service cannot itself leave out old tasks.
    time: float | None = None


class Page(NamedTuple):
    """A part of the list of tasks."""

    entries: list[Entry]
    # Whether the service gives shorter pages than were asked for.
    is_cut: bool = False

    def since(self, time: float) -> list[Entry]:
        """The entries that are not known to be older."""
        return [entry for entry in self.entries if entry.time is None or entry.time >= time]


class Service(ABC):
    """One kind of sandbox."""

    # The word before the key in the Authorization header.
    scheme: ClassVar[str]
    page_size: ClassVar[int] = 50
    is_newest_first: ClassVar[bool] = True
    _TASKS: ClassVar[tuple[str, ...]]
    _ID: ClassVar[re.Pattern[str]] = re.compile(r"[0-9]{1,18}")

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    @abstractmethod
    def list_path(self, offset: int, after: float) -> str:
        """Where a page of the tasks that have finished since a time is."""

    @abstractmethod
    def report_path(self, task_id: str) -> str:
        """Where a task's JSON report is."""

    def page_in(self, reply: Any) -> Page | None:
        """None if the reply is no list of tasks."""
        tasks = dig(reply, *self._TASKS)
        return Page(list(map(self._entry, tasks)), "warning" in reply) if isinstance(tasks, list) else None

    def _entry(self, task: object) -> Entry:
        return self._checked(dig(task, "id"), text_of(dig(task, "added_on"))[:40])

    def _checked(self, given: object, mark: str = "", time: float | None = None) -> Entry:
        task_id = text_of(given)
        if self._ID.fullmatch(task_id):
            return Entry(f"{task_id} {mark}".strip(), task_id, time)
        return Entry(hashlib.blake2b(ascii(given).encode(), digest_size=8).hexdigest(), "", time)


class AnyRun(Service):
    """Its history has no filter, and may list tasks that are still running."""

    scheme, page_size = "API-KEY", 100
    _TASKS = ("data", "tasks")
    _ID = re.compile(r"[0-9A-Za-z][0-9A-Za-z_-]{0,63}")

    def list_path(self, offset: int, after: float) -> str:
        return f"/v1/analysis?team={str(self._sandbox.team).lower()}&skip={offset}&limit={self.page_size}"

    def report_path(self, task_id: str) -> str:
        return f"/v1/analysis/{task_id}"

    def _entry(self, task: object) -> Entry:
        time = None
        with suppress(BadRecord):
            time = parse_time(dig(task, "date"))
        return self._checked(dig(task, "uuid"), time=time)


class Cape(Service):
    """It lists tasks by when their guests stopped, which may be long before they are reported."""

    scheme = "Token"
    _TASKS = ("data",)

    def list_path(self, offset: int, after: float) -> str:
        return f"/apiv2/tasks/list/{self.page_size}/{offset}/?status=reported&completed_after={int(after)}"

    def report_path(self, task_id: str) -> str:
        return f"/apiv2/tasks/get/report/{task_id}/json/"


class Cuckoo(Service):
    """Cuckoo 2. It lists tasks like CAPE, but the oldest first."""

    scheme, is_newest_first = "Bearer", False
    _TASKS = ("tasks",)

    def list_path(self, offset: int, after: float) -> str:
        return f"/tasks/list/{self.page_size}/{offset}?status=reported&completed_after={int(after)}"

    def report_path(self, task_id: str) -> str:
        return f"/tasks/report/{task_id}/json"


def service_of(sandbox: Sandbox) -> Service:
    """The API of a configured sandbox."""
    kinds: dict[str, type[Service]] = {"anyrun": AnyRun, "cape": Cape, "cuckoo": Cuckoo}
    return kinds[sandbox.kind](sandbox)
