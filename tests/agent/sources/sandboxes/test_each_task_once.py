import random

import pytest

from agent.sources.sandboxes import services
from agent.sources.sandboxes.services import Entry, Page
from agent.sources.sandboxes.sweep import Sweep
from tests.support.sandboxes import DAY, KINDS, ids

every_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture
def short_pages(monkeypatch):
    for service in (services.AnyRun, services.Cape, services.Cuckoo):
        monkeypatch.setattr(service, "page_size", 6)


@pytest.mark.slow
@every_kind
@pytest.mark.parametrize("seed", range(4))
def test_each_task_is_judged_once_whatever_happens_between_two_requests(pull, short_pages, kind, seed):
    chance, pulling = random.Random(seed), pull(kind)
    service, deleted = pulling.service, []
    service.skew, service.longest_page = chance.choice([0, -3 * DAY, 3 * DAY]), 4 if seed % 2 and kind == "cape" else 9
    too_old = [service.add(age=8 * DAY + number) for number in range(8)]
    for _ in range(15):
        service.add(age=chance.uniform(0, 5 * DAY), is_finished=chance.random() < 0.7)

    def shift(handler):
        for _ in range(chance.choice([0] * 9 + [1, 1, 8])):
            service.add(is_finished=chance.random() < 0.7)
        if chance.random() < 0.3:
            chance.choice(service.tasks).is_finished = True
        first = chance.randrange(len(service.tasks))
        for task in service.tasks[first : first + chance.choice([0] * 12 + [1, 1, 7])]:
            if task not in too_old:
                service.tasks.remove(task)
                deleted.append(task)
        return chance.random() < 0.1 and handler.send(
            *chance.choice([(429,), (500,), (200, b'{"error": true}'), (200, b"{")])
        )

    service.fault = shift
    while len(service.requests) < 60:
        if not pulling.turn(dies=chance.random() < 0.05):
            pulling.clock.seconds += chance.choice([3] * 30 + [700, DAY / 4])
        if chance.random() < 0.03:
            pulling.restart()
    service.fault = lambda handler: False
    for task in service.tasks:
        task.is_finished = True
    wanted = ids(*(task for task in service.tasks if task not in too_old))
    pulling.run(3 * DAY, step=200, until=lambda: set(wanted) <= set(pulling.judged) and not pulling.waiting)
    pulling.restart()
    judged = pulling.run(1200, step=60)
    assert [one for one in judged if one not in ids(*deleted)] == wanted
    assert len(judged) == len(set(judged)) == pulling.bench.counters["reports"]
    assert ("reports.repeated" in pulling.bench.counters, pulling.waiting, pulling.problem) == (False, 0, "")


@pytest.mark.parametrize("seed", range(60))
def test_a_sweep_sees_all_that_stays_in_a_list_that_shifts(seed):
    chance, listed, sweep = random.Random(seed), list(range(200)), Sweep(0, 20)
    while not sweep.is_done:
        sweep.take(Page([Entry(str(one), "") for one in listed[sweep.offset : sweep.offset + 20]]))
        place, count = chance.randrange(len(listed) + 1), chance.choice([0, 0, 1, 6, 30])
        if chance.random() < 0.5:
            del listed[place : place + count]
        else:
            listed[place:place] = [-chance.random() for _ in range(count)]
        assert not sweep.is_endless
    assert {str(one) for one in listed if one >= 0} <= sweep.found


@every_kind
def test_a_new_task_is_judged_within_seconds_and_ahead_of_a_backlog(pull, short_pages, kind):
    pulling = pull(kind)
    backlog = [pulling.service.add(age=DAY + number) for number in range(60)]
    pulling.run(until=lambda: len(pulling.judged) >= 20)
    task = pulling.service.add()
    assert str(task.id) in pulling.run(25)
    assert len(pulling.judged) < len(backlog) - 10


@every_kind
def test_a_long_stop_misses_nothing_and_old_tasks_are_forgotten(pull, kind):
    pulling = pull(kind)
    tasks = [pulling.service.add()]
    pulling.run(30)
    for _ in range(3):
        pulling.clock.seconds += 20 * DAY
        tasks.append(pulling.service.add(age=19 * DAY))
        pulling.restart()
        assert pulling.run(30) == ids(*tasks)
    assert pulling.database.value("SELECT count(*) FROM sandbox_tasks") < len(tasks)


