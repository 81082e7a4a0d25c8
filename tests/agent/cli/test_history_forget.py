"""`vedette history forget`."""

import pytest

from agent.state import open_state
from agent.store import history
from feature_spec.reading.batch import Batch
from tests.support.history import daily, lines, seen_by, work
from tests.support.pipeline import Bench
from tests.support.running import command

# The third of the days that `daily` counts.
SINCE = "2024-06-12"
FIVE_DAYS = [*daily(range(5), "service"), *daily(range(5), "users", host="srv.lab.example")]


def forget(state, *arguments, **options):
    return command("history", "forget", *arguments, "--state", state, **options).stderr


def counts(state):
    stored = history.load(open_state(state))
    service, users = (seen_by(stored, work(9, act)) for act in ("service", "users"))
    return service.days, service.act_days, users.act_days


@pytest.mark.parametrize(
    ("arguments", "says", "left"),
    [
        (["--since", SINCE], "Forgot 3 days of 4 habits.", (2, 2, 2)),
        (["--since", f"{SINCE} 23:00"], "Forgot 3 days of 4 habits.", (2, 2, 2)),
        (["--since", SINCE, "--host", "Desk"], "Forgot 3 days of 2 habits.", (5, 2, 5)),
        (["--since", "99999d"], "Forgot 5 days of 4 habits.", (0, 0, 0)),
        (["--since", "2024-07-01"], "holds nothing since then", (5, 5, 5)),
    ],
)
def test_it_drops_the_days_and_says_how_many(tmp_path, arguments, says, left):
    Bench(tmp_path).feed(FIVE_DAYS)
    assert says in forget(tmp_path, *arguments)
    assert counts(tmp_path) == left
    assert history.DAYS_BY_SYSTEM.load(open_state(tmp_path)).get("windows", 0) == left[0]


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (["--since", SINCE, "--host", "srv"], 1, "no host named 'srv'; did you mean srv.lab.example?"),
        (["--since", SINCE, "--host", ""], 2, "must not be empty"),
        (["--since", ""], 2, "must not be empty"),
        (["--since", "lately"], 2, "is not a time"),
        ([], 2, "--since"),
    ],
)
def test_a_wrong_call_forgets_nothing(tmp_path, arguments, status, says):
    Bench(tmp_path).feed(FIVE_DAYS)
    assert says in forget(tmp_path, *arguments, expect=status)
    assert counts(tmp_path) == (5, 5, 5)


def test_a_replay_that_is_under_way_does_not_write_the_days_back(tmp_path):
    bench = Bench(tmp_path).feed(FIVE_DAYS[:4], FIVE_DAYS[5:])
    outcome = bench.engine.pipeline.run(Batch(FIVE_DAYS[4:5]))
    forget(tmp_path, "--since", SINCE)
    with bench.database.transaction():
        bench.engine.record("test", outcome)
        bench.engine.save()
    assert counts(tmp_path) == (2, 2, 2)


@pytest.mark.slow
def test_a_running_daemon_follows_and_goes_on_learning(new_agent):
    agent = new_agent().start()
    (agent.inbox / "first").write_bytes(lines(FIVE_DAYS))
    agent.wait_for_events(10)
    forget(agent.state, "--since", SINCE, "--host", "desk")
    (agent.inbox / "second").write_bytes(lines(work(5, "service")))
    agent.wait_for_events(11)
    assert counts(agent.state) == (6, 3, 5)
