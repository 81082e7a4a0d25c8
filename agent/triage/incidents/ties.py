"""What could tie a finding to others of one attack: lineage, something planted and later run, or closeness in time."""

import posixpath
import re
from collections.abc import Iterator

from xxhash import xxh3_64_intdigest

from agent.detection.explanation import program
from agent.store.findings import FindingRow
from agent.store.scope import Scope
from agent.store.ties import Role, Tie
from feature_spec.cache import cached
from feature_spec.day import DAY_SECONDS, day_of
from feature_spec.event import arguments_of, base_name, program_name
from feature_spec.knowledge.attack import parent_of
from feature_spec.knowledge.programs import is_a, is_in
from feature_spec.process import Identity, Plant, PlantKind, Snapshot, is_built_in, plain_account
from feature_spec.processes.actors import actor_in
from feature_spec.processes.host import host_key, is_session_root
from feature_spec.processes.plants import RUNNABLE_ENDINGS
from feature_spec.sign import Sign
from feature_spec.text.paths import command_in_one_form, one_form, plain_path

# How far apart two findings may be: if one led to the other, if they share only a tree, and if they share nothing.
CAUSE_SECONDS = 7 * DAY_SECONDS
TREE_SECONDS = 3600
NEAR_SECONDS = 600
# The longest pause in a visit that goes on past midnight (UTC).
_PAUSE_SECONDS = 8 * 3600

_WORD = re.compile(r'"([^"]{1,260})"|([^\s"\',;|&<>=()]{1,260})')
# What schtasks, sc, reg and their cmdlets are told to run.
_SCHEDULED = re.compile(r"""(?:[/-](?:tr|d|value|binarypathname|execute)\s|binpath=)\s*("[^"]+"|'[^']+'|\S+)""", re.I)
_MADE_BY: dict[str, PlantKind] = {"T1053": "task", "T1543": "service"}
_MADE_BY |= dict.fromkeys(("T1037", "T1546", "T1547"), "autostart")
_IS_ONE_PATH = re.compile(r"[a-z]:\\[^:/]+\.\w{2,3}", re.IGNORECASE)
_LAUNCHED = "launched "
_BRINGS_A_FILE = ("T1105", "T1570", "T1140", "T1036", "T1222")
# Anybody may be behind root, and a bare SID is no name that another sensor would give.
_NOBODYS = re.compile(r"root|0|s-1-[\d-]+")
_SHORTEST_ARGUMENTS, _ARGUMENTS_COMPARED = 12, 60
_MAX_FILES_IN_COMMAND = 6
_SAYS = {
    "file": "goes back to {what}, which {by} had written",
    "service": "goes back to a service that {by} had set up",
    "task": "goes back to a task that {by} had set up",
    "autostart": "goes back to an autostart entry that {by} had set up",
    "injection": "goes back to code that {by} had injected into {what}",
}


class _Ties:
    """Makes the ties of one finding."""

    def __init__(self, snapshot: Snapshot, time: float, on_any_host: bool = False) -> None:
        self._host, self._time = "" if on_any_host else host_key(snapshot.host, snapshot.reporter), time

    def __call__(self, role: Role, key: str, says: str = "", detail: str = "", seconds: float = CAUSE_SECONDS) -> Tie:
        number = xxh3_64_intdigest(f"{self._host}\0{key}".encode(errors="replace")) >> 1
        return Tie(number, role, self._time, detail, seconds, says)


