"""The recordings that a command is given, and what became of their records."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from agent.cli.running import tell
from agent.grouping import grouped
from agent.presentation import counted
from feature_spec.reading.batch import Batch

if TYPE_CHECKING:
    from agent.detection.pipeline import Outcome
    from feature_spec.rules.rule_set import RuleSet


class _FileCounts(Counter[str]):
    """What became of one file's records."""

    def add(self, outcome: "Outcome") -> None:
        counters = outcome.counters
        self["used"] += counters["events"] + counters["skipped.duplicate_event"] + len(outcome.reports)
        self["starts"] += outcome.starts
        self["without_command"] += counters["incomplete.command_line"]
        self["without_subject"] += counters["incomplete.image"] + counters["incomplete.target"]
        self["unusable"] += sum(counters[f"rejected.{why}"] for why in ("missing_field", "other_language", "bad_time"))
        for prefix in ("rejected", "skipped"):
            self[prefix] += sum(count for name, count in counters.items() if name.startswith(prefix))

    @property
    def is_mostly_unusable(self) -> bool:
        return 2 * (self["unusable"] + self["without_subject"]) > self["used"] + self["unusable"]

    @property
    def has_failed(self) -> bool:
        return bool(self["rejected"] and not self["used"]) or self.is_mostly_unusable

    def shortcoming(self) -> str:
        """What may have hidden an attack in the file, beyond its rejections."""
        if self.is_mostly_unusable and self["used"]:
            return "most records lack their program, their target or another field that is needed; export all fields"
        if 2 * self["without_command"] > self["starts"]:
            return "most processes have no command line; log and export it (see docs/windows.md)"
        # A record that only rules read is skipped unless one matches, so a near miss is no shortcoming.
        if self["skipped"] and not (self["used"] or self["rejected"] or self["tried_by_rules"]):
            return "no record is of a kind that Vedette judges (see docs/formats.md)"
        return ""


