"""A spoilt rule file leaves its last good version in force, and a change that is meant goes through."""

import gzip
import io
import random
import shutil
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.config import RulesPath
from agent.rules.faults import contents_of
from agent.rules.last_good import REMOVED_SECONDS, Kept, read_with_last_good, require_paths
from agent.state import open_state
from feature_spec.errors import InputError
from tests.support.rules import sigma

REQUEST = "c3" * 16
BAD_DOWNLOADS = {
    "nothing": b"",
    "a line break": b"\r\n",
    "a header alone": b"# Our feed\n# Last updated today\n",
    "zeros": bytes(4096),
    "noise": random.Random(0).randbytes(600),
    "a web page": f"\n<!DOCTYPE html>\n<html><body>Your address:\n192.0.2.1\nRay {REQUEST}\n</body></html>\n".encode(),
    "a web page in UTF-16": "<html>\nstatus.example\n</html>\n".encode("utf-16"),
    "an XML error": f'<?xml version="1.0"?>\n<Error><Code>Denied</Code><Id> {REQUEST} </Id></Error>\n'.encode(),
    "a JSON error": f'{{"error": {{"text": "Too many requests", "id": "{REQUEST}"}}}}\n'.encode(),
    "a JSON message": b'{\n  "message": "Not Found",\n  "see": "docs.example"\n}\n',
    "a short message": b"404: Not Found",
    "a message with an id": f"Access denied\nYour request: {REQUEST}\n".encode(),
}


def rules_named(*names):
    return "---\n".join(sigma({"CommandLine|contains": name}, name) for name in names).encode()


def feed_of(numbers, ending="\n"):
    return ("\n".join(f"host{number}.example" for number in numbers) + ending).encode()


def packed(name, files):
    stream = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for inner, data in files.items():
                archive.writestr(inner, data)
        return stream.getvalue()
    with tarfile.open(fileobj=stream, mode="w:" + name.partition(".tar")[2].lstrip(".")) as archive:
        for inner, data in files.items():
            info = tarfile.TarInfo(inner)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return stream.getvalue()


MEMBERS = {f"rules/{name}.yml": rules_named(name) for name in "abcd"}
GOOD_FILES = {
    "feed.txt": feed_of(range(40)),
    "feed.txt.gz": gzip.compress(feed_of(range(40))),
    "rules.yml": rules_named("a", "b", "c"),
    **{name: packed(name, MEMBERS) for name in ("set.zip", "set.tar", "set.tar.gz", "set.tar.xz")},
}


class Site:
    """A folder of rules, and a state that is kept from one reading to the next."""

    def __init__(self, top):
        self.folder, self.cache, self.database, self.now = top / "rules", top / "cache", open_state(None), 1000.0
        self.folder.mkdir()
        self.paths = [self.folder]

    def read(self, files=None, after=0):
        """Write or remove some files. Returns the rules and entries in force."""
        for name, data in (files or {}).items():
            (self.folder / name).unlink() if data is None else (self.folder / name).write_bytes(data)
        self.now += after
        paths = [RulesPath(path=str(path)) for path in self.paths]
        require_paths(self.database, paths)
        self.reading = read_with_last_good([Kept.load(self.database, one) for one in paths], self.cache, self.now)
        self.reading.save(self.database)
        return contents_of(one for one in self.reading.parsed.rules if not one.off)

    @property
    def held(self):
        return [fault.file.removeprefix(f"{self.folder}/") for fault in self.reading.held]


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.mark.parametrize("name", GOOD_FILES)
def test_no_bad_download_costs_a_rule_or_adds_one_and_a_change_beside_it_goes_through(site, name):
    before = site.read({name: GOOD_FILES[name]})
    for number, (what, data) in enumerate(BAD_DOWNLOADS.items()):
        assert site.read({name: data, "own.yml": rules_named(f"own{number}")}) == before | {f"own{number}"}, what
        assert site.held == [name], what
    assert (site.read({name: GOOD_FILES[name], "own.yml": b"# end\n"}), site.held) == (before, [])
    assert not site.reading.parsed.broken


@pytest.mark.parametrize("what", ["nothing", "zeros", "a web page", "an XML error", "a JSON error", "a JSON message"])
def test_a_bad_download_with_no_good_version_gives_no_rule_and_is_broken(site, what):
    assert site.read({"feed.txt": BAD_DOWNLOADS[what], "own.yml": rules_named("own")}) == {"own"}
    assert [note.file for note in site.reading.parsed.broken] == [str(site.folder / "feed.txt")]
    assert [fault.is_failure for fault in site.reading.gaps] == [True]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in GOOD_FILES if name.startswith("set") or name.endswith(".gz")])
