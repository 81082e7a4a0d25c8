"""How a sample settles in: dropping and running files, copying and deleting itself, and starting again later.

Installers do all of this too. What sets malware apart is who drops the file, and a copy that hides.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from feature_spec.event import Installs, base_name
from feature_spec.knowledge.programs import is_a
from feature_spec.sandbox.commands import paths_in, paths_in_arguments
from feature_spec.sandbox.knowledge import Files, key_tags, path_tags
from feature_spec.sandbox.launch import is_guests_program
from feature_spec.sandbox.lineage import Lineage
from feature_spec.sandbox.run import GuestEvent, GuestProcess, behaviour

_PROGRAMS_OF_A_PRODUCT = 3
_RUNNERS = ("library_host", "script_host", "shell")
_DELETES = re.compile(r"\b(?:del|erase|rm|remove-item|unlink|shred)\b(?![.\\/])([^&|;]{1,1024})", re.IGNORECASE)


def new_tasks(lineage: Lineage) -> list[str]:
    """The files of the tasks that the sample's calls made. The scheduler's own process writes them."""
    if not any(act for process in lineage.members for act in process.did("scheduler")):
        return []
    written = (path for process in lineage.run.processes for _, path in process.written())
    return list(dict.fromkeys(path for path in written if path_tags(path) & {"task", "windows_task"} == {"task"}))


def installation_by(lineage: Lineage) -> Installs:
    """What a sample's name cannot show: that it installs a product, and so may well add services, tasks and rules."""
    members = lineage.members
    is_listed = any("uninstall" in key_tags(act.target) for process in members for act in process.did("registry_set"))
    placed = {path for process in members for _, path in process.written() if path_tags(path) >= {"product", "program"}}
    if is_listed and placed:
        return "installed"
    return "installer" if is_listed or len(placed) >= _PROGRAMS_OF_A_PRODUCT else ""


