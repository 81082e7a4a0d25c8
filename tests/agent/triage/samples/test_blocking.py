"""What is exported is safe to block."""

import csv
import io

import pytest

from agent.store import allowed
from agent.triage.samples.allow_list import read_allow_lists
from feature_spec.errors import InputError
from tests.support.pipeline import Bench
from tests.support.running import command, json_lines, wait_for
from tests.support.runs import SHA256, SYSTEM, harmless, implant, listed, with_hash

OWN = ["gate.vq7.example", "203.0.113.9", "http://gate.vq7.example/in.php?id=1"]


def calling(*pages, **addresses):
    run = implant()
    for page in pages:
        host, slash, path = page.partition("/")
        run.processes[0].request(host, slash + path or "/")
    run.more["network"] = {"domains": [{"domain": f"{name}.example", "ip": ip} for name, ip in addresses.items()]}
    return run


def alert_in(bench):
    (report,) = listed(bench, verdict="alert")
    safe = [one.value for one in report.observables if one.kind in ("domain", "address", "url")]
    return sorted(set(safe) - set(OWN)), {one.value: one.why for one in report.withheld}


def test_a_public_service_is_withheld_with_its_addresses_but_not_a_page_that_anyone_could_publish():
    run = calling("api.ipify.org/json", "raw.githubusercontent.com/vq7/a.bin", "pastebin.com")
    run.more["network"]["domains"] = [{"domain": "api.ipify.org", "ip": "198.51.100.7"}]
    run.processes[0].connect("104.21.3.4", 443)
    safe, withheld = alert_in(Bench().feed(run.bytes()))
    assert safe == ["http://raw.githubusercontent.com/vq7/a.bin"]
    assert (len(withheld), set(withheld.values())) == (7, {"public_service"})


def test_an_address_that_no_process_accounts_for_is_withheld():
    run = implant(network={"hosts": ["198.51.100.7"]})
    run.processes[0].start(f"{SYSTEM}\\notepad.exe", watched=False)
    assert alert_in(Bench().feed(run.bytes())) == ([], {"198.51.100.7": "no_process"})


def test_what_a_quiet_sample_contacts_is_withheld_until_that_is_called_malicious():
    bench = Bench().feed(calling("cdn.example/b", cdn="198.51.100.7").bytes(), harmless(1, "cdn.example").bytes())
    shared = ["198.51.100.7", "cdn.example", "http://cdn.example/b"]
    assert alert_in(bench) == ([], dict.fromkeys(shared, "harmless_sample"))
    bench.answer(listed(bench, verdict="quiet")[0].task, "malicious")
    assert [one.withheld for one in listed(bench)] == [[], []]


def test_so_is_all_that_a_sample_shares_with_one_that_is_labelled_benign():
    bench = Bench().feed(with_hash(implant(name="tool.exe"), 1).bytes())
    bench.answer(listed(bench)[0].task, "benign")
    (report,) = (one for one in listed(bench.feed(implant().bytes())) if one.name == "sample.exe")
    assert (report.observables, len(report.withheld)) == ([], 6)


def test_a_quiet_run_of_a_sample_that_alerts_excuses_nothing():
    evasive = harmless(1, "gate.vq7.example")
    bench = Bench().feed(evasive.bytes(), with_hash(implant(), 1).bytes(), implant().bytes())
    assert [one.withheld for one in listed(bench, verdict="alert")] == [[], []]


@pytest.mark.parametrize(
    ("text", "gone"),
    [
        ("# ours\nVQ7[.]example\n", ["gate.vq7.example", "http://gate.vq7.example/in.php?id=1"]),
        ("rank;domain\r\n1;gate.vq7.example\r\n", ["gate.vq7.example", "http://gate.vq7.example/in.php?id=1"]),
        ("203.0.112.0/23\nq7.example\n", ["203.0.113.9"]),
        (SHA256.upper(), ["sample.exe", "C:\\Users\\lab\\AppData\\Roaming\\Vq7\\kdhelp.exe"]),
        ("# nothing yet\n", []),
    ],
)
def test_an_allow_list_covers_subdomains_pages_networks_and_hashes(tmp_path, text, gone):
    (file := tmp_path / "allow.txt").write_text(text, encoding="utf-16")
    bench = Bench(tmp_path / "state").feed(implant().bytes())

    def exported(*options):
        table = command("reports", "export", "--state", tmp_path / "state", *options).stdout
        return [row["value"] for row in csv.DictReader(io.StringIO(table))]

    def indicators():
        (bundle,) = json_lines(command("reports", "export", "--stix", "--state", tmp_path / "state").stdout)
        return {one["name"] for one in bundle["objects"] if one["type"] == "indicator"}

    whole, with_option = exported(), exported("--allow-list", file)
    assert [value for value in whole if value not in with_option] == gone
    allowed.replace_all(bench.database, read_allow_lists([file]))
    assert (exported(), indicators() & set(gone)) == (with_option, set())


@pytest.mark.parametrize("text", ["a.example\nhttps://b.example/page\n", "Global\\Mutex\n", ""])
def test_a_line_that_allows_nothing_is_an_error(tmp_path, text):
    (tmp_path / "allow.txt").write_text(text)
    with pytest.raises(InputError, match="an allow-list takes hashes, domains"):
        read_allow_lists([tmp_path / "allow.txt"])


def test_the_daemons_allow_list_holds_for_its_messages_and_for_exports(new_agent, tmp_path):
    (tmp_path / "allow.txt").write_text("203.0.113.9\n")
    agent = new_agent(allow_list=str(tmp_path / "allow.txt")).start()
    (agent.inbox / "a.json").write_bytes(implant().bytes())
    file = agent.state / "verdicts.jsonl"
    (told,) = json_lines(wait_for(lambda: file.exists() and file.read_text()))
    assert [(one["value"], one["why"]) for one in told["withheld"]] == [("203.0.113.9", "allow_list")]
    assert "203.0.113.9" not in agent.command("reports", "export").stdout