def test_an_archive_loses_nothing_wherever_it_is_cut(site, name):
    whole = GOOD_FILES[name]
    before = site.read({name: whole})
    # A plain tar file is whole without its padding.
    for end in range(0, 4608, 128) if name == "set.tar" else range(0, len(whole), 10):
        for room in (200_000, 0):
            assert site.read({name: whole[:end] + bytes(room)}) == before, (end, room)
        assert site.held == [name]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_feed_loses_nothing_wherever_it_is_cut_but_for_its_last_few_lines(site, encoding, ending):
    text = feed_of(range(24)).decode().replace("\n", ending)
    before = site.read({"feed.txt": text.encode(encoding)})
    for end in range(0, len(text), 3):
        if not (text[:end].count("example") > 14 and text[:end].rstrip().endswith("example")):
            assert (site.read({"feed.txt": text[:end].encode(encoding)}), site.held) == (before, ["feed.txt"]), end


def test_yaml_that_is_cut_within_a_line_never_changes_a_rule(site):
    detection = {"a": {"Image": "x"}, "b": {"User": "y"}, "condition": "a and not b"}
    whole = sigma(detection, "one").encode() + b"---\n" + sigma(detection, "two").encode()
    site.read({"rules.yml": whole})
    conditions = [rule.condition for rule in site.reading.parsed.rules]
    for end in range(len(whole)):
        if whole[:end].rstrip(b"-\n").endswith(b"not b"):
            continue  # The second rule may have been deleted.
        site.read({"rules.yml": whole[:end]})
        assert ([rule.condition for rule in site.reading.parsed.rules], site.held) == (conditions, ["rules.yml"]), end


@pytest.mark.parametrize(
    "download",
    [b"# Today\n" + feed_of([100, 101, *range(12)]), b"# Today\n" + feed_of(range(5, 90))[:-4]],
    ids=["at the end of a line", "within a line"],
)
def test_a_newer_feed_that_is_cut_off_is_not_taken(site, download):
    before = site.read({"feed.txt": b"# Yesterday\n" + feed_of(range(40))})
    assert (site.read({"feed.txt": download}), site.held) == (before, ["feed.txt"])


@pytest.mark.parametrize(
    ("data", "count"),
    [
        (feed_of(range(20, 60)), 40),
        (feed_of(range(38)), 38),
        (feed_of(range(38), ending=""), 38),
        (feed_of(range(41), ending=""), 41),
        (feed_of(range(3, 40, 9)), 5),
        (feed_of([100]), 1),
        (feed_of(range(20, 60)) + b"https://shared.example/one/page\n", 40),
        (feed_of(range(3)) + b"# end", 3),
        (b"# Our feed\n# END (0 entries)\n", 0),
    ],
)
def test_a_feed_that_is_changed_on_purpose_is_taken(site, data, count):
    site.paths = [site.folder / "feed.txt"]
    site.read({"feed.txt": feed_of(range(40))})
    assert (len(site.read({"feed.txt": data})), site.held, site.reading.gaps) == (count, [], [])


def test_a_mistake_holds_a_file_back_only_if_it_is_new_and_costs_a_rule(site):
    broken = b"---\n" + sigma({"X|contians": "a"}, "x").encode()
    site.read({"rules.yml": rules_named("a", "b")})
    assert site.read({"rules.yml": rules_named("a", "b", "x") + b"---\ntitle: [\n"}) == {"a", "b", "x"}
    assert site.read({"rules.yml": rules_named("a", "b") + broken}) == {"a", "b", "x"}
    assert "contians" in site.reading.held[0].reason
    site.read({"rules.yml": rules_named("a", "b")})
    site.read({"rules.yml": rules_named("a", "b") + broken})
    assert (site.read({"rules.yml": rules_named("b") + broken}), site.held) == ({"b"}, [])
    assert (site.read({"rules.yml": sigma({"X": "a"}, "b", status="deprecated").encode()}), site.held) == (set(), [])


def test_each_member_of_an_archive_has_its_own_last_good_version(site):
    inner = packed("inner.zip", {"i.yml": rules_named("i")})
    site.read({"set.zip": packed("set.zip", MEMBERS | {"inner.zip": inner})})
    newer = {
        "inner.zip": inner[:50],
        "rules/a.yml": b"title: [",
        "rules/b.yml": rules_named("b2"),
        "rules/c.yml": b"",
    }
    for data in (packed("set.zip", newer), packed("set.zip", newer), b"PK\x03\x04"):
        assert site.read({"set.zip": data}) == {"a", "b2", "c", "i"}
    site.read({"set.zip": packed("set.zip", newer)})
    assert site.held == ["set.zip/inner.zip/i.yml", "set.zip/rules/a.yml", "set.zip/rules/c.yml"]
    assert site.read({"set.zip": packed("set.zip", {})}) == {"a", "b2", "c", "i"}
    assert (site.read({"set.zip": packed("set.zip", {"a.yml": rules_named("a")})}), site.held) == ({"a"}, [])
    assert site.database.value("SELECT count(*) FROM rule_files") == 1


