"""Hides passwords, keys and tokens in text that is kept, stored or published.

Masked text decides whether two commands are the same, and analysts read it. So code and destinations stay visible,
and only what may be a secret is replaced. Masking twice changes nothing more, and time is linear in the text.
"""

from collections.abc import Callable
from functools import cache

import msgspec

from feature_spec.cache import cached
from feature_spec.event import Event
from feature_spec.text.masking import encoded_commands, headers, names, positions, programs, shapes, urls
from feature_spec.text.masking.draft import MASK, Draft, Finder, is_code_or_place
from feature_spec.text.patterns import automaton_of, byte_options

__all__ = ["MASK", "mask_event", "mask_record", "mask_secrets", "mask_value"]

# The first finder to claim a value decides where it ends, so those that know the most about it come first.
_FINDERS: list[Finder] = [
    *urls.FINDERS,
    *headers.FINDERS,
    *programs.FINDERS,
    *positions.FINDERS,
    *shapes.FINDERS,
    *names.FINDERS,
]
_ENCODED_HINT = len(_FINDERS)
# A secret's own quotes or operators can hide a later one until it is masked. Real commands settle in one pass.
_MAX_PASSES = 8
_ATTRIBUTE = "attributeldapdisplayname"


def mask_secrets(text: str) -> str:
    """The text with each secret replaced by `***`, and each encoded PowerShell command decoded and masked."""
    hints = _hints_in(text)
    return _masked(text, _ENCODED_HINT in hints) if hints else text


# A parent's command line comes again with each of its children.
@cached(128)
def _masked(text: str, may_be_encoded: bool) -> str:
    if may_be_encoded:
        text = encoded_commands.with_scripts(text, cache(_without_secrets))
    return _without_secrets(text)


def _without_secrets(text: str) -> str:
    for _ in range(_MAX_PASSES):
        draft = Draft(text)
        for hint in sorted(_hints_in(text) or ()):
            if hint != _ENCODED_HINT:
                _FINDERS[hint].hide(draft)
        text = draft.masked()
        if text == draft.text:
            break
    return text


def mask_value(key: str, value: str) -> str:
    """A registry value, masked. `key` is the value's full name, which may itself say that it is a secret."""
    if names.is_secret_registry_value(key, value) and not is_code_or_place(value):
        draft = Draft(value)
        draft.hide(0, len(value))
        value = draft.masked()
    return mask_secrets(value)


def mask_event(event: Event) -> Event:
    """A copy of the event to hand on, with its command lines, target, detail and record masked."""
    return msgspec.structs.replace(
        event,
        command_line=mask_secrets(event.command_line),
        parent_command_line=mask_secrets(event.parent_command_line),
        target=mask_secrets(event.target),
        detail=mask_value(event.target, event.detail) if event.kind == "registry_set" else mask_secrets(event.detail),
        record=mask_record(event.record) if event.record else None,
        line=0,
        record_id=0,
    )


def mask_record(record: dict[str, str]) -> dict[str, str]:
    """A copy of the fields that an event keeps for rules, masked."""
    masked = {name: mask_value(name, value) for name, value in record.items()}
    for name, key in (("details", "targetobject"), ("newvalue", "objectvaluename"), ("attributevalue", _ATTRIBUTE)):
        if name in record:
            masked[name] = mask_value(record.get(key, "password"), record[name])
    if arguments := [name for name in record if name[:1] == "a" and name[1:].isdigit()]:
        # auditd gives each argument a field, which parts a secret from the option that gives it away.
        command = f" {mask_secrets(' '.join(record[name] for name in arguments))} "
        masked |= {name: MASK for name in arguments if f" {record[name]} " not in command}
    return masked


def _hints_in(text: str) -> list[int] | None:
    return _hint_search()(text.encode(errors="replace")) if text else None


@cache
def _hint_search() -> Callable[[bytes], list[int] | None]:
    """One RE2 pass tells which finders have anything to look at. For most text, none has."""
    hints = [*(finder.hint for finder in _FINDERS), encoded_commands.HINT]
    return automaton_of(hints, byte_options(case_sensitive=False)).Match
