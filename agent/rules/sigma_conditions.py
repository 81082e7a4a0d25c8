"""Sigma's detections, as pySigma parses them, compiled to our own conditions."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import re2
from sigma import conditions, types
from sigma.rule import SigmaDetections

from agent.rules.parsed import MAX_VALUE_CHARACTERS, MAX_VALUES_IN_RULE, Unused
from feature_spec.rules.rule import (
    ANY_FIELD,
    END,
    START,
    Check,
    Condition,
    Test,
    field_name,
    joined,
    negation,
    size_of,
)
from feature_spec.rules.scanner import pattern_options

_MAX_CONDITION_CHARACTERS = 4096
_MAX_BRACKETS = 10
_TOO_MANY_VALUES = f"it expands to more than the limit of {MAX_VALUES_IN_RULE:,} values"
_ANY, _ONE = types.SpecialChars.WILDCARD_MULTI, types.SpecialChars.WILDCARD_SINGLE
_FLAGS = {"IGNORECASE": "i", "MULTILINE": "m", "DOTALL": "s"}
_COMPARISONS = {
    (False, False): "",
    (True, False): "startswith",
    (False, True): "endswith",
    (True, True): "__contains__",
}


def compile_detection(detection: object) -> Condition:
    """A rule's `detection`, or a filter's. Raises ValueError, Unused or one of pySigma's errors."""
    if not isinstance(detection, dict):
        raise ValueError("`detection` must be a map of selections with a `condition`")
    detection = {str(name): value for name, value in detection.items()}
    _refuse_runaway(detection)
    detections = SigmaDetections.from_dict(detection)
    compiler = _Compiler(detections)
    return joined(False, [compiler.compile(one.parse(postprocess=False)) for one in detections.parsed_condition])


def _refuse_runaway(detection: dict[str, Any]) -> None:
    """Before pySigma sees it, since some modifiers multiply values and deep brackets take it very long."""
    given = detection.get("condition", "")
    texts = given if isinstance(given, list) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("`condition` must be text")
    if sum(map(len, texts)) > _MAX_CONDITION_CHARACTERS:
        raise ValueError(f"its condition is longer than the limit of {_MAX_CONDITION_CHARACTERS:,} characters")
    if any("|" in text for text in texts) or "timeframe" in detection:
        raise ValueError("`| count()`, `near` and `timeframe` are Sigma's old syntax; write a correlation instead")
    if max(accumulate({"(": 1, ")": -1}.get(one, 0) for one in "".join(texts)), default=0) > _MAX_BRACKETS:
        raise ValueError(f"its condition has brackets nested deeper than the limit of {_MAX_BRACKETS}")
    if sum(_expansions(list(detection.values()), [])) > MAX_VALUES_IN_RULE:
        raise ValueError(_TOO_MANY_VALUES)


def _expansions(value: object, modifiers: list[str]) -> Iterator[int]:
    if isinstance(value, dict):
        for key, inner in value.items():
            modifiers = str(key).split("|")[1:]
            if len(set(modifiers)) < len(modifiers):
                raise ValueError(f"`{str(key)[:80]}` has a modifier twice")
            yield from _expansions(inner, modifiers)
    elif isinstance(value, list):
        for inner in value:
            yield from _expansions(inner, modifiers)
    elif not isinstance(value, str | int | float | None):
        raise ValueError(f"YAML reads {str(value)[:40]} as a {type(value).__name__}; put it in quotes")
    elif len(text := str(value)) > MAX_VALUE_CHARACTERS:
        raise ValueError(f"a value is longer than the limit of {MAX_VALUE_CHARACTERS:,} characters")
    else:
        dashes = min(3, len(re.findall(r"\B[-/]\b", text))) if "windash" in modifiers else 0
        yield 5**dashes * (3 if "base64offset" in modifiers else 1)


