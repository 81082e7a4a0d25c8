"""Stand-ins on loopback for the APIs of ANY.RUN, CAPE and Cuckoo, and a puller by a clock that only the test moves."""

import json
import re
import ssl
import sys
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from agent.config import Sandbox
from agent.sources.children import Children
from agent.sources.sandboxes.client import Client, Request
from agent.sources.sandboxes.source import SandboxSource
from agent.store import rejections, sandbox_tasks
from tests.support.pipeline import Bench
from tests.support.running import PATIENCE

KEY = "k3y-0f-the-stand-in"
KINDS = ("anyrun", "cape", "cuckoo")
DAY = 86_400
_SCHEMES = {"anyrun": "API-KEY", "cape": "Token", "cuckoo": "Bearer"}
_LISTS = {"anyrun": r"/v1/analysis", "cape": r"/apiv2/tasks/list/(\d+)/(\d+)/", "cuckoo": r"/tasks/list/(\d+)/(\d+)"}
_REPORTS = {
    "anyrun": r"/v1/analysis/([\w-]+)",
    "cape": r"/apiv2/tasks/get/report/(\d+)/json/",
    "cuckoo": r"/tasks/report/(\d+)/json",
}


@dataclass
class Task:
    id: object
    time: float
    is_finished: bool = True
    # Its report's bytes, if it is not to be a small one.
    body: bytes | None = None
    # ANY.RUN's can be missing just after the run.
    has_verdict: bool = True


class StandIn:
    """`fault(handler)` is called before each request, and returns True if it has answered."""

    def __init__(self, kind, clock=time.time, tls=None):
        self.kind, self.clock, self.skew, self.key, self.longest_page = kind, clock, 0, KEY, 100
        self.tasks, self.requests, self.strange, self.fault, self.numbers = [], [], [], lambda handler: False, 0
        self.closing, self.server = threading.Event(), ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.stand_in, self.server.handle_error = self, lambda *_: None
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls.with_suffix(".pem"), tls.with_suffix(".key"))
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server.server_address[1]}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()

    def now(self):
        return self.clock() + self.skew

    def add(self, age=0, **options):
        self.numbers += 1
        number = f"5b1e0c0e-0000-4000-8000-{self.numbers:012}" if self.kind == "anyrun" else self.numbers
        self.tasks.append(Task(options.pop("id", number), self.now() - age, **options))
        return self.tasks[-1]

    def asked_for(self, task):
        return [when for when, path, _ in self.requests if str(task.id) in re.findall(_REPORTS[self.kind], path)]

    def answer(self, handler):
        self.requests.append((self.clock(), handler.path, handler.headers))
        if self.fault(handler):
            return
        address = urlsplit(handler.path)
        if self.key and handler.headers["Authorization"] != f"{_SCHEMES[self.kind]} {self.key}":
            handler.send(401, {"error": True, "message": f"Wrong key: {handler.headers['Authorization']}"})
        elif listed := re.fullmatch(_LISTS[self.kind], address.path):
            query = dict(parse_qsl(address.query))
            handler.send(200, self._list(query, *map(int, listed.groups() or (query["limit"], query["skip"]))))
        elif asked := re.fullmatch(_REPORTS[self.kind], address.path):
            handler.send(*self._report(next((task for task in self.tasks if str(task.id) == asked[1]), None)))
        else:
            self.strange.append(handler.path)
            handler.send(404, {})

    def _list(self, query, limit, offset):
        tasks = sorted(self.tasks, key=lambda task: task.time, reverse=self.kind != "cuckoo")
        if self.kind == "anyrun":
            entries = [{"uuid": task.id, "date": _iso(task.time)} for task in tasks[offset : offset + limit]]
            return {"error": False, "data": {"tasks": entries}}
        after, wanted = int(query.get("completed_after", 0)), query.get("status")
        tasks = [task for task in tasks if task.time > after and (task.is_finished or wanted != "reported")]
        page = tasks[offset : offset + min(limit, self.longest_page)]
        # The times are local, and name no zone.
        entries = [{"id": task.id, "added_on": _iso(task.time + 9 * 3600)[:19]} for task in page]
        warning = {"warning": "The limit is too large"} if limit > self.longest_page else {}
        return {"data": entries} | warning if self.kind == "cape" else {"tasks": entries}

    def _report(self, task):
        if self.kind == "cape" and not (task and task.is_finished):
            return 200, {
                "error": True,
                "error_value": "Task is still being analyzed" if task else "Task does not exist",
            }
        if task is None or (self.kind == "cuckoo" and not task.is_finished):
            return 404, {"error": True, "message": "Not found"}
        if task.body is not None:
            return 200, task.body
        if self.kind != "anyrun":
            version = "2.4-CAPE" if self.kind == "cape" else "2.0.7"
            return 200, {"info": {"id": task.id, "version": version, "started": task.time}, "behavior": {}}
        main = {"uuid": "p", "pid": 4, "image": "C:\\a.exe", "mainProcess": True}
        analysis = {"uuid": task.id, "scores": {"verdict": {"threatLevel": 0} if task.has_verdict else {}}}
        data = {"status": "done" if task.is_finished else "in progress", "analysis": analysis, "processes": [main]}
        return 200, {"error": False, "data": data}


