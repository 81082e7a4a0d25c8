"""What a process leaves for another to run. It is no feature: it ties the findings of one attack together."""

import re

from feature_spec.event import Event, base_name
from feature_spec.process import Plant, PlantKind
from feature_spec.processes.observation import Observation
from feature_spec.text.kept_text import keep_text, kept_event

PLANTING_KINDS = frozenset(
    {"file_create", "file_write", "file_rename", "process_inject", "service_install", "task_create"}
    | {"wmi_subscription", "registry_set", "share_access"}
)
# An installer writes thousands of programs, so a process that has shown no sign keeps only its first few.
MAX_PLANTS, MAX_PLANTS_WITHOUT_A_SIGN = 48, 4

_RUNNABLE = "exe dll com scr cpl msi ps1 psm1 bat cmd vbs vbe js jse wsf hta jar sh py pl php so elf bin"
RUNNABLE_ENDINGS = tuple(f".{ending}" for ending in _RUNNABLE.split())
_ENDINGS = RUNNABLE_ENDINGS + tuple(ending.upper() for ending in RUNNABLE_ENDINGS)
_SERVICE_KEY = re.compile(r"\\(ImagePath|ServiceDll)$", re.IGNORECASE)
_AUTOSTART_KEY = re.compile(r"\\CurrentVersion\\Run(Once)?\\", re.IGNORECASE)
_OF_CODE: dict[str, PlantKind] = {"service_install": "service", "task_create": "task", "wmi_subscription": "autostart"}


def note_plant(event: Event, observation: Observation) -> None:
    """Record what the event plants, for its process and for the close ancestors that may have had it do so."""
    plant = _plant_of(event)
    if plant is None:
        return
    process = observation.process
    ancestors = observation.close_ancestors() if _has_suspect_ancestor(observation) else []
    for one in (process, *(ancestor for ancestor in ancestors if ancestor.notable)):
        room = MAX_PLANTS if one.notable else MAX_PLANTS_WITHOUT_A_SIGN
        if len(one.planted) < room and plant not in one.planted:
            one.planted = (*one.planted, plant)
            if one.notable:
                observation.with_contacts.append(one)


def _has_suspect_ancestor(observation: Observation) -> bool:
    known = observation.host.processes
    return any(who.id in known and known[who.id].notable for who in observation.process.ancestors[:3])


def _plant_of(event: Event) -> Plant | None:
    kind, target = event.kind, event.target
    if kind == "registry_set":
        how: PlantKind = "service" if _SERVICE_KEY.search(target) else "autostart"
        is_plant = event.detail and (how == "service" or _AUTOSTART_KEY.search(target))
        return Plant(how, kept_event(event).detail) if is_plant else None
    if kind in _OF_CODE:
        return Plant(_OF_CODE[kind], keep_text(event.detail)) if event.detail else None
    if kind == "process_inject":
        is_itself = target == event.image and event.target_pid in (None, event.pid) and "thread" not in event.detail
        return Plant("injection", keep_text(target), event.target_pid) if target and not is_itself else None
    if kind == "share_access" and not event.detail.startswith("write"):
        return None
    path = event.detail if kind == "file_rename" else target
    is_runnable = path.endswith(_ENDINGS) or (path.startswith("/") and "." not in base_name(path)[1:])
    return Plant("file", keep_text(path)) if is_runnable else None
