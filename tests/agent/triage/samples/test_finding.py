"""Samples are found by what they are and what they left, and by their like."""

import json
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.store import reports, retention
from agent.store.database import Database
from agent.triage.samples import neighbours
from agent.triage.samples.neighbours import related_to, similar_to
from agent.triage.samples.traits import traits_in
from tests.support.pipeline import Bench
from tests.support.running import command, json_lines
from tests.support.runs import BEGAN, ROAMING, SHA256, SYSTEM, Run, documents, harmless, implant, listed, with_hash

MD5, SHA1 = "c3" * 16, "d4" * 20


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    run = implant(detections=[{"family": "Vq7 Loader"}], CAPE={"configs": [{"Vq7": {"C2": ["spare.example:443"]}}]})
    run.more["target"] = {"file": {"name": "sample.exe", "sha256": SHA256, "md5": MD5, "sha1": SHA1}}
    run.processes[0].connect("2001:db8::7", 443).write(f"{ROAMING}\\stage two.dll", "MZ")
    run.drop(f"{ROAMING}\\stage two.dll", "e5" * 32)
    other = harmless(86400, "vendor.example").document()
    other["info"]["id"] = 77
    folder = tmp_path_factory.mktemp("samples") / "state"
    Bench(folder).feed(run.bytes(), json.dumps(other).encode())
    return folder


def names(state, *options):
    return [one["name"] for one in json_lines(command("reports", "--json", "--state", state, *options).stdout)]


@pytest.mark.parametrize("option", ["--search", "--observable"])
@pytest.mark.parametrize(
    "typed",
    [
        *(MD5.upper(), f" {SHA1} ", SHA256, "e5" * 32, "e5" * 16, "stage two.dll", f"{ROAMING}\\STAGE TWO.dll"),
        *("203.0.113[.]9", "203.0.113.9:8443", "2001:0DB8:0::7", "VQ7.example.", "spare.example", "vq7-once"),
        *("hxxp://gate.vq7[.]example/in.php?id=1", "HKCU\\Software\\Microsoft\\Windows\\CurrentVersion\\Run\\Vq7"),
    ],
)
def test_by_any_hash_or_observable_as_people_write_it(state, option, typed):
    assert names(state, option, typed) == ["sample.exe"]


@pytest.mark.parametrize(
    ("options", "found"),
    [
        (("--family", "vq7 LOADER"), ["sample.exe"]),
        (("--family", "Vq7"), ["sample.exe"]),
        (("--search", "loader gate.vq7"), ["sample.exe"]),
        (("--number", "7"), ["sample.exe"]),
        (("--number", "77"), ["tool.exe"]),
        (("--number", "77", "--family", "Vq7"), []),
        (("--observable", "203.0.113"), []),
        (("--observable", '" OR *', "--search", 'a" NOT (b'), []),
        (("--since", "2026-05-29"), ["tool.exe"]),
        (("--until", "2026-05-28"), ["sample.exe"]),
        (("--limit", "1"), ["tool.exe"]),
    ],
)
def test_by_family_number_and_time(state, options, found):
    assert names(state, *options) == found


@pytest.mark.parametrize("name", [MD5, SHA1.upper(), "7"])
def test_a_hash_or_a_number_names_a_report(state, name):
    assert MD5 in command("reports", "show", name, "--state", state).stdout


@given(
    st.lists(st.sampled_from(['"', "*", "(", "[.]", ":", "::", "\0", " ", "NEAR", "OR", "^", "\\", "é", "%"])).map(
        "".join
    )
)
def test_no_text_is_taken_for_a_query(state, text):
    with closing(Database(state)) as database:
        for field in ("search", "family", "number", "observable"):
            assert reports.count(database, reports.ReportFilter(**{field: f"{text}zqz"})) == 0


