"""SYNTHETIC event sequences for training only: the known ways of encrypting, and benign look-alikes.

They are event records, not programs. They were written knowing the families in RADAR, and
no reported figure counts them.
"""

import random
import string
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from feature_spec.event import Event, Kind
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.spec import load_spec
from trainer.recordings.documents import OFFICE_TYPES, document_tree

ACTOR, ACTOR_PID = "actor", 100

# Of the attacks, and of the look-alikes.
_PACKING_SHARE = 0.08
_KEEPING_NAMES = ("in_place", "move_over")
_CHANGING_NAMES = (
    "overwrite_then_rename",
    "rename_only",
    "rename_only",
    "copy_then_delete",
    "delete_then_write",
    "copy_all_then_delete",
)
_NOTES = [
    "readme.txt",
    "READ_ME.html",
    "info.hta",
    "HOW_TO_DECRYPT.txt",
    "Restore-My-Files.txt",
    "!!!RECOVERY!!!.rtf",
    "_openme.txt",
    "note.md",
]
_READMES = ["readme.txt", "README.md", "instructions.txt", "how_to.html", "info.txt", "note.md"]
_WORDS = ["locked", "enc", "crypt", "encrypted", "crypted", "pay", "aes", "lockd", "cry", "wallet"]
_TAMPERING = (
    "vssadmin delete shadows /all /quiet",
    "wmic shadowcopy delete",
    "bcdedit /set {default} recoveryenabled no",
    "wbadmin delete catalog -quiet",
    "net stop MSSQLSERVER /y",
    "wevtutil cl Security",
    "sc stop WinDefend",
)
_OTHER_SIGNS: tuple[tuple[Kind, str], ...] = (
    ("registry_set", "HKCU/Software/Microsoft/Windows/CurrentVersion/Run/tool"),
    ("registry_set", "HKCU/Control Panel/Desktop/Wallpaper"),
    ("file_create", "C:/Users/ann/Desktop/HOW_TO_DECRYPT.txt"),
    ("api_call", "CryptEncrypt"),
    ("api_call", "CryptEncrypt"),
)
_ENCRYPT_COMMAND = "openssl enc -aes-256-cbc"
_PROGRAM_TYPES = ("dll", "ini", "js", "xml", "json", "log", "dat", "py", "html", "png", "txt")
_ROOTS = (
    "C:/Users/ann/Documents",
    "D:/share",
    "/home/ann",
    "/home/ann/Work",
    "/srv/data",
    "C:/Users/ann/AppData/Local",
    "C:/work",
    "/var/lib/app",
)

Step = tuple[Kind, str, str]