def ties_of(snapshot: Snapshot, signs: list[Sign], time: float) -> Iterator[Tie]:
    """Those of lineage and of cause, the most telling first. `time` is when the finding was raised."""
    tie, who, name = _Ties(snapshot, time), snapshot.who, program(snapshot.who)
    yield tie(Role.PEER, f"process {who.id}", "is the same process")
    if not is_session_root(who):
        yield tie(Role.ANCESTOR, f"process {who.id}", f"descends from {name}")
    line, root = _line_of(snapshot)
    yield from (tie(Role.DESCENDANT, f"process {ancestor.id}") for ancestor in line[1:])
    asked_for = list(_plants_in_command(who, signs))
    for plant in (*snapshot.planted, *asked_for):
        says = _SAYS[plant.kind].format(what=base_name(plant.what), by=name)
        yield from (tie(Role.CAUSE, key, says, detail) for key, detail in _keys_of_plant(plant))
    # A command that fetches or schedules a file names it, and so does the shell above, without running it.
    only_named = {key.removeprefix(_LAUNCHED) for plant in asked_for for key, _ in _keys_of_plant(plant)}
    for one in line:
        for key, detail in _keys_of_run(one):
            if key not in only_named:
                yield tie(Role.EFFECT, key, "", detail)
                # The system starts a service, a task or an autostart entry, so only the top of a line can be one.
                if one is line[-1] and not key.startswith("injection"):
                    yield tie(Role.EFFECT, _LAUNCHED + key, "", detail)
    if root:
        # Code in explorer.exe explains what that starts for a while, but not for the rest of the week.
        yield tie(Role.EFFECT, _injection_key(root.image), "", str(root.pid or ""), TREE_SECONDS)
    if snapshot.sample:
        yield tie(Role.PEER, "sample", "is of the same sandbox run")


def ties_of_runs(snapshot: Snapshot, row: FindingRow) -> list[Tie]:
    """To the true repeats of a finding, and to the runs of its job just before and after it."""
    tie = _Ties(snapshot, row.first_time)
    return [
        tie(Role.PEER, f"repeat {row.repeat_id}", "is a repeat"),
        tie(Role.PEER, f"job {row.job_id}", "did the like at about that time", seconds=NEAR_SECONDS),
    ]


def ties_of_visit(snapshot: Snapshot, time: float) -> list[Tie]:
    """To all that its account did on the host that day. The system's own jobs make no visit."""
    account, tie, says = _account_behind(snapshot), _Ties(snapshot, time), "is of the same visit to the host"
    if not (account or is_by_a_person(snapshot)):
        return []
    return [
        tie(Role.PEER, f"visit on {day_of(time)} by {account}", says),
        tie(Role.PEER, f"visit by {account}", says, seconds=_PAUSE_SECONDS),
    ]


def tie_across_hosts(snapshot: Snapshot, scope: Scope, time: float) -> Tie:
    """To the same command on other hosts. What a person types on two hosts is one job only if it comes in one go."""
    account, *programs = starter_of(snapshot)
    account, seconds = (account, TREE_SECONDS) if is_by_a_person(snapshot) else ("", CAUSE_SECONDS)
    key = "\0".join(("rollout", account, *programs, scope.detector, scope.repeat_key, *scope.signs, *scope.acts))
    return _Ties(snapshot, time, on_any_host=True)(Role.PEER, key, "ran on another host too", seconds=seconds)


def tie_of_steps(snapshot: Snapshot, row: FindingRow) -> Tie:
    """To the other commands of its job on its host, for when that job proves to be a rollout."""
    tie = _Ties(snapshot, row.first_time)
    return tie(Role.PEER, f"step {row.starter_id}", "was started as the rest of the job was", seconds=DAY_SECONDS)


def starter_of(snapshot: Snapshot) -> tuple[str, str, str]:
    """The account behind a process, the program that starts everything above it, and the first below that one."""
    line, root = _line_of(snapshot)
    top = program_name(line[-1].image)
    is_starter = len(line) > 1 or is_a("shell", top)
    return _account_behind(snapshot), program_name(root.image) if root else "", top if is_starter else ""


def _account_behind(snapshot: Snapshot) -> str:
    """What `sudo` runs is still the doing of whoever logged in."""
    return person_of(snapshot) or next(filter(None, map(user_of, _line_of(snapshot)[0])), "")


def is_by_a_person(snapshot: Snapshot) -> bool:
    """Whether somebody at a terminal or a desktop acted."""
    return actor_in(snapshot.facts) == "person"


def tie_in_tree(snapshot: Snapshot, time: float) -> Tie:
    """What any two findings of a process tree have."""
    tie = _Ties(snapshot, time)(Role.PEER, f"tree {snapshot.tree}", "is in the same process tree", seconds=TREE_SECONDS)
    return tie._replace(is_loose=True)


def tie_in_time(snapshot: Snapshot, time: float) -> Tie:
    """What any two findings of a host have, if they come close together."""
    return _Ties(snapshot, time)(Role.PEER, "near", "came close in time", seconds=NEAR_SECONDS)._replace(is_loose=True)


