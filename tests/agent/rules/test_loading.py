"""Rules as users keep them, and what is said of those that do not load."""

import csv
import gzip
import io
import tarfile
import zipfile

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from agent.config import RulesPath
from agent.rules import documents
from agent.rules.loading import link, read_paths
from feature_spec.knowledge.bundled import SPECS
from tests.support.pipeline import without_origins
from tests.support.rules import POWERSHELL, correlation, lines, load, matched, record, sigma, start, sysmon
from tests.support.running import command, json_lines
from tests.support.stories import Story

GOOD = sigma({"CommandLine|contains": "marker"}, "good")
MD5, SHA256 = "a1" * 16, "b2" * 32


def loaded_from(tmp_path, *paths):
    return link(read_paths([RulesPath(path=str(path)) for path in paths], tmp_path / "cache"))


def indicator(**changes):
    given = {"name": "own", "says": "ran our marker", "grade": "strong", "when": [{"command": "marker"}]}
    return given | changes


def test_files_folders_and_archives_give_the_same_rules(tmp_path):
    files = {
        "a/good.yml": GOOD.encode("utf-16"),
        "bad.txt": b"bad.example\r\n",
        "LICENSE": b"x.org",
        ".git/a.yml": b"{",
    }
    with zipfile.ZipFile(tmp_path / "r.zip", "w") as zipped, tarfile.open(tmp_path / "r.tgz", "w:gz") as tar:
        for name, data in files.items():
            (tmp_path / "folder" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "folder" / name).write_bytes(data)
            zipped.writestr(name, data)
        tar.add(tmp_path / "folder", ".")
    for name in ("folder", "r.zip", "r.tgz"):
        loaded = loaded_from(tmp_path, tmp_path / name)
        assert (sorted(loaded.rules.rules), loaded.notes) == (["good", "list:bad.txt"], [])
    (tmp_path / "one.yml.gz").write_bytes(gzip.compress(GOOD.encode()))
    assert list(loaded_from(tmp_path, tmp_path / "one.yml.gz").rules.rules) == ["good"]


def test_only_what_changed_is_compiled_again_and_a_damaged_cache_costs_only_time(tmp_path, monkeypatch):
    (folder := tmp_path / "rules").mkdir()
    (folder / "a.yml").write_text(GOOD)
    (folder / "b.yml").write_text(sigma({"Image": "x"}, "before"))
    loaded_from(tmp_path, folder)
    compiled, parse_file = [], documents.parse_file
    monkeypatch.setattr(documents, "parse_file", lambda name, data: compiled.append(name) or parse_file(name, data))
    (folder / "b.yml").write_text(sigma({"Image": "x"}, "after"))
    assert (list(loaded_from(tmp_path, folder).rules.rules), compiled) == (["good", "after"], ["b.yml"])
    (cache,) = (tmp_path / "cache").iterdir()
    cache.write_bytes(cache.read_bytes().replace(b"after", b"wrong"))
    assert list(loaded_from(tmp_path, folder).rules.rules) == ["good", "after"]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("title: [", "not valid YAML"),
        ("title: a\ntitle: b\ndetection: {}", "`title` is given twice"),
        (BOMB, "aliases"),
        ("a: " + "[" * 40, "nested deeper"),
        (sigma({"X|contians": "a"}), "contians"),
        (sigma({"X|re": "(?<=a)b"}), "(?<=a)b"),
        (sigma({"X|cidr": "10.0.0.0/99"}), "CIDR"),
        (sigma({"X": "a" * 9000}), "longer than the limit"),
        (sigma({"X|windash": [f"-a -b -c{n}" for n in range(1000)]}), "100,000 values"),
        (sigma({"s": {"X": "a"}, "condition": "t"}), "`t`"),
        (sigma({"s": {"X": "a"}, "condition": "s | count() > 5"}), "write a correlation"),
        (sigma({"s": {"X": "a"}, "condition": "(" * 50 + "s" + ")" * 50}), "brackets"),
        (sigma({"X": "a"}, level="severe"), "not a level"),
        (sigma({"X": "a"}, **{"always-alert": True}), "did you mean `always_alert`"),
        (correlation("c", type="event_count", rules=["gone"], timespan="1m", condition={"gte": 2}), "gone"),
        (correlation("c", type="event_count", rules=["c"], timespan="1m", condition={"gte": 2}), "counts c"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_rule_is_named_and_costs_no_other(text, reason):
    loaded = load(f"{text}\n---\n{GOOD}")
    assert list(loaded.rules.rules) == ["good"]
    assert [reason in note.reason for note in loaded.broken] == [True], loaded.notes


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"when": [{"comand": "marker"}]}, "did you mean `command`"),
        ({"when": [{"command": "a", "unless_progam": "b"}]}, "did you mean `unless_program`"),
        ({"grde": "weak"}, "did you mean `grade`"),
        ({"grade": "high"}, "`grade` must be one of"),
        ({"tactic": "persistance"}, "not a tactic"),
        ({"when": [{"command": "("}]}, "not valid in RE2"),
        ({"when": [{"command": "Marker"}]}, "lower case"),
        ({"when": [{"image": "c:\\\\tools"}]}, "forward slashes"),
        ({"when": [{"program": "a\\.exe"}]}, "without .exe"),
        ({"when": [{"wrote": "a", "command": "b"}]}, "cannot be tested"),
        ({"when": [{"unless_command": "a"}]}, "a key that must match"),
        ({"example": "something else"}, "its own `example`"),
    ],
)
def test_an_indicator_that_could_never_match_is_an_error(changes, reason):
    loaded = load(yaml.safe_dump({"indicators": [indicator(name="bad", **changes), indicator()]}))
    assert [(note.rule, reason in note.reason) for note in loaded.broken] == [("bad", True)], loaded.notes
    assert matched(loaded.rules, start("a MARKER")) == ["own"]


