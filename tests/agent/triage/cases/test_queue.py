import dataclasses

from msgspec.structs import replace

from agent.config import Queue
from agent.store.settings import AGENT, AgentSettings
from agent.triage.cases import queue
from tests.support.pipeline import Bench, models
from tests.support.stories import Story


def many_questions(host, count):
    story = Story(host)
    for number in range(count):
        story.doubtful(f"{host}-{number}")
    return story


def test_the_queue_keeps_to_its_daily_budget_and_its_cap_and_drops_the_noisy_hosts_questions():
    bench = Bench()
    AGENT.save(bench.database, AgentSettings(queue=Queue(daily_budget=3, cap=10)))
    bench.feed(many_questions("calm", 2), many_questions("noisy", 30))
    hosts = [case.snapshot.host for case in bench.questions]
    assert (hosts.count("calm"), len(hosts), bench.counters["queue.over_cap"]) == (2, 10, 22)
    bench.answer(bench.questions[0].id, "benign")
    assert len(queue.ranked_cases(bench.database)) == 2


def with_novelty_from(threshold):
    model = models()["intrusion"]
    manifest = replace(model.manifest, thresholds=replace(model.manifest.thresholds, novelty=threshold))
    return Bench(running={"intrusion": dataclasses.replace(model, manifest=manifest)})


def test_novelty_and_audit_each_get_one_place_in_ten():
    crowd, odd = Story("crowd"), Story("odd")
    for number in range(6000):
        crowd.start("C:\\Windows\\System32\\conhost.exe", f"-n{number}x")
    for number in range(5):
        odd.wait(3600).start("C:\\Windows\\System32\\whoami.exe", f"-n{number}x")
    usual, unusual = (
        max(case.novelty for case in with_novelty_from(1e-9).feed(events).questions)
        for events in (crowd.events[:1], odd.events[:1])
    )
    assert usual < unusual
    bench = with_novelty_from((usual + unusual) / 2).feed(many_questions("a", 30), crowd, odd)
    ranked = queue.ranked_cases(bench.database, 20)
    assert [case.why for case in ranked] == (["lone_act"] * 8 + ["novel", "audit"]) * 2
    assert [case.snapshot.host for case in ranked[8:10]] == ["odd", "crowd"]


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
