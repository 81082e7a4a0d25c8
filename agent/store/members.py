"""What the central Vedette last heard from each agent of its fleet."""

import time

import msgspec

from agent.store.database import Database


class MemberStatus(msgspec.Struct):
    """The part of an agent's status that the central Vedette shows. It fills in `agent` and `heard` itself."""

    running: bool
    version: str = ""
    events: int = 0
    events_per_second: float = 0
    findings: int = 0
    rejected: int = 0
    outbox: int = 0
    models: dict[str, str] = {}
    problems: list[str] = []
    agent: str = ""
    heard: float = 0.0


def save(database: Database, agent: str, status: MemberStatus) -> None:
    """Replace what is known of an agent."""
    database.put("agents", name=agent, time=time.time(), status=msgspec.json.encode(status))


def remove(database: Database, agent: str) -> None:
    """Forget an agent."""
    database.execute("DELETE FROM agents WHERE name = ?", (agent,))


def everyone(database: Database, only: str | None = None) -> list[MemberStatus]:
    """Each agent's last status, in name order."""
    rows = database.rows("SELECT name, time, status FROM agents WHERE ?1 IS NULL OR name = ?1 ORDER BY name", only)
    return [
        msgspec.structs.replace(msgspec.json.decode(status, type=MemberStatus), agent=name, heard=heard)
        for name, heard, status in rows
    ]
