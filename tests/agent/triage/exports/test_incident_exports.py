"""`vedette incidents export`."""

import csv
import io
import json

import pytest
import stix2

from tests.support.rules import lines, sysmon
from tests.support.running import command, json_lines
from tests.support.stories import BEGAN, Story

TEMP, RUN = "C:\\Users\\ann\\AppData\\Local\\Temp\\", "HKLM\\Software\\Microsoft\\Windows\\CurrentVersion\\Run\\Up"
DUMP = "sekurlsa::logonpasswords"


def attack():
    story = Story("desk.corp.example.com")
    tool = story.start(f"{TEMP}=tool.exe", DUMP, hashes=f"imphash={'9' * 32},md5={'1' * 32},sha256={'a' * 64}")
    for name in ("c2.example.net", "mail.corp.example.com", "files", "github.com", "ctldl.windowsupdate.com"):
        story.act(tool, "dns_query", name)
    for address in ("203.0.113.7", "10.0.0.5", "100.64.0.9", "127.0.0.1"):
        story.act(tool, "network_connect", address, "443")
    story.act(tool, "network_connect", "203.0.113.7", "8443")
    story.act(tool, "network_connect", "198.51.100.2", "443")
    story.act(tool, "file_write", "C:\\Windows\\System32\\drivers\\etc\\hosts")
    story.act(tool, "registry_set", "HKLM\\Software\\Vendor\\Colour", "red")
    story.act(tool, "registry_set", RUN, tool.image)
    story.start(f"{TEMP}old.exe", DUMP, tool, hashes=f"sha1={'b' * 40}")
    story.start(f"{TEMP}odd.exe", DUMP, tool, hashes="sha256=x' OR")
    story.start(f"{TEMP}copy.exe", DUMP, tool, hashes=f"sha256={'c' * 64}", original_name="Cmd.Exe")
    story.start("C:\\Windows\\System32\\cmd.exe", DUMP, tool, hashes=f"sha256={'d' * 64}")
    browser = story.start("C:\\Program Files\\Mozilla Firefox\\firefox.exe", DUMP, tool)
    story.act(browser, "dns_query", "news.example.org")
    return story


def replayed(folder):
    other = Story("other", began=BEGAN + 9).dump_hashes()
    own = sysmon(3, host="web", SourceIp="198.51.100.2", DestinationIp="10.0.0.1", DestinationPort=53, Initiated="true")
    (log := folder / "log.jsonl").write_bytes(attack().lines() + other.lines() + lines(own))
    command("replay", log, "--state", folder / "state")
    return folder / "state"


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return replayed(tmp_path_factory.mktemp("case"))


def export(state, *options):
    return command("incidents", "export", "--state", state, *options).stdout


def rows_of(state, *options):
    return {row["value"]: row for row in csv.DictReader(io.StringIO(export(state, *options)))}


def patterns_of(state, *options):
    bundle = stix2.parse(export(state, "--stix", *options), allow_custom=False, version="2.1")
    ids = {one.id for one in bundle.objects}
    assert all({one.source_ref, one.target_ref} <= ids for one in bundle.objects if one.type == "relationship")
    return {one.name: one.pattern for one in bundle.objects if one.type == "indicator"}


def test_only_what_is_the_attackers_may_be_blocked(state):
    rows, patterns = rows_of(state), patterns_of(state)
    to_block = {f"{TEMP}=tool.exe", f"{TEMP}old.exe", "c2.example.net", "203.0.113.7", RUN}
    assert {value for value, row in rows.items() if row["use"] == "block"} == to_block == set(patterns)
    assert set(rows) - to_block == {
        *("mail.corp.example.com", "files", "ctldl.windowsupdate.com", "news.example.org", "10.0.0.5", "100.64.0.9"),
        *(f"{TEMP}odd.exe", f"{TEMP}copy.exe", "C:\\Windows\\System32\\drivers\\etc\\hosts"),
        *("HKLM\\Software\\Vendor\\Colour", "198.51.100.2"),
    }
    assert patterns[f"{TEMP}=tool.exe"] == f"[file:hashes.'SHA-256' = '{'a' * 64}']"
    assert patterns[f"{TEMP}old.exe"] == f"[file:hashes.'SHA-1' = '{'b' * 40}']"
    assert (rows["203.0.113.7"]["detail"], rows["203.0.113.7"]["process"]) == ("443, 8443", "'=tool.exe")


def test_the_allow_list_is_honoured(state, tmp_path):
    (allowed := tmp_path / "allowed.txt").write_text(f"example.net\n203.0.113.0/24\n{'1' * 32}\n")
    assert set(patterns_of(state, "--allow-list", allowed)) == {f"{TEMP}old.exe", RUN}
    assert set(rows_of(state)) - set(rows_of(state, "--allow-list", allowed)) == {
        *("c2.example.net", "203.0.113.7", f"{TEMP}=tool.exe")
    }


def test_a_dismissed_incident_gives_no_indicator(tmp_path):
    state = replayed(tmp_path)
    incident = rows_of(state)[RUN]["incident"]
    command("incidents", "close", incident, "benign", "--state", state)
    assert (rows_of(state), patterns_of(state, incident)) == ({}, {})
    assert {row["use"] for row in rows_of(state, "--all").values()} == {"hunt"}


def test_the_layer_has_the_techniques_of_the_chosen_incidents(state):
    (incident,) = json_lines(command("incidents", "--json", "--host", "other", "--state", state).stdout)
    layer = json.loads(export(state, "--navigator", incident["id"][:8]))
    assert layer == json.loads(export(state, "--navigator", "--host", "other"))
    assert (layer["domain"], layer["versions"]["layer"]) == ("enterprise-attack", "4.5")
    assert layer["versions"]["attack"] == incident["attack_version"]
    assert layer["gradient"]["minValue"] < layer["gradient"]["maxValue"]
    cells = {one["techniqueID"]: one for one in layer["techniques"]}
    assert sorted(name for name, one in cells.items() if "score" in one) == incident["techniques"]
    assert cells["T1003"] == {"techniqueID": "T1003", "tactic": "credential-access", "showSubtechniques": True}
    assert cells["T1003.002"]["score"] == len(incident["findings"])
    assert "other: reg.exe" in cells["T1003.002"]["comment"]


def test_no_match_gives_empty_files_and_wrong_calls_are_refused(state):
    assert json.loads(export(state, "--navigator", "--host", "none"))["techniques"] == []
    assert stix2.parse(export(state, "--stix", "--host", "none"), version="2.1").type == "bundle"
    for options in (("--stix", "--navigator"), ("abcd", "--host", "desk")):
        command("incidents", "export", "--state", state, *options, expect=2)
