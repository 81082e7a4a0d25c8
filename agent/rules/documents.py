"""One file's bytes to rules. Each YAML document is read alone, so that a bad one costs no other."""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import yaml
from sigma.exceptions import SigmaError
from sigma.rule.base import check_alias_expansion

from agent.rules.indicator_files import compile_indicator, file_defaults
from agent.rules.list_files import compile_list
from agent.rules.parsed import MAX_RULE_FILE_BYTES, Note, Parsed, Unused, one_line
from agent.rules.sigma_rules import compile_sigma, doubts_about, withdrawn_status
from feature_spec.errors import InputError
from feature_spec.rules.rule import Rule
from feature_spec.text.user_files import MAX_YAML_NESTING, text_lines

YAML_ENDINGS = (".yml", ".yaml")

_RULE_KEYS = frozenset({"detection", "logsource", "correlation", "filter", "action"})
# In YAML, or in JSON. Feeds in JSON have keys such as `indicators` and `detection` too.
_LOOKS_LIKE_RULES = re.compile(
    r'^(detection|correlation|logsource|indicators):|"(logsource|correlation)"\s*:\s*\{|"says"\s*:', re.M
)
_DOCUMENT_START = re.compile(r"^---(?=\s|$)", re.MULTILINE)


def parse_file(name: str, data: bytes) -> Parsed:
    """The rules in a file that is called `name`. Neither they nor the notes name the file yet."""
    try:
        lines = list(text_lines(io.BytesIO(data)))
    except InputError as error:
        return Parsed(notes=[Note("broken", "", str(error))])
    text = "".join(lines)
    if not name.lower().endswith(YAML_ENDINGS) and not _LOOKS_LIKE_RULES.search(text[:MAX_RULE_FILE_BYTES]):
        return compile_list(lines, name)
    if len(data) > MAX_RULE_FILE_BYTES:
        return Parsed(notes=[Note("broken", "", f"it is larger than the limit of {MAX_RULE_FILE_BYTES >> 20} MiB")])
    parsed, shared, previous = Parsed(), dict[str, Any](), dict[str, Any]()
    for document in _documents(text, parsed.notes):
        if not isinstance(document, dict):
            parsed.notes.append(Note("unused", "", "it is YAML, but not a rule"))
        elif (action := document.pop("action", None)) in ("global", "reset"):
            shared = document if action == "global" else {}
        else:
            previous = _merged(previous if action == "repeat" else shared, document)
            _read_document(previous, parsed)
    if not parsed.rules and not parsed.notes:
        parsed.notes.append(Note("unused", "", "it holds no rule"))
    return parsed


def _read_document(document: dict[str, Any], parsed: Parsed) -> None:
    if "indicators" in document:
        try:
            defaults = file_defaults(document)
        except ValueError as error:
            parsed.notes.append(Note("broken", "", str(error)))
            return
        for number, entry in enumerate(document["indicators"], 1):
            name = entry.get("name") if isinstance(entry, dict) else None
            _add(partial(compile_indicator, entry, defaults), name or f"indicator {number}", name, parsed)
    elif not _RULE_KEYS.isdisjoint(document) or {"title", "level"} <= document.keys() or withdrawn_status(document):
        if rule := _add(partial(compile_sigma, document), document.get("title"), document.get("id"), parsed):
            parsed.notes += [Note("doubtful", "", doubt, rule.title) for doubt in doubts_about(rule, document)]
    elif "tactic" in document or "when" in document:
        parsed.notes.append(Note("broken", "", "an indicator file needs a list under the key `indicators`"))
    else:
        parsed.notes.append(Note("unused", "", "it is YAML, but has no `detection`, `correlation` or `indicators`"))


def _add(compile_rule: Callable[[], Rule], title: object, rule_id: object, parsed: Parsed) -> Rule | None:
    name = one_line(title)
    try:
        parsed.rules.append(compile_rule())
    except (Unused, ValueError) as error:
        reason, its_id = one_line(error, 600), one_line(rule_id)
        parsed.notes.append(Note("unused" if isinstance(error, Unused) else "broken", "", reason, name, its_id))
        return None
    return parsed.rules[-1]


def _merged(shared: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Sigma's older collections share parts of a rule between documents."""
    both = {key for key in shared.keys() & own.keys() if isinstance(shared[key], dict) and isinstance(own[key], dict)}
    return shared | own | {key: _merged(shared[key], own[key]) for key in both}


def _documents(text: str, notes: list[Note]) -> Iterator[object]:
    line = 1
    for part in _DOCUMENT_START.split(text):
        try:
            if not part.startswith("%") and (document := _load(part)) is not None:
                yield document
        except yaml.MarkedYAMLError as error:
            where = line + (error.problem_mark.line if error.problem_mark else 0)
            notes.append(Note("broken", "", f"line {where}: not valid YAML: {one_line(error.problem)}"))
        except (yaml.YAMLError, SigmaError, ValueError, TypeError, AttributeError, LookupError) as error:
            notes.append(Note("broken", "", f"from line {line}: {one_line(error)}"))
        line += part.count("\n")


def _load(text: str) -> object:
    depth, has_alias = 0, False
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        has_alias |= isinstance(event, yaml.AliasEvent)
        if depth > MAX_YAML_NESTING:
            raise ValueError(f"it is nested deeper than the limit of {MAX_YAML_NESTING}")
    document = yaml.load(text, _Loader)
    if has_alias:
        check_alias_expansion(document)
    return document


class _Loader(yaml.CSafeLoader):
    """Refuses a repeated key, which would replace the first. Dates stay text, as they are in a record."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"the key `{key.value}` is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        # Merges of merges double at each step, before any alias could be counted.
        if len(node.value) > 10_000:
            raise ValueError("a map has more than the limit of 10,000 keys")


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)