def test_the_bundled_indicators_pass_the_checks_that_users_do(tmp_path):
    assert loaded_from(tmp_path, SPECS / "indicators").notes == []


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["s", "X|re", "*", "1m", "temporal"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["s", "X", "rules", "gte"]), inner),
    max_leaves=4,
)
_SOUND = [
    yaml.safe_load(GOOD),
    yaml.safe_load(
        correlation("c", type="value_count", rules=["a"], timespan="1m", condition={"gte": 1, "field": "X"})
    ),
    {"title": "f", "logsource": {"product": "windows"}, "filter": {"rules": "any", "s": {"X": 1}, "condition": "s"}},
    {"tactic": "impact", "indicators": [indicator(example="marker")]},
]


def _spoilt(node, data):
    if not node or not isinstance(node, dict | list) or data.draw(st.integers(0, 4)) == 0:
        return data.draw(_VALUES)
    place, copy = data.draw(st.sampled_from(list(node if isinstance(node, dict) else range(len(node))))), node.copy()
    copy[place] = _spoilt(node[place], data)
    return copy


@given(st.data())
def test_any_value_in_any_place_is_a_rule_or_a_note(data):
    for document in _SOUND * 4:
        loaded = load(yaml.safe_dump(_spoilt(document, data)))
        assert loaded.rules.rules or loaded.notes
        matched(loaded.rules, start("marker"))


def test_a_list_is_read_as_people_write_them():
    text = (
        f"# title: Our feed\n# level: high\nindicator,comment\n{MD5.upper()}\n{SHA256} *dropper.exe\n"
        "bad[.]example, seen in June, feed.example\nhxxps://worse.example/\n0.0.0.0 sunk.example # hosts\n"
        "192.0.2.7:443\n198.51.100.0/24\n2001:DB8::1\nhttps://shared.example/one/page\nnonsense\n"
    )
    loaded = load(text, name="feed.txt")
    (rule,) = loaded.rules.rules.values()
    assert (rule.title, rule.level, rule.listed.hashes) == ("Our feed", "high", {MD5, SHA256})
    assert rule.listed.domains == {"bad.example", "worse.example", "sunk.example"}
    assert not loaded.broken
    assert [note.reason[:7] for note in loaded.notes] == ["line 5:", "line 6:", "line 12", "line 13"]
    hits = [
        start(Hashes=f"MD5={MD5.upper()},IMPHASH=00"),
        start("curl https://user@WORSE.example:8443/a"),
        sysmon(7, ImageLoaded="C:\\a.dll", Hashes=f"SHA256={SHA256}"),
        sysmon(22, QueryName="cdn.Bad.example"),
        record(4104, POWERSHELL, ScriptBlockText="iwr http://192.0.2.7/a"),
        *(sysmon(3, DestinationIp=one) for one in ("192.0.2.7", "198.51.100.99", "2001:db8:0:0:0:0:0:1")),
    ]
    misses = [sysmon(22, QueryName="notbad.example"), sysmon(3, DestinationIp="192.0.2.70"), start("grep bad.example")]
    assert (matched(loaded.rules, *hits), matched(loaded.rules, *misses)) == (["list:feed.txt"] * len(hits), [])


