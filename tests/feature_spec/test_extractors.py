"""The contract that every extractor keeps. A new one needs only an entry in `SHOWING`."""

import copy

import msgspec
import pytest
from msgspec.structs import replace

from feature_spec import spec as spec_module
from feature_spec.event import Event, Report, Sample
from feature_spec.extractor import Extractor
from feature_spec.extractors import EXTRACTORS
from feature_spec.process import Process
from feature_spec.spec import load_spec, spec_reading
from feature_spec.table import ProcessTable
from feature_spec.text.kept_text import keep_text
from tests.support.rules import rules_of, sigma
from tests.support.stories import Story


def flows(count):
    return [Event("network_connect", 1, "desk", "g", 7, "/bin/a", f"10.0.0.{n}", "80", operation="EVENT_CONNECT")
            for n in range(count)]  # fmt: skip


# For each extractor: what to show it, and one fact with its count and words.
SHOWING = {
    "file_work": (Story().leave_notes(8).events, {}, "note_folders", 8, "wrote readme.txt into 8 folders"),
    "indicators": (
        Story().run("vssadmin delete shadows /all").events,
        {},
        "children.shadow_copy_deletion",
        1,
        "a child deleted",
    ),
    "provenance_views": (flows(3), {}, "net:10.0.0.2", 1, "10.0.0.2"),
    "report_columns": ([], {"reg_ops_read": 7, "reg_ops_write": 0}, "reg_ops_read", 7, "registry reads: 7"),
    "rules": (Story().run("backup --nightly").events[1:], {}, "rule:high:execution:own", 1, "“Title of own” by Ann"),
    "signatures": (
        [Event("signature", 1, "desk", "g", 7, "a.exe", "Hides", signature="high CAPE/hides T1564")],
        {},
        "signature:high:defense_evasion:CAPE/hides",
        1,
        "“Hides” by CAPE",
    ),
    "words": (Story().run("backup --nightly").events[1:], {}, "word:--nightly", 1, "has the word `--nightly`"),
}

# The history's facts come from other days, and not from the events of a process. It has tests of its own.
WATCHING = [name for name in EXTRACTORS if name != "history"]


class Subject:
    def __init__(self, name):
        self.spec, self.extractor = spec_reading(EXTRACTORS[name])
        if name == "words":  # The first spec that reads them scores no process that has only started.
            self.spec = load_spec("intrusion")
            self.extractor = self.spec.extractors[name]
        self.rules = rules_of(sigma({"CommandLine|contains": "--nightly"}, "own")) if name == "rules" else None
        self.events, self.columns, self.fact, self.count, self.words = SHOWING[name]

    def table(self):
        return ProcessTable([self.spec.name], rules=self.rules)

    def snapshots(self, events=None):
        events = [replace(event, host="task:1") for event in (self.events if events is None else events)]
        report = Report(Sample("1", "cape"), 1.0, events, whole_report_facts=self.columns)
        return self.table().observe_report(report)[0]

    def own_facts(self, snapshot):
        facts = {
            name: count
            for name, count in snapshot.facts.items()
            if self.extractor.reads(name.removeprefix("children."))
        }
        return facts | dict.fromkeys(self.extractor.words(snapshot, {}), 1)


@pytest.fixture(params=WATCHING)
def subject(request):
    return Subject(request.param)


def test_it_finds_its_fact_and_explains_it(subject):
    last = subject.snapshots()[-1]
    assert subject.own_facts(last)[subject.fact] == subject.count
    assert subject.words in subject.spec.explain(last, subject.fact)


def test_it_explains_all_its_own_facts_and_no_others(subject):
    last, extractor = subject.snapshots()[-1], subject.extractor
    for fact in {*extractor.fact_names, *extractor.signs, *subject.own_facts(last)}:
        text = subject.spec.explain(replace(last, facts={fact: 2}, examples={fact: "x"}), fact)
        assert text not in ("", fact)
        assert "{" not in text
    assert subject.extractor.explain("no_such_fact", 1, "") is None
    assert subject.spec.sign_named("no_such_fact") is None
    assert not subject.extractor.is_evidence("no_such_fact", 99)