class _Compiler:
    def __init__(self, detections: SigmaDetections) -> None:
        self._detections = detections
        self._selections: dict[str, Condition] = {}
        self._values = 0

    def compile(self, node: Any) -> Condition:
        if isinstance(node, conditions.ConditionIdentifier):
            return self._selection(node.identifier)
        if isinstance(node, conditions.ConditionSelector):
            named = node.resolve_referenced_detections(self._detections)
            if not named:
                raise ValueError(f"its condition names `{node.pattern}`, and no selection is called so")
            return joined(node.cond_class is conditions.ConditionAND, [self.compile(one) for one in named])
        if isinstance(node, conditions.ConditionNOT):
            return negation(self.compile(node.args[0]))
        if isinstance(node, conditions.ConditionAND | conditions.ConditionOR):
            return joined(isinstance(node, conditions.ConditionAND), [self.compile(one) for one in node.args])
        if isinstance(node, conditions.ConditionFieldEqualsValueExpression):
            return _test(field_name(node.field), node.value)
        return _test(ANY_FIELD, node.value)

    def _selection(self, name: str) -> Condition:
        if name not in self._selections:
            if name not in self._detections.detections:
                raise ValueError(f"its condition names `{name}`, and no selection is called so")
            self._selections[name] = self.compile(self._detections[name].postprocess(self._detections))
        self._values += size_of(self._selections[name])
        if self._values > MAX_VALUES_IN_RULE:
            raise ValueError(_TOO_MANY_VALUES)
        return self._selections[name]


def _test(field: str, value: Any) -> Condition:
    if isinstance(value, types.SigmaExpansion):
        return joined(False, [_test(field, one) for one in value.values])
    if isinstance(value, types.SigmaString | types.SigmaRegularExpression) and value.contains_placeholder():
        raise Unused("it has a placeholder (`expand`); put your own values in its place")
    if isinstance(value, types.SigmaString):
        return _text_test(field, list(value.iter_parts()), isinstance(value, types.SigmaCasedString))
    if isinstance(value, types.SigmaNull | types.SigmaExists):
        return Test(field, checks=[Check("absent")], negated=isinstance(value, types.SigmaExists) and value.exists)
    if isinstance(value, types.SigmaBool):
        return joined(False, [_text_test(field, [text]) for text in (str(value.boolean), str(int(value.boolean)))])
    if type(value) is types.SigmaNumber:
        # YAML turns 0x10 into 16, while Windows writes masks in hex.
        is_whole = isinstance(value.number, int) and field not in (ANY_FIELD, "eventid")
        spellings = [str(value.number), *([hex(int(value.number))] if is_whole else [])]
        return joined(False, [_text_test(field, [text]) for text in spellings])
    return Test(field, checks=[_check(value)])


def _check(value: Any) -> Check:
    if isinstance(value, types.SigmaRegularExpression):
        flags = "".join(sorted(_FLAGS[flag.name] for flag in value.flags))
        return _regex(f"(?{flags}){value.to_plain()}" if flags else value.to_plain())
    if isinstance(value, types.SigmaCIDRExpression):
        return Check("network", str(value.network))
    if isinstance(value, types.SigmaFieldReference):
        return Check("field", field_name(value.field), _COMPARISONS[value.starts_with, value.ends_with])
    is_comparison = isinstance(value, types.SigmaCompareExpression)
    number, operator = (value.number, value.op.name.lower()) if is_comparison else (value, "eq")
    if isinstance(number, types.SigmaTimestampPart):
        return Check("time", str(number.number), f"{number.timestamp_part.name.lower()} {operator}")
    return Check("number", str(number.number), operator)


def _regex(pattern: str, literal: str = "") -> Check:
    try:
        re2.compile(pattern.encode(), pattern_options())
    except re2.error as error:
        raise ValueError(f"RE2 cannot compile `{pattern[:60]}`: {re2_reason(error)}") from error
    return Check("regex", pattern, literal)


def re2_reason(error: Exception) -> str:
    """What RE2 said, which it gives as bytes."""
    reason = error.args[0]
    return reason.decode(errors="replace") if isinstance(reason, bytes) else str(reason)


def _text_test(field: str, parts: list[Any], is_cased: bool = False) -> Test:
    """Text with wildcards only at its ends is a literal. Any other is a pattern that waits for its longest piece."""
    parts = [_ANY, *parts, _ANY] if field == ANY_FIELD else parts
    start, end = ("" if parts[:1] == [_ANY] else START), ("" if parts[-1:] == [_ANY] else END)
    kept = [place for place, part in enumerate(parts) if part is not _ANY]
    parts = parts[kept[0] : kept[-1] + 1] if kept else []
    pieces = [start]
    for part in parts:
        if isinstance(part, str):
            pieces[-1] += part.lower()
        else:
            pieces.append("")
    pieces[-1] += end
    if len(pieces) == 1 and not is_cased:
        return Test(field, [pieces[0] or START])
    body = "".join(re2.escape(part) if isinstance(part, str) else "." if part is _ONE else ".*" for part in parts)
    pattern = f"(?s{'' if is_cased else 'i'}){'^' if start else ''}{body}{'$' if end else ''}"
    return Test(field, checks=[_regex(pattern, max(pieces, key=len) or START)])