class Footholds:
    """Knows the sample's own files, and which of the files that it wrote were run."""

    def __init__(self, lineage: Lineage, is_installing: bool) -> None:
        self._lineage, self._tasks, self._is_installing = lineage, new_tasks(lineage), is_installing
        self._names = {base_name(path).lower() for path in lineage.staged_paths}
        self._ran, self._copies, self._programs = Files(), Files(), Files()
        self._copied_by: dict[GuestProcess, list[tuple[GuestEvent, str]]] = defaultdict(list)
        own_hash, twins = f"sha256={lineage.run.sample.sha256}", Files()
        for dropped in lineage.run.dropped:
            if lineage.run.sample.sha256 and own_hash in dropped.hashes:
                twins.add(dropped.path)
            if dropped.is_program:
                self._programs.add(dropped.path)
        for process in sorted(lineage.members, key=lambda process: process.start.time):
            self._note_run(process)
            for act in process.did("wrote_program"):
                self._programs.add(act.target)
            moved = process.did("copy", "file_rename")
            copies = [(act, act.detail) for act in moved if self._is_itself(act.target)]
            for act, path in (*copies, *((act, path) for act, path in process.written() if path in twins)):
                if not self._is_itself(path):
                    self._copies.add(path)
                    self._copied_by[process].append((act, path))
        self._successor = "" if is_installing else next(self._successors(), "")

    def _successors(self) -> Iterator[str]:
        """The programs that the sample wrote and ran. An uninstaller's copy of itself is none."""
        for process in self._lineage.members:
            for _, path in process.written():
                tags = path_tags(path)
                is_program = "program" in tags or path in self._programs or path in self._copies
                is_uninstaller = "uninstaller" in tags and (path in self._copies or not self._lineage.run.records_calls)
                if is_program and path in self._ran and path not in self._lineage.staged and not is_uninstaller:
                    yield path

    def _note_run(self, process: GuestProcess) -> None:
        if process.start.staged == "command":
            return
        self._ran.add(process.start.image)
        if any(is_a(kind, process.program) for kind in _RUNNERS):
            for path in paths_in_arguments(process.start.command_line):
                # A shell names a program to copy or delete it too. If it runs one, that has a start of its own.
                if process.program != "cmd" or "script" in path_tags(path):
                    self._ran.add(path)

    def _is_itself(self, path: str) -> bool:
        return path in self._lineage.staged or path in self._copies

    def of(self, process: GuestProcess) -> Iterator[GuestEvent]:
        """What one process showed."""
        yield from self._drops(process)
        is_opener = process.start.staged == "command" and process.start.image not in self._lineage.staged
        # Office programs save and lock the documents that they open.
        if not (is_opener and not is_a("script_host", process.program)):
            yield from self._own_file(process)
        yield from self._autostarts(process)

    def _drops(self, process: GuestProcess) -> Iterator[GuestEvent]:
        host = process.program if is_guests_program(process) else ""
        for act, path in process.written():
            tags = path_tags(path)
            is_program = "program" in tags or path in self._programs
            is_code, has_run = is_program or "script" in tags, path in self._ran
            if not (is_code or has_run) or self._is_itself(path):
                continue
            if is_a("document_host", host) and has_run and is_code:
                yield behaviour(act.time, "ran from a document:", path)
            elif is_a("document_host", host) and is_code and "noise" not in tags and path[-4:].lower() != ".lnk":
                yield behaviour(act.time, "dropped from a document:", path)
            elif is_a("script_host", host) and is_program and has_run:
                yield behaviour(act.time, "ran from a script:", path)
            elif has_run and is_program and self._is_squatting(tags):
                yield behaviour(act.time, "planted and ran", path)
            elif has_run:
                yield behaviour(act.time, "dropped and ran", path)

    def _is_squatting(self, tags: frozenset[str]) -> bool:
        return not self._is_installing and tags & {"squat", "installed", "maintenance"} == {"squat"}

    def _is_stray(self, path: str) -> bool:
        """Whether the sample left it where any user can write, and not as a part of a product."""
        is_loose = path_tags(path) & {"writable", "installed"} == {"writable"}
        return is_loose and not self._is_installing and path in self._lineage.written

    def _own_file(self, process: GuestProcess) -> Iterator[GuestEvent]:
        for act, path in self._copied_by.get(process, ()):
            hides = path_tags(path) & {"hideout", "temporary", "maintenance"} == {"hideout"}
            is_disguised = base_name(path).lower() not in self._names or "windows" in path_tags(path)
            yield behaviour(act.time, "hid a copy of itself as" if hides and is_disguised else "copied itself to", path)
        deleted = [(act.time, act.target) for act in process.did("file_delete") if act.target in self._lineage.staged]
        for time, path in deleted or self._deleted_by_command(process):
            if self._successor:
                yield behaviour(time, "gave way to", self._successor)
            else:
                yield behaviour(time, "deleted itself:", path)

    def _deleted_by_command(self, process: GuestProcess) -> list[tuple[float, str]]:
        """Where the shell's calls were not logged, its command still tells."""
        if not self._successor or process.start.staged or not is_a("shell", process.program):
            return []
        for arguments in _DELETES.findall(process.start.command_line[:8192]):
            names = {base_name(word).lower() for word in (*paths_in(arguments), *arguments.replace('"', " ").split())}
            if any(path in self._lineage.staged for path in paths_in(arguments)) or not names.isdisjoint(self._names):
                return [(process.start.time, self._lineage.staged_paths[0])]
        return []

    def _sort_of_service(self, command: str) -> str:
        if command.strip('" ').lower().endswith(".sys"):
            return "made the service" if self._is_installing else "left behind the driver"
        if any(path_tags(path) & {"writable", "installed"} == {"writable"} for path in paths_in(command)[:1]):
            return "made an odd service:"
        return "made the service" if self._is_installing else "left behind the service"

    def _is_guests_product(self, process: GuestProcess) -> bool:
        image = process.start.image
        return "installed" in path_tags(image) and image not in self._lineage.written and not process.injector

    @cached_property
    def _written_names(self) -> set[str]:
        """A driver's key may name it from Windows' folder, and not by its whole path."""
        return {base_name(path).lower() for process in self._lineage.members for _, path in process.written()}

    def _autostarts(self, process: GuestProcess) -> Iterator[GuestEvent]:
        # An installer that must go on after a restart asks to be run once.
        entries = [
            act for act in process.did("registry_set") if key_tags(act.target) & {"autostart", "once"} == {"autostart"}
        ]
        for act in (*entries, *process.did("service", "scheduler")):
            paths = paths_in(act.detail or act.target)
            if any(self._is_itself(path) and "maintenance" not in path_tags(path) for path in paths):
                yield behaviour(act.time, "made itself start through", act.target or "a task")
            elif act.kind == "registry_set" and any(map(self._is_stray, paths)):
                yield behaviour(act.time, "made its file start through", act.target)
            elif act.kind == "service" and process.program != "sc":
                yield behaviour(act.time, self._sort_of_service(act.detail), act.target)
            elif act.kind == "registry_set" and "service" in key_tags(act.target) and not self._is_installing:
                if any(base_name(path).lower() in self._written_names for path in (*paths, act.detail)):
                    yield behaviour(act.time, self._sort_of_service(act.detail), act.target)
            elif act.kind == "scheduler" and process.program != "schtasks" and (act.target or self._tasks):
                is_routine = self._is_installing or self._is_guests_product(process)
                verb = "scheduled" if is_routine else "left behind the task"
                yield behaviour(act.time, verb, act.target or base_name(self._tasks[0]))
        if not is_a("installs_services", process.program) and not is_guests_program(process):
            for act, path in process.written():
                tags = path_tags(path)
                if "unix_autostart" in tags or (
                    tags & {"autostart", "noise"} == {"autostart"} and not self._is_installing
                ):
                    yield behaviour(act.time, "made its file start through", path)
