"""Which of a guest's processes are the sample's: those it ran in, started, injected, or had started for it."""

from bisect import bisect_right
from collections import defaultdict

from feature_spec.event import arguments_of, base_name
from feature_spec.knowledge.programs import is_a
from feature_spec.overview import Role
from feature_spec.sandbox.commands import paths_in_arguments, program_of
from feature_spec.sandbox.injection import injections_by
from feature_spec.sandbox.knowledge import Files, file_key, is_guests_file, key_tags, path_tags
from feature_spec.sandbox.launch import is_guests_program, is_opened_from_archive, passes_launch_on, staged_file
from feature_spec.sandbox.run import GuestProcess, Run

# A monitor may see a child a moment before the call that made it returns.
_CLOCK_SLACK_SECONDS = 2.0
_DOCUMENTS_BY_A_TAKEN_PROCESS = 5


class Lineage:
    """Gives each process of a run its parent and its role."""

    def __init__(self, run: Run) -> None:
        self.run = run
        # The sample's processes, its first one first.
        self.members: list[GuestProcess] = []
        # The files that the sandbox put in place, and those that the sample wrote.
        self.staged, self.written = Files(), Files()
        self.staged_paths: list[str] = []
        self._by_pid: dict[int | None, list[GuestProcess]] = defaultdict(list)
        self._commands = {_plain(process.start.command_line) for process in run.processes}
        self._link()
        if main := run.main or first_of_sample(run):
            self._follow_sample(main)

    def with_pid(self, pid: int | None, time: float) -> GuestProcess | None:
        """The process that had a PID at some time. One that ran all along is listed only from when it was watched."""
        holders = self._by_pid.get(pid) if pid else None
        if not holders:
            return None
        return holders[max(0, bisect_right(holders, time + _CLOCK_SLACK_SECONDS, key=_started) - 1)]

    def all_with_pid(self, pid: int) -> list[GuestProcess]:
        """The processes that had a PID at any time."""
        return self._by_pid.get(pid, [])

    def image_of(self, pid: int | None, time: float) -> str:
        """What is known of the program of a process, watched or not."""
        process = self.with_pid(pid, time)
        return process.start.image if process else self.run.programs.get(pid or 0, "")

    def _link(self) -> None:
        processes = self.run.processes
        for process in sorted(processes, key=_started):
            self._by_pid[process.start.pid].append(process)
        by_uid = {process.start.uid: process for process in processes}
        for process in processes:
            start = process.start
            parent = by_uid.get(start.parent_uid) if start.parent_uid else self.with_pid(start.parent_pid, start.time)
            # A later process with the parent's PID is another, unless it is one that the sandbox came to watch late.
            is_later = parent and _started(parent) > start.time + _CLOCK_SLACK_SECONDS and not _is_resident(parent)
            process.parent = None if parent is process or is_later else parent
            if process.parent:
                process.parent.children.append(process)

    def _follow_sample(self, main: GuestProcess) -> None:
        self._launch(main)
        others = sorted(self.run.processes, key=_started)
        # What one process wrote can show that an earlier one was the sample's too.
        for process in (*others, *others):
            if process.role != "background" or _is_attendant(process):
                continue
            if self._is_another_launch(process, main):
                self._launch(process)
            elif self.run.follows_only_sample or self._was_started_for_sample(process):
                self._take(process, "started_for")
            elif _acts_for_sample(process):
                self._take(process, "injected")

    def _is_another_launch(self, process: GuestProcess, main: GuestProcess) -> bool:
        """A sandbox may run each export of a library or each file of an archive, and its user may open more files."""
        if self.run.follows_only_sample or not process.is_watched or _is_resident(process):
            return False
        by_same_hand = process.start.parent_pid is not None and process.start.parent_pid == main.start.parent_pid
        staged = staged_file(process, self.run.submitted) if by_same_hand else ""
        return "staging" in path_tags(staged) and (process.parent is None or process.parent.role == "background")

    def _launch(self, first: GuestProcess) -> None:
        staged = staged_file(first, self.run.submitted)
        chain = [first] if staged else []
        for process in chain:
            chain += [
                child for child in process.children if child is not first and passes_launch_on(process, child, staged)
            ]
        if staged:
            self.staged.add(staged)
            self.staged_paths.append(staged)
        passing_on = {process.parent for process in chain[1:]}
        for process in chain:
            process.start.staged = "command"
            # It only lends its process to the library, whose code is all that runs.
            if is_a("library_host", process.program) and process.start.image not in self.staged:
                process.start.image = staged
        self._take(first, "sample")
        for process in chain:
            process.role = "launcher" if process in passing_on else "sample"

    def _take(self, first: GuestProcess, role: Role) -> None:
        """Count a process as the sample's, and with it all that it starts or injects."""
        self._join(first, role)
        waiting = [first]
        while waiting:
            process = waiting.pop()
            known = len(self.members)
            for _, path in process.written():
                self.written.add(path)
            for child in self._started_by(process):
                if child.role == "background" and not _is_attendant(child):
                    self._join(child, "child")
            for injection in injections_by(process):
                other = self.with_pid(injection.pid, injection.began)
                if other and other.role == "background" and injection.manner != "wrote into":
                    other.injector = process
                    other.keep_acts([act for act in other.acts if act.time >= injection.began - _CLOCK_SLACK_SECONDS])
                    self._join(other, "injected")
            waiting += self.members[known:]

    def _join(self, process: GuestProcess, role: Role) -> None:
        process.role = role
        self.members.append(process)
        if role == "injected":
            process.start.staged = "command"
        elif not process.start.staged and self._is_put_there_for_it(process):
            process.start.staged = "path" if not is_guests_program(process) else "command"

    def _is_put_there_for_it(self, process: GuestProcess) -> bool:
        """The sample starting itself again, or a file that the sandbox's user opens from the sample's archive."""
        if process.start.image in self.staged:
            return True
        parent = process.parent
        return parent is not None and parent.start.staged == "command" and is_opened_from_archive(parent, process)

    def _started_by(self, process: GuestProcess) -> list[GuestProcess]:
        """Its children, by its own calls too: a parent can be forged, and a monitor can miss a child."""
        # What an injected process had been running before is not the sample's.
        children = [] if process.role == "injected" else list(process.children)
        for act in list(process.did("spawn")):
            child = self.with_pid(act.pid, act.time)
            # A start that is asked of a broker gives no PID, and is known by its command.
            if child is None and (act.pid or _plain(act.target) not in self._commands):
                image = act.detail or program_of(act.target)
                child = self.run.new_process(act.time, act.pid, image, act.target or image, process.start.pid)
                child.is_watched, child.parent = False, process
                self._by_pid[act.pid].append(child)
                self._commands.add(_plain(act.target))
            if child:
                children.append(child)
        return children

    def _was_started_for_sample(self, process: GuestProcess) -> bool:
        """Through a service, a task, WMI, COM or the desktop, none of which leaves the sample as its parent."""
        start = process.start
        if not process.is_watched or not start.image:
            return False
        if start.image in self.written or start.image in self.staged:
            return True
        if not is_guests_program(process):
            return base_name(start.image) != start.image or not _is_resident(process)
        if any(path in self.written or path in self.staged for path in paths_in_arguments(start.command_line)):
            return True
        if is_a("document_host", process.program):
            return "-embedding" in start.command_line.lower()
        is_by_broker = process.parent is None or is_a("broker", process.parent.program)
        return is_a("tool", process.program) and is_by_broker and not _is_upkeep(process)


