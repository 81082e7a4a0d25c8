"""What `vedette compare` prints."""

from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

import msgspec

from agent.cli.output import print_facts, print_json, print_table
from agent.compare.differences import Difference, Judgement, differences, rule_differences, tallies
from agent.compare.expectations import Check
from agent.compare.results import Results
from agent.compare.sides import Side, Site
from agent.grouping import grouped
from agent.presentation import counted, hosts_in_words, short_name, timestamp
from agent.rules.files import shown
from agent.store import history, labels, suppressions
from feature_spec.process import shorten

_LISTED = 20
_REASONS = 3
_LONGEST_TEXT = 200
_WORDS = {"alert": "finding", "unsure": "question"}


class Comparison:
    """Two sides with their results, before and after."""

    def __init__(
        self, site: Site, sides: tuple[Side, Side], results: tuple[Results, Results], checks: list[Check]
    ) -> None:
        self._site, self._sides, self._results, self._checks = site, sides, results, checks
        self.differences = differences(*results)
        self._rules = rule_differences(sides, *results)
        self._tallies = tallies(*results, self.differences)

    def print_json(self) -> None:
        """The summary, and then a line for each difference and each check."""
        before, after = map(_side_fields, self._sides)
        old, new = (one.incidents for one in self._results)
        summary: dict[str, object] = {"kind": "summary", "state": self._site.folder and shown(self._site.folder)}
        summary |= {"before": before, "after": after, **self._tallies, "incidents": {"before": old, "after": new}}
        print_json([summary, *self.differences, *self._rules, *self._checks])

    def print_text(self, show_all: bool) -> None:
        """The checks come last, where a job's log is read first."""
        most = None if show_all else _LISTED
        print_facts("", self._what_was_compared())
        rows = [
            (name.replace("_", " "), *(f"{count:,}" for count in msgspec.structs.astuple(tally)))
            for name, tally in self._tallies.items()
        ]
        rows.insert(2, ("incidents", *(f"{one.incidents:,}" for one in self._results)))
        print_table("", ("", "before", "after", "added", "removed", "changed"), rows)
        if not self.differences:
            print("No finding, question or verdict differs.\n")
        for (kind, change), found in grouped(self.differences, lambda one: (one.kind, one.change)).items():
            alike = list(grouped(found, id if show_all else _likeness).values())
            title = _title(f"{kind.capitalize()}s {change}", len(found), sum(map(len, alike[most:] if most else [])))
            print_table(title, ("", " "), (row for group in alike[:most] for row in _rows(group)), (" ",))
        matching = [one for one in self._rules if show_all or one.before or one.after or len(self._rules) <= _LISTED]
        rules = [(one.change, f"{one.before:,}", f"{one.after:,}", one.title, one.id) for one in matching[:most]]
        title = _title(
            "Rules that differ, and the processes they match", len(self._rules), len(self._rules) - len(rules)
        )
        print_table(title, ("", "before", "after", "title", "id"), rules, ("title", "id"))
        self._print_checks()

    def _what_was_compared(self) -> dict[str, list[str]]:
        before, after = map(_side_in_words, self._sides)
        facts = {"Before": list(before.values())}
        facts["After"] = [text for part, text in after.items() if text != before.get(part)]
        facts["After"] = facts["After"] or ["the same" if self._sides[0] is self._sides[1] else "the same paths"]
        if folder := self._site.folder:
            database = self._site.database
            known = (
                f"{counted(len(history.CALENDAR.load(database)), 'day')} of history",
                counted(sum(label.in_force for label in labels.everything(database)), "label"),
                counted(len(suppressions.everything(database)), "suppression"),
            )
            facts["Both"] = [f"the state in {shown(folder)}: {', '.join(known)}"]
        return facts

    def _print_checks(self) -> None:
        for status, title in (("unmet", "Not as expected"), ("untested", "Could not be tested")):
            found = (check for check in self._checks if check.status == status)
            rows = [row for one in found for row in ((f"entry {one.entry}", _expected(one)), ("", one.says))]
            print_table(title, ("", " "), rows, (" ",))
        if counts := Counter(check.status for check in self._checks):
            untested = f", {counts['untested']:,} could not be tested" if counts["untested"] else ""
            print(f"{counts['met']:,} of {counted(counts.total(), 'expectation')} met{untested}.", flush=True)


def _title(title: str, count: int, left_out: int) -> str:
    return f"{title} ({count:,}{f'; --all lists the other {left_out:,}' if left_out else ''})"


