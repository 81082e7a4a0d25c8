"""Holds a side's results against the expected ones. Nothing passes because it could not be looked at."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal
from unicodedata import normalize

import msgspec

from agent.compare.expected_file import Expectation, highest_level, name_in
from agent.compare.results import JudgedCase, JudgedReport, Results
from agent.detection import explanation
from agent.patterns import fits_pattern
from agent.presentation import counted
from agent.rules.files import shown
from agent.triage.samples.summaries import ReportSummary
from feature_spec.event import base_name
from feature_spec.reading.batch import Batch
from feature_spec.rules.rule_set import RuleSet
from feature_spec.spec import SPEC_NAMES, load_spec
from feature_spec.text.kept_text import keep_command

Status = Literal["met", "unmet", "untested"]


class Check(msgspec.Struct, tag_field="kind", tag="expectation"):
    """What came of one entry on one input."""

    status: Status
    # Its place in the file, from 1.
    entry: int
    input: str
    expected: Expectation
    says: str = ""


class Checker:
    """Show it each batch, and then ask for the `checks`."""

    def __init__(self, file: Path, expectations: list[Expectation], paths: list[Path], rules: RuleSet) -> None:
        self._expectations, self._rules = expectations, rules.loaded
        names = {path: name_in(file, path) for path in paths}
        by_name = {name: [path] for path, name in names.items()}
        self._named = [by_name.get(one.input) or _inputs_named(one.input, file, names) for one in expectations]
        self.unnamed = sorted(set(paths).difference(*self._named))
        # By input: the patterns of the processes that it has not shown yet. Quiet ones are in no result.
        self._unseen = defaultdict[Path, set[str]](set)
        for one, named in zip(expectations, self._named, strict=True):
            for path in named if one.process and "quiet" in one.levels else ():
                self._unseen[path].add(one.narrowing["process"])

    def see(self, path: Path, batch: Batch) -> None:
        """Note which of the processes that must be quiet occur at all."""
        if unseen := self._unseen.get(path):
            processes = {(event.image, event.command_line) for event in batch.all_events()}
            unseen -= {pattern for pattern in unseen if any(_fits_process(pattern, *one) for one in processes)}

    def checks(self, results: Results, why_not_whole: Callable[[Path], tuple[str, str]]) -> Iterator[Check]:
        """One for each entry and each input that it names."""
        cases, reports = results.by_input()
        for number, (one, named) in enumerate(zip(self._expectations, self._named, strict=True), 1):
            if not named:
                yield Check("untested", number, one.input, one, "it names none of the inputs")
            for path in named:
                status, says = self._check(one, path, cases.get(path, []), reports.get(path, []), *why_not_whole(path))
                yield Check(status, number, shown(path), one, says)

    def _check(
        self, one: Expectation, path: Path, cases: list[JudgedCase], reports: list[JudgedReport], unread: str, lost: str
    ) -> tuple[Status, str]:
        if unread:
            return "untested", unread
        narrowing = one.narrowing
        if sample := narrowing.pop("sample", ""):
            reports = [found for found in reports if _fits_sample(sample, found.report)]
            tasks = {found.report.task for found in reports}
            cases = [found for found in cases if (its := found.case.snapshot.sample) and its.task in tasks]
            if not reports:
                return "untested", "it holds no report of this sample"
        cases = [found for found in cases if all(_has(found, key, text) for key, text in narrowing.items())]
        missing = self._missing(narrowing, path)
        if fault := _fault(one, cases, [] if narrowing else reports):
            return "unmet", f"{fault}; {missing}" if missing else fault
        # An alert stands whatever else the input held. Anything less may be due to what was not seen.
        if one.levels != ["alert"] and (missing or lost):
            return "untested", missing or f"not all of it was judged: {lost}"
        return "met", ""

    def _missing(self, narrowing: dict[str, str], path: Path) -> str:
        rule, sign = narrowing.get("rule"), narrowing.get("sign")
        if rule and not any(_is_rule(rule, one.id, one.title) for one in self._rules):
            return "no loaded rule has this id or title"
        if sign and not any(load_spec(name).sign_named(sign.lower()) for name in SPEC_NAMES):
            return "Vedette has no sign of this name"
        return "it holds no such process" if narrowing.get("process") in self._unseen.get(path, ()) else ""


def _inputs_named(given: str, file: Path, names: dict[Path, str]) -> list[Path]:
    """A file, a folder or a pattern, from the folder of the expected results. Failing that, the end of a path."""
    typed = Path(normalize("NFC", given.strip().replace("\\", "/")))
    whole = name_in(file, file.parent / typed)
    if whole == ".":
        return [path for path, name in names.items() if not name.startswith("../")]
    fits_whole, fits_end = _matcher(whole), _matcher(f"*/{typed}")
    return [path for path, name in names.items() if fits_whole(f"{name}/")] or [
        path for path in names if fits_end(normalize("NFC", f"/{path}/"))
    ]


def _matcher(pattern: str) -> Callable[[str], object]:
    """For a path with a slash at its end. Brackets are plain."""
    return re.compile(fnmatch.translate(f"{pattern}/*".replace("[", "[[]"))).match


def _fits_process(pattern: str, image: str, command: str) -> bool:
    """A case's command is masked and cut, and one that was copied from the log is not."""
    return any(fits_pattern(form, base_name(image), image, command) for form in {pattern, keep_command(pattern)[0]})


def _fits_sample(pattern: str, report: ReportSummary) -> bool:
    return pattern == report.task or fits_pattern(pattern, report.name, report.sha256)


def _is_rule(given: str, rule_id: str, title: str) -> bool:
    return given.lower() in (rule_id.lower(), title.lower())


def _has(found: JudgedCase, key: str, text: str) -> bool:
    case, who = found.case, found.case.snapshot.who
    if key == "process":
        return _fits_process(text, who.image, who.command_line) or fits_pattern(text, explanation.program(who))
    if key == "rule":
        return any(_is_rule(text, sign.id, sign.title) for sign in case.imported_signs)
    return text.lower() in case.snapshot.facts


def _fault(one: Expectation, cases: list[JudgedCase], reports: list[JudgedReport]) -> str:
    """How the results differ from the expected. Each report must have the verdict; other cases count as one."""
    for _, report in reports:
        if report.verdict not in one.levels:
            return f"{report.name or report.task} is {report.verdict}: {report.first_reason}"
    others = [found for found in cases if not (reports and found.case.snapshot.sample)]
    level = highest_level(others)
    if level not in one.levels and not (reports and level == "quiet"):
        first = next((found for found in others if found.level == level), others[0] if others else None)
        why = first and "; ".join(filter(None, (explanation.headline(first.case), first.decided_by)))
        is_about_a_part = one.narrowing.keys() - {"sample"}
        return (
            f"it is {level}: {why}" if why else "nothing of the kind was raised" if is_about_a_part else "it is quiet"
        )
    count = sum(found.level == "alert" for found in cases)
    return "" if one.findings in (None, count) else f"it has {counted(count, 'finding')}"