def test_a_deleted_report_leaves_nothing_in_the_index():
    database = Bench().feed(implant().bytes()).database
    retention.delete_reports(database, time.time() + 1)
    assert [database.value(f"SELECT count(*) FROM report_{table}") for table in ("bodies", "text", "terms")] == [0] * 3


def locker(number, ending, **more):
    run = with_hash(Run(name=f"{ending}.exe", began=BEGAN + number, **more), number)
    sample = run.start().call("NtCreateMutant", MutexName=f"lock-{ending}")
    sample.start(f"{SYSTEM}\\vssadmin.exe", "delete shadows /all /quiet")
    for path in documents(8):
        sample.call("MoveFileWithProgressW", ExistingFileName=path, NewFileName=f"{path}.{ending}")
    return run


def test_related_samples_share_an_address_a_mutex_or_a_file_but_not_a_public_service():
    first, dropper, asker = implant(), locker(1, "aaa"), harmless(2, "api.ipify.org")
    first.processes[0].request("api.ipify.org", "/")
    dropper.processes[0].write(f"{ROAMING}\\p.exe", "MZ")
    dropper.drop(f"{ROAMING}\\p.exe", SHA256)
    twin = with_hash(implant(name="twin.exe"), 3)
    bench = Bench().feed(*(run.bytes() for run in (first, dropper, asker, twin, implant(began=BEGAN + 9))))
    related = {one.name: one.shares for one in related_to(bench.database, listed(bench)[-1])}
    assert list(related) == ["twin.exe", "aaa.exe"]
    assert {"203.0.113.9", "Global\\vq7-once"} < set(related["twin.exe"])


def test_the_likest_earlier_sample_gives_its_family_and_label(tmp_path):
    runs = [locker(1, "aaa", detections=[{"family": "Aaa"}]), implant(), harmless(2, "a.example")]
    runs += [locker(3, "bbb"), locker(4, "ccc")]
    bench = Bench(tmp_path / "state").feed(*(run.bytes() for run in runs))
    bench.answer(listed(bench, family="aaa")[0].task, "malicious", note="the locker of May")
    asked = ("reports", "similar", listed(bench, search="bbb.exe")[0].task, "--state", tmp_path / "state")
    (likest, *others) = json_lines(command(*asked, "--json").stdout)[0]["similar"]
    assert (likest["families"], likest["label"], likest["note"]) == (["Aaa"], "malicious", "the locker of May")
    assert all(one["likeness"] < likest["likeness"] / 2 and one["name"] != "ccc.exe" for one in others)
    assert "malicious: the locker of May" in command(*asked).stdout


def test_what_the_sandbox_concluded_and_the_samples_name_are_no_traits():
    def traits(run):
        bench = Bench().feed(run.bytes())
        task = listed(bench)[0].task
        return set(traits_in(reports.overview(bench.database, task), reports.tree(bench.database, task)))

    named = implant(name="vq7.exe", malscore=10, detections=[{"family": "Vq7"}])
    named.more["CAPE"] = {"configs": [{"Vq7": {"C2": ["http://spare.example/a", "198.51.100.7:443"]}}]}
    named.more["signatures"] = [{"name": "antivirus_virustotal", "severity": 3, "description": "Known as malicious"}]
    assert traits(with_hash(named, 1)) == traits(implant()) != set()


def test_an_old_sample_is_found_though_each_of_its_traits_has_since_been_common(monkeypatch):
    monkeypatch.setattr(neighbours, "_HOLDERS_READ", 2)
    monkeypatch.setattr(neighbours, "_COMPARED", 2)

    def doing(number, *hosts):
        return harmless(number, *(f"{host}.example" for host in hosts)).bytes()

    between = [doing(number, *"abcd".replace(lacking, "")) for number, lacking in enumerate("abcd" * 2, 2)]
    bench = Bench().feed(doing(1, *"abcd"), *between, doing(20, *"abcd"))
    likest = similar_to(bench.database, listed(bench)[0])[0]
    assert (likest.time, likest.likeness) == (BEGAN + 1, 1)
