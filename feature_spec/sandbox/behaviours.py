"""What several calls show together. Each behaviour becomes an event, which an indicator then grades.

One act must not give signs of two tactics, since those make a chain, and a chain alerts.
"""

from collections.abc import Iterator

from feature_spec.event import base_name
from feature_spec.knowledge.file_names import types
from feature_spec.knowledge.programs import is_a
from feature_spec.sandbox.evasion import evasion
from feature_spec.sandbox.footholds import Footholds
from feature_spec.sandbox.injection import injections_by
from feature_spec.sandbox.knowledge import (
    Files,
    extension_of,
    path_tags,
    search_tags,
    service_tags,
)
from feature_spec.sandbox.launch import is_guests_program
from feature_spec.sandbox.lineage import Lineage
from feature_spec.sandbox.network import network_behaviours
from feature_spec.sandbox.run import GuestEvent, GuestProcess, behaviour

_KEYS_POLLED = 16
_STORES_OF_A_STEALER = 4
_DATA_SERVICES = 4
_FOLDERS_OF_A_WALK = 10
_DOCUMENTS_OF_A_WALK = 10
_DOCUMENTS_OVERWRITTEN = 12
_KEY_CALLS = ("genkey", "generatesymmetrickey", "generatekeypair", "derivekey", "importpublickeyinfo")


def behaviours_of(lineage: Lineage, is_installing: bool) -> Iterator[tuple[GuestProcess, GuestEvent]]:
    """Each behaviour of the sample, with the process that showed it."""
    footholds = Footholds(lineage, is_installing)
    for process in lineage.members:
        # Browsers poll, patch their own processes and read their own passwords.
        is_browser = is_a("browser", process.program) and (is_installing or is_guests_program(process))
        found = [*_injections(process, lineage), *footholds.of(process), *_services(process), *_queries(process)]
        found += [*_damage(process), *_key_logging(process)]
        if not is_browser or process.injector:
            found += network_behaviours(process, lineage.run.traffic)
        if not is_browser:
            found += _theft(process, lineage.written)
        yield from ((process, act) for act in found)
    yield from evasion(lineage)


def _injections(process: GuestProcess, lineage: Lineage) -> Iterator[GuestEvent]:
    for injection in injections_by(process):
        image = lineage.image_of(injection.pid, injection.began)
        # Readers and browsers patch the helpers that they confine, too.
        if injection.manner == "wrote into" and "installed" in path_tags(image) & path_tags(process.start.image):
            continue
        yield behaviour(injection.ended, injection.manner, base_name(image) or "another process")
        if "thread" in injection.steps:
            yield GuestEvent("process_inject", injection.ended, image or f"pid {injection.pid or 'unknown'}", "thread")


def _key_logging(process: GuestProcess) -> Iterator[GuestEvent]:
    acts = list(process.did("keys"))
    if hook := next((act for act in acts if act.target == "hook"), None):
        yield behaviour(hook.time, "logged keys", "with a keyboard hook")
    elif len({act.target for act in acts}) >= _KEYS_POLLED:
        yield behaviour(acts[-1].time, "logged keys", "by polling them")


def _theft(process: GuestProcess, written: Files) -> Iterator[GuestEvent]:
    stores: dict[str, GuestEvent] = {}
    for act in process.did("sought", "opened", "listed", "file_read", "copy"):
        tags = search_tags(act.target)
        if tags and act.target not in written:
            if "passwords" in tags and act.kind in ("file_read", "copy"):
                yield behaviour(act.time, "read the passwords in", act.target)
                return
            stores |= {tag: act for tag in tags if tag.startswith(("browser:", "secrets:"))}
    # Cleaners and new browsers look through browsers' profiles too, but not for wallets or FTP logins.
    secrets = sum(tag.startswith("secrets:") for tag in stores) + ("browser:rare" in stores)
    if secrets and len(stores) > 1:
        verb = (
            "swept the secrets of" if len(stores) >= _STORES_OF_A_STEALER and secrets > 2 else "sought the secrets of"
        )
        names = ", ".join(sorted(tag.partition(":")[2] for tag in stores))
        yield behaviour(max(act.time for act in stores.values()), verb, names)


def _services(process: GuestProcess) -> Iterator[GuestEvent]:
    # What these tools do is judged by their commands.
    if process.program in ("sc", "net", "net1"):
        return
    stops = list(process.did("service_stop"))
    if guard := next((act for act in stops if "security" in service_tags(act.target)), None):
        yield behaviour(guard.time, "stopped the security service", guard.target)
    names = sorted({act.target.lower() for act in stops if "data" in service_tags(act.target)})
    if len(names) >= _DATA_SERVICES:
        yield behaviour(stops[-1].time, "stopped data services", f"such as {', '.join(names[:3])}")


def _queries(process: GuestProcess) -> Iterator[GuestEvent]:
    if process.program in ("wmic", "vssadmin"):
        return
    for act in process.did("wmi"):
        text = act.target.lower()
        if "win32_shadowcopy" in text:
            yield behaviour(act.time, "reached for shadow copies with", act.target)
        elif "win32_process" in text and text.endswith("create"):
            yield behaviour(act.time, "had WMI start a process")
        elif "antivirusproduct" in text:
            yield behaviour(act.time, "asked for the antivirus with", act.target)


def _is_document(path: str) -> bool:
    return extension_of(path) in types()["documents"] and path_tags(path) & {"personal", "noise"} == {"personal"}


def _damage(process: GuestProcess) -> Iterator[GuestEvent]:
    """What the ransomware detector cannot see: it goes by new names, and needs the work to have begun."""
    if disk := next((act for act in process.did("file_write") if "disk" in path_tags(act.target)), None):
        yield behaviour(disk.time, "wrote to the raw disk", disk.target)
    made_or_gone = {act.target for act in process.did("file_create", "file_rename", "file_delete")}
    overwritten = [
        act for act in process.did("file_write") if act.target not in made_or_gone and _is_document(act.target)
    ]
    types = {extension_of(act.target) for act in overwritten}
    if len(overwritten) >= _DOCUMENTS_OVERWRITTEN and len(types) > 2:
        yield behaviour(overwritten[-1].time, "overwrote documents:", f"{len(overwritten)} of {len(types)} types")
        return
    keys = [act for act in process.did("api_call") if any(call in act.target.lower() for call in _KEY_CALLS)]
    keys += process.did("encrypted")
    if not keys:
        return
    folders = {act.target.lower(): act for act in process.did("listed") if "personal" in path_tags(act.target)}
    documents = {act.target: act for act in process.did("opened") if _is_document(act.target)}
    if len(folders) >= _FOLDERS_OF_A_WALK or len(documents) >= _DOCUMENTS_OF_A_WALK:
        time = max(act.time for act in (keys[0], *folders.values(), *documents.values()))
        yield behaviour(time, "made a key and walked over", f"{len(folders)} folders and {len(documents)} documents")