@every_kind
def test_days_says_how_far_back_to_go_and_can_be_raised(pull, kind):
    pulling = pull(kind, days=1)
    old, new = pulling.service.add(age=20 * DAY), pulling.service.add(age=DAY / 2)
    assert pulling.run(30) == ids(new)
    pulling.config["days"] = 30
    pulling.restart()
    assert pulling.run(30) == ids(old, new)


@every_kind
@pytest.mark.parametrize("jump", [-400 * DAY, 400 * DAY])
def test_our_clock_may_jump(pull, kind, jump):
    pulling = pull(kind)
    pulling.service.add(age=9 * DAY)
    tasks = [pulling.service.add(), pulling.service.add(is_finished=False)]
    pulling.run(30)
    pulling.clock.set_by, tasks[1].is_finished = jump, True
    tasks.append(pulling.service.add())
    pulling.restart()
    assert pulling.run(60) == ids(*tasks)


def test_a_number_that_a_new_database_gives_again_is_a_new_task(pull):
    pulling = pull()
    pulling.service.add()
    pulling.run(30)
    pulling.service.tasks.clear()
    pulling.service.add(id=1)
    assert pulling.run(30) == ["1", "1"]
    assert pulling.bench.counters["reports"] == 2


@every_kind
def test_a_task_that_is_deleted_before_its_turn_is_counted_and_is_no_problem(pull, kind):
    pulling = pull(kind)
    service = pulling.service
    for _ in range(4):
        service.add()
    service.fault = lambda handler: handler.is_for_report and service.tasks.clear()
    assert (pulling.run(900, step=10, until=lambda: pulling.problem), pulling.problem) == ([], "")
    assert (pulling.bench.counters["sandbox.deleted"], pulling.waiting, pulling.rejections) == (4, 0, [])


def test_an_anyrun_task_waits_for_its_end_and_for_its_verdict(pull):
    pulling = pull("anyrun")
    task, never = pulling.service.add(is_finished=False, has_verdict=False), pulling.service.add(has_verdict=False)
    assert pulling.run(300, step=5) == []
    assert len(pulling.service.asked_for(task)) <= 7
    task.is_finished = True
    assert (pulling.run(300, step=5), pulling.problem, pulling.rejections) == ([], "", [])
    task.has_verdict = True
    assert pulling.run(200, step=5) == ids(task)
    assert pulling.run(5000, step=100) == ids(task, never)
    assert [one["gap"] == "unfinished" for one in pulling.bench.published("vedette/verdicts")] == [False, True]


@every_kind
def test_a_report_that_always_fails_costs_the_others_nothing_and_is_given_up_by_name(pull, kind):
    pulling = pull(kind)
    bad, good = pulling.service.add(body=b'{"info": {"id'), [pulling.service.add() for _ in range(3)]
    assert (pulling.run(20), pulling.waiting, pulling.problem) == (ids(*good), 1, "")
    assert [why.endswith("it will be asked for again") for why in pulling.rejections] == [True]
    pulling.run(9 * DAY, step=DAY / 4, until=lambda: pulling.problem or not pulling.waiting)
    assert (pulling.waiting, pulling.bench.counters["rejected.not_fetched"], pulling.problem) == (0, 1, "")
    assert 10 <= len(pulling.service.asked_for(bad)) < 50


@every_kind
def test_an_id_that_is_no_id_never_reaches_a_path(pull, kind):
    pulling = pull(kind)
    for text in ("../../delete/1", "1/all", "1?x=", "1#", "1\r\nX: y", "1\n", "%2e%2e", "..", "١", "9" * 99, None, [1]):
        pulling.service.add(id=text)
    good = pulling.service.add()
    assert pulling.run(60) == ids(good)
    assert pulling.bench.counters["rejected.bad_task_id"] == 12
    assert len({path for _, path, _ in pulling.service.requests if "?" not in path}) == 1


def test_a_list_that_never_ends_is_a_problem_and_new_tasks_are_still_found(pull):
    pulling = pull()
    page = {"data": [{"id": pulling.service.add().id} for _ in range(50)]}
    pulling.service.fault = lambda handler: not handler.is_for_report and handler.send(200, page)
    assert len(pulling.run(500)) == 50
    assert pulling.problem.endswith("its list of tasks never ends")
