"""A new kind of evidence costs one extractor: its signs reach chains, scores, reasons, severity and labels."""

import pytest

from agent.store import cases
from agent.triage.labels.rule_standing import standings
from feature_spec import spec as spec_module
from feature_spec.extractor import Extractor
from feature_spec.extractors import EXTRACTORS
from feature_spec.extractors.imported import ImportedSigns
from feature_spec.processes.signs import MAX_IMPORTED, show
from feature_spec.sign import Sign, imported_sign
from feature_spec.spec import load_spec
from tests.support.pipeline import Bench
from tests.support.site import Site
from tests.support.stories import Story

# By name: what a sandbox might say of each of its signatures.
SIGNATURES = {
    "vault": ("high", "credential_access", "Opens a vault", "T1555"),
    "lingers": ("medium", "persistence", "Lingers", "T1547"),
    "beacons": ("medium", "command_and_control", "Beacons", "T1071"),
    "gathers": ("medium", "collection", "Gathers", "T1560"),
    "idles": ("low", "execution", "Idles", "T1059"),
}


def named_in(event):
    return event.target.partition(" ")[0] if event.kind == "behaviour" else event.command_line.rpartition(" ")[2]


class Signatures(ImportedSigns):
    """Signs that only the telemetry names, and that count by their level."""

    source = "signature"
    kinds = frozenset({"behaviour", "process_start"})

    def observe(self, event, observation):
        if described := SIGNATURES.get(named_in(event).rstrip("0123456789")):
            level, tactic, title, technique = described
            sign = imported_sign(self.source, level, tactic, named_in(event), title, "A Sandbox", [technique])
            show([sign], event, observation)


class Tripwires(Extractor):
    """The same as signs of its own, which it can list and has graded."""

    kinds = frozenset({"behaviour"})

    def __init__(self, section):
        grades = {"high": "strong", "medium": "medium", "low": "context"}
        self.signs = {
            name: Sign(name, f"tripped “{title}”", grades[level], tactic, (technique,), "tripwire")
            for name, (level, tactic, title, technique) in SIGNATURES.items()
        }

    def observe(self, event, observation):
        if sign := self.signs.get(named_in(event)):
            show([sign], event, observation)


@pytest.fixture(params=[Signatures, Tripwires])
def extractor(request, monkeypatch):
    """Name it in `EXTRACTORS` and in the spec, as `feature_spec.extractors` says. The shipped model is unchanged."""
    bundled = spec_module.load_bundled
    document = bundled("intrusion")
    document["extractors"]["new"] = {}
    document["evidence_from"].append("new")
    monkeypatch.setitem(EXTRACTORS, "new", request.param)
    monkeypatch.setattr(spec_module, "load_bundled", lambda name: document if name == "intrusion" else bundled(name))
    load_spec.cache_clear()
    yield request.param
    load_spec.cache_clear()


only_imported = pytest.mark.parametrize("extractor", [Signatures], indirect=True)


def showing(*targets, host="desk"):
    story = Story(host)
    process = story.start("C:\\Tools\\job.exe")
    for target in targets:
        story.act(process, "behaviour", target)
    return story


def test_without_an_extractor_these_events_show_nothing():
    bench = Bench().feed(showing(*SIGNATURES))
    assert (bench.findings, bench.questions) == ([], [])


@pytest.mark.parametrize(("name", "findings", "questions"), [("vault", 1, 0), ("lingers", 0, 1), ("idles", 0, 0)])
def test_a_sign_moves_the_shipped_models_score_by_its_grade(extractor, name, findings, questions):
    bench = Bench().feed(showing(name))
    assert (len(bench.findings), len(bench.questions)) == (findings, questions)


def test_a_finding_has_its_reasons_its_technique_and_its_severity(extractor):
    bench = Bench().feed(showing("vault of mail", "vault of keys"))
    (finding,), (incident,) = bench.findings, bench.incidents
    told = {Signatures: "matched the high signature “Opens a vault” by A Sandbox", Tripwires: "tripped “Opens a vault”"}
    assert finding["unmapped"]["reasons"][:2] == [f"{told[extractor]} (vault of {one})" for one in ("mail", "keys")]
    assert [one["technique"]["uid"] for one in finding["finding_info"]["attacks"]] == ["T1555"]
    assert finding["severity"] == "Critical"
    assert incident.title.startswith("Credential Access: job.exe") and "“Opens a vault”" in incident.title


def test_the_signs_of_siblings_make_a_chain(extractor):
    story = Story()
    parent = story.start("C:\\Tools\\a.exe")
    for name in ("lingers", "beacons", "gathers")[: 3 if extractor is Signatures else 2]:
        assert not Bench().feed(story).findings
        story.act(story.start(f"C:\\Tools\\{name}.exe", "--now", parent), "behaviour", name)
    (finding,) = Bench().feed(story).findings
    assert any(reason.startswith("a sibling") for reason in finding["unmapped"]["reasons"])


def test_a_sign_makes_a_chain_with_an_indicators(extractor):
    story = Story()
    parent = story.start("C:\\Tools\\a.exe")
    for name in ("beacons", "gathers")[: 2 if extractor is Signatures else 1]:
        story.act(story.start(f"C:\\Tools\\{name}.exe", "--now", parent), "behaviour", name)
    assert not Bench().feed(story).findings
    story.start("C:\\Windows\\System32\\sc.exe", "create Sync binPath= D:\\tools\\sync.exe", parent)
    assert [one["evidences"][0]["process"]["name"] for one in Bench().feed(story).findings] == ["sc.exe"]


def test_a_label_covers_the_same_act_and_no_other(extractor):
    bench = Bench().feed(showing("vault of mail"))
    bench.answer(bench.finding_ids[0], "benign")
    bench.feed(showing("vault of mail", host="same"), showing("vault of keys", host="other-act"))
    bench.feed(showing("vault of mail", "lingers", host="other-sign"))
    assert bench.hosts == ["other-act", "other-sign"]


@only_imported
@pytest.mark.slow
def test_answers_weigh_an_imported_sign_by_its_id(extractor, tmp_path):
    site, later = Site(tmp_path), ["golf it vault1", "golf it vault2"]
    assert site.alerts(*later) == [True, True]
    site.label("benign", *(f"{word} it vault1" for word in ("alpha", "bravo", "charlie", "delta", "echo", "foxtrot")))
    assert site.learn().decision == "promoted"
    assert site.alerts(*later) == [False, True]
    assert [(one.rule.id, one.rule.title, one.precision) for one in standings(site.database)] == [
        ("vault1", "Opens a vault", 0)
    ]


@only_imported
def test_a_flood_of_imported_signs_is_bounded_and_hides_no_strong_one(extractor):
    bench = Bench().feed(showing(*(f"idles{number}" for number in range(500)), "vault"))
    snapshot = cases.body(bench.database, bench.finding_ids[0]).snapshot
    assert len(snapshot.citations) == MAX_IMPORTED + 1
    assert bench.counters["signatures.over_cap"] == 500 - MAX_IMPORTED


@pytest.mark.parametrize("fact", ["rule:", "rule:high", "rule:odd:execution:a", "rule:high:odd:", "siblings.rule:"])
def test_a_forged_name_is_no_sign(fact):
    spec = load_spec("intrusion")
    assert (spec.features({fact: 1}), spec.evidence({fact: 1})) == ({}, [])
