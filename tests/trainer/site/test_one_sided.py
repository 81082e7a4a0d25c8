"""Answers that are all benign, or all on one host or rule, teach what was answered and not what they share."""

from itertools import product

import pytest

from tests.support.rules import rules_of, sigma
from tests.support.site import Site
from trainer.site import candidates, contrast

NAMES = ["".join(letters) for letters in product("bdgkm", "aeo", "rt")]
CONSOLE = "D:\\Operations\\console.exe"
DUAL_USE = ["schtasks /create /tn Sync /tr D:\\sync.exe", "sc create Sync binPath= D:\\tools\\sync.exe"]


@pytest.fixture(params=["with contrast", "without"])
def has_contrast(request, monkeypatch):
    """Each test also shows that the fault is there without it."""
    if request.param == "without":
        monkeypatch.setattr(candidates, "_CONTRAST_TRUST", 0)
        monkeypatch.setattr("trainer.site.finetune.HarmlessTrial.harms", lambda *anything, **options: [])
    return request.param == "with contrast"


def test_dismissals_do_not_excuse_all_that_is_started_in_their_way(tmp_path, has_contrast):
    site = Site(tmp_path)
    assert {site.case(command, parent=CONSOLE).level for command in DUAL_USE} == {"unsure"}
    site.label("benign", *(f"show{name} {name}" for name in NAMES), parent=CONSOLE)
    assert site.learn().decision == "promoted"
    levels = {site.case(command, parent=CONSOLE).level for command in DUAL_USE}
    assert levels == ({"unsure"} if has_contrast else {"quiet"})


def test_attacks_on_one_host_do_not_blame_all_that_its_own_software_starts(tmp_path, has_contrast):
    site = Site(tmp_path)
    site.label("malicious", *(f"grab{name} {name}" for name in NAMES), parent=CONSOLE)
    assert {outcome.fate for outcome in site.learn().labels} == {"learnt"}
    assert site.alerts("banner welcome", "rev poem", parent=CONSOLE) == [not has_contrast] * 2


@pytest.mark.parametrize("is_contrasted", [True, False])
def test_attacks_in_one_folder_do_not_blame_all_work_there(tmp_path, monkeypatch, is_contrasted):
    if not is_contrasted:
        monkeypatch.setattr(contrast, "_FEWEST_IN_A_FOLDER", 1000)
    site, folder = Site(tmp_path), "D:\\Field\\Kit"
    site.label("malicious", *(f"grab{name} /steal {folder}\\{name}" for name in NAMES))
    assert {outcome.fate for outcome in site.learn().labels} == {"learnt"}
    work = f"banner {folder}\\welcome"
    assert site.alerts(f"grabber /steal {folder}\\more", work) == [True, not is_contrasted]


def test_confirmed_matches_of_one_rule_do_not_raise_the_others_of_its_level(tmp_path):
    rules = rules_of(*(sigma({"CommandLine|contains": word}, word, "medium") for word in ("marker", "other")))
    site = Site(tmp_path, rules=rules)
    assert site.alerts("banner xmarkerx", "banner xotherx") == [False, False]
    site.label("malicious", *(f"grab{name} {name}marker" for name in NAMES))
    assert {outcome.fate for outcome in site.learn().labels} == {"learnt"}
    assert site.alerts("banner xmarkerx", "banner xotherx") == [True, False]
