"""The step from state format 2 to 3."""

from pathlib import Path

import msgspec

from agent.store.database import Database
from agent.store.migrations.masking_again import mask_again, mask_case
from agent.store.migrations.reports_2 import complete_reports
from agent.store.migrations.waiting_news import upgrade_news
from feature_spec.processes.zones import SECURITY, Zones


def upgrade(database: Database) -> None:
    """Reshape the tables, and mask every stored text again."""
    database.run_script(Path(__file__).with_suffix(".sql"))
    for name, state in database.rows("SELECT name, state FROM hosts"):
        database.put("hosts", name=name, state=with_one_clock(state))
    upgrade_news(database, 3, mask_case)
    # What is retained is signed. The central Vedette sends all its labels again, so the old ones need not go.
    database.execute("DELETE FROM outbox WHERE lane = 'labels' AND retain")
    mask_again(database)
    complete_reports(database)


def with_one_clock(host: bytes) -> bytes:
    """Format 2 kept what it knew of a host's time in three fields."""
    state = msgspec.msgpack.decode(host)
    zones = Zones()
    if gap := state.pop("clock_gap", 0.0):
        zones.compare(SECURITY, gap)
    state["clock"] = [*state.get("clock", [0.0, 0]), state.pop("sweep_times", {}), zones]
    return msgspec.msgpack.encode(state)
