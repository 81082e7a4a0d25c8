"""The live processes of one host: which process an event belongs to, and when one is forgotten."""

from collections import Counter, defaultdict
from operator import attrgetter

import msgspec
from msgspec.structs import replace

from feature_spec.cache import cached
from feature_spec.day import DAY_SECONDS
from feature_spec.event import CUT, FORKED, STAND_IN, Event, Sensor, base_name, program_name
from feature_spec.knowledge.programs import is_a
from feature_spec.process import MAX_ANCESTORS, Identity, Process, shorten
from feature_spec.processes.clock import ABSURD_SECONDS, HostClock, sensor_of
from feature_spec.processes.network import HostNetwork
from feature_spec.processes.packing import Packed, pack, whole
from feature_spec.processes.unpaired import Waiting, kept_for_a_later_log
from feature_spec.processes.zones import SECURITY
from feature_spec.rules.correlation import Windows
from feature_spec.text.kept_text import digest, keep_command, keep_name, keep_text

EXITED_SECONDS = 600
IDLE_SECONDS = DAY_SECONDS
SWEEP_EVENTS = 4096
# A record without a GUID that comes later than this after an exit is of another process.
LATE_RECORD_SECONDS = 2
# A start this soon after another program acted under the same PID is that process calling exec.
EXEC_SECONDS = 60
# How many of a process's forks are remembered until they act.
MAX_SILENT_FORKS = 64

_id_of = attrgetter("id")


class HostState(msgspec.Struct, gc=False):
    """What must be stored, beside its processes, for a host to go on after a restart."""

    name: str
    events: int = 0
    seen: int = 0
    next_sweep: int = SWEEP_EVENTS
    swept_at: int = 0
    reporter: str = ""
    clock: HostClock = msgspec.field(default_factory=HostClock)
    correlations: Windows = {}
    network: HostNetwork = msgspec.field(default_factory=HostNetwork)
    # When the last few addresses on the internet began to guess its passwords.
    guessed_at: list[float] = []


def host_key(name: str, reporter: str = "") -> str:
    """The key of a host's table. What another sensor says of a host is kept apart from what the host says itself."""
    # A name in lower case cannot hold the capitals, so no host can pose as a pair.
    return f"{name.lower()} REPORTED BY {reporter}" if reporter else name.lower()


