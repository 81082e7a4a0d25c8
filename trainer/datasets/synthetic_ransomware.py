"""SYNTHETIC event sequences for training only: the known ways of encrypting, and benign look-alikes.

They are event records, not programs. They were written knowing the families in RADAR, and
no reported figure counts them.
"""

import random
import string
from collections.abc import Iterator
from dataclasses import dataclass, field

from feature_spec.event import Event, Kind
from trainer.datasets.documents import OFFICE_TYPES, document_tree

ACTOR = "actor"

_METHODS = ("overwrite_then_rename", "rename_only", "copy_then_delete", "delete_then_write", "in_place", "notes_only")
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
_PROGRAM_TYPES = ("dll", "ini", "js", "xml", "json", "log", "dat", "py", "html", "png", "txt")
_ROOTS = (
    "C:/Users/ann/Documents",
    "D:/share",
    "/home/ann",
    "/srv/data",
    "C:/Users/ann/AppData/Local",
    "C:/work",
    "/var/lib/app",
)


@dataclass
class _Script:
    chance: random.Random
    events: list[Event] = field(default_factory=list)

    def act(self, kind: Kind, target: str = "", detail: str = "") -> None:
        self.events.append(Event(kind, len(self.events) / 100, "synthetic", ACTOR, 100, "tool", target, detail))

    def run(self, command: str) -> None:
        number = len(self.events)
        start = Event("process_start", number / 100, "synthetic", f"child{number}", 1000 + number, command.split()[0])
        start.command_line, start.parent_uid, start.parent_pid = command, ACTOR, 100
        self.events.append(start)

    def word(self, shortest: int, longest: int) -> str:
        letters = string.ascii_letters + string.digits
        return "".join(self.chance.choices(letters, k=self.chance.randint(shortest, longest)))

    def background(self, root: str) -> None:
        """What any program may do first. Both classes get it, so that it teaches nothing."""
        chance = self.chance
        self.act("process_start")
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

    def tree(self) -> dict[str, list[str]]:
        chance = self.chance
        types = chance.choice(
            [OFFICE_TYPES, OFFICE_TYPES, OFFICE_TYPES + _PROGRAM_TYPES, (chance.choice(OFFICE_TYPES),)]
        )
        folders, most = chance.choice([(1, 200), (3, 60), (12, 12), (40, 5), (60, 1), (150, 2)])
        return document_tree(chance, folders, most, types)


def attack(chance: random.Random) -> list[Event]:
    """One run of encryption, by a method drawn at random."""
    script, root, method = _Script(chance), chance.choice(_ROOTS), chance.choice(_METHODS)
    script.background(root)
    for command in chance.sample(_TAMPERING, chance.choice([0, 0, 0, 1, 2, 4])):
        script.run(command)
    if chance.random() < 0.2:
        script.act("api_call", "CryptGenKey")
        script.act("api_call", "CryptEncrypt")
    fixed = chance.choice(
        [chance.choice(_WORDS), "x" + script.word(3, 9), f"id-{script.word(8, 8)}.[a@b.example].{script.word(4, 5)}q"]
    )
    naming = chance.choice(["append", "append", "append", "append_random", "replace", "scramble"])
    note = chance.choice([*_NOTES, f"{script.word(6, 9)}.README.txt", f"{script.word(4, 9)}.txt"])
    notes = "before" if method in ("in_place", "notes_only") else chance.choice(["none", "none", "before", "after"])
    for folder, names in script.tree().items():
        if notes == "before":
            script.act("file_create", f"{root}/{folder}/{note}")
        for name in names if method != "notes_only" else []:
            new_name = {
                "append": f"{name}.{fixed}",
                "append_random": f"{name}.q{script.word(4, 7)}",
                "replace": f"{name.rpartition('.')[0]}.{fixed}",
                "scramble": f"{script.word(10, 10)}.{fixed}",
            }[naming]
            for step in _encrypt(method, f"{root}/{folder}/{name}", f"{root}/{folder}/{new_name}"):
                script.act(*step)
        if notes == "after":
            script.act("file_create", f"{root}/{folder}/{note}")
    return script.events


def _encrypt(method: str, old: str, new: str) -> Iterator[tuple[Kind, str, str]]:
    if method in ("overwrite_then_rename", "in_place"):
        yield "file_write", old, ""
    if method in ("overwrite_then_rename", "rename_only"):
        yield "file_rename", old, new
    if method == "delete_then_write":
        yield "file_delete", old, ""
    if method in ("copy_then_delete", "delete_then_write"):
        yield "file_create", new, ""
    if method == "copy_then_delete":
        yield "file_delete", old, ""


def look_alike(chance: random.Random) -> list[Event]:
    """Benign work that shares one trait with ransomware."""
    script, root = _Script(chance), chance.choice(_ROOTS)
    script.background(root)
    job = chance.choice(
        [
            "own_format",
            "atomic_saves",
            "few_readmes",
            "few_readmes",
            "few_encrypted",
            "package_readmes",
            "backup",
            "wrap",
            "sync",
        ]
    )
    extension, wrapper = "x" + script.word(2, 6), chance.choice(["gz", "zip", "bak", "old", "part", "1"])
    note = chance.choice(["readme.txt", "README.md", "instructions.txt", "how_to.html", "info.txt", "note.md"])
    files = [(f"{root}/{folder}", name) for folder, names in script.tree().items() for name in names]
    if job == "backup":
        for command in chance.sample(_TAMPERING[:5], chance.randint(1, 2)):
            script.run(command)
    if job in ("few_encrypted", "backup", "sync") and chance.random() < 0.5:
        script.act("api_call", "CryptGenKey")
        script.act("api_call", "CryptEncrypt")
    for index, (folder, name) in enumerate(files):
        path = f"{folder}/{name}"
        if job == "own_format":
            script.act("file_create", f"{folder}/{script.word(6, 12)}.{extension}")
        elif job == "atomic_saves":
            saved = f"{folder}/{script.word(3, 8)}.{chance.choice([extension, extension[::-1], *_PROGRAM_TYPES])}"
            script.act("file_create", f"{saved}.tmp")
            script.act("file_rename", f"{saved}.tmp", saved)
        elif job == "few_readmes" and index < 4:
            script.act("file_create", f"{folder}/{index}/{note}")
        elif job == "package_readmes":
            for part in chance.sample(["README.txt", f"{script.word(4, 8)}.js", f"{script.word(4, 8)}.json"], 3):
                script.act("file_create", f"{folder}/{index}/{part}")
        elif job == "few_encrypted" and index < 3:
            for step in _encrypt(_METHODS[len(files) % 4], path, f"{path}.enc"):
                script.act(*step)
        elif job == "wrap":
            script.act("file_create", f"{path}.{wrapper}")
            script.act("file_delete", path)
        elif job in ("backup", "sync"):
            script.act("file_create" if job == "backup" else "file_write", path)
    return script.events
