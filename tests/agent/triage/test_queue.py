from agent.config import Queue
from agent.store.settings import AGENT, AgentSettings
from agent.triage import queue
from tests.support.pipeline import Bench
from tests.support.stories import Story


def many_questions(host, count):
    story = Story(host)
    for number in range(count):
        story.doubtful(f"{host}-{number}")
    return story


def test_the_queue_keeps_to_its_daily_budget_and_its_cap_and_the_noisy_host_pays():
    bench = Bench()
    AGENT.save(bench.database, AgentSettings(queue=Queue(daily_budget=3, cap=10)))
    bench.feed(many_questions("calm", 2), many_questions("noisy", 30))
    hosts = [case.snapshot.host for case in bench.questions]
    assert (hosts.count("calm"), len(hosts), bench.counters["queue.over_cap"]) == (2, 10, 22)
    bench.answer(bench.questions[0].id, "benign")
    assert len(queue.ranked_cases(bench.database)) == 2


def test_novelty_and_audit_get_their_share_of_the_queue():
    crowd = Story("crowd")
    for _ in range(4000):
        crowd.start("C:\\Windows\\System32\\conhost.exe")
    bench = Bench().feed(many_questions("a", 30), crowd)
    assert "audit" in [case.why for case in queue.ranked_cases(bench.database, 10)]


def test_only_the_queues_questions_use_up_its_budget():
    bench = Bench().feed(Story("a").dump_hashes(), Story("b").encrypt(), Story("c").doubtful())
    for finding in bench.finding_ids:
        bench.answer(finding, "malicious")
    assert queue.budget_left(bench.database) == 50
    bench.answer(bench.questions[0].id, "benign")
    assert queue.budget_left(bench.database) == 49


def test_the_queue_asks_for_variety():
    other = Story("b").run("schtasks /create /tn Sync /tr D:\\sync.exe", through_shell=False)
    bench = Bench().feed(many_questions("a", 8), other, Story("c").run("net user", through_shell=False))
    assert (
        len({case.snapshot.who.image for case in bench.questions[:4]})
        == len({case.snapshot.who.image for case in bench.questions})
        > 1
    )