class Host:
    """One host's processes, with an index to them."""

    def __init__(self, state: HostState, changed: dict[str, Process | None]) -> None:
        self.state = state
        self.processes: dict[str, Process | Packed] = {}
        # By GUID, which is in lower case, and by the other keys of `_register`, which cannot be taken for one.
        self.index: dict[str, Process | Packed] = {}
        self._changed = changed
        # While all its processes have a GUID, a new GUID cannot belong to one of them.
        self._has_any_without_guid = False
        self.has_sessions = False
        self.waiting = Waiting()
        self._id_start = f"{state.name.lower()} "
        self._id_key = digest(host_key(state.name, state.reporter)).encode() if state.reporter else b""

    def add(self, process: Process) -> None:
        """Take back a stored process."""
        self.processes[process.who.id] = process
        keys, process.keys = process.keys, ()
        self.claim(process, keys)
        self._has_any_without_guid |= not process.who.uid
        self.has_sessions |= "sessions" in process.states
        if process.is_unpaired and not process.logon:
            self.waiting.add(process)

    def mark_changed(self, process: Process) -> None:
        """Have a process stored again."""
        self._changed[process.who.id] = process

    def remove(self, process_id: str) -> Process:
        """Forget a process, and return it."""
        process = whole(self.processes.pop(process_id))
        for key in process.keys:
            del self.index[key]
        if process.is_unpaired:
            self.waiting.remove(process)
        self._changed[process_id] = None
        return process

    def pack(self, process: Process) -> None:
        """Hold a process in little memory until it is needed again."""
        self._put(pack(process), process.keys)

    def unpack(self, packed: Packed) -> Process:
        """Make a process ready to change."""
        process = packed.unpacked()
        self._put(process, process.keys)
        self.mark_changed(process)
        return process

    def _put(self, process: Process | Packed, keys: tuple[str, ...]) -> None:
        self.processes[process.who.id] = process
        self.index.update(dict.fromkeys(keys, process))

    def with_id(self, process_id: str) -> Process | None:
        """A live process, ready to change."""
        process = self.processes.get(process_id)
        return self.unpack(process) if type(process) is Packed else process

    def with_key(self, key: str) -> Process | None:
        """The process that the index has under a key, ready to change."""
        process = self.index.get(key)
        return self.unpack(process) if type(process) is Packed else process

    def resolve(self, event: Event, seen: int, ahead: float = 0.0) -> tuple[Process, bool]:
        """The process that acted, and whether this event is another sensor's record of a start already seen.

        `ahead` is what has been taken off the event's stamp.
        """
        starting, sensor = event.kind == "process_start", sensor_of(event)
        uid, image = keep_name(event.uid), keep_text(event.image)
        process = self._find(uid, event.pid, image, starting)
        repeated = False
        if process is not None and starting and process.start_times:
            # Another sensor's stamp says nothing, since its clock may differ.
            repeated = process.start_times.get(sensor) in (None, event.time + ahead)
            if not repeated and not event.uid and event.pid is not None:
                process = None  # The PID has been reused, or the process has become another program.
        if process is not None and process.exited and not event.uid and event.pid is not None:
            # A sensor that gives no GUID cannot tell a reused PID from a late record, so the clock decides.
            reused = starting or event.time > process.last_time + LATE_RECORD_SECONDS
            process = None if reused and not repeated and not process.who.uid else process
        forker, container = None, ""
        if process is None:
            if not uid and event.pid is not None:
                forker = self._take_forker(event.pid)
                container = self._end_previous(event) if starting else ""
            who = Identity(self._new_id(uid, event.pid, event.image, event.time), uid, event.pid, image)
            process = self._create(_started(who, event, image, False) if starting else who, event, seen)
        else:
            self._complete(process, event, uid, image, repeated)
        if starting:
            # Where a log is read again, the rest of the process's life is still to come.
            process.exited &= repeated and sensor not in process.start_times
            stamps = process.start_times
            stamps[sensor] = event.time + ahead
            if repeated and len(stamps) > 1 and not image.startswith("/"):
                self.state.clock.zones.compare(SECURITY, stamps["pid"] - stamps["guid"])
        elif event.user and not process.who.user:
            process.who = replace(process.who, user=keep_text(event.user))
            self._register(process)
        if (starting and (event.uid or not repeated)) or not process.ancestors:
            self._adopt(process, event, seen, forker)
        if starting:
            self._place_in_container(process, event, container)
        elif not uid:
            if not process.events:
                self._describe_unstarted(process, event)
            if event.detail == FORKED and event.kind == "other":
                self._note_fork(process, event)
        return process, repeated

    def _complete(self, process: Process, event: Event, uid: str, image: str, repeated: bool) -> None:
        """Add what an event says of a process that is known already."""
        who = _started(process.who, event, image, repeated) if event.kind == "process_start" else process.who
        if (uid and not who.uid) or (image and not who.image) or (who.pid is None and event.pid is not None):
            pid = event.pid if who.pid is None else who.pid
            who = replace(who, uid=who.uid or uid, pid=pid, image=who.image or image)
        if who != process.who:
            process.who = who
            self._register(process)

    def _end_previous(self, start: Event) -> str:
        """End the program that had a start's PID. If it has just called exec, returns its container."""
        previous = self.with_key(f"PID {start.pid}")
        if previous is None or previous.exited or previous.who.uid or previous.last_time > start.time:
            return ""
        previous.exited = True
        self.mark_changed(previous)
        return previous.who.container if start.time - previous.last_time < EXEC_SECONDS else ""

    def _place_in_container(self, process: Process, start: Event, container_before_exec: str) -> None:
        """A process is in its parent's container, unless it is known to be in another."""
        inherited = process.ancestors[0].container if process.ancestors else ""
        named = start.container and keep_text(start.container)
        if container := named or process.who.container or container_before_exec or inherited:
            start.container = container
            process.who = replace(process.who, container=container)

    def _describe_unstarted(self, process: Process, event: Event) -> None:
        """Name a process whose start was not logged: a fork after its parent, any other by what the event says."""
        who = process.who
        parent = self.with_id(process.ancestors[0].id) if process.ancestors else None
        if parent and parent.who.command_line and run_key(parent.who.pid, who.image) in parent.keys:
            who = _as_fork(who, parent.who)
        elif event.command_line and not who.command_line:
            who = _with_command(who, event.command_line)
            # What was cut off may differ, so it is a repeat of no other.
            who = replace(who, command_digest=who.id) if event.command_line.endswith(CUT) else who
        container = who.container or (parent.who.container if parent else "")
        user = keep_text(event.user) or who.user
        process.who = replace(who, user=user, container=container, has_terminal=event.has_terminal)
        if process.who.original_name:
            self._register(process)

    def _note_fork(self, process: Process, fork: Event) -> None:
        """Remember a child by its PID alone. Most call exec at once, and need no entry of their own before that."""
        holder, key = self.index.get(f"PID {fork.target}"), f"FORK {fork.target}"
        has_acted = holder is not None and holder.last_time >= fork.time
        # A container counts its own PIDs, and its forks are logged with those.
        if has_acted or process.who.container or len(key) > 16 or self.index.get(key) is process:
            return
        forks = [one for one in process.keys if one.startswith("FORK ")]
        if len(forks) >= MAX_SILENT_FORKS:
            self.release(process, forks[0])
        self.claim(process, (key,))

    def _take_forker(self, pid: int | None) -> Process | None:
        """The process that forked this PID, if the child has not acted before."""
        forker = self.with_key(f"FORK {pid}")
        if forker is not None:
            self.release(forker, f"FORK {pid}")
        return forker

    def _silent_fork(self, pid: int | None, event: Event, seen: int) -> Process | None:
        """Enter a fork that shows itself only now, as the parent in an event."""
        forker = self._take_forker(pid)
        if forker is None:
            return None
        who = Identity(self._new_id("", pid, forker.who.image, event.time), pid=pid)
        fork = self._create(_as_fork(who, forker.who), event, seen)
        self._link(fork, forker, seen)
        return fork

    def _find(self, uid: str, pid: int | None, image: str, starting: bool = False) -> Process | None:
        find = self.with_key
        if uid:
            if uid in self.index and (process := find(uid)):
                # Sysmon for Linux can give two processes one GUID.
                same = pid is None or process.who.pid in (None, pid)
                return process if same else find(f"GUID {uid} {pid}")
            if not self._has_any_without_guid:
                return None
            process = find(run_key(pid, image)) if pid is not None else None
            if process is None and (nameless := find(f"PID {pid}")) and "script_block" in nameless.sampled:
                # PowerShell's log names a process only by its PID, and may be read before Sysmon's.
                process = None if nameless.who.image else nameless
            return process if process is not None and not process.who.uid else None
        if pid is None:
            return find(f"IMAGE {image.lower()}")
        if image and (process := find(run_key(pid, image))):
            return process
        process = find(f"PID {pid}")
        # With no image on one side there is nothing to contradict, unless this is a new start.
        return process if process is not None and not starting and not (image and process.who.image) else None

    def _new_id(self, uid: str, pid: int | None, image: str, time: float) -> str:
        if uid:
            name = f"{uid} {pid}" if uid in self.index else uid
        else:
            name = image.lower() if pid is None else f"{pid} {base_name(image).lower()} {time:.3f}"
        process_id = digest(self._id_start + name, self._id_key)
        while process_id in self.processes:
            process_id = digest(process_id)
        return process_id

    def _create(self, who: Identity, event: Event, seen: int) -> Process:
        process = Process(who, self.state.name, who.id)
        process.seen, process.reporter = seen, self.state.reporter
        process.last_time, process.last_sensor = event.time, sensor_of(event)
        self.processes[who.id] = self._changed[who.id] = process
        self._has_any_without_guid |= not who.uid
        self._register(process)
        return process

    def _register(self, process: Process) -> None:
        who = process.who
        keys: tuple[str, ...] = ()
        if who.uid:
            keys = (who.uid if self.index.get(who.uid, process) is process else f"GUID {who.uid} {who.pid}",)
        if who.pid is not None:
            keys += (f"PID {who.pid}", run_key(who.pid, who.image))
            # auditd goes on naming the file, such as busybox, of a process that goes by another name.
            if who.original_name and not who.uid and (key := run_key(who.pid, who.original_name)) not in keys:
                keys += (key,)
        elif not who.uid:
            keys = (f"IMAGE {who.image.lower()}",)
        for key in process.keys:
            del self.index[key]
        process.keys = ()
        self.claim(process, keys)

    def claim(self, process: Process, keys: tuple[str, ...]) -> None:
        """From now on the index has this process under these keys too."""
        index = self.index
        for key in keys:
            if index.setdefault(key, process) is not process and (previous := self.with_key(key)):
                self.release(previous, key)
                index[key] = process
        process.keys += keys

    def release(self, process: Process, key: str) -> None:
        """Undo `claim` for one key."""
        del self.index[key]
        process.keys = tuple(one for one in process.keys if one != key)
        self.mark_changed(process)

    def _adopt(self, process: Process, event: Event, seen: int, forker: Process | None) -> None:
        # Where the sensor gives no PID for the actor, processes go by their image, and so must the parent.
        pid = event.parent_pid if event.uid or event.pid is not None else None
        if not (event.parent_uid or event.parent_image) and pid is None:
            return
        uid = keep_name(event.parent_uid)
        image = keep_text(event.parent_image)
        parent = self._find(uid, pid, image)
        if forker is not None and pid == 1 and abs(event.time - forker.last_time) <= LATE_RECORD_SECONDS:
            parent = forker  # It ended at once and left the child to init, which is how a process detaches itself.
        elif not uid and (parent is None or parent.exited):
            parent = self._silent_fork(pid, event, seen) or parent
        if parent is None:
            who = Identity(self._new_id(uid, pid, event.parent_image, event.time), uid, pid, image)
            parent = self._create(who, event, seen)
            above = self.with_key(keep_name(event.grandparent_uid)) if event.grandparent_uid else None
            if above is not None and above is not parent:
                self._link(parent, above, seen)
        if parent is process or (parent.ancestors and process.who.id in map(_id_of, parent.ancestors)):
            return
        if event.parent_command_line and not parent.who.command_line:
            parent.who = _with_command(parent.who, event.parent_command_line)
        self._link(process, parent, seen)

    def _link(self, process: Process, parent: Process, seen: int) -> None:
        parent.seen = seen
        self._changed[parent.who.id] = parent
        process.ancestors = _line_below(parent.who, parent.ancestors)
        process.tree = process.who.id if is_session_root(parent.who) else parent.tree

    def expired(self) -> list[str]:
        """The ids of the processes that ended, or went idle having done nothing notable."""
        state = self.state
        times: dict[Sensor, list[float]] = defaultdict(list)
        quiet = []
        for process in self.processes.values():
            if process.seen > state.swept_at:
                times[process.last_sensor].append(process.last_time)
            else:
                quiet.append(process)
        state.swept_at, state.next_sweep = state.seen, state.events + max(SWEEP_EVENTS, len(self.processes))
        present = state.clock.present
        now = {sensor: present(sensor, stamps, EXITED_SECONDS) for sensor, stamps in times.items() if len(stamps) >= 3}
        over = [one for one in quiet if one.last_sensor in now and _has_expired(one, now[one.last_sensor])]
        kept = kept_for_a_later_log(over) | {id for _, id in state.network.suspects}
        return [one.who.id for one in over if one.who.id not in kept]

    def first_to_evict(self, count: int) -> list[str]:
        """The ids of the processes to give up first. A tree that fills the host pays before the others do."""
        sizes = Counter(process.tree for process in self.processes.values())
        crowded = len(self.processes) // 4

        def worth(process: Process | Packed) -> tuple[bool, bool, bool, int, str]:
            return not process.exited, sizes[process.tree] <= crowded, process.notable, process.seen, process.who.id

        return [process.who.id for process in sorted(self.processes.values(), key=worth)[:count]]


