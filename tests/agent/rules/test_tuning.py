"""Rules that are replaced, deprecated, turned off or given another level."""

import zipfile

import pytest
import yaml

from agent.config import RulesPath, Tuning
from agent.rules.documents import parse_file
from agent.rules.last_good import Kept, read_with_last_good
from agent.rules.loading import link, read_paths
from agent.state import open_state
from tests.support.rules import correlation, lines, load, matched, sigma, start
from tests.support.running import command, json_lines

UUID = "0b9ad457-2554-44c1-82c2-d56a99c42377"


def rule(name=UUID, word="marker", **rest):
    return sigma({"CommandLine|contains": word}, name, **rest)


def tuned(text, *tunings):
    parsed = parse_file("rules.yml", text.encode())
    parsed.tunings = [Tuning(rule=name, level=level) for name, level in tunings]
    return link(parsed)


@pytest.mark.parametrize(
    "copy",
    [
        rule(status="deprecated"),
        rule(status="Unsupported"),
        rule(UUID.upper(), status="deprecated"),
        f"id: {UUID}\nstatus: deprecated\n",
        rule(word="other"),
        rule(UUID.upper(), word="other"),
    ],
)
def test_a_later_copy_stops_the_original_and_an_earlier_one_does_not(copy):
    assert matched(load(rule(), copy).rules, start("marker")) == []
    earlier = load(copy, rule())
    assert [one.lower() for one in matched(earlier.rules, start("marker"))] == [UUID]
    assert any("is read after it" in note.reason or "replaces it" in note.reason for note in earlier.notes)


@pytest.mark.parametrize("copy", [sigma({"X|contians": "a"}, UUID), rule(source={"product": "aws"})])
def test_a_copy_that_cannot_be_used_says_that_the_original_is(copy):
    loaded = load(rule(), copy)
    assert matched(loaded.rules, start("marker")) == [UUID]
    assert "the rule with its id in" in loaded.notes[0].reason


@pytest.mark.parametrize(
    ("earlier", "later"), [("z.yml", "a/a.yml"), ("a/z.yml", "a-b/a.yml"), ("a/b/z.yml", "b/a.yml"), ("a.yml", "b.yml")]
)
def test_folders_and_archives_are_read_in_one_order_by_commands_and_the_daemon(tmp_path, earlier, later):
    with zipfile.ZipFile(tmp_path / "rules.zip", "w") as archive:
        for name, level in ((later, "low"), (earlier, "high")):
            (path := tmp_path / "folder" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(rule(level=level))
            archive.write(path, name)
    for name in ("folder", "rules.zip"):
        paths, cache = [RulesPath(path=str(tmp_path / name))], tmp_path / "cache"
        kept = [Kept.load(open_state(None), one) for one in paths]
        for parsed in (read_paths(paths, cache), read_with_last_good(kept, cache, 0).parsed):
            assert link(parsed).rules.rules[UUID].level == "low"


def test_the_last_tuning_counts_by_id_or_title_and_revives_nothing():
    text = "---\n".join([rule("a"), rule("b"), rule("c"), rule("c", status="deprecated")])
    loaded = tuned(text, ("a", "off"), (" title  OF a", "Low"), ("Title of b", "low"), ("B", False), ("c", "high"))
    assert {one.id: one.level for one in loaded.rules.rules.values()} == {"a": "low"}
    assert loaded.idle_tunings == []
    assert [note.rule for note in tuned(text, ("d", "off")).idle_tunings] == ["d"]


@pytest.mark.parametrize(
    ("generate", "off", "expected"),
    [
        (False, "twice", []),
        (True, "twice", ["once", "once"]),
        (True, "once", ["twice"]),
        (False, "once", ["twice"]),
    ],
)
def test_to_turn_off_a_correlation_or_its_part_leaves_the_other_as_it_was(generate, off, expected):
    body = {"type": "event_count", "rules": ["once"], "timespan": "1h", "condition": {"gte": 2}, "generate": generate}
    text = "---\n".join([rule("once"), correlation("twice", **body)])
    for loaded in (tuned(text, (off, "off")), load(text, f"id: {off}\nstatus: deprecated")):
        assert (matched(loaded.rules, start("marker"), start("marker", pid=4004)), loaded.broken) == (expected, [])


def test_commands_follow_the_configs_tuning(tmp_path):
    (tmp_path / "rules.yml").write_text("---\n".join([rule("a"), rule("b")]))
    (log := tmp_path / "log.jsonl").write_bytes(lines(start("marker")))
    tuning = "tuning:\n- {rule: Title of a, level: off, reason: Ours}\n- {rule: b, level: low}\n- {rule: c, level: off}"
    (config := tmp_path / "vedette.yaml").write_text(f"state: state\nrules: rules.yml\n{tuning}")
    said = command("rules", "check", "--config", config).stdout
    for part in ("turned off in the config (Ours)", "from high to low", "c: it names no loaded rule", "2 tuned"):
        assert part in said
    found = json_lines(command("rules", "match", log, "--config", config, "--json").stdout)
    assert [(one["rule"], one["level"]) for one in found] == [("b", "low")]
    replayed = command("replay", log, "--config", config, "--json")
    assert (replayed.stdout, "names no loaded rule" in replayed.stderr) == ("", True)
    config.write_text(yaml.safe_dump({"rules": "rules.yml", "tuning": [{"rule": "a", "level": "loud"}]}))
    assert "must be one of off," in command("rules", "check", "--config", config, expect=1).stderr