def _iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.stand_in.answer(self)

    @property
    def is_for_report(self):
        return bool(re.fullmatch(_REPORTS[self.server.stand_in.kind], self.path))

    def begin(self, status, **headers):
        self.send_response_only(status)
        for name, value in ({"Date": formatdate(self.server.stand_in.now(), usegmt=True)} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def send(self, status, body=b"", **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.begin(status, **{"Content_Length": len(body)} | headers)
        self.wfile.write(body)
        return True


class Clock:
    """Stands in for the `time` module. `set_by` moves the time of day alone."""

    def __init__(self):
        self.seconds, self.set_by = 1000.0, 0.0

    def monotonic(self):
        return self.seconds

    def true_time(self):
        return 1_790_000_000 + self.seconds

    def time(self):
        return self.true_time() + self.set_by


class Pulling:
    """A stand-in, and the source that pulls from it into a state."""

    def __init__(self, folder, monkeypatch, kind, tls=None, **config):
        self.clock, self.source, self.judged, self._requests = Clock(), None, [], []
        self.service, self.bench = StandIn(kind, self.clock.true_time, tls), Bench(folder / "state")
        self.database, self.key_file, self._replied = self.bench.database, folder / "key", threading.Event()
        self.database.execute("PRAGMA synchronous = OFF")
        self.key_file.write_text(f"{KEY}\n")
        self.config = {"kind": kind, "url": self.service.url, "key_file": str(self.key_file)} | config
        # Whether a turn waits for the replies that are on their way.
        self.waits = True
        for name, module in list(sys.modules.items()):
            if name.startswith(("agent.sources.sandboxes.", "agent.pace")) and hasattr(module, "time"):
                monkeypatch.setattr(module, "time", self.clock)
        monkeypatch.setattr(Client, "get", lambda *given: self._note(Request(*given)))

    def _note(self, request):
        self._requests.append(request)
        return request

    def restart(self):
        if self.source:
            self.source.close()
        sandbox, self._requests = Sandbox(**self.config), []
        self.children = Children(self.bench.engine.pipeline.run)
        self.source = SandboxSource(self.database, [(sandbox, Client(sandbox))], self.children, self._replied.set)

    def close(self):
        if self.source:
            self.source.close()
        self.service.close()
        assert self.service.strange == []

    def _wait(self):
        deadline = time.monotonic() + PATIENCE
        while self.waits and not all(one.is_over() for one in self._requests):
            assert time.monotonic() < deadline
            self._replied.wait(0.01)
            self._replied.clear()
        self._requests = [one for one in self._requests if not one.is_over()]

    def turn(self, dies=False):
        """One pass of the daemon's loop; true if it had work. If it `dies`, that is just before its commit."""
        if self.source is None:
            self.restart()
        self._wait()
        if not self.source.look():
            return False
        judged, engine = [], self.bench.engine
        try:
            with self.database.transaction():
                for source, batch in self.source.read(float("inf")):
                    engine.take(source, batch)
                    outcomes = getattr(batch, "outcomes", [batch])
                    judged += [report.overview.sandbox_task for outcome in outcomes for report in outcome.reports]
                engine.save()
                if dies:
                    raise InterruptedError
        except InterruptedError:
            self._wait()
            self.restart()
        else:
            self.judged += judged
        return True

    def run(self, seconds=120, step=2.1, until=lambda: False):
        """The ids of all that has been judged, after so many more seconds. Idle time passes in steps."""
        end, worked = self.clock.seconds + seconds, True
        while self.clock.seconds < end and not until():
            if self.turn():
                worked = True
            elif self.children._running:
                time.sleep(0.01)
            else:
                self.clock.seconds += min(step, 2.1) if worked else step
                worked = False
        return sorted(self.judged)

    @property
    def problem(self):
        return "; ".join(self.source.problems() if self.source else [])

    @property
    def waiting(self):
        return sandbox_tasks.count_waiting(self.database, Sandbox(**self.config).url)

    @property
    def rejections(self):
        return [one.explanation for one in rejections.recent(self.database, 100)]


def ids(*tasks):
    return sorted(str(task.id) for task in tasks)