@dataclass
class _Script:
    chance: random.Random
    events: list[Event] = field(default_factory=list)
    # If set, `work` starts this command for each file.
    command_for_each_file: str = ""

    def act(self, kind: Kind, target: str = "", detail: str = "") -> None:
        self.events.append(Event(kind, len(self.events) / 100, "synthetic", ACTOR, ACTOR_PID, "tool", target, detail))

    def run(self, command: str) -> Event:
        number = len(self.events)
        start = Event("process_start", number / 100, "synthetic", f"child{number}", 1000 + number, command.split()[0])
        start.command_line, start.parent_uid, start.parent_pid = command, ACTOR, ACTOR_PID
        self.events.append(start)
        return start

    def work(self, steps: Iterable[Step]) -> None:
        """The steps on one file, by the actor or by a child."""
        if not self.command_for_each_file:
            for step in steps:
                self.act(*step)
            return
        child = self.run(self.command_for_each_file)
        for kind, target, detail in steps:
            time = len(self.events) / 100
            self.events.append(Event(kind, time, child.host, child.uid, child.pid, child.image, target, detail))

    def word(self, shortest: int, longest: int) -> str:
        letters = string.ascii_letters + string.digits
        return "".join(self.chance.choices(letters, k=self.chance.randint(shortest, longest)))

    def background(self, root: str) -> None:
        """What any program may do first. Both classes get it, so that it teaches nothing."""
        chance = self.chance
        self.act("process_start")
        if chance.random() < 0.25:
            self.command_for_each_file = chance.choice(["tool", "tool", _ENCRYPT_COMMAND])
        if chance.random() < 0.5:
            return
        extras: list[tuple[Kind, str, int]] = [
            ("module_load", "C:/Windows/System32/bcrypt.dll", 1),
            ("module_load", "C:/Windows/System32/rstrtmgr.dll", 1),
            ("registry_set", "HKCU/Software/Microsoft/Windows/CurrentVersion/Run/tool", 1),
            ("registry_set", "HKCU/Software/tool/setting", 60),
            ("network_connect", "192.0.2.7", 12),
        ]
        for kind, target, most in extras:
            for _ in range(chance.randint(1, most) if chance.random() < 0.25 else 0):
                self.act(kind, target)
        for kind, most in (("file_create", chance.choice([6, 6, 200])), ("file_delete", 60)):
            for _ in range(chance.randint(1, most) if chance.random() < 0.25 else 0):
                stem = f"{root}/old{chance.randint(1, 3)}/{self.word(4, 8)}"
                self.act(kind, f"{stem}.{chance.choice(_PROGRAM_TYPES + OFFICE_TYPES)}")
        for _ in range(chance.randint(1, 5) if chance.random() < 0.2 else 0):
            self.run("cmd /c ver")

    def show_signs(self, count: int) -> None:
        """Look-alikes show them too, since without the file work they are not this detector's business."""
        chance, actor = self.chance, self.events[0]
        for way in chance.choices(["own", "own", "other", "child", "child", "loop", "relative"], k=count):
            if way == "own":
                example = all_indicators()[chance.choice(_own_signs())].example_event()
                if example.kind == "process_start":
                    actor.command_line = f"sh -c {example.command_line}"
                else:
                    self.act(example.kind, example.target, example.detail)
            elif way == "other":
                self.act(*chance.choice(_OTHER_SIGNS))
            elif way == "child":
                self.run(chance.choice(_TAMPERING))
            elif way == "loop":
                actor.command_line = f"sh -c {_ENCRYPT_COMMAND}" if chance.random() < 0.5 else ""
                for _ in range(chance.choice([0, 4, 100])):
                    self.run(_ENCRYPT_COMMAND)
            elif self.events[0] is actor:
                _with_tampering_relative(self)

    def tree(self) -> dict[str, list[str]]:
        chance = self.chance
        types = chance.choice(
            [OFFICE_TYPES, OFFICE_TYPES, OFFICE_TYPES + _PROGRAM_TYPES, (chance.choice(OFFICE_TYPES),)]
        )
        folders, most = chance.choice([(1, 200), (3, 60), (12, 12), (40, 5), (60, 1), (150, 2)])
        # The first files decide how soon the model alerts, so most trees are small.
        if chance.random() < 0.8:
            folders, most = chance.choice([(1, 40), (3, 20), (6, 8), (12, 4), (24, 1)])
        return document_tree(chance, folders, most, types)


@cache
def _own_signs() -> list[str]:
    return [name for name in load_spec("ransomware").feature_names if name in all_indicators()]


