import json

import pytest

from agent.engine import Engine
from agent.fleet.protocol import unpack_news
from agent.store import outbox
from agent.store.migrations import state_2
from agent.store.migrations.masking_again import rewrite
from agent.store.settings import AGENT, AgentSettings
from feature_spec.errors import InputError
from tests.support.pipeline import Bench, models
from tests.support.runs import TEMP, Run
from tests.support.stories import Story


def test_news_that_waited_through_an_upgrade_is_taken_by_the_upgraded_central_vedette(monkeypatch):
    bench, run = Bench(), Run()
    database = bench.database
    AGENT.save(database, AgentSettings(name="member", broker_url="mqtt://localhost", is_fleet_member=True))
    bench.engine = Engine(database, models(), publish=True)
    run.start(f"{TEMP}\\{run.name}")
    bench.feed(Story().dump_hashes(), run.bytes())

    def waiting():
        messages = [one for one in outbox.next_messages(database, 100) if one.topic == "vedette/review/member"]
        return [unpack_news(one.payload, "member") for one in messages]

    sent = waiting()
    assert any(news.case for news in sent)
    assert any(news.report and news.report.tree for news in sent)
    rewrite(database, "outbox", "payload", lambda old: json.dumps(json.loads(old) | {"format": 2}).encode())
    with pytest.raises(InputError, match="an older release"):
        waiting()
    # The tables are in today's shape already.
    monkeypatch.setattr(database, "run_script", lambda script: None)
    state_2.upgrade(database)
    assert waiting() == sent
