"""The step from state format 1 to 2."""

from pathlib import Path

import msgspec

from agent.detection.case import Case, decode_case
from agent.store.database import Database
from agent.store.migrations.cases_1 import upgrade_case
from agent.store.migrations.masking_again import rewrite
from agent.store.migrations.positions_1 import upgrade_positions
from agent.store.migrations.processes_1 import upgrade_host, upgrade_process
from agent.store.migrations.waiting_news import upgrade_news


def upgrade(database: Database) -> None:
    """Reshape the tables and what they hold. The next step masks the rest of the stored text again."""
    database.run_script(Path(__file__).with_suffix(".sql"))
    _upgrade_settings(database)
    upgrade_positions(database)
    rewrite(database, "processes", "state", lambda blob: msgspec.msgpack.encode(upgrade_process(blob)))
    for name, state in database.rows("SELECT name, state FROM hosts"):
        database.put("hosts", name=name, state=upgrade_host(state))
    rewrite(database, "case_bodies", "body", _upgrade_body)
    rewrite(database, "labels", "body", _upgrade_body, "body IS NOT NULL")
    rewrite(database, "reports", "tree", _upgrade_tree)
    upgrade_news(database, 2, upgrade_case)


def _upgrade_body(body: bytes) -> bytes:
    return msgspec.json.encode(upgrade_case(decode_case(body)))


def _upgrade_tree(tree: bytes) -> bytes:
    return msgspec.json.encode([upgrade_case(case) for case in msgspec.json.decode(tree, type=list[Case])])


def _upgrade_settings(database: Database) -> None:
    old = {name: msgspec.json.decode(value) for name, value in database.rows("SELECT name, value FROM settings")}
    daemon = old.pop("daemon", {})
    sources, member_name = daemon.get("sources", []), old.pop("member_name", "")
    # A daemon that was killed in its first second has stored that it has a broker, but not which.
    broker_url = next((source["broker"] for source in sources if "broker" in source), "unknown")
    agent = {
        "name": member_name or daemon.get("agent", ""),
        "folders": [source["folder"] for source in sources if "folder" in source],
        "broker_url": broker_url if old.pop("has_broker", False) else "",
        "is_fleet_member": bool(member_name),
        "queue": old.pop("queue", {}),
    }
    attempts = {name.partition(" ")[2]: old.pop(name) for name in list(old) if name.startswith("last_attempt ")}
    new = old | {"agent": agent, "last_event": daemon.get("last_event") or 0.0, "last_attempts": attempts}
    new["file_sizes"] = {"findings.jsonl": new.pop("journal_size", 0)}
    database.execute("DELETE FROM settings")
    for name, value in new.items():
        database.put("settings", name=name, value=msgspec.json.encode(value))