def attack(chance: random.Random) -> list[Event]:
    """One run of encryption, by a method drawn at random. Most keep the files' names, which is the hardest to tell."""
    if chance.random() < _PACKING_SHARE:
        return _packing(chance, chance.sample(["note", "backups", "tampering"], chance.choice([1, 1, 1, 2])))
    keeps_names = chance.random() < 0.7
    script, root = _Script(chance), chance.choice(_ROOTS)
    method = chance.choice(_KEEPING_NAMES if keeps_names else (*_CHANGING_NAMES, "notes_only"))
    script.background(root)
    script.show_signs(chance.choice([0, 1, 1, 1, 3] if keeps_names else [0, 0, 1, 1, 3]))
    fixed = chance.choice(
        [chance.choice(_WORDS), "x" + script.word(3, 9), f"id-{script.word(8, 8)}.[a@b.example].{script.word(4, 5)}q"]
    )
    naming = chance.choice(["append", "append", "append", "append_random", "replace", "scramble"])
    note = chance.choice([*_NOTES, f"{script.word(6, 9)}.README.txt", f"{script.word(4, 9)}.txt"])
    notes = (
        "before"
        if method == "notes_only"
        else chance.choices(["none", "before", "after"], [12 if keeps_names else 4, 1, 1])[0]
    )
    originals = []
    for folder, names in script.tree().items():
        if notes == "before":
            script.work([("file_create", f"{root}/{folder}/{note}", "")])
        for name in names if method != "notes_only" else []:
            new_name = {
                "append": f"{name}.{fixed}",
                "append_random": f"{name}.q{script.word(4, 7)}",
                "replace": f"{name.rpartition('.')[0]}.{fixed}",
                "scramble": f"{script.word(10, 10)}.{fixed}",
            }[naming]
            originals.append(f"{root}/{folder}/{name}")
            script.work(_encrypt(method, originals[-1], f"{root}/{folder}/{new_name}"))
        if notes == "after":
            script.work([("file_create", f"{root}/{folder}/{note}", "")])
    for path in originals if method == "copy_all_then_delete" else []:
        script.work([("file_delete", path, "")])
    script.act("process_exit")
    return script.events


def _packing(chance: random.Random, parts: list[str]) -> list[Event]:
    """Folders are packed under a password and deleted. With no other `parts`, it is an ordinary job."""
    script, root = _Script(chance), chance.choice(_ROOTS[:5])
    script.background(root)
    moves, ending = chance.random() < 0.6, chance.choice(["7z", "zip", chance.choice(_WORDS)])
    tree, is_first = script.tree(), {part: chance.random() < 0.5 for part in parts}

    def by(commands: list[str], steps: Iterable[Step]) -> None:
        script.command_for_each_file = chance.choice(commands)
        script.work(steps)

    def do_parts(first: bool) -> None:
        if is_first.get("note") == first:
            by(["", "cmd /c echo"], [("file_create", f"{root}/{chance.choice(_NOTES[:-1])}", "")])
        if is_first.get("backups") == first:
            by(["", "rm -r"], [("file_delete", f"E:/backup/{n}.tgz", "") for n in range(chance.randint(2, 30))])
        if is_first.get("tampering") == first:
            script.run(chance.choice(_TAMPERING[:4]))

    do_parts(first=True)
    for folder in [""] if chance.random() < 0.2 else tree:
        source = f"{root}/{folder}".rstrip("/")
        gone: list[Step] = [
            ("file_delete", f"{root}/{one}/{name}", "") for one in ([folder] if folder else tree) for name in tree[one]
        ]
        packed: list[Step] = [("file_create", f"{source}.{ending}", "")]
        by([f"7z a -pdummy {'-sdel' * moves} {source}.{ending} {source}"], packed + gone * moves)
        if not moves:
            by(["", "rm -r"], gone)
    do_parts(first=False)
    script.act("process_exit")
    return script.events


def _with_tampering_relative(script: _Script) -> None:
    """Put the actor under a shell that has tampered with recovery, itself or through an earlier child."""
    chance, actor = script.chance, script.events[0]
    command, by_sibling = chance.choice(_TAMPERING[:4]), chance.random() < 0.6
    shell = Event("process_start", 0, actor.host, "shell", 50, "cmd", command_line="cmd" if by_sibling else command)
    sibling = Event("process_start", 0, actor.host, "sibling", 60, command.split()[0], command_line=command)
    for child in (actor, sibling):
        child.parent_uid, child.parent_pid = shell.uid, shell.pid
    script.events[:0] = [shell, sibling] if by_sibling else [shell]


