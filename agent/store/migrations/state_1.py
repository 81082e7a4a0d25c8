"""The step from state format 1 to 2."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from agent.detection.case import Case, decode_case
from agent.presentation import safe_json
from agent.store.database import Database
from agent.store.migrations.cases_1 import upgrade_case
from agent.store.migrations.positions_1 import upgrade_positions
from agent.store.migrations.processes_1 import upgrade_host, upgrade_process
from feature_spec.masking import mask_secrets


def upgrade(database: Database) -> None:
    """Reshape the tables, and mask every stored text again."""
    database.run_script(Path(__file__).with_suffix(".sql"))
    _upgrade_settings(database)
    upgrade_positions(database)
    _rewrite(database, "processes", "state", lambda blob: msgspec.msgpack.encode(upgrade_process(blob)))
    for name, state in database.rows("SELECT name, state FROM hosts"):
        database.put("hosts", name=name, state=msgspec.msgpack.encode(upgrade_host(state)))
    _rewrite(database, "case_bodies", "body", _upgrade_body)
    _rewrite(database, "labels", "body", _upgrade_body, "body IS NOT NULL")
    _rewrite(database, "reports", "tree", _upgrade_tree)
    for table, column in (("reports", "name"), ("reports", "link"), ("rejections", "explanation")):
        _rewrite(database, table, column, mask_secrets)
    _rewrite(database, "journal", "line", lambda line: _mask_json(line) + b"\n")
    # What is retained is signed. The central Vedette sends all its labels again, so the old ones need not go.
    database.execute("DELETE FROM outbox WHERE lane = 'labels' AND retain")
    _rewrite(database, "outbox", "payload", _mask_json, "NOT retain")


def _rewrite(database: Database, table: str, column: str, change: Callable[[Any], Any], condition: str = "1") -> None:
    for row_id in database.column(f"SELECT rowid FROM {table} WHERE {condition}"):
        value = database.value(f"SELECT {column} FROM {table} WHERE rowid = ?", row_id)
        database.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (change(value), row_id))


def _upgrade_body(body: bytes) -> bytes:
    return msgspec.json.encode(upgrade_case(decode_case(body)))


def _upgrade_tree(tree: bytes) -> bytes:
    return msgspec.json.encode([upgrade_case(case) for case in msgspec.json.decode(tree, type=list[Case])])


def _mask_json(message: bytes) -> bytes:
    def masked(value: object) -> object:
        if isinstance(value, dict):
            return {key: masked(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [masked(inner) for inner in value]
        return mask_secrets(value) if isinstance(value, str) else value

    return safe_json(msgspec.json.encode(masked(msgspec.json.decode(message))))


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