def first_of_sample(run: Run) -> GuestProcess | None:
    """The first process that is not the guest's own. A sandbox watches those even if the sample never starts."""
    residents = {process.start.pid for process in run.processes if _is_resident(process)}
    name = run.submitted.lower()

    def may_be_first(process: GuestProcess) -> bool:
        if name and name in arguments_of(process.start.command_line).lower():
            return True
        is_guests = _is_resident(process) or (process.start.parent_pid in residents and is_guests_program(process))
        return process.is_watched and not is_guests and not _is_attendant(process)

    return min(filter(may_be_first, run.processes), key=_started, default=None)


def _started(process: GuestProcess) -> float:
    return process.start.time


def _plain(command: str) -> str:
    """Equal for a command as it was asked for and as it ran."""
    program = base_name(program_of(command)).lower().removesuffix(".exe")
    return " ".join([program, *arguments_of(command).lower().replace('"', "").split()])


def _is_resident(process: GuestProcess) -> bool:
    has_no_folder = base_name(process.start.image) == process.start.image
    return is_a("resident", process.program) and (has_no_folder or is_guests_program(process))


def _is_attendant(process: GuestProcess) -> bool:
    """Whether Windows starts it beside any program. With `--headless`, conhost runs a command instead."""
    is_genuine = is_guests_program(process) and "--headless" not in process.start.command_line.lower()
    return is_a("attendant", process.program) and is_genuine


def _is_upkeep(process: GuestProcess) -> bool:
    """Windows' own tasks run its own libraries and scripts."""
    arguments = file_key(arguments_of(process.start.command_line)[:1024])
    paths = paths_in_arguments(process.start.command_line)
    if process.program == "rundll32":
        is_trick = any(word in arguments for word in ("script:", "://", "comsvcs", "//"))
        return not is_trick and all(map(is_guests_file, paths))
    return (
        process.program in ("cmd", "cscript")
        and len(arguments.split()) <= 3
        and bool(paths)
        and all("windows" in path_tags(path) and "script" in path_tags(path) for path in paths)
    )


def _acts_for_sample(process: GuestProcess) -> bool:
    """Whether a part of Windows does what it never would by itself, so that it was taken over in a way unseen."""
    if process.start.image and "windows" not in path_tags(process.start.image):
        return False
    documents = set()
    for _, path in process.written():
        tags = path_tags(path)
        if "noise" not in tags:
            if "autostart" in tags or (tags >= {"program", "profile"} and "temporary" not in tags):
                return True
            if "personal" in tags:
                documents.add(path)
    starts_later = any(
        "autostart" in key_tags(act.target) and _is_writable(act.detail) for act in process.did("registry_set")
    )
    return starts_later or len(documents) >= _DOCUMENTS_BY_A_TAKEN_PROCESS


def _is_writable(command: str) -> bool:
    tags = path_tags(program_of(command))
    return "writable" in tags and "installed" not in tags
