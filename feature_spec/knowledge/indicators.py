"""Indicators: patterns for signs that one event can show, as `specs/indicators/*.yaml` describes them."""

from functools import cache
from typing import Literal

import msgspec

from feature_spec.event import Event, Kind
from feature_spec.knowledge.bundled import SPECS, load_bundled

Grade = Literal["context", "weak", "medium", "strong"]

# The key that names what a clause looks at, and the events that have it. A clause with none is about a process start.
SUBJECTS: dict[str, tuple[Kind, ...]] = {
    "wrote": ("file_create", "file_write", "file_rename"),
    "read": ("file_read",),
    "registry": ("registry_set",),
    "registry_key": ("registry_create",),
    "address": ("network_connect",),
    "dns": ("dns_query",),
    "module": ("module_load",),
    "accessed": ("process_access",),
    "injected": ("process_inject",),
    "pipe": ("pipe_create",),
    "pipe_opened": ("pipe_connect",),
    "api": ("api_call",),
    "driver": ("driver_load",),
    "script": ("script_block",),
    "service": ("service_install",),
    "task": ("task_create",),
    "wmi": ("wmi_subscription",),
    "cleared": ("log_clear",),
    "account": ("account_change",),
    "group": ("group_change",),
    "directory": ("directory_access", "directory_change"),
    "share": ("share_access",),
    "ticket": ("ticket_request",),
    "threat": ("malware_detection",),
    "setting": ("setting_change",),
    "did": ("behaviour",),
}
TACTICS = (
    "execution",
    "persistence",
    "privilege_escalation",
    "defense_evasion",
    "credential_access",
    "discovery",
    "lateral_movement",
    "collection",
    "command_and_control",
    "impact",
)


class Indicator(msgspec.Struct, forbid_unknown_fields=True):
    """The pattern of one sign. docs/features.md describes each key."""

    name: str
    says: str
    grade: Grade
    example: str | dict[str, str]
    when: list[dict[str, str | list[str]]]
    attack: str = ""
    blatant: bool = False
    tactic: str = ""
    changes: bool = False

    def example_event(self) -> Event:
        """The documented example, as an event that must show this indicator."""
        given = {"command": self.example} if isinstance(self.example, str) else self.example
        command = given.get("command", "")
        event = Event("process_start", 0.0, image=given.get("image") or command.partition(" ")[0] or "tool.exe")
        event.command_line, event.parent_image = command, given.get("parent", "")
        event.user, event.original_name = given.get("user", ""), given.get("original_name", "")
        for subject in SUBJECTS.keys() & given.keys():
            event.kind, event.target, event.detail = SUBJECTS[subject][0], given[subject], given.get("detail", "")
        return event


@cache
def all_indicators() -> dict[str, Indicator]:
    """The bundled indicators, by name."""
    found = {}
    for path in sorted((SPECS / "indicators").glob("*.yaml")):
        document = load_bundled(f"indicators/{path.stem}")
        for indicator in msgspec.convert(document["indicators"], list[Indicator]):
            indicator.tactic = indicator.tactic or document["tactic"]
            found[indicator.name] = indicator
    return found
