"""A user's recordings and reports, labelled by their folders, by a label file, or not at all."""

from dataclasses import dataclass, field
from pathlib import Path

from agent.cli.inputs import Inputs
from feature_spec.decoding.files import files_under, read_path
from feature_spec.errors import InputError
from feature_spec.event import base_name
from feature_spec.extractors.report_columns import ReportColumns
from feature_spec.process import Process
from feature_spec.reading.values import parse_guid
from feature_spec.spec import load_spec, spec_reading
from trainer.datasets.collector import Collector, Notes
from trainer.datasets.dataset import Dataset
from trainer.datasets.labelled_tables import parse_label
from trainer.datasets.scored_rows import ScoredRows
from trainer.datasets.tables import rows_of, same_name
from trainer.recordings.reading import Recording, read_recording
from trainer.recordings.replaying import replay

_FOLDER_LABELS = {"benign": 0, "malicious": 1}


@dataclass
class _Entry:
    label: int
    group: str = ""
    # The attacker's processes, by GUID, PID or program name.
    attackers: set[str] = field(default_factory=set)


def is_telemetry(path: Path) -> bool:
    """Whether a file is in a format that the agent reads."""
    return any(batch.events or batch.reports or batch.skipped for batch in read_path(path))


def _holds_report_columns(path: Path) -> bool:
    first = next((batch for batch in read_path(path) if batch.events or batch.reports), None)
    return first is None or bool(first.reports and first.reports[0].whole_report_facts)


def share_of_attacks_seen(paths: list[Path], label_file: Path | None, detector: str) -> float:
    """The share of the malicious recordings in which a detector's spec sees an attack."""
    spec = load_spec(detector)
    malicious = [file for file, entry in _entries(paths, label_file, None).items() if entry.label]
    seen = (any(spec.shows_attack(one.facts) for one in read_recording(file, detector).snapshots) for file in malicious)
    return sum(seen) / max(len(malicious), 1)


def _entries(paths: list[Path], label_file: Path | None, group: str | None) -> dict[Path, _Entry]:
    files = [file for file in files_under(paths) if not (label_file and file.resolve() == label_file.resolve())]
    return _from_label_file(label_file, files, group) if label_file else _from_folders(files)


def are_whole_reports(paths: list[Path], label_file: Path | None) -> bool:
    """Whether all are sandbox reports with columns of their own."""
    return all(map(_holds_report_columns, _entries(paths, label_file, None)))


def load_recordings(
    paths: list[Path],
    label_file: Path | None,
    spec: str | None,
    detector: str,
    with_verdicts: bool,
    group: str | None,
    gather: type[Collector] = Collector,
) -> Dataset:
    """Each is replayed alone. Without `spec`, reports are read for their columns, and the rest for the detector."""
    entries = _entries(paths, label_file, group)
    spec = spec or (spec_reading(ReportColumns)[0].name if all(map(_holds_report_columns, entries)) else detector)
    collector = gather(spec)
    for file, entry in entries.items():
        _add(collector, replay(Inputs([file], None, None), spec), spec, str(file), entry)
    return _dataset_of(collector, spec, with_verdicts, is_grouped=bool(group) or not load_spec(spec).whole_report)


def load_unlabelled(inputs: Inputs, spec: str, with_verdicts: bool) -> Dataset:
    """Recordings as one replay, so that what the earlier ones show is the history of the later."""
    collector = ScoredRows(spec)
    collector.add(replay(inputs, spec), lambda process: None, Notes("", ""))
    return _dataset_of(collector, spec, with_verdicts, is_grouped=False)


def _dataset_of(collector: Collector, spec: str, with_verdicts: bool, is_grouped: bool) -> Dataset:
    columns = load_spec(spec).extractor(ReportColumns)
    data = collector.dataset(columns.column_names(with_verdicts) if columns else None)
    if columns:
        data.notes = {"id": data.notes["id"], "report": data.notes["recording"], "group": data.notes["group"]}
    if not is_grouped:
        del data.notes["group"]
    return data


def folder_label(file: Path) -> int | None:
    """What the nearest folder named benign or malicious says of a file."""
    folders = map(str.lower, reversed(file.absolute().parent.parts))
    return next((_FOLDER_LABELS[name] for name in folders if name in _FOLDER_LABELS), None)


def _from_folders(files: list[Path]) -> dict[Path, _Entry]:
    entries = {}
    for file in files:
        if (label := folder_label(file)) is not None:
            entries[file] = _Entry(label)
        elif is_telemetry(file):
            raise InputError(
                f"{file} has no label: put recordings in folders named benign and malicious, or give --truth FILE"
            )
    if not entries:
        raise InputError(
            "there is nothing to learn from: a table needs --label COLUMN or --truth FILE, and recordings need labels"
        )
    return entries


def _from_label_file(label_file: Path, files: list[Path], group: str | None) -> dict[Path, _Entry]:
    rows = rows_of(label_file)
    header = [same_name(name) for name in next(rows, (0, []))[1]]
    for needed in ("file", "label", *([same_name(group)] if group else [])):
        if needed not in header:
            raise InputError(
                f"{label_file}: there is no column {needed!r}; a label file for recordings has `file` and `label`"
            )
    by_name: dict[str, list[Path]] = {}
    for file in files:
        by_name.setdefault(file.name, []).append(file)
    entries: dict[Path, _Entry] = {}
    for line, cells in rows:
        row, where = dict(zip(header, map(str.strip, cells), strict=False)), f"{label_file}, line {line}"
        name = row.get("file", "").replace("\\", "/").removeprefix("./")
        found = [file for file in by_name.get(base_name(name), []) if f"/{file.absolute()}".endswith(f"/{name}")]
        if len(found) != 1:
            raise InputError(f"{where}: {name!r} names {len(found)} of the given recordings, and must name one")
        label = parse_label(row.get("label", ""), where)
        entry = entries.setdefault(found[0], _Entry(label, row.get(same_name(group or ""), "")))
        if entry.label != label:
            raise InputError(f"{where}: {name!r} is labelled both benign and malicious")
        if row.get("process"):
            entry.attackers.add(parse_guid(row["process"]))
    return entries


def _add(collector: Collector, recording: Recording, spec: str, name: str, entry: _Entry) -> None:
    """Unless the attacker is named, a malicious recording's attackers are the processes that show something."""
    acting = {snapshot.who.id for snapshot in recording.snapshots if load_spec(spec).shows_attack(snapshot.facts)}

    names = {
        key: {process.who.uid, str(process.who.pid), base_name(process.who.image).lower()}
        for key, process in recording.processes.items()
    }
    named = {key for key in names if names[key] & entry.attackers}
    if entry.label and (unmatched := entry.attackers.difference(*names.values())):
        raise InputError(f"{name}: no process in it is named {', '.join(sorted(unmatched))}")

    def label(process: Process) -> int | None:
        if not entry.label or load_spec(spec).whole_report:
            return entry.label
        if process.who.id in named:
            return 1
        if named:
            return None if any(one.id in named for one in process.ancestors) else 0
        in_sample = not recording.sample_trees or process.tree in recording.sample_trees
        return 1 if in_sample and process.who.id in acting else None

    notes = Notes(name, entry.group or name)
    collector.add(recording, label, notes)
    if entry.label and recording.processes and not any(map(label, recording.processes.values())):
        # No process in this malicious recording shows a sign. It counts as one missed attack.
        collector.add_case([{}], 1, notes)