def _encrypt(method: str, old: str, new: str) -> Iterator[Step]:
    if method in ("overwrite_then_rename", "in_place"):
        yield "file_write", old, ""
    if method in ("overwrite_then_rename", "rename_only"):
        yield "file_rename", old, new
    if method == "delete_then_write":
        yield "file_delete", old, ""
    if method in ("copy_then_delete", "delete_then_write", "copy_all_then_delete"):
        yield "file_create", new, ""
    if method == "copy_then_delete":
        yield "file_delete", old, ""
    if method == "move_over":
        yield "file_create", f"{old}.tmp", ""
        yield "file_rename", f"{old}.tmp", old


def look_alike(chance: random.Random) -> list[Event]:
    """Benign work that shares one trait with ransomware."""
    if chance.random() < _PACKING_SHARE:
        return _packing(chance, [])
    script, root, job = _Script(chance), chance.choice(_ROOTS), chance.choice(_JOBS)
    script.background(root)
    script.show_signs(chance.choice([0, 0, 0, 1, 1, 3]))
    files = [(f"{root}/{folder}", name) for folder, names in script.tree().items() for name in names]
    if job in (_few_encrypted, _backup, _encrypted_backup, _sync) and chance.random() < 0.5:
        script.act("api_call", "CryptGenKey")
        script.act("api_call", "CryptEncrypt")
    for steps in job(script, files):
        script.work(steps)
    script.act("process_exit")
    return script.events


# A job is given the files that are there, by folder and name, and yields its steps for one file at a time.
Files = list[tuple[str, str]]
Work = Iterator[list[Step]]


def _own_format(script: _Script, files: Files) -> Work:
    extension = "x" + script.word(2, 6)
    for folder, _ in files:
        yield [("file_create", f"{folder}/{script.word(6, 12)}.{extension}", "")]


def _atomic_saves(script: _Script, files: Files) -> Work:
    extension = "x" + script.word(2, 6)
    for folder, _ in files:
        saved = f"{folder}/{script.word(3, 8)}.{script.chance.choice([extension, extension[::-1], *_PROGRAM_TYPES])}"
        yield [("file_create", f"{saved}.tmp", ""), ("file_rename", f"{saved}.tmp", saved)]


def _few_readmes(script: _Script, files: Files) -> Work:
    note = script.chance.choice(_READMES)
    for index, (folder, _) in enumerate(files[:4]):
        yield [("file_create", f"{folder}/{index}/{note}", "")]


def _packages(script: _Script, files: Files) -> Work:
    """Folders with a read-me and files of their own. A few folders that got only the read-me may come first."""
    chance, note = script.chance, script.chance.choice(_READMES)
    types = chance.choice([("js", "json"), ("py", "x" + script.word(2, 4))])
    for folder, _ in files[: chance.choice([0, 4])]:
        yield [("file_create", f"{folder}/{note}", "")]
    for index, (folder, _) in enumerate(files):
        for part in chance.sample([note, *(f"{script.word(4, 8)}.{one}" for one in types)], 3):
            yield [("file_create", f"{folder}/{index}/{part}", "")]


def _source_tree(script: _Script, files: Files) -> Work:
    """A project's files, with some pictures and manuals among them. It may fill as many folders as ransomware does."""
    chance, top = script.chance, "/home/ann/project"
    documents, per_folder = chance.choice([0.03, 0.1, 0.3, 1]), chance.choice([1, 2, 3, 20])
    repeated, pictures = chance.choice([0, 0.3, 0.6, 1]), chance.choice([OFFICE_TYPES, ("png",), ("pdf", "png")])
    for number in range(chance.choice([100, 600, 3000])):
        extension = chance.choice(pictures if chance.random() < documents else ("c", "h", "py", "js") * 9 + ("txt.gz",))
        name = "main" if chance.random() < repeated else script.word(4, 8)
        yield [("file_create", f"{top}/{number // per_folder}/{name}.{extension}", "")]


