"""ANY.RUN's reports, entry by entry."""

import json

from tests.support.runs import SAMPLE, SHA256, judged, report_of

BEGAN_MS = 1_780_000_000_000
INFO, WARNING, DANGER = 0, 1, 2


class TaskProcess:
    def __init__(self, task, image, arguments, parent, **more):
        self.task, number = task, len(task.body["processes"])
        self.uuid, self.pid = f"aaaaaaaa-0000-4000-8000-{number:012}", 3000 + 4 * number
        self.entry = {"uuid": self.uuid, "pid": self.pid, "ppid": parent.pid if parent else 900, "image": image}
        self.entry |= {"commandLine": f'"{image}" {arguments}', "mainProcess": not number}
        self.entry |= {"times": {"start": task.tick()}} | ({"parentUUID": parent.uuid} if parent else {}) | more
        task.body["processes"].append(self.entry)

    def start(self, image, arguments="", **more):
        return TaskProcess(self.task, image, arguments, self, **more)

    def _entry(self, after=10, **fields):
        return {"process": self.uuid, "time": self.task.tick(after)} | fields

    def write(self, path, **more):
        self.task.body["modified"]["files"].append(self._entry(filename=path, **more))
        return self

    def set_value(self, key, name, value):
        self.task.body["modified"]["registry"].append(self._entry(key=key, name=name, value=value, operation="write"))
        return self

    def connect(self, address, port, after=10):
        self.task.body["network"]["connections"].append(self._entry(after, ip=address, port=port))
        return self

    def matched(self, level, title, *events, **more):
        timed = [{"time": self.task.tick()} | event for event in events]
        incident = {"process": self.uuid, "threatLevel": level, "title": title, "firstSeen": self.task.tick()}
        self.task.body["incidents"].append(incident | {"count": len(events) or 1, "events": timed} | more)
        return self

    def matched_all(self, level, *titles):
        for title in titles:
            self.matched(level, title)
        return self


class Task:
    def __init__(self, name="sample.exe", number=1, verdict=0, **specs):
        self.clock = BEGAN_MS
        self.scores = {"verdict": {} if verdict is None else {"threatLevel": verdict}, "specs": specs}
        analysis = {"uuid": f"bbbbbbbb-0000-4000-8000-{number:012}", "creation": BEGAN_MS, "scores": self.scores}
        analysis["content"] = {
            "mainObject": {"url" if "://" in name else "filename": name, "hashes": {"sha256": SHA256}}
        }
        self.body = {"status": "done", "analysis": analysis, "processes": [], "incidents": [], "malconf": []}
        self.body |= {"modified": {"files": [], "registry": []}, "network": {"connections": []}}

    def tick(self, milliseconds=10):
        self.clock += milliseconds
        return self.clock

    def start(self, image=SAMPLE, arguments="", **more):
        return TaskProcess(self, image, arguments, None, **more)

    def document(self):
        return {"error": False, "data": self.body}

    def bytes(self):
        return json.dumps(self.document()).encode()

    @property
    def report(self):
        return report_of(self.document())

    @property
    def summary(self):
        return judged(self.document())
