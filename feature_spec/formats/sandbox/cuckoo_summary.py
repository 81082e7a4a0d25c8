"""What Cuckoo and CAPE sum up beside the calls. It stands in where a report has none, as in lite.json."""

from collections.abc import Iterator
from typing import Any

from feature_spec.event import Kind, program_name
from feature_spec.formats.sandbox.report_parts import Parts, values
from feature_spec.knowledge.programs import is_a
from feature_spec.reading.bounds import bound_field
from feature_spec.reading.values import dig, objects_at, text_of
from feature_spec.sandbox.commands import program_of
from feature_spec.sandbox.knowledge import is_guests_file, key_tags, path_tags, search_tags
from feature_spec.sandbox.run import Clue, GuestEvent
from feature_spec.text.paths import true_path

# Cuckoo's names, then CAPE's. CAPE does not say whether a file that was written is new.
_LISTS: dict[str, Kind | Clue] = {
    name: kind  # type: ignore[misc]
    for names, kind in (
        ("file_created write_files", "file_create"),
        ("file_written file_recreated", "file_write"),
        ("file_copied", "copy"),
        ("file_moved", "file_rename"),
        ("file_deleted delete_files", "file_delete"),
        ("file_read read_files", "file_read"),
        ("file_opened file_failed file_exists regkey_opened regkey_read files keys", "sought"),
        ("directory_enumerated", "listed"),
        ("regkey_written write_keys", "registry_set"),
        ("regkey_deleted delete_keys", "registry_delete"),
        ("dll_loaded", "module_load"),
        ("connects_ip", "network_connect"),
        ("resolves_host connects_host", "dns_query"),
        ("fetches_url downloads_file", "url"),
        ("wmi_query", "wmi"),
        ("mutex mutexes", "mutex"),
        ("created_services", "service"),
        ("command_line executed_commands", "spawn"),
    )
    for name in names.split()
}
SUMMARY_PARTS = values(" ".join(_LISTS))
_TREE_LEVELS = 24


def tree_parts(process: dict[str, Parts]) -> Parts:
    """The parts of a process tree whose entries have these."""
    parts: Parts = process
    for _ in range(_TREE_LEVELS):
        parts = process | {"children": parts}
    return parts


def processes_in_tree(behavior: object) -> Iterator[tuple[dict[str, Any], dict[str, Any] | None]]:
    """Each entry of the process tree with its parent's, parents first."""
    waiting: list[tuple[dict[str, Any], dict[str, Any] | None]]
    waiting = [(entry, None) for entry in reversed(objects_at(behavior, "processtree"))]
    while waiting:
        entry, parent = waiting.pop()
        yield entry, parent
        waiting += [(child, entry) for child in reversed(objects_at(entry, "children"))]


def summary_acts(summary: object, time: float, is_of_whole_guest: bool = False) -> list[GuestEvent]:
    """The acts in a summary. One of the whole guest does not say who acted, so what any guest does is left out."""
    acts = []
    for name, kind in _LISTS.items():
        entries = dig(summary, name)
        for entry in entries if isinstance(entries, list) else []:
            target, detail, *_ = [*map(text_of, entry if isinstance(entry, list) else [entry]), "", ""]
            if kind != "spawn":
                target, detail = true_path(bound_field(target)), true_path(bound_field(detail))
            if not target or (kind == "sought" and not search_tags(target)):
                continue
            if not (is_of_whole_guest and _is_noise(kind, target)):
                acts.append(GuestEvent(kind, time, target, detail))
                acts += [GuestEvent("file_create", time, detail)] if kind == "copy" and detail else []
    return acts


def _is_noise(kind: Kind | Clue, target: str) -> bool:
    if kind == "spawn":
        program = program_of(target)
        return is_guests_file(program) and not is_a("tool", program_name(program))
    if kind.startswith("registry"):
        return "noise" in key_tags(target)
    return kind.startswith("file") and "noise" in path_tags(target) and not search_tags(target)