def _has_expired(process: Process | Packed, now: float) -> bool:
    if process.notable and not process.exited and not process.who.uid.startswith(STAND_IN):
        return False
    return (EXITED_SECONDS if process.exited else IDLE_SECONDS) < now - process.last_time < ABSURD_SECONDS


@cached(1024)
def is_session_root(who: Identity) -> bool:
    """Whether a process is one of those that start everything on a host."""
    return who.pid in (0, 1) or _is_a_roots_image(who.image)


@cached(1024)
def _is_a_roots_image(image: str) -> bool:
    return is_a("session_root", program_name(image))


def _started(who: Identity, event: Event, image: str, repeated: bool) -> Identity:
    """Who a process is after a record of its start. Of two sensors' records, the one with a GUID leads."""
    user, original_name, hashes = _kept(event.user, event.original_name, event.hashes)
    has_terminal = event.has_terminal or (repeated and who.has_terminal)
    if repeated and not event.uid:
        original_name, hashes = who.original_name or original_name, who.hashes or hashes
        return replace(who, original_name=original_name, hashes=hashes, has_terminal=has_terminal)
    if repeated:
        original_name, hashes = original_name or who.original_name, hashes or who.hashes
    command, command_digest = (
        keep_command(event.command_line) if event.command_line else (who.command_line, who.command_digest)
    )
    return Identity(
        who.id,
        who.uid,
        who.pid,
        image or who.image,
        command,
        user,
        event.time,
        original_name,
        hashes,
        command_digest,
        who.container,
        has_terminal,
    )


@cached(4096)
def _kept(user: str, original_name: str, hashes: str) -> tuple[str, str, str]:
    return keep_text(user), keep_text(original_name), keep_text(hashes, 512)


def _as_fork(who: Identity, parent: Identity) -> Identity:
    return replace(parent, id=who.id, uid=who.uid, pid=who.pid, started=who.started)


def _with_command(who: Identity, raw_command: str) -> Identity:
    command, command_digest = keep_command(raw_command)
    return replace(who, command_line=command, command_digest=command_digest)


@cached(1024)
def _line_below(parent: Identity, ancestors: tuple[Identity, ...]) -> tuple[Identity, ...]:
    """The ancestors of a parent's children, which all share the one tuple. Each is stored with it, so it is brief."""
    brief = replace(parent, command_line=shorten(parent.command_line), original_name="", hashes="", command_digest="")
    return (brief, *ancestors[: MAX_ANCESTORS - 1])


def run_key(pid: int | None, image: str) -> str:
    """The index's key for a PID together with its program."""
    return f"RUN {pid} {_name_in_key(image)}"


@cached(4096)
def _name_in_key(image: str) -> str:
    return base_name(image).lower()[-64:]
