"""Users' indicators, in the form of the bundled ones. Whatever could never match is an error."""

import re
from typing import Any

import msgspec
import re2

from agent.rules.parsed import checked_flag, checked_id, one_line, suggestion, techniques_in
from agent.rules.sigma_conditions import re2_reason
from feature_spec.event import program_name
from feature_spec.knowledge.indicators import SUBJECTS, TACTICS, Indicator, all_indicators
from feature_spec.knowledge.matching import Matcher
from feature_spec.process import Identity, Process
from feature_spec.rules.rule import Rule
from feature_spec.sign import Level

_MAX_PATTERN_SIZE = 5000

_LEVELS: dict[str, Level] = {"context": "informational", "weak": "low", "medium": "medium", "strong": "high"}
_OWN_KEYS = ("author", "always_alert")
_FILE_KEYS = ("indicators", "tactic", *_OWN_KEYS)
_ACTOR_KEYS = ("image", "program")
_PIPELINE_KEYS = ("runs", "under", "starts")
_START_KEYS = ("command", *_PIPELINE_KEYS, "line", "raw", "parent", "user", "renamed")
_EXAMPLE_KEYS = ("command", "image", "parent", "user", "original_name", "detail", *SUBJECTS)
# Escapes, flags and classes, in which a capital is not a letter to be matched.
_NOT_LETTERS = re.compile(r"\\[pPx]\{[^}]*\}|\\x..|\\.|\(\?P<\w+>|\[[^\]]*\]")


def file_defaults(document: dict[str, Any]) -> dict[str, Any]:
    """What a file says of all its indicators. Raises ValueError."""
    _require_known(document, _FILE_KEYS, "an indicator file")
    if not isinstance(document["indicators"], list):
        raise ValueError("`indicators` must be a list")
    return {key: value for key, value in document.items() if key != "indicators"}


def compile_indicator(given: object, defaults: dict[str, Any]) -> Rule:
    """One entry under `indicators`. Raises ValueError."""
    if not isinstance(given, dict):
        raise ValueError("an indicator must be a map with `name`, `says`, `grade` and `when`")
    _require_known(given, (*Indicator.__struct_fields__, *_OWN_KEYS), "an indicator")
    given = {"example": ""} | defaults | given
    author, always_alert = given.pop("author", ""), checked_flag(given.pop("always_alert", False), "always_alert")
    if given.get("grade", "weak") not in list(_LEVELS):
        raise ValueError(f"`grade` must be one of {', '.join(_LEVELS)}")
    try:
        indicator = msgspec.convert(given, Indicator)
    except msgspec.ValidationError as error:
        raise ValueError(str(error).replace("`$.", "`").replace("Object missing required field", "it lacks")) from error
    tactic = indicator.tactic.lower().replace("-", "_").replace(" ", "_") or "execution"
    if tactic not in (*TACTICS, *{one.tactic for one in all_indicators().values()}):
        raise ValueError(f"`{one_line(tactic, 40)}` is not a tactic; the tactics are {', '.join(TACTICS)}")
    if indicator.attack and not techniques_in([indicator.attack]):
        raise ValueError("`attack` must be an ATT&CK id, such as T1059.001")
    if not indicator.when:
        raise ValueError("`when` is empty")
    for conditions in indicator.when:
        _check_conditions(conditions)
    indicator.when = [one for conditions in indicator.when for one in _also_on_whole_line(conditions)]
    _check_example(indicator)
    return Rule(
        checked_id(indicator.name),
        one_line(indicator.says),
        "critical" if indicator.blatant and indicator.grade == "strong" else _LEVELS[indicator.grade],
        one_line(author, 512),
        tactic=tactic if tactic in TACTICS else "execution",
        techniques=techniques_in([indicator.attack]),
        always_alert=always_alert,
        indicator=indicator,
    )


def _also_on_whole_line(conditions: dict[str, str | list[str]]) -> list[dict[str, str | list[str]]]:
    """A user's `command` may name a launcher or a program's folder, which no pipeline holds."""
    if any(key.removeprefix("unless_") in _PIPELINE_KEYS for key in conditions):
        return [conditions]
    whole = {key.replace("command", "whole"): patterns for key, patterns in conditions.items()}
    if "command" not in conditions:
        return [whole]
    return [whole, conditions | {key: patterns for key, patterns in whole.items() if key != "whole"}]


def _require_known(given: dict[Any, Any], known: tuple[str, ...], what: str) -> None:
    for key in given:
        if key not in known:
            hint = suggestion(str(key).lower(), known) or f"; the keys are {', '.join(known)}"
            raise ValueError(f"`{one_line(key, 40)}` is not a key of {what}{hint}")


def _check_conditions(conditions: dict[str, str | list[str]]) -> None:
    plain = (*_START_KEYS, *_ACTOR_KEYS, *SUBJECTS, "detail")
    _require_known(conditions, (*plain, *(f"unless_{key}" for key in plain)), "a rule under `when`")
    subjects = [key for key in conditions if key in SUBJECTS]
    allowed = (*_ACTOR_KEYS, subjects[0], "detail") if subjects else (*_ACTOR_KEYS, *_START_KEYS)
    for key, patterns in conditions.items():
        if key.removeprefix("unless_") not in allowed:
            event = f"an event with `{subjects[0]}`" if subjects else "a process start"
            raise ValueError(f"`{key}` cannot be tested on {event}, which has {', '.join(allowed)}")
        if patterns == []:
            raise ValueError(f"`{key}` has no pattern")
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            _check_pattern(key, pattern)
    if all(key.startswith("unless_") for key in conditions):
        raise ValueError("a rule under `when` needs a key that must match")


def _check_pattern(key: str, pattern: str) -> None:
    options = re2.Options()
    options.encoding, options.log_errors = re2.Options.Encoding.LATIN1, False
    try:
        size = re2.compile(pattern.encode(), options).programsize
    except re2.error as error:
        raise ValueError(f"the pattern of `{key}` is not valid in RE2: {re2_reason(error)}") from error
    if size > _MAX_PATTERN_SIZE:
        raise ValueError(f"the pattern of `{key}` is too large; split it, or use a list or a Sigma rule")
    name = key.removeprefix("unless_")
    if name == "raw":
        return
    if "(?i" not in pattern and any(map(str.isupper, _NOT_LETTERS.sub("", pattern))):
        raise ValueError(f"`{key}` sees text in lower case, so the capitals in its pattern can never match")
    if name != "user" and "\\\\" in re.sub(r"\[[^\]]*\]", "", pattern):
        raise ValueError(f"`{key}` sees paths with forward slashes, so a backslash can never match")
    if (
        name in ("program", "parent", "renamed", "runs", "under")
        and program_name(pattern) != pattern.lower().rpartition("\\")[2]
    ):
        raise ValueError(f"`{key}` sees a program's name alone, without its folder and without .exe")


def _check_example(indicator: Indicator) -> None:
    if not indicator.example:
        return
    if isinstance(indicator.example, dict):
        _require_known(indicator.example, _EXAMPLE_KEYS, "an example")
    event = indicator.example_event()
    if not Matcher([indicator]).shown_by(event, Process(Identity("", image=event.image), "", "")):
        raise ValueError("it does not match its own `example`")
