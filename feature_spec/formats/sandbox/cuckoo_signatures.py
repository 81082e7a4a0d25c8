"""The signatures of a Cuckoo or CAPE report."""

import re
from collections import defaultdict
from typing import Any

from feature_spec.formats.sandbox.report_parts import Parts, anything, values
from feature_spec.formats.sandbox.report_values import pid_in, score_in, techniques_in, texts_at
from feature_spec.reading.bounds import bound_field
from feature_spec.reading.values import dig, objects_at, text_of
from feature_spec.sandbox.run import Signature
from feature_spec.sandbox.signatures import lower
from feature_spec.sign import Level

SIGNATURE_PARTS: dict[str, Parts] = {
    "signatures": values("name description severity confidence families ttps")
    | {"ttp": anything(1), "marks": anything(1), "data": anything(1), "new_data": {"process": values("process_id")}},
    "ttps": values("signature ttp ttps"),
}
# Both show a severity of 3 in red, but harmless samples reach it too.
_LEVEL_FROM: tuple[tuple[int, Level], ...] = ((4, "high"), (3, "medium"), (2, "low"), (0, "informational"))
_SURE_FROM = 50
_MOST_MARKS = 200
# Older releases name the process that acted only in words: `a.exe(12) -> b.exe(34)`, `a.exe, PID 12`.
_ACTOR = re.compile(r"\.exe ?\((\d{1,10})\) ->|, PID (\d{1,10})$|^Process (\d{1,10}) ")
_NO_SUBJECT = frozenset({"type", "category", "pid", "cid"})


def signatures_in(record: dict[str, Any]) -> list[Signature]:
    """All of them, whether they describe behaviour or name a threat."""
    techniques: dict[str, list[str]] = defaultdict(list)
    for entry in objects_at(record, "ttps"):
        techniques[text_of(entry.get("signature"))] += (*texts_at(entry, "ttp"), *texts_at(entry, "ttps"))
    named = ((text_of(entry.get("name")), entry) for entry in objects_at(record, "signatures"))
    return [_signature(name, entry, techniques[name]) for name, entry in named if name or entry.get("description")]


def _signature(name: str, entry: dict[str, Any], listed: list[str]) -> Signature:
    severity, confidence = score_in(entry.get("severity")) or 0, score_in(entry.get("confidence"))
    level = next(level for lowest, level in _LEVEL_FROM if severity >= lowest)
    marks = [*objects_at(entry, "marks"), *objects_at(entry, "data")][:_MOST_MARKS]
    mentions = [
        bound_field(text_of(value))
        for mark in marks
        for key, value in mark.items()
        if value and isinstance(value, str) and key not in _NO_SUBJECT
    ]
    pids = [text_of(mark["pid"]) for mark in marks if "pid" in mark]
    pids += [text_of(dig(one, "process", "process_id")) for one in objects_at(entry, "new_data")[:_MOST_MARKS]]
    pids += ["".join(found.groups("")) for found in map(_ACTOR.search, mentions) if found]
    own = list(entry["ttp"]) if isinstance(entry.get("ttp"), dict) else texts_at(entry, "ttp")
    title = bound_field(text_of(entry.get("description")).strip() or name)
    return Signature(
        bound_field(name) or title,
        title,
        level if confidence is None or confidence >= _SURE_FROM else lower(level),
        techniques_in([*own, *texts_at(entry, "ttps"), *listed[:_MOST_MARKS]]),
        families=tuple(texts_at(entry, "families")),
        pids=list(filter(None, map(pid_in, dict.fromkeys(pids)))),
        mentions=mentions,
    )