def _change_of_branch(script: _Script, files: Files) -> Work:
    """A checkout deletes some documents, and then writes source files, some of an unknown type."""
    chance, extension = script.chance, "x" + script.word(2, 4)
    for folder, name in files[: chance.randint(1, 7)]:
        yield [("file_delete", f"{folder}/{name}", "")]
    for folder, _ in files:
        name = f"{script.word(4, 8)}.{chance.choice([extension, extension, 'py', 'json', 'c'])}"
        yield [("file_create", f"{folder}/{name}", "")]


def _few_encrypted(script: _Script, files: Files) -> Work:
    """A person encrypts a few files, in any of the ways."""
    method = script.chance.choice(_KEEPING_NAMES * 2 + _CHANGING_NAMES)
    extension = script.chance.choice(["enc", "x" + script.word(2, 6)])
    for folder, name in files[: 6 if method in _KEEPING_NAMES else 3]:
        yield list(_encrypt(method, f"{folder}/{name}", f"{folder}/{name}.{extension}"))


def _encrypted_backup(script: _Script, files: Files) -> Work:
    extension, elsewhere = script.chance.choice([("gpg", ""), ("enc", "E:/backup/"), ("xbk", "E:/backup/")])
    for folder, name in files:
        yield [("file_create", f"{elsewhere}{folder.replace(':', '') if elsewhere else folder}/{name}.{extension}", "")]


def _wrap(script: _Script, files: Files) -> Work:
    wrapper = script.chance.choice(["gz", "zip", "bak", "old", "part", "1"])
    for folder, name in files:
        yield [("file_create", f"{folder}/{name}.{wrapper}", ""), ("file_delete", f"{folder}/{name}", "")]


def _copy(script: _Script, files: Files) -> Work:
    return ([("file_create", f"{folder}/{name}", "")] for folder, name in files)


def _backup(script: _Script, files: Files) -> Work:
    """It first stops a database, or makes room among the shadow copies."""
    for command in script.chance.sample(_TAMPERING[:5], script.chance.randint(1, 2)):
        script.run(command)
    return _copy(script, files)


def _update(script: _Script, files: Files) -> Work:
    """A checkout or a build writes each file anew, by one of three ways."""
    way = script.chance.choice(["copy", "delete_first", "move_over"])
    for folder, name in files:
        path = f"{folder}/{name}"
        first: list[Step] = [("file_delete", path, "")] if way == "delete_first" else []
        yield list(_encrypt(way, path, path)) or [*first, ("file_create", path, "")]


def _sync(script: _Script, files: Files) -> Work:
    return ([("file_write", f"{folder}/{name}", "")] for folder, name in files)


def _own_pictures(script: _Script, files: Files) -> Work:
    """An update overwrites a program's pictures and manuals, which are nobody's documents."""
    for folder, name in files:
        yield [("file_write", f"C:/Program Files/App/{folder.rpartition('/')[2]}/{name}", "")]


def _busy_share(script: _Script, files: Files) -> Work:
    """A file server saves for many people, who now and then rename or delete what they have just saved."""
    chance = script.chance
    for folder, name in files:
        path, draw = f"{folder}/{name}", chance.random()
        yield [("file_create", path, "")]
        if draw < 0.2:
            yield [("file_delete", path, "") if draw < 0.1 else ("file_rename", path, f"{folder}/final {name}")]


_JOBS = (
    _own_format,
    _atomic_saves,
    _few_readmes,
    _few_readmes,
    _packages,
    _packages,
    _change_of_branch,
    *[_few_encrypted] * 6,
    *[_source_tree] * 3,
    *[_copy] * 3,
    _encrypted_backup,
    _wrap,
    _backup,
    _update,
    _update,
    _sync,
    _own_pictures,
    _busy_share,
)
