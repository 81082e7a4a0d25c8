"""An overview is stored and published, so its text is masked and its size is bounded, wherever it came from."""

import math
import re
from collections import Counter
from typing import get_args

from msgspec.structs import replace

from feature_spec.overview import (
    MAX_ERRORS,
    MAX_OBSERVABLES_OF_A_KIND,
    MAX_TREE_PROCESSES,
    Configuration,
    Observable,
    ObservableKind,
    Overview,
    SecondOpinion,
)
from feature_spec.text.masking import mask_secrets, mask_value

CUT_MARK = "…"

_LONGEST_MASKED = 32_768
_LONGEST_VALUE = 512
_LONGEST_COMMAND = 2048
# The commands of a large tree share this many characters.
_ALL_COMMANDS = 150_000
_MOST_FAMILIES = 5
_MOST_DOMAINS = 8
_HASH_LENGTHS = {"sha256": 64, "sha1": 40, "md5": 32}


def fit_to_publish(overview: Overview) -> Overview:
    """The overview, masked and within its limits. Doing this twice changes nothing more."""
    processes = overview.processes[:MAX_TREE_PROCESSES]
    longest = min(_LONGEST_COMMAND, _ALL_COMMANDS // max(1, len(processes)))
    counts: Counter[str] = Counter()
    observables = []
    for one in sorted(overview.observables, key=lambda one: get_args(ObservableKind).index(one.kind)):
        counts[one.kind] += 1
        if counts[one.kind] <= MAX_OBSERVABLES_OF_A_KIND:
            observables.append(_observable(one))
    return Overview(
        sandbox_task=_text(overview.sandbox_task, 128),
        machine=_text(overview.machine, 128),
        gap=overview.gap,
        lacks_calls=overview.lacks_calls,
        errors=[_text(error, _LONGEST_VALUE) for error in overview.errors[:MAX_ERRORS]],
        opinion=overview.opinion and _opinion(overview.opinion),
        processes=[
            replace(
                one,
                uid=one.uid[:128],
                depth=min(max(one.depth, 0), MAX_TREE_PROCESSES),
                image=_text(one.image, 260),
                command_line=_text(one.command_line, longest),
            )
            for one in processes
        ],
        observables=observables,
        processes_left_out=_count(overview.processes_left_out) + len(overview.processes) - len(processes),
        observables_left_out=_count(overview.observables_left_out) + len(overview.observables) - len(observables),
        sha1=_hash(overview, "sha1"),
        md5=_hash(overview, "md5"),
        configurations=list(map(_configuration, overview.configurations[:_MOST_FAMILIES])),
    )


def _text(text: str, limit: int) -> str:
    masked = mask_secrets(text[:_LONGEST_MASKED])
    return masked if len(masked) <= limit else masked[: limit - 1] + CUT_MARK


def _count(count: int) -> int:
    return min(max(count, 0), 10**9)


def _opinion(opinion: SecondOpinion) -> SecondOpinion:
    score = opinion.score if opinion.score is not None and math.isfinite(opinion.score) else None
    families = tuple(_text(name, 64) for name in opinion.families[:_MOST_FAMILIES])
    detections = tuple(_text(title, 260) for title in opinion.detections[:_MOST_FAMILIES])
    return SecondOpinion(opinion.verdict, score, families, detections)


def _configuration(one: Configuration) -> Configuration:
    servers = one.servers[:MAX_OBSERVABLES_OF_A_KIND]
    return Configuration(_text(one.family, 64), tuple(_text(server, _LONGEST_VALUE) for server in servers))


def _hash(owner: Overview | Observable, name: str) -> str:
    digest = getattr(owner, name).strip().lower()
    return digest if re.fullmatch(f"[0-9a-f]{{{_HASH_LENGTHS[name]}}}", digest) else ""


def _observable(one: Observable) -> Observable:
    detail = mask_value(one.value, one.detail[:_LONGEST_MASKED]) if one.kind == "persistence" else one.detail
    return replace(
        one,
        value=_text(one.value, _LONGEST_VALUE),
        detail=_text(detail, 260),
        process=_text(one.process, 80),
        domains=tuple(_text(name, 260) for name in one.domains[:_MOST_DOMAINS]),
        **{name: _hash(one, name) for name in _HASH_LENGTHS},
    )
