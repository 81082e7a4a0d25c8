"""A state whose secrets an earlier release missed is masked as this release would have masked it."""

import base64
import json
from contextlib import contextmanager

import pytest

from agent.store import cases, processes
from agent.store.migrations.masking_again import mask_again
from agent.triage.upgrade import derive_again
from feature_spec.text import kept_text, masking
from feature_spec.text.masking.draft import Finder
from tests.support.pipeline import Bench, processes_with
from tests.support.rules import rules_of, sigma
from tests.support.stories import BEGAN, Story

SECRET = "Zq9Hunter7"
COMMANDS = (
    f"Autologon.exe adm LAB {SECRET}",
    f"curl https://svc:12/{SECRET}@host.example/a",
    f"tool --password -{SECRET}",
)
ENCODED = base64.b64encode(COMMANDS[0].encode("utf-16-le")).decode()
RUN_KEY = "HKU\\S-1-5-21-1\\Software\\Microsoft\\Windows\\CurrentVersion\\Run\\Sync"


@contextmanager
def missing_every_secret():
    def forget():
        for cached in (masking._masked, kept_text.keep_text, kept_text.keep_command, kept_text._mask_value):
            cached.cache_clear()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(masking, "_FINDERS", [Finder(one.hint, lambda draft: None) for one in masking._FINDERS])
        forget()
        yield
    forget()


def story_of(host, began=BEGAN):
    story = Story(host, began=began)
    for command in (*COMMANDS, f"powershell -enc {ENCODED}"):
        shell = story.start(story.path("cmd.exe"), f"/c {command} & reg save hklm\\sam sam.hiv")
        story.act(shell, "registry_set", RUN_KEY, f"C:\\Users\\Public\\{COMMANDS[0]}")
        story.start(story.path("vssadmin.exe"), "delete shadows /all", shell)
    return story


def upgrade(database):
    with database.transaction():
        mask_again(database)
        derive_again(database)


def evidence_in(database):
    bodies = [cases.body(database, case_id).snapshot for case_id in sorted(cases.all_ids(database))]
    return bodies, sorted(processes.live(database), key=lambda one: one.who.id)


def tables_with(database, word):
    names = database.column("SELECT name FROM sqlite_master WHERE type = 'table'")
    return [
        name for name in names if word.lower() in repr(list(map(tuple, database.rows(f"SELECT * FROM {name}")))).lower()
    ]


def test_no_table_keeps_the_secret_and_the_evidence_is_as_if_it_were_new(tmp_path):
    with missing_every_secret():
        bench = Bench(tmp_path / "old", notify={"chat": 1}).feed(story_of("desk").lines())
    database = bench.database
    assert {"processes", "case_bodies", "finding_text", "outbox"} <= set(tables_with(database, SECRET))
    upgrade(database)
    assert (tables_with(database, SECRET), tables_with(database, ENCODED[:40])) == ([], [])
    assert not tables_with(database, "zq9")
    assert evidence_in(database) == evidence_in(Bench(tmp_path / "new").feed(story_of("desk").lines()).database)
    assert processes_with(database, "adm LAB") and "adm LAB ***" in json.dumps(bench.findings)
    assert database.value("SELECT count(*) FROM finding_text") == len(bench.findings)


def test_a_label_goes_on_covering_its_repeats():
    with missing_every_secret():
        bench = Bench().feed(story_of("desk").lines())
        for finding in bench.findings:
            bench.answer(finding["finding_info"]["uid"], "benign")
    upgrade(bench.database)
    assert tables_with(bench.database, SECRET) == []
    before = len(bench.all_findings)
    bench.feed(story_of("other", BEGAN + 9000).lines())
    assert (bench.findings, len(cases.all_ids(bench.database))) == ([], 2 * before)


def test_text_without_a_secret_stays_to_the_letter(tmp_path):
    source = {"product": "windows", "category": "registry_set"}
    rules = rules_of(
        sigma({"TargetObject|contains": "Credential"}, "token:a", source=source, title="Net user password reset")
    )
    story = Story()
    shell = story.start(story.path("cmd.exe"), "/c reg save hklm\\sam " + "folder\\" * 400)
    key = "HKLM\\System\\CurrentControlSet\\Control\\SecurityProviders\\WDigest\\UseLogonCredential"
    story.act(shell, "registry_set", key, "DWORD (0x00000001)")
    database = Bench(tmp_path, rules=rules).feed(story.lines()).database
    before = evidence_in(database)
    assert "Net user password reset" in repr(before)
    upgrade(database)
    assert evidence_in(database) == before


@pytest.mark.parametrize(
    ("pattern", "expected"), [(COMMANDS[0], "Autologon.exe adm LAB ***"), ("net user ann /add*", "net user ann /add*")]
)
def test_a_suppression_loses_a_copied_secret_and_is_not_widened_otherwise(pattern, expected):
    database = Bench().database
    columns = dict.fromkeys(("host", "image", "parent", "rule", "account", "reason", "author"), "")
    database.put("suppressions", command=pattern, expires=2e9, created=0, is_central=False, **columns)
    mask_again(database)
    assert database.value("SELECT command FROM suppressions") == expected
