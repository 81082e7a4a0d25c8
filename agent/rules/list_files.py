"""A list or a threat feed as one rule, and the account of what is in it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from agent.presentation import counted, timestamp
from agent.rules.feeds.intake import Intake, TooMany
from agent.rules.feeds.json_feeds import OTHER_FORMATS, documents_in, is_json, read_json
from agent.rules.feeds.text import TextReader
from agent.rules.parsed import MAX_LIST_ENTRIES, Note, Parsed, one_line
from feature_spec.rules.lists import condition_of
from feature_spec.rules.rule import LIST_ID, Listed, Rule

_XML = re.compile(r"\s*<(?:\?xml|[\w:]+[\s>])")
_OTHER_RULES = {
    "Snort or Suricata": re.compile(r"^(?:alert|drop|pass|reject) \w+ .*[-<]> .*\(", re.MULTILINE),
    "YARA": re.compile(r"^(?:private |global )*rule \w+[\w :]*\s*\{", re.MULTILINE),
}
_PLURALS = {"hash": "hashes", "address": "addresses"}


def compile_list(lines: Sequence[str], name: str, is_allow_list: bool = False) -> Parsed:
    """A file as one rule. A value that is no entry costs only itself."""
    file_name = one_line(PurePosixPath(name).name, 100)
    intake = Intake(is_allow_list)
    rule_id = f"{LIST_ID}{file_name.replace(' ', '_').replace('|', '_')}"
    rule = Rule(rule_id, file_name, "critical", listed=intake.listed, condition=condition_of(rule_id))
    try:
        complaint = _read(lines, rule, intake)
        notes = intake.finish()
    except TooMany:
        return Parsed(notes=[Note("broken", "", f"it has more than the limit of {MAX_LIST_ENTRIES:,} entries")])
    except ValueError as error:
        return Parsed.failed(str(error))
    if not intake.listed:
        if intake.withdrawn:
            # Named as a rule that is left out, so that it is not taken for a spoilt download.
            return Parsed(notes=[Note(note.kind, "", note.reason, file_name, count=note.count) for note in notes])
        why = "".join(f"; {note.reason}" for note in notes[:3])
        return Parsed(notes=[Note("unused", "", f"it holds no rule, hash, domain or address{why}")])
    if complaint:
        return Parsed(notes=[Note("broken", "", complaint)])
    rule.tactic = "execution" if intake.listed.hashes else "command_and_control"
    return Parsed([rule], notes)


def _read(lines: Sequence[str], rule: Rule, intake: Intake) -> str:
    """Returns why it is no list after all, or nothing. Raises ValueError if it cannot be read."""
    head = "".join(line[:4096] for line in lines[:100])
    if _XML.match(head):
        raise ValueError(f"it is XML, such as STIX 1 or OpenIOC, which is not read; {OTHER_FORMATS}")
    if is_json(head):
        read_json(documents_in("".join(lines)), intake)
        return ""
    for language, pattern in _OTHER_RULES.items():
        if pattern.search(head):
            raise ValueError(f"it holds {language} rules, which are not read")
    reader = TextReader(lines, rule, intake)
    reader.read()
    return reader.why_no_list()


def taken_from(listed: Listed) -> str:
    """How many entries of each kind came from each part of a file."""
    return "; ".join(
        f"{', '.join(counted(count, noun, _PLURALS.get(noun, '')) for noun, count in counts.items())} from {source}"
        for source, counts in listed.sources.items()
    )


def notes_on_expiry(rules: Sequence[Rule], now: float) -> Iterator[Note]:
    """A compiled list keeps its expired entries, since it is cached. They match nothing."""
    for rule in rules:
        if rule.listed and (expired := [pair for pair in rule.listed.expiry.items() if pair[1] <= now]):
            (entry, until), more = expired[0], f" and {len(expired) - 1:,} more" if expired[1:] else ""
            yield Note("unused", rule.file, f"`{entry}`{more}: it expired on {timestamp(until)}", count=len(expired))
