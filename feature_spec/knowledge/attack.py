"""MITRE ATT&CK's tactics and techniques, as `specs/attack.yaml` lists them."""

from collections.abc import Iterable
from functools import cache

import msgspec

from feature_spec.knowledge.bundled import load_bundled
from feature_spec.knowledge.indicators import TACTICS

# ATT&CK's tactics that Vedette counts under another.
_OTHER_TACTICS = {
    "stealth": "defense_evasion",
    "defense_impairment": "defense_evasion",
    "exfiltration": "collection",
    "reconnaissance": "discovery",
}


class Catalogue(msgspec.Struct):
    """The file's keys."""

    version: str
    tactics: dict[str, str]
    techniques: dict[str, list[str]]
    replaced: dict[str, str]
    on_unix: dict[str, str]


@cache
def catalogue() -> Catalogue:
    """The bundled part of ATT&CK."""
    return msgspec.convert(load_bundled("attack"), Catalogue)


def current_id(technique: str, on_unix: bool = False) -> str:
    """The id that a technique has in our version of ATT&CK."""
    technique = catalogue().replaced.get(technique, technique)
    return catalogue().on_unix.get(technique, technique) if on_unix else technique


def parent_of(technique: str) -> str:
    """T1003 for T1003.001, and for T1003."""
    return technique.partition(".")[0]


def technique_name(technique: str) -> str:
    """Its name, or its parent's if it is a sub-technique. Nothing if it is not listed."""
    return catalogue().techniques.get(parent_of(technique), [""])[0]


def technique_link(technique: str) -> str:
    """The address of a technique's page."""
    return f"https://attack.mitre.org/techniques/{technique.replace('.', '/')}/"


def tactic_of(technique: str, likely: str) -> str:
    """The tactic that a technique serves. `likely` is what its indicator or rule says, in the features' terms."""
    # Features keep the one tactic that ATT&CK has since split in two.
    likely = "stealth" if likely == "defense_evasion" else likely
    tactics = catalogue().techniques.get(parent_of(technique), [""])[1:]
    return likely if likely in tactics or not tactics else tactics[0]


def counted_tactic(tactics: Iterable[str]) -> str:
    """The tactic that chains count for a rule or a signature which names these of ATT&CK's."""
    counted = (_OTHER_TACTICS.get(tactic, tactic) for tactic in tactics)
    return next((tactic for tactic in counted if tactic in TACTICS), "execution")


def tactic_name(tactic: str) -> str:
    """Such as `Command and Control`."""
    return tactic.replace("_", " ").title().replace(" And ", " and ")