def person_of(snapshot: Snapshot) -> str:
    """Who a finding belongs to, or nothing if it may be anybody's doing, as the system's processes are."""
    return snapshot.who.container or user_of(snapshot.who)


def user_of(who: Identity) -> str:
    """An account's name as every sensor gives it, or nothing for the system's own."""
    return account_name(who.user)


def account_name(account: str) -> str:
    """The same for an account as a log spells it."""
    name = plain_account(account)
    return "" if is_built_in(account) or _NOBODYS.fullmatch(name) else name


def _line_of(snapshot: Snapshot) -> tuple[list[Identity], Identity | None]:
    """The process with its ancestors, up to the first that starts everything on a host; and that one."""
    line = [snapshot.who]
    for ancestor in snapshot.ancestors:
        if is_session_root(ancestor) or is_a("task_runner", program_name(ancestor.image)):
            return line, ancestor
        line.append(ancestor)
    return line, None


def _plants_in_command(who: Identity, signs: list[Sign]) -> Iterator[Plant]:
    """Many sensors log only the command that made a task or fetched a file."""
    for sign in signs:
        if made := _MADE_BY.get(parent_of(sign.technique)):
            given = _SCHEDULED.search(who.arguments)
            yield from (Plant(made, what) for what in ([_unquoted(given[1])] if given else files_in(who.arguments)))
        elif parent_of(sign.technique) in _BRINGS_A_FILE:
            yield from (Plant("file", path) for path in files_in(who.arguments))


def _unquoted(text: str) -> str:
    return text[1:-1] if text[0] in "\"'" else text


def _keys_of_plant(plant: Plant) -> Iterator[tuple[str, str]]:
    if plant.kind == "injection":
        yield _injection_key(plant.what), str(plant.pid or "")
    elif plant.kind == "file":
        yield _file_key(plant.what)
    else:
        yield from ((_LAUNCHED + key, detail) for key, detail in _keys_of_command(plant.what))


def _keys_of_run(who: Identity) -> Iterator[tuple[str, str]]:
    if who.image:
        yield _injection_key(who.image), str(who.pid or "")
        yield _file_key(who.image)
    yield from _keys_of_command(who.command_line)


def _keys_of_command(command: str) -> Iterator[tuple[str, str]]:
    """The files that it names, and the start of its arguments, which quoting does not change."""
    yield from map(
        _file_key, files_in(command if '"' in command or not _IS_ONE_PATH.fullmatch(command) else f'"{command}"')
    )
    arguments = "".join(filter(str.isalnum, arguments_of(command)[: 4 * _ARGUMENTS_COMPARED].lower()))
    if len(arguments) >= _SHORTEST_ARGUMENTS:
        yield f"arguments {arguments[:_ARGUMENTS_COMPARED]}", ""


# A finding's plants are read again with each further act.
@cached(1024)
def files_in(command: str) -> tuple[str, ...]:
    """Programs and scripts, but not the system's own, whose bare names are taken for those."""
    found = []
    for quoted, bare in _WORD.findall(command_in_one_form(command[:1024])):
        is_one_path = quoted.lower().endswith(RUNNABLE_ENDINGS) and not re.search(r" [/-]|\.exe ", quoted)
        for word in [quoted] if is_one_path else quoted.split() or [bare]:
            is_path = word != base_name(word)
            is_runnable = word.lower().endswith(RUNNABLE_ENDINGS) and (
                is_path or not word.lower().endswith((".exe", ".com"))
            )
            is_in_folder = word.startswith(("/", "./")) and word.count("/") + word.startswith(".") > 1
            if (
                (is_runnable or is_in_folder)
                and "://" not in word
                and not is_in("common", word)
                and word != "/dev/null"
            ):
                found.append(word)
    return tuple(found[:_MAX_FILES_IN_COMMAND])


def _file_key(path: str) -> tuple[str, str]:
    """By its name, with the folder where the path gives that for certain."""
    folder, name = posixpath.split(plain_path(one_form(path)))
    is_certain = re.match(r"[a-z]:|/\w", folder) and "%" not in folder
    # `one_form` spells a variable such as %TEMP% with a made-up user.
    return f"file {name}", re.sub(r"/users/[^/]+", "/users", folder) if is_certain else ""


def _injection_key(image: str) -> str:
    return f"injection {base_name(image).lower()}"