def _side_fields(side: Side) -> dict[str, Any]:
    models = {
        slot: {"version": one.manifest.version, "from": side.models_from[slot]} for slot, one in side.models.items()
    }
    rules = {"count": len(side.rules), "from": side.rules_from} if side.rules else None
    return {"models": models, "rules": rules, "config": side.config_from or None}


def _side_in_words(side: Side) -> dict[str, str]:
    parts = {slot: f"model {one.manifest.version} ({side.models_from[slot]})" for slot, one in side.models.items()}
    parts["rules"] = f"{counted(len(side.rules), 'rule')} from {side.rules_from}" if side.rules else "no rules"
    parts["rules"] += f", with {counted(len(side.tunings), 'tuning')}" if side.tunings else ""
    return parts | ({"config": f"config {side.config_from}"} if side.config else {})


def _likeness(one: Difference) -> object:
    """Equal for differences that would read the same but for their commands, hosts and times."""
    return one.id if one.kind == "verdict" else (one.process, one.sha256, one.sample, *_moves(one), *_why(one))


def _move(before: str, after: str) -> str:
    return " -> ".join(dict.fromkeys(filter(None, (before, after))))


def _moves(one: Difference) -> tuple[str, str]:
    """Of its level, and of its severity."""
    words = {} if one.kind == "verdict" else _WORDS
    before, after = (words.get(side.level, side.level) for side in (one.before, one.after))
    return _move(before, after), _move(one.before.severity, one.after.severity)


def _rows(alike: list[Difference]) -> Iterable[tuple[str, str]]:
    first = alike[0]
    if first.kind == "verdict":
        lines = [f"{short_name(first.sample) or first.id} in {first.input}"]
    else:
        hosts = hosts_in_words([short_name(host) for host in dict.fromkeys(one.host for one in alike)])
        place = f"in the run of {hosts}" if first.sample else f"on {hosts}"
        times = f"{len(alike):,} times, first at " if alike[1:] else ""
        lines = [f"{short_name(first.process)} {place}, {times}{timestamp(first.time / 1000)}"]
        lines += filter(None, (shorten(first.command, _LONGEST_TEXT), f"in {first.origin or first.input}"))
    lines += (shorten(line, _LONGEST_TEXT) for line in _why(first))
    return zip_longest(_moves(first), lines, fillvalue="")


def _why(one: Difference) -> list[str]:
    before, after = one.before, one.after
    if one.kind == "verdict":
        # A report keeps only its first reasons, so one that is missing may still hold.
        lines = [
            *(f"was: {reason}" for reason in before.reasons[:1]),
            *(f"now: {reason}" for reason in after.reasons[:2]),
        ]
    else:
        shared = [reason for reason in after.reasons if reason in before.reasons]
        lines = [*shared[:1], *_only_in(before, after, "-"), *_only_in(after, before, "+")]
    if before.level != after.level:
        figures = {"score": (before.score, after.score), "alerts from": (before.threshold, after.threshold)}
        texts = {name: ["" if one is None else f"{one:.3f}" for one in pair] for name, pair in figures.items()}
        lines.append(", ".join(f"{name} {_move(*pair)}" for name, pair in texts.items() if any(pair)))
    return lines + ([f"now {after.because}"] if after.level in ("suppressed", "dismissed") else [])


def _only_in(side: Judgement, other: Judgement, mark: str) -> list[str]:
    """The rules and the reasons that the other side lacks. The rules' licence asks that a match names the author."""
    rules = [rule for rule in side.rules if (rule["id"], rule["level"]) not in _rules_of(other)]
    lines = [f"{rule['level']} rule “{rule['title']}”{rule['author'] and ' by '}{rule['author']}" for rule in rules]
    reasons = (reason for reason in side.reasons if reason not in other.reasons)
    lines += [reason for reason in reasons if not any(rule["title"] in reason for rule in rules)]
    if len(lines) > _REASONS:
        lines[_REASONS:] = [f"and {len(lines) - _REASONS} more"]
    return [f"{mark} {line}" for line in lines]


def _rules_of(side: Judgement) -> set[tuple[str, str]]:
    return {(rule["id"], rule["level"]) for rule in side.rules}


def _expected(check: Check) -> str:
    one = check.expected
    about = "".join(f", {key} {text}" for key, text in one.narrowing.items())
    count = "" if one.findings is None else f" with {counted(one.findings, 'finding')}"
    return f"{check.input}{about}: expected {' or '.join(one.levels)}{count}"
