"""Masks what an earlier release stored as this one would have.

Text without a secret stays as it is, to the letter, since it decides which repeats a label covers.
"""

import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from agent.detection.case import Case, decode_case
from agent.presentation import safe_json
from agent.store import processes, reports
from agent.store.database import Database
from agent.store.migrations.citations_2 import RULE, Evidence, with_citations
from feature_spec.event import Sample
from feature_spec.process import DETAIL_SEPARATORS, Act, Identity, KeptEvent, Process, Snapshot
from feature_spec.sandbox.publishing import fit_to_publish
from feature_spec.text.masking import MASK, mask_secrets, mask_value
from feature_spec.text.masking.encoded_commands import script_in, without_encodings

_REGISTRY_KEY = re.compile(r"HK[A-Z_]{1,20}\\|\\REGISTRY\\", re.IGNORECASE)


def mask_again(database: Database) -> None:
    """Mask all stored evidence. `agent.triage.upgrade` must follow, to work out what is derived from it."""
    processes.change_all(database, _mask_process)
    if rewrite(database, "case_bodies", "body", _mask_body):
        # A text that is only replaced would linger in the search's index.
        database.execute("DELETE FROM finding_text")
        database.execute("INSERT INTO finding_text (finding_text) VALUES ('rebuild')")
    rewrite(database, "labels", "body", _mask_body, "body IS NOT NULL")
    rewrite(database, "sample", "snapshot", _mask_stored_snapshot)
    _mask_reports(database)
    rewrite(database, "suppressions", "command", _mask_pattern)
    rewrite(database, "rejections", "explanation", mask_secrets)
    rewrite(database, "journal", "line", lambda line: _mask_json(line) + b"\n")
    # What is retained is signed, and holds no command.
    rewrite(database, "outbox", "payload", _mask_json, "NOT retain")


def rewrite(database: Database, table: str, column: str, change: Callable[[Any], Any], condition: str = "1") -> bool:
    """Change a column, row by row. True if any value is now different."""
    has_changed = False
    for row_id in database.column(f"SELECT rowid FROM {table} WHERE {condition}"):
        value = database.value(f"SELECT {column} FROM {table} WHERE rowid = ?", row_id)
        if (changed := change(value)) != value:
            database.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (changed, row_id))
            has_changed = True
    return has_changed


def mask_case(case: Case) -> Case:
    """The case, masked as today."""
    snapshot = _mask_snapshot(case.snapshot)
    pushes = [(mask_fact(fact), push) for fact, push in case.pushes]
    return replace(
        case,
        snapshot=snapshot,
        pushes=[one for one in pushes if one[0] in snapshot.facts],
        # One of the words may have been the secret.
        word_pushes=case.word_pushes if snapshot == with_citations(case.snapshot) else [],
        uncut_commands={key: _mask_command(command) for key, command in case.uncut_commands.items()},
    )


def _mask_sample(sample: Sample) -> Sample:
    """A task's URL could hold a secret."""
    return replace(sample, name=mask_secrets(sample.name), link=mask_secrets(sample.link))


def mask_fact(name: str) -> str:
    """A provenance fact's name holds text from the telemetry."""
    view, colon, value = name.partition(":")
    return name if name.startswith(RULE) else view + colon + mask_secrets(value)


def _mask_process(old: Process) -> Process:
    sampled = {kind: tuple(map(mask_secrets, targets)) for kind, targets in old.sampled.items()}
    return replace(_mask_evidence(old), sampled=sampled)


def _mask_reports(database: Database) -> None:
    for record in filter(None, (reports.find(database, task) for task in reports.all_tasks(database))):
        task, grounds = record.task, reports.grounds(database, record.task)
        reports.save(
            database,
            replace(record, name=mask_secrets(record.name), link=mask_secrets(record.link)),
            list(map(mask_case, reports.tree(database, task))),
            fit_to_publish(reports.overview(database, task)),
            replace(grounds, reasons=list(map(mask_secrets, grounds.reasons))),
        )


def _mask_body(body: bytes) -> bytes:
    return msgspec.json.encode(mask_case(decode_case(body)))


def _mask_stored_snapshot(stored: bytes) -> bytes:
    return msgspec.json.encode(_mask_snapshot(msgspec.json.decode(stored, type=Snapshot)))


def _mask_snapshot(snapshot: Snapshot) -> Snapshot:
    sample = snapshot.sample and _mask_sample(snapshot.sample)
    return replace(_mask_evidence(snapshot), sample=sample, script=_mask_command(snapshot.script))


def _mask_evidence(old: Evidence) -> Evidence:
    """The fields that a process and its snapshots share."""
    old = with_citations(old)
    return replace(
        old,
        who=_mask_identity(old.who),
        ancestors=tuple(map(_mask_identity, old.ancestors)),
        facts={mask_fact(name): count for name, count in old.facts.items()},
        examples={fact: _mask_example(text) for fact, text in old.examples.items()},
        acts=tuple(map(_mask_act, old.acts)),
        timeline=tuple(map(_mask_event, old.timeline)),
        planted=tuple(replace(plant, what=_mask_command(plant.what)) for plant in old.planted),
    )


def _mask_identity(who: Identity) -> Identity:
    return replace(who, command_line=_mask_command(who.command_line))


def _mask_act(act: Act) -> Act:
    return replace(act, example=_mask_example(act.example), uncut=_mask_command(act.uncut))


def _mask_event(kept: KeptEvent) -> KeptEvent:
    return replace(kept, target=_mask_command(kept.target), detail=_mask_command(kept.detail))


def _mask_example(example: str) -> str:
    """A registry value's name is not read together with what follows it."""
    key, separator, value = example.partition(DETAIL_SEPARATORS["registry_set"])
    return key + separator + mask_value(key, value) if _REGISTRY_KEY.match(key) else _mask_command(example)


def _mask_command(command: str) -> str:
    script = script_in(command)
    return mask_secrets(command if mask_secrets(script) == script else without_encodings(command))


def _mask_pattern(pattern: str) -> str:
    """A command that was copied from a finding goes on fitting it. A mask would widen a pattern with wildcards."""
    return pattern if "*" in pattern.replace(MASK, "") else _mask_command(pattern)


def _mask_json(message: bytes) -> bytes:
    def masked(value: object) -> object:
        if isinstance(value, dict):
            return {mask_fact(key): masked(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [masked(inner) for inner in value]
        return _mask_example(value) if isinstance(value, str) else value

    return safe_json(msgspec.json.encode(masked(msgspec.json.decode(message))))