class Inputs:
    """The files of one command, and what became of their records."""

    def __init__(
        self, paths: list[Path], forced_format: str | None, rules: "RuleSet | None", verbose: bool = True
    ) -> None:
        from feature_spec.decoding.files import files_under
        from feature_spec.rules.kept_fields import fields_for

        self.paths, self.forced_format = files_under(paths), forced_format
        self._keep = fields_for(rules)
        # The file to read in the place of each input that can be read only once.
        self.copies: dict[Path, Path] = {}
        self.counters: Counter[str] = Counter()
        self._files: defaultdict[Path | None, _FileCounts] = defaultdict(_FileCounts)
        # The first reason for a rejection, by source. On a terminal, they are held back and summed up at the end.
        self.complaints: dict[str, str] = {}
        self._tells_each = verbose or not sys.stderr.isatty()
        self._began = time.monotonic()

    def note(self, path: Path | None, source: str, outcome: "Outcome") -> None:
        """Count what came of a batch of the file at `path`."""
        self.counters.update(outcome.counters)
        self._files[path].add(outcome)
        for explanation in outcome.explanations:
            self.complaints.setdefault(source, explanation)
            if self._tells_each:
                tell(f"{source}: {explanation}")

    def read(
        self, speed: float | None, advance: Callable[[int], None], drop_repeats: bool = True, apart: bool = False
    ) -> Iterator[tuple[Path, str, Batch]]:
        """Each batch with its file and its source's name, without the events that an earlier input gave.

        With `apart`, only an archive's members count as earlier inputs, and only for each other.
        """
        from agent.replay.inputs import RepeatFilter, paced, read_input

        repeats = RepeatFilter()

        def without_repeats(number: int, path: Path) -> Iterator[tuple[str, Batch]]:
            file, earlier = self.copies.get(path, path), RepeatFilter() if apart else repeats
            for name, batch in read_input(file, self.forced_format, advance=advance, keep=self._keep):
                if self._keep:
                    self._files[path]["tried_by_rules"] += self._keep.tried
                    self._keep.tried = 0
                source = f"{path}{name.removeprefix(str(file))}"
                if drop_repeats and ((len(self.paths) > 1 and not apart) or source != str(path)):
                    earlier.drop_repeats((number, source), batch)
                yield source, batch

        for number, path in enumerate(self.paths):
            batches = without_repeats(number, path)
            yield from ((path, source, batch) for source, batch in (paced(batches, speed) if speed else batches))

    def read_and_report(self, speed: float | None, advance: Callable[[int], None]) -> Iterator[Batch]:
        """Each batch with its secrets masked, for commands that print or publish the events."""
        from agent.detection.pipeline import tally
        from feature_spec.text.masking import mask_event

        for path, source, batch in self.read(speed, advance):
            self.note(path, source, tally(batch))
            batch.events = list(map(mask_event, batch.events))
            for report in batch.reports:
                report.events[:] = map(mask_event, report.events)
                report.main = report.main and mask_event(report.main)
            yield batch

    def conclude(self, *results: str, failure: int = 1) -> None:
        """Say what was read. It is a failure if a file gave rejections and no event, or mostly lacks what is needed."""
        parts = [f"{counted(self.counters['events'], 'event')} from {counted(len(self.paths), 'file')}"]
        tell(f"{', '.join([*parts, *results])} ({time.monotonic() - self._began:.1f} s)")
        for prefix in ("skipped", "replaced", "incomplete", *["rejected"] * self._tells_each):
            kinds = {
                name.partition(".")[2]: count
                for name, count in (+self.counters).most_common()
                if name.startswith(prefix)
            }
            if kinds:
                listed = ", ".join(f"{name} {count:,}" for name, count in kinds.items())
                tell(f"{prefix} {sum(kinds.values()):,}: {listed}")
        if self.counters["incomplete.year"]:
            tell("syslog's dates lack a year and a zone: they are taken as UTC, in the year up to the file's own date")
        self._tell_shortcomings()
        if not self._tells_each and any(counts["rejected"] for counts in self._files.values()):
            tell(self._rejections_in_one_line())
        if any(counts.has_failed for counts in self._files.values()):
            raise typer.Exit(failure)

    @property
    def unread(self) -> dict[str, str]:
        """Each file, or member of an archive, that may hide an attack, and why."""
        return self._shortcomings() | self.complaints

    def why_not_whole(self, path: Path) -> tuple[str, str]:
        """Why a file could not be judged at all; and else why an attack in it may have gone unseen."""
        counts = self._files[path]
        of_it = (why for source, why in self.complaints.items() if Path(source).is_relative_to(path))
        damage = next(of_it, "it is damaged") if counts["rejected"] else ""
        if counts["used"] and not counts.has_failed:
            return "", damage
        if counts["skipped"] and not counts["rejected"]:
            return "", counts.shortcoming()
        return damage or counts.shortcoming() or "it holds no record", ""

    def _shortcomings(self) -> dict[str, str]:
        return {str(path): why for path, counts in self._files.items() if path and (why := counts.shortcoming())}

    def _tell_shortcomings(self) -> None:
        shortcomings = self._shortcomings()
        for shortcoming, names in grouped(shortcomings, shortcomings.get).items():
            others = f" and {counted(len(names) - 1, 'other file')}" if names[1:] else ""
            tell(f"{names[0]}{others}: {shortcoming}")

    def _rejections_in_one_line(self) -> str:
        faulty = {path for path, counts in self._files.items() if counts["rejected"]}
        refused = {path for path in faulty if not self._files[path]["used"]}
        damaged = faulty - refused
        records = sum(count for name, count in self.counters.items() if name.startswith("rejected."))
        parts = [f"{counted(len(refused), 'file')} could not be read"] if refused else []
        parts += [f"{counted(len(damaged), 'file')} had records that could not be read"] if damaged else []
        name = str(min(refused or damaged, key=str))
        of_it = (f"{source}: {why}" for source, why in self.complaints.items() if Path(source).is_relative_to(name))
        example = next(of_it, f"{name}: it is damaged")
        return f"{' and '.join(parts)} ({example})" + ("; --verbose lists all" if records > 1 else "")
