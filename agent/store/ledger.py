"""Records cases and reports, settles them against labels and suppressions, and announces what changed."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec

from agent.detection.case import Case, ReportOutcome, decode_case
from agent.detection.explanation import reasons
from agent.presentation import json_line, topic_level
from agent.sinks.ocsf import to_finding
from agent.store import outbox, queue
from agent.store.database import Database
from agent.store.labels import Label, labels_near, settling_label
from agent.store.suppressions import active_suppressions

_RANK = {"quiet": 0, "unsure": 1, "alert": 2}
_STATUS_OF_VERDICT = {"malicious": "confirmed", "benign": "dismissed"}
NEVER_ANNOUNCED = -1


class FleetNews(msgspec.Struct, omit_defaults=True):
    """What a member tells the central Vedette."""

    case: Case | None = None
    report: ReportOutcome | None = None


class Ledger:
    """Use it within one transaction."""

    def __init__(self, database: Database, publish: bool) -> None:
        self._database, self._publish = database, publish
        self._suppressions = active_suppressions(database)
        self._member_name = database.setting("member_name", "") if publish else ""
        self.counters: Counter[str] = Counter()
        self.raised: list[Case] = []
        # Reports whose cases have changed, each with the member that read it.
        self._touched_reports: dict[str, str] = {}

    def record(self, cases: Iterable[Case], agent: str = "") -> None:
        """`agent` names the member that a case came from; that member announces its findings itself."""
        for case in cases:
            row = self._database.row("SELECT * FROM cases WHERE uid = ?", case.uid)
            # A finding keeps the evidence that raised it, whatever the process does later.
            if row is None or _RANK[case.level] >= _RANK[row["level"]]:
                self._save(case, row, agent)

    def keep(self, case: Case) -> bool:
        """Store a case that an analyst has labelled, however it scored. False if it was stored already."""
        return not self._database.value("SELECT 1 FROM cases WHERE uid = ?", case.uid) and self._save(case, None, "")

    def resettle(self, condition: str, *parameters: Any) -> int:
        """Apply the present labels and suppressions to stored cases, and return how many changed."""
        rows = self._database.rows(f"SELECT * FROM cases JOIN case_bodies USING (uid) WHERE {condition}", *parameters)
        return sum(self._save(decode_case(row["body"]), row, row["agent"], only_if_resettled=True) for row in rows)

    def finish(self) -> None:
        self._revise_verdicts()
        if self.counters["queue.added"]:
            queue.enforce_cap(self._database, queue.settings_of(self._database).cap)
        self._database.count(self.counters)
        self.counters.clear()

    def _standing(self, case: Case, likeness: str, row: sqlite3.Row | None) -> tuple[str, Label | None, int | None]:
        label = settling_label(labels_near(self._database, case.uid, likeness), case)
        if label and (label.uid == case.uid or label.verdict == "benign"):
            return _STATUS_OF_VERDICT[label.verdict], label, None
        hiding = next((one.id for one in self._suppressions if one.matches(case.snapshot)), None)
        return "suppressed" if hiding else "confirmed" if label else "new", label, hiding

    def _save(self, case: Case, row: sqlite3.Row | None, agent: str, only_if_resettled: bool = False) -> bool:
        database, snapshot, likeness, group = self._database, case.snapshot, case.likeness, case.group
        status, label, suppression = self._standing(case, likeness, row)
        label_id = label and label.id
        if (
            row
            and only_if_resettled
            and (status, label_id, suppression) == (row["status"], row["label"], row["suppression"])
        ):
            return False
        if case.level == "quiet" and label is None and row is None:
            return False
        if status in ("suppressed", "dismissed", "confirmed") and (row is None or row["status"] != status):
            self.counters[f"cases.{status}"] += 1
        is_finding = case.level == "alert" or bool(label and label.verdict == "malicious")
        first_time = row["first_time"] if row and row["is_finding"] else snapshot.time
        revision = row["revision"] if row else NEVER_ANNOUNCED
        # A finding is announced again only when it says something new: not for each further file.
        magnitude = len(str(int(max(snapshot.facts.values(), default=0))))
        news = f"{case.level} {status} {is_finding} {group} {magnitude} {snapshot.who.uid}"
        if not agent and (row is None or row["announced"] != news):
            if revision != NEVER_ANNOUNCED or (is_finding and status in ("new", "confirmed")):
                revision += 1
                shown = status if is_finding else "dismissed"
                self._announce(
                    case, to_finding(with_cause(case, label), shown, first_time, revision, label_note(label))
                )
            if self._member_name and case.level != "quiet" and not only_if_resettled:
                self._tell_fleet(FleetNews(case=case), snapshot.host)
        who = snapshot.who
        database.put(
            "cases",
            uid=case.uid,
            detector=case.detector,
            host=snapshot.host,
            tree=snapshot.tree,
            task=snapshot.sample.task if snapshot.sample else "",
            agent=agent,
            level=case.level,
            status=status,
            is_finding=is_finding,
            label=label_id,
            suppression=suppression,
            likeness=likeness,
            grp=group,
            first_time=first_time,
            time=snapshot.time,
            stored=time.time(),
            revision=revision,
            announced=news,
            text=" ".join([snapshot.host, who.image, who.command_line[:300], *reasons(case, 2)]).lower(),
        )
        database.put("case_bodies", uid=case.uid, body=msgspec.json.encode(case))
        if snapshot.sample:
            self._touched_reports[snapshot.sample.task] = agent
        for affected in {group, row["grp"]} if row else {group}:
            queue.sync_group(database, affected)
        if row is None and case.level == "unsure" and status == "new":
            self.counters["queue.added"] += 1
        return True

    def _announce(self, case: Case, finding: dict[str, Any]) -> None:
        line, host = json_line(finding), case.snapshot.host
        if self._database.folder:
            self._database.put("journal", line=line)
        if self._publish:
            outbox.enqueue(self._database, f"vedette/alerts/{topic_level(host)}/{case.detector}", line[:-1], host)
        if not finding["metadata"]["sequence"]:
            self.counters[f"findings.{case.detector}"] += 1
            self.raised.append(case)

    def _tell_fleet(self, news: FleetNews, lane: str) -> None:
        topic = f"vedette/review/{topic_level(self._member_name)}"
        outbox.enqueue(self._database, topic, msgspec.json.encode(news), f"review {lane}")

    def record_report(self, report: ReportOutcome, agent: str = "") -> None:
        database, sample = self._database, report.sample
        self.record(report.cases, agent)
        earlier = database.value("SELECT verdict FROM reports WHERE task = ?", sample.task)
        verdict = report_verdict(database, sample.task)
        database.put(
            "reports",
            **msgspec.structs.asdict(sample),
            time=report.time,
            stored=time.time(),
            verdict=verdict,
            score=max((case.score for case in (*report.cases, *report.tree)), default=0.0),
            tree=msgspec.json.encode(report.tree),
        )
        self.counters["reports" if earlier is None else "reports.repeated"] += 1
        if verdict != earlier and not agent:
            self._announce_verdict(sample.task)
            if self._member_name:
                self._tell_fleet(
                    FleetNews(report=ReportOutcome(sample, report.time, [], report.tree[:50])), report.sample.task
                )

    def _revise_verdicts(self) -> None:
        for task, agent in self._touched_reports.items():
            verdict = report_verdict(self._database, task)
            changed = self._database.execute(
                "UPDATE reports SET verdict = ?1 WHERE task = ?2 AND verdict != ?1", (verdict, task)
            )
            if changed.rowcount and not agent:
                self._announce_verdict(task)
        self._touched_reports.clear()

    def _announce_verdict(self, task: str) -> None:
        if self._publish:
            row = self._database.rows("SELECT * FROM reports WHERE task = ?", task)[0]
            payload = json_line(verdict_record(self._database, row))[:-1]
            outbox.enqueue(self._database, f"vedette/verdicts/{topic_level(task)}", payload, "verdicts")


def with_cause(case: Case, label: Label | None) -> Case:
    raised_by_label = case.level != "alert" and label is not None and label.verdict == "malicious"
    return msgspec.structs.replace(case, why="label") if raised_by_label else case


def label_note(label: Label | None) -> str:
    return f"Labelled {label.verdict} by {label.analyst}" + (f": {label.note}" if label.note else "") if label else ""


def report_verdict(database: Database, task: str) -> str:
    rows = database.rows(
        "SELECT is_finding, level FROM cases WHERE task = ? AND task != '' AND status IN ('new', 'confirmed')", task
    )
    return "alert" if any(row[0] for row in rows) else "unsure" if any(row[1] == "unsure" for row in rows) else "quiet"


def verdict_record(database: Database, row: sqlite3.Row) -> dict[str, Any]:
    task = row["task"]
    findings = database.rows(
        "SELECT uid, detector FROM cases WHERE task = ? AND task != '' AND is_finding ORDER BY uid", task
    )
    label = database.value(
        "SELECT verdict FROM labels WHERE task = ? AND task != '' AND NOT undone ORDER BY time DESC", task
    )
    return {name: row[name] for name in ("task", "verdict", "name", "sha256", "link", "sandbox", "time")} | {
        "score": round(row["score"], 6),
        "detectors": sorted({detector for _, detector in findings}),
        "findings": [uid for uid, _ in findings],
        "label": label,
    }
