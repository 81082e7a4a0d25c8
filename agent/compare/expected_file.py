"""The file of expected results: reading it, and writing one from what a side has found."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, get_args
from unicodedata import normalize

import msgspec
import yaml

from agent.compare.results import JudgedCase, JudgedReport
from agent.config import Section
from agent.detection.decision import ReportVerdict
from agent.detection.explanation import program
from agent.patterns import pattern_for
from agent.presentation import printable
from agent.replay.inputs import STANDARD_INPUT
from agent.rules.files import shown
from feature_spec.errors import InputError
from feature_spec.text.user_files import MAX_YAML_BYTES, read_yaml

HEADING = "# Expected results, for `vedette compare --expect`.\n"
_LEVELS: tuple[str, ...] = get_args(ReportVerdict)
_NARROWING = ("sample", "process", "rule", "sign")
_EXAMPLE = "- {input: attack.evtx, expect: alert}"


class Expectation(Section, omit_defaults=True):
    """One entry. docs/compare.md describes each key."""

    input: str
    expect: str | list[str]
    findings: Annotated[int, msgspec.Meta(ge=0)] | None = None
    sample: str | None = None
    process: str | None = None
    rule: str | None = None
    sign: str | None = None

    def __post_init__(self) -> None:
        for key in ("input", *_NARROWING):
            if (text := getattr(self, key)) is not None and not text.strip():
                raise ValueError(f"`{key}` is empty")
        if not self.levels or not set(self.levels) < set(_LEVELS):
            raise ValueError(f"`expect` takes {', '.join(_LEVELS)}, or some of them with `or`; not {self.expect!r}")

    @property
    def levels(self) -> list[str]:
        """Those that meet it."""
        given = self.expect if isinstance(self.expect, list) else re.split(r"(?i)\sor\s|,", self.expect)
        return [level.strip().lower() for level in given]

    @property
    def narrowing(self) -> dict[str, str]:
        """The keys that make it about a part of its input."""
        return {key: text.strip() for key in _NARROWING if (text := getattr(self, key))}


def read_expectations(file: Path) -> list[Expectation]:
    """At least one."""
    entries = read_yaml(file, object, narrowing=(*_NARROWING, "findings"))
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{file} is not a YAML list of expected results, with lines such as `{_EXAMPLE}`")
    found = []
    for number, entry in enumerate(entries, 1):
        try:
            found.append(msgspec.convert(entry, Expectation, strict=False))
        except ValueError as error:
            raise InputError(f"{file}, entry {number}: {str(error).replace('`$.', '`')}") from error
    return found


def name_in(file: Path, path: Path) -> str:
    """What the file of expected results calls an input. It stays the same when both are moved."""
    name = "-" if path == STANDARD_INPUT else shown(os.path.relpath(path, file.parent))
    # A Mac may store an accent apart from its letter.
    return normalize("NFC", name)


def expectations_of(name: str, cases: list[JudgedCase], reports: list[JudgedReport]) -> Iterator[Expectation]:
    """What an input gives now: its level and number of findings, and the programs and rules behind them."""
    alerts = [one.case for one in cases if one.level == "alert"]
    verdicts = [one.report for one in reports]
    if len({one.verdict for one in verdicts}) > 1:
        yield from (Expectation(input=name, expect=one.verdict, sample=one.task) for one in verdicts)
    else:
        level = verdicts[0].verdict if verdicts else highest_level(cases)
        yield Expectation(input=name, expect=level, findings=len(alerts) or None)
    for process in sorted({program(case.snapshot.who) for case in alerts}):
        yield Expectation(input=name, expect="alert", process=pattern_for(process))
    for rule in sorted({sign.id for case in alerts for sign in case.imported_signs}):
        yield Expectation(input=name, expect="alert", rule=rule)


def highest_level(cases: list[JudgedCase]) -> str:
    """What has been dismissed or suppressed is quiet."""
    return next((level for level in ("alert", "unsure") if any(one.level == level for one in cases)), "quiet")


def require_replaceable(file: Path) -> None:
    """A slip in the command line must not cost a recording, or a file that was written by hand."""
    if not file.parent.is_dir():
        raise InputError(f"{file}: there is no folder {file.parent}")
    if file.is_dir():
        raise InputError(f"{file} is a folder; name a file in it")
    if file.is_file() and file.stat().st_size:
        with file.open(errors="replace") as stream:
            if stream.read(len(HEADING)) != HEADING:
                raise InputError(f"{file} exists and was not written by this command, so it is not overwritten")


def write_expectations(file: Path, expectations: list[Expectation], titles: dict[str, str]) -> None:
    """One line each. `titles` are the rules', by id."""
    lines = [HEADING]
    for one in expectations:
        entry = yaml.safe_dump(msgspec.to_builtins(one), default_flow_style=True, sort_keys=False, width=1 << 20)
        comment = f"  # {printable(titles[one.rule])}" if one.rule in titles else ""
        lines.append(f"- {entry.strip()}{comment}\n")
    data = "".join(lines).encode()
    if len(data) > MAX_YAML_BYTES:
        raise InputError(f"{file} would be larger than the limit of {MAX_YAML_BYTES >> 20} MiB; give fewer inputs")
    file.write_bytes(data)