def test_a_file_that_leaves_its_folder_is_removed_only_if_it_stays_away(site):
    site.read({"a.yml": rules_named("a"), "b.yml": rules_named("b")})
    assert (site.read({"a.yml": None}), site.held) == ({"a", "b"}, ["a.yml"])
    assert site.reading.removal_time == site.now + REMOVED_SECONDS
    assert (site.read({"a.yml": rules_named("a")}, after=REMOVED_SECONDS - 1), site.held) == ({"a", "b"}, [])
    assert site.read({"a.yml": None}, after=5) == site.read(after=REMOVED_SECONDS - 1) == {"a", "b"}
    assert (site.read(after=1), site.held) == ({"b"}, [])
    assert (site.read({"b.yml": None, "moved.yml": rules_named("b")}), site.held) == ({"b"}, [])
    assert [rule.file for rule in site.reading.parsed.rules] == [str(site.folder / "moved.yml")]


@pytest.mark.parametrize("sign", ["set.zip.part", "set.zip.crdownload", ".set.zip.Ab3xYz", "set-2.zip"])
def test_a_missing_file_stays_while_its_download_is_unfinished(site, sign):
    before = site.read({"set.zip": GOOD_FILES["set.zip"], "own.yml": rules_named("own")})
    site.read({"set.zip": None, sign: GOOD_FILES["set.zip"][:100]})
    assert (site.read(after=86400), site.held) == (before, ["set.zip"])
    site.read({sign: None})
    assert site.read(after=REMOVED_SECONDS) == {"own"}


@pytest.mark.parametrize("fault", ["file gone", "link to nothing", "link to itself", "folder gone", "folder emptied"])
def test_what_the_config_names_stays_until_the_config_drops_it(site, fault):
    file = site.folder / "a.yml"
    site.paths = [file if fault == "file gone" else site.folder]
    site.read({"a.yml": rules_named("a")})
    file.unlink()
    if fault.startswith("link"):
        file.symlink_to("a.yml" if fault == "link to itself" else "nothing")
    elif fault == "folder gone":
        site.folder.rmdir()
    site.read()
    assert (site.read(after=86400), site.held, site.reading.parsed.broken) == ({"a"}, ["a.yml"], [])
    site.paths = []
    assert site.read() == set()
    site.paths = [site.folder / "a.yml"]
    with pytest.raises(InputError, match="cannot be read"):
        site.read()


def test_the_last_good_version_needs_no_cache_and_follows_the_config(site):
    site.read({"feed.txt": feed_of([1])})
    shutil.rmtree(site.cache)
    (site.folder / "feed.txt").write_bytes(b"")
    paths = [RulesPath(path=str(site.folder), always_alert=True)]
    (rule,) = read_with_last_good([Kept.load(site.database, one) for one in paths], site.cache, site.now).parsed.rules
    assert (rule.listed.domains, rule.always_alert) == ({"host1.example"}, True)


_NAMES = ("feed.txt", "rules.yml", "set.zip", "set.tar.gz")
_STEPS = st.tuples(st.sampled_from(_NAMES), st.sampled_from(["good", "good", "cut", "gone", *BAD_DOWNLOADS]))


@given(st.lists(_STEPS, min_size=4, max_size=12))
def test_after_any_downloads_each_files_last_good_version_is_in_force(tmp_path_factory, steps):
    site, good, faulty = Site(tmp_path_factory.mktemp("site")), {}, set()
    for number, (name, step) in enumerate([*((name, "good") for name in _NAMES), *steps]):
        if name == "feed.txt":
            whole = feed_of(range(number, number + 30))
            contents = set(whole.decode().split())
        else:
            contents = {f"{name}-{number}", f"{name}-{number + 1}"}
            whole = rules_named(*sorted(contents))
            whole = whole if name == "rules.yml" else packed(name, {"a.yml": whole})
        if step == "good":
            good[name] = contents
        faulty = faulty - {name} if step == "good" else faulty | {name}
        (site.folder / name).touch()
        data = {"good": whole, "cut": whole[:-17], "gone": None, **BAD_DOWNLOADS}[step]
        assert (site.read({name: data}), set(site.held)) == (set().union(*good.values()), faulty)