def test_notes_beside_the_rules_are_no_list():
    assert not load("Our rules\nThey come from github.com and are run by setup.py.\n", name="README.txt").rules.rules


def test_an_archive_that_expands_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "r.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("good.yml", GOOD)
        zipped.writestr("huge.yml", b"#" * (5 << 20))
    loaded = loaded_from(tmp_path, tmp_path / "r.zip")
    assert (list(loaded.rules.rules), "limit of 4 MiB" in loaded.broken[0].reason) == (["good"], True)
    with gzip.open(packed := io.BytesIO(), "wb", 1) as stream:
        stream.writelines(b"\n" * (1 << 20) for _ in range(70))
    (tmp_path / "list.txt.gz").write_bytes(packed.getvalue())
    assert "limit" in loaded_from(tmp_path, tmp_path / "list.txt.gz").broken[0].reason


def test_the_commands_say_what_loads_and_what_matches(tmp_path):
    (rules := tmp_path / "rules").mkdir()
    (rules / "good.yml").write_text(GOOD)
    (rules / "cloud.yml").write_text(sigma({"a": "b"}, "cloud", source={"product": "aws"}))
    (rules / "slip.yml").write_text(sigma({"ComandLine": "b"}, "slip"))
    said = command("rules", "check", rules).stdout
    assert "cloud.yml: Title of cloud: Vedette reads no logs of the product aws" in said
    assert "did you mean `CommandLine`" in said
    (rules / "bad.yml").write_text("title: [")
    assert "bad.yml: line" in command("rules", "check", rules, expect=1).stdout
    assert "cannot be read" in command("rules", "check", tmp_path / "gone", expect=1).stderr

    (log := tmp_path / "log.jsonl").write_bytes(lines(start("a marker --password=hunter22"), start("a", pid=8)))
    done = command("rules", "match", log, "--rules", rules, "--json")
    (line,) = json_lines(done.stdout)
    assert (line["rule"], line["source"], line["title"], line["level"]) == ("good", str(log), "Title of good", "high")
    assert (line["process"]["pid"], "hunter22" in done.stdout, "bad.yml" in done.stderr) == (4000, False, True)


def test_a_match_names_its_event_channel_and_place_as_csv_and_json(tmp_path):
    (rule := tmp_path / "rule.yml").write_text(sigma({"CommandLine|contains": "marker"}))
    (log := tmp_path / "log.jsonl").write_bytes(lines(start(pid=8), start("=marker")))
    (own := tmp_path / "own.jsonl").write_bytes(Story().run("a marker", through_shell=False).lines())
    call, fields = ("rules", "match", log, own, "--rules", rule), ("event_id", "channel", "record", "line")
    expected = [(1, "microsoft-windows-sysmon/operational", None, 2), (None, "", None, 1)]
    assert [tuple(map(one.get, fields)) for one in json_lines(command(*call, "--json").stdout)] == expected
    rows = list(csv.DictReader(io.StringIO(command(*call, "--csv").stdout)))
    assert [[row[name] for name in fields] for row in rows] == [[str(one or "") for one in row] for row in expected]
    assert (rows[0]["command_line"], rows[0]["source"]) == ("'=marker", str(log))
    command(*call, "--csv", "--json", expect=2)


def test_workers_and_converted_events_give_the_same_findings(tmp_path):
    (rule := tmp_path / "rule.yml").write_text(sigma({"Product": "Acme", "CommandLine": "*"}))
    (log := tmp_path / "log.jsonl").write_bytes(lines(start("a --password=hunter22", Product="Acme"), start(pid=8)))
    converted = command("convert", log, "--rules", rule).stdout
    assert "hunter22" not in converted
    (tmp_path / "own.jsonl").write_text(converted)
    first, *others = (
        without_origins(json_lines(command("replay", *arguments, "--rules", rule, "--json").stdout))
        for arguments in ([log], [log, "--jobs", "2"], [tmp_path / "own.jsonl"])
    )
    assert (len(first), others) == (1, [first, first])