def test_its_features_are_declared_positive_and_its_own(subject):
    facts = subject.snapshots()[-1].facts
    before = dict(facts)
    features = subject.spec.features(facts)
    assert features or subject.extractor.words(subject.snapshots()[-1], {})
    assert all(value > 0 and subject.spec.computes(name) for name, value in features.items())
    assert subject.spec.features(facts | {"no_such_fact": 1}) == features
    assert subject.spec.features({}) == {}
    assert facts == before


def test_it_shares_no_name_with_another_extractor(subject):
    for other in (Subject(name).extractor for name in WATCHING):
        if other is not subject.extractor:
            assert not any(
                map(other.reads, [*subject.extractor.fact_names, *subject.extractor.signs, *subject.extractor.prefixes])
            )
            assert set(subject.extractor.feature_names).isdisjoint(other.feature_names)


def test_it_changes_no_event_and_no_earlier_snapshot(subject):
    events, table, taken, copies = copy.deepcopy(subject.events), subject.table(), [], []
    for event in events:
        new = table.observe([event])
        taken, copies = taken + new, copies + copy.deepcopy(new)
    assert (events, taken) == (subject.events, copies)


def test_it_goes_on_from_its_stored_state_at_any_event(subject):
    calm = subject.table().observe(subject.events)
    for cut in range(len(subject.events) + 1):
        first, second = subject.table(), subject.table()
        snapshots = first.observe(subject.events[:cut])
        stored = msgspec.msgpack.encode(list(first.changed.values()))
        second.restore(first.changed_hosts.values(), msgspec.msgpack.decode(stored, type=list[Process]))
        assert snapshots + second.observe(subject.events[cut:]) == calm


def test_host_user_and_date_are_no_features(subject):
    moved = [replace(event, time=event.time + 4e7, user="CORP\\bob") for event in subject.events]
    assert list(map(subject.own_facts, subject.snapshots(moved))) == list(map(subject.own_facts, subject.snapshots()))


@pytest.mark.slow
def test_its_state_is_bounded_and_masked(subject):
    table = subject.table()
    for number in range(1500):
        text = f"/d{number}/{'n' * 300} --password hunter2 {number}.e{number}x"
        fields = {"command_line": text, "operation": f"EVENT_{number}"}
        kinds = sorted(subject.extractor.kinds | subject.extractor.text_kinds)
        table.observe(Event(kind, 4000 * (number // 20), "desk", "g", 7, "a", text, text, **fields) for kind in kinds)
    stored = msgspec.msgpack.encode(table.changed)
    assert len(stored) < 200_000
    assert b"hunter2" not in stored


class Arguments(Extractor):
    """An extractor that no bundled spec has."""

    kinds = frozenset({"process_start", "dns_query"})
    prefixes = ("argument:",)

    def __init__(self, section):
        self._most = section["most"]

    def observe(self, event, observation):
        for word in keep_text(event.target or event.command_line).split()[-self._most :]:
            observation.count(observation.process, f"argument:{word}", 1)

    def explain(self, fact, count, example):
        return f"was given {fact.partition(':')[2]}" if self.reads(fact) else None


@pytest.fixture
def add_arguments(monkeypatch):
    def add():
        document = spec_module.load_bundled("intrusion")
        document["extractors"]["arguments"] = {"most": 2}
        monkeypatch.setitem(EXTRACTORS, "arguments", Arguments)
        monkeypatch.setattr(spec_module, "load_bundled", lambda name: document)
        load_spec.cache_clear()

    yield add
    load_spec.cache_clear()


def test_a_new_extractor_is_one_class(add_arguments):
    story = Story().run("whoami --token hunter2", through_shell=False)
    story.act(story.events[0], "dns_query", "a.example")
    add_arguments()
    snapshot, spec = ProcessTable(["intrusion"]).observe(story.events)[-1], load_spec("intrusion")
    features = spec.features(snapshot.facts)
    assert {"argument:--token", "argument:***", "argument:a.example", "user_discovery"} <= features.keys()
    assert spec.explain(snapshot, "argument:--token") == "was given --token"
