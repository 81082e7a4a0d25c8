"""A sample that looks for a sandbox, and the runs in which a sample did too little to be judged."""

from collections.abc import Iterator

from feature_spec.event import program_name
from feature_spec.knowledge.programs import is_a
from feature_spec.overview import GapKind
from feature_spec.sandbox.commands import program_of
from feature_spec.sandbox.injection import injections_by
from feature_spec.sandbox.knowledge import is_public, key_tags, path_tags, search_tags
from feature_spec.sandbox.launch import is_guests_program
from feature_spec.sandbox.lineage import Lineage
from feature_spec.sandbox.network import is_foreign
from feature_spec.sandbox.run import GuestEvent, GuestProcess, behaviour

_PRODUCTS_OF_A_SWEEP = 4
_KINDS_OF_HARDWARE = 3
_UNPACKED_BYTES = 128 << 10
_LONG_SLEEP_SECONDS = 600


def evasion(lineage: Lineage) -> Iterator[tuple[GuestProcess, GuestEvent]]:
    """Checks for a sandbox, and unpacking. Protected programs do both, but then go on to their work."""
    members = lineage.members
    has_left = is_idle(lineage) and all(_has_exited(one) for one in members if one.is_watched and one.calls)
    for process in members:
        looks = {
            tag: act
            for act in process.did("sought", "opened", "listed", "module_load", "wmi", "file_read")
            for tag in search_tags(act.target)
            if tag.startswith(("machine:", "hardware:"))
        }
        products = sorted(tag.partition(":")[2] for tag in looks if tag.startswith("machine:"))
        time = max((act.time for act in (*looks.values(), *process.did("process_exit"))), default=0.0)
        names = ", ".join(products) or "virtual hardware"
        unpacked = max((int(act.target) for act in process.did("code")), default=0)
        if has_left and (products or len(looks) >= _KINDS_OF_HARDWARE):
            yield process, behaviour(time, "left after looking for", names)
        elif products:
            verb = "searched the machine for" if len(products) >= _PRODUCTS_OF_A_SWEEP else "looked for"
            yield process, behaviour(max(act.time for act in looks.values()), verb, names)
        elif has_left and unpacked >= _UNPACKED_BYTES and not is_guests_program(process):
            yield process, behaviour(time, "left after unpacking", f"{unpacked >> 10} KiB of code")


def is_idle(lineage: Lineage) -> bool:
    """Whether the sample left no trace: no file, setting, connection or other program."""
    return not any(_has_acted(process) for process in lineage.members)


def _has_acted(process: GuestProcess) -> bool:
    changed = (path_tags(act.target) for act in process.did("file_create", "file_write", "file_rename", "file_delete"))
    return (
        not process.start.staged
        or any(tags.isdisjoint(("noise", "device")) for tags in changed)
        or any("noise" not in key_tags(act.target) for act in process.did("registry_set"))
        or any(is_public(act.target) for act in process.did("network_connect"))
        or any(is_foreign(act.target) for act in process.did("dns_query"))
        or any(process.did("url", "service", "service_stop"))
        or any(injections_by(process))
    )


def _has_exited(process: GuestProcess) -> bool:
    return any(process.did("process_exit")) and not any(process.did("crash"))


def _is_refused_library(process: GuestProcess) -> bool:
    host = program_name(program_of(process.start.command_line))
    return is_a("library_host", host) and any(process.did("refused"))


def gap_in(lineage: Lineage) -> GapKind | None:
    """Why a lack of signs would prove nothing, if it would not."""
    run, members = lineage.run, lineage.members
    # Windows asks which program to use where the guest has none for the sample's kind of file.
    if all(process.program == "openwith" and is_guests_program(process) for process in members):
        return "not_started"
    own = [process for process in members if process.role == "sample"]
    if run.records_calls and not run.is_summary:
        understood = sum(process.understood for process in members)
        if any(process.calls for process in own) and understood <= sum(process.unreadable for process in members):
            return "not_understood"
        if not any(process.understood or process.acts for process in own):
            return "not_understood" if any(process.calls for process in own) else "no_calls"
    if not is_idle(lineage):
        return None
    if any(map(_is_refused_library, own)):
        return "not_run"
    # Windows reports a crash even where the monitor has died with the process.
    reported = {
        one.start.command_line.partition(" -p ")[2].partition(" ")[0]
        for one in run.processes
        if one.program == "werfault"
    }
    if any(any(process.did("crash")) or str(process.start.pid) in reported for process in own):
        return "crashed"
    last = [process.acts[-1] for process in own if process.acts]
    return "asleep" if any(act.kind == "slept" and float(act.target) >= _LONG_SLEEP_SECONDS for act in last) else None
