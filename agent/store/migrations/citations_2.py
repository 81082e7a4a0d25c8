"""Format 2 kept a rule's title, author and techniques in front of its match's example, with a tab after each."""

from typing import TypeVar

from msgspec.structs import replace

from feature_spec.process import Citation, Process, Snapshot

Evidence = TypeVar("Evidence", Process, Snapshot)

RULE = "rule:"
_ALWAYS_ALERT = "rule_always_alerts"


def with_citations(old: Evidence) -> Evidence:
    """The same, with each rule as a citation, and only what met it as the example."""
    if old.citations:
        return old
    examples, citations = _unpacked(old.examples)
    return replace(old, examples=old.examples | examples, citations=tuple(citations))


def _unpacked(packed: dict[str, str]) -> tuple[dict[str, str], list[Citation]]:
    examples, citations = {}, []
    for fact, text in packed.items():
        if fact.startswith(RULE) or fact == _ALWAYS_ALERT:
            title, author, techniques, seen = [*text.split("\t", 3), "", "", ""][:4]
            examples[fact] = seen
            citations.append(Citation(fact, title, author, tuple(techniques.split())))
    return examples, citations
