"""A fleet member's news that still waited in its outbox. The central Vedette takes only its own format."""

from collections.abc import Callable

import msgspec

from agent.detection.case import Case
from agent.store.database import Database
from agent.store.migrations.masking_again import rewrite


def upgrade_news(database: Database, new_format: int, upgrade_case: Callable[[Case], Case]) -> None:
    """Its cases change as the stored ones do. A draw from its sample is dropped: the next one will serve."""

    def upgraded(payload: bytes) -> bytes:
        news = msgspec.json.decode(payload) | {"format": new_format, "sample": []}
        if case := news.get("case"):
            news["case"] = upgrade_case(msgspec.convert(case, Case))
        if report := news.get("report"):
            report["tree"] = list(map(upgrade_case, msgspec.convert(report["tree"], list[Case])))
        return msgspec.json.encode(news)

    rewrite(database, "outbox", "payload", upgraded, "topic LIKE 'vedette/review/%'")
