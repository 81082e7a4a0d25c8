"""A large report is judged in a child, while the loop goes on with other input."""

import gzip
import io
import json
import os
import signal
import zipfile

import pytest

from agent.sources import children, directory
from agent.sources.children import Children
from feature_spec.formats.envelopes import json_documents
from tests.support.pipeline import Bench
from tests.support.running import wait_for
from tests.support.runs import implant, listed
from tests.support.sandboxes import Pulling, ids
from tests.support.stories import Story
from tests.support.watching import Watched
from tests.support.windows_shapes import SHAPES


@pytest.fixture(autouse=True)
def _small_limits(monkeypatch):
    monkeypatch.setattr(children, "LARGE_BYTES", 300_000)
    monkeypatch.setattr(json_documents, "MAX_LINE_BYTES", 100_000)


def large(began=1.78e9):
    return json.dumps({"strings": [os.urandom(50).hex()] * 30_000} | implant(began=began).document(), indent=1).encode()


class Gate:
    """A judge that a child cannot pass until the test says what is to happen to it."""

    def __init__(self, folder, bench):
        self._order, self._judge = folder / "order", bench.engine.pipeline.run

    def give(self, order):
        self._order.with_suffix(".new").write_text(order)
        self._order.with_suffix(".new").replace(self._order)

    def __call__(self, batch, source):
        wait_for(self._order.exists)
        if self._order.read_text() == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        return self._judge(batch, source)


class Folder(Watched):
    def __init__(self, folder, monkeypatch):
        super().__init__(folder, monkeypatch)
        self.bench = Bench()
        self.gate = Gate(folder, self.bench)

    def restart(self):
        self.close()
        self.children = Children(self.gate)
        self.source = directory.DirectorySource(self.database, [self.inbox], lambda: None, self.children)

    def finish(self, order="go"):
        self.gate.give(order)
        wait_for(lambda: self.read(until_idle=False) and self.source.idle)
        return self.verdicts()

    def verdicts(self):
        while self.batches:
            with self.bench.database.transaction():
                self.bench.engine.take("", self.batches.pop(0))
                self.bench.engine.save()
        return [(one.time % 10, one.verdict) for one in reversed(listed(self.bench))]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = Folder(tmp_path, monkeypatch)
    yield folder
    folder.close()
    assert not folder.children._running


def zipped(data):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("report.json", data)
        archive.writestr("empty.json", b"")
    return file.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("pack", [bytes, gzip.compress, zipped])
@pytest.mark.parametrize("is_backlog", [False, True])
def test_other_files_are_read_meanwhile_and_the_verdict_is_the_same_and_comes_once(folder, pack, is_backlog):
    folder.clock.files_are_old, data = is_backlog, large()
    (folder.inbox / "a.json").write_bytes(pack(data))
    folder.let_file_times_move_on()
    (folder.inbox / "b.json").write_bytes(implant(began=1.78e9 + 1).bytes())
    folder.read(3, until_idle=False)
    assert (folder.verdicts(), len(folder.children._running)) == ([(1, "alert")], 1)
    assert not folder.source.look() or folder.source.scanning
    folder.restart()
    assert folder.finish() == [(1, "alert"), (0, "alert")]
    ours, (alone,) = listed(folder.bench)[0], listed(Bench().feed(data))
    assert (ours.reasons, ours.observables, ours.findings) == (alone.reasons, alone.observables, alone.findings)
    assert ours.source.startswith(str(folder.inbox / "a.json"))
    (folder.inbox / "a.json").rename(folder.inbox / "c.json")
    folder.restart()
    folder.finish()
    assert (folder.bench.counters["reports"], folder.bench.counters.get("reports.repeated")) == (2, None)


@pytest.mark.slow
def test_many_cases_are_recorded_over_several_turns_and_a_restart_among_them_changes_nothing(folder, monkeypatch):
    monkeypatch.setattr(children, "_CASES_IN_ONE_TURN", 1)
    (folder.inbox / "a.json").write_bytes(data := large())
    folder.gate.give("go")
    wait_for(lambda: folder.step() or folder.verdicts() or folder.bench.findings)
    assert folder.verdicts() == []
    folder.restart()
    assert folder.finish() == [(0, "alert")]
    (ours,), (alone,) = listed(folder.bench), listed(Bench().feed(data))
    assert (ours.reasons, ours.findings, ours.score) == (alone.reasons, alone.findings, alone.score)


@pytest.mark.slow
def test_no_more_than_two_children_run_and_the_others_wait(folder):
    for number in range(4):
        (folder.inbox / f"{number}.json").write_bytes(large(1.78e9 + number))
    folder.read(5, until_idle=False)
    assert len(folder.children._running) == 2
    assert sorted(folder.finish()) == [(number, "alert") for number in range(4)]


def test_a_report_that_kills_its_child_twice_is_set_aside_until_it_is_renamed(folder):
    (folder.inbox / "a.json").write_bytes(large())
    assert (folder.finish("die"), folder.bench.counters["rejected.set_aside"]) == ([], 1)
    (folder.inbox / "a.json").rename(folder.inbox / "b.json")
    assert folder.finish() == [(0, "alert")]


@pytest.mark.slow
def test_a_child_that_hangs_is_ended(folder, monkeypatch):
    monkeypatch.setattr(children, "_MOST_SECONDS", 1)
    (folder.inbox / "a.json").write_bytes(large())
    assert "took more than" in wait_for(lambda: folder.read(until_idle=False).explanations)[0]


def test_a_report_whose_writer_pauses_is_waited_for(folder):
    data = large()
    folder.gate.give("go")
    folder.append(data[:-1000], folder.inbox / "a.json")
    folder.read(2, until_idle=False)
    wait_for(lambda: folder.step(0.001) or all(child.has_ended() for child in folder.children._running))
    folder.append(data[-1000:], folder.inbox / "a.json")
    assert folder.finish() == [(0, "alert")]
    assert not [name for name in folder.bench.counters if name.startswith("rejected")]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_events_beside_a_large_report_are_read_by_the_daemon_itself(folder, pack):
    events = Story().chatter(9).events
    (folder.inbox / "a.json").write_bytes(pack(large() + b"\n" + SHAPES["array"](events)))
    folder.gate.give("go")
    wait_for(lambda: folder.read(until_idle=False) and folder.source.idle)
    read = folder.read()
    assert (read.events, len(read.reports), read.rejected) == (events, 1, {})


@pytest.mark.parametrize("order", ["go", "die"])
def test_other_tasks_are_pulled_meanwhile(tmp_path, monkeypatch, order):
    pulling = Pulling(tmp_path, monkeypatch, "cape", requests_per_minute=30)
    gate = Gate(tmp_path, pulling.bench)
    pulling.restart()
    pulling.children._judge = gate
    pulling.service.add(body=large())
    pulling.run(until=lambda: pulling.children._running)
    small = pulling.service.add()
    for _ in range(20):
        pulling.clock.seconds += 2.1
        pulling.turn()
    assert pulling.judged == ids(small)
    gate.give(order)
    pulling.run(until=lambda: not pulling.children._running)
    assert ["died" in why for why in pulling.rejections] == ([True] if order == "die" else [])
    gate.give("go")
    pulling.run(60)
    pulling.close()
    assert [one.verdict for one in listed(pulling.bench)] == ["alert", "inconclusive"]
