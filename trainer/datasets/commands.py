"""Published commands as process starts. Benign ones and attacks get the same shells, parents, paths and hosts."""

import json
import lzma
import random
import re
from hashlib import sha256
from typing import NamedTuple

from feature_spec.event import Event, base_name
from trainer.datasets.public import data_folder

# tldr documents attack tools too. Their pages are neither class.
_ATTACK_TOOLS = re.compile(
    r".*\.py|mimikatz.*|psexec|sdelete|air(crack|decap|eplay|mon)-ng|amass|apkleaks|arp-scan|arpspoof|asnmap|bloodhound.*"
    r"|burpsuite|cariddi|cewl|chisel|chntpw|crunch|cryptcat|dhcpwn|dirbuster|dirsearch|dnsmap|enum4linux|fcrackzip|gau"
    r"|hashcat|hashid|holehe|hping3|john|katana|kismet|kiterunner.*|ldapdomaindump|massdns|medusa|msfconsole|naabu"
    r"|nbtscan|nikto|noseyparker|nxc.*|pwn|rarcrack|ropgadget|rustscan|sherlock|tcpkill|vinmap|wafw00f|wfuzz|whatwaf"
    r"|zip2john"
)
_BUILT_INTO_CMD = set("cd cls copy date del dir echo exit for if mklink move popd prompt rmdir set type ver".split())  # noqa: SIM905

_FOLDERS = {
    "windows": ["C:\\Users\\{}\\Documents", "C:\\Users\\{}\\Downloads", "C:\\Temp", "D:\\Data", "C:\\ProgramData\\Ops"],
    "linux": ["/home/{}", "/home/{}/work", "/tmp", "/srv/data", "/opt/app"],
}
_NAMES = ["report", "update", "notes", "build", "backup", "setup", "data", "tool", "export", "main"]
_USERS = ["ann", "bob", "mira", "omar", "li"]
_SERVERS = ["files.example.org", "cdn.example.net", "203.0.113.7", "10.0.4.12", "share.example.com"]
_PROGRAMS = {"windows": ["notepad.exe", "cmd.exe", "tool.exe"], "linux": ["/usr/bin/make", "/opt/app/run", "./job"]}


class Command(NamedTuple):
    """A published command. `source` is its page, or the program that it abuses."""

    text: str
    source: str
    is_attack: bool


def published(name: str) -> list[dict[str, str]]:
    """The rows of one set."""
    with lzma.open(data_folder() / "commands" / f"{name}.jsonl.xz") as file:
        return [json.loads(line) for line in file]


def documented(platform: str) -> list[Command]:
    """tldr's examples for `windows`, `linux` or `common`."""
    rows = (
        row for row in published("tldr") if row["platform"] == platform and not _ATTACK_TOOLS.fullmatch(row["page"])
    )
    return [Command(row["command"], row["page"], False) for row in rows if not row["command"].startswith("<")]


def one_liners() -> list[Command]:
    """NL2Bash's commands, by their first word."""
    return [Command(row["command"], row["command"].split()[0], False) for row in published("nl2bash")]


def is_trained_on(command: Command) -> bool:
    """The shipped model learns from the benign commands of half of the sources. The others are left for testing."""
    return sha256(command.source.encode()).digest()[0] % 2 == 0


def filled_in(text: str, system: str, user: str, chance: random.Random) -> str:
    """The command with each source's own placeholders drawn from one stock, so that none gives away its class."""
    slash = "\\" if system == "windows" else "/"

    def path(ending: str | None) -> str:
        return chance.choice(_FOLDERS[system]).format(user) + slash + chance.choice(_NAMES) + (ending or "")

    def lolbas(placeholder: re.Match[str]) -> str:
        kind, ending = placeholder[1], "".join(re.findall(r"\.\w+$", placeholder[2] or ""))
        name = chance.choice(_NAMES) + ending
        return {
            "PATH_SMB": f"\\\\{chance.choice(_SERVERS)}\\public\\{name}",
            "REMOTEURL": f"https://{chance.choice(_SERVERS)}/{name}",
            "CMD": chance.choice(_PROGRAMS[system]),
            "PID": str(chance.randrange(200, 9000)),
        }.get(kind, path(ending))

    text = re.sub(r"\{(PATH\w*|REMOTEURL|CMD|PID)(?::([^}]*))?\}", lolbas, text)
    text = re.sub(r"/?path/to/command\b", lambda _: chance.choice(_PROGRAMS[system]), text)
    text = re.sub(r"(?:C:)?[\\/]?path[\\/]to[\\/][\w/\\-]*(\.\w+)?", lambda found: path(found[1]), text)
    text = re.sub(
        r"\b(?:attacker|victim|(?:www\.)?example)\.com\b|\bremote_host\b", lambda _: chance.choice(_SERVERS), text
    )
    text = re.sub(r"\b12345\b|(?<![-\w])port\b", lambda _: str(chance.choice([80, 443, 8080, 4444, 9000])), text)
    # What is left of tldr's placeholders, such as `package_name`, and GTFOBins' `DATA`.
    return re.sub(r"(?<![-\w$/.\\])(?:[a-z]+_[a-z_]+\d?|DATA)(?![\w(=])", lambda _: chance.choice(_NAMES), text)


def start_of(command: Command, system: str, number: int, time: float, chance: random.Random) -> Event:
    """The command as some administrator's shell would start it. Each has a shell of its own, so it has no siblings."""
    user = chance.choice(_USERS)
    text = filled_in(command.text, system, user, chance)
    first = text.split()[0].strip('"')
    if system == "linux":
        parent = chance.choice(["/usr/bin/bash", "/usr/bin/bash", "/usr/bin/zsh"])
        is_simple = re.fullmatch(r"[\w.+/-]+", first) and not re.search(r"[|;&<>`\n]|\$\(", text)
        image, line = (f"/usr/bin/{base_name(first)}", text) if is_simple else ("/usr/bin/sh", f"sh -c {text}")
    else:
        folder, powershell = "C:\\Windows\\System32\\", "WindowsPowerShell\\v1.0\\powershell.exe"
        parent, user = folder + chance.choice(["cmd.exe", powershell]), f"CORP\\{user}"
        if re.match(r"[A-Z][a-z]+-[A-Z]|[$(\"']", text):
            image, line = folder + powershell, f"powershell.exe -Command {text}"
        elif first.lower() in _BUILT_INTO_CMD or re.search(r"[|&<>]", text):
            image, line = folder + "cmd.exe", f"cmd.exe /c {text}"
        else:
            # LOLBAS spells out `.exe` and tldr does not.
            name = re.sub(r"(?i)\.exe$", "", base_name(first))
            image, line = f"{folder}{name}.exe", name + text[len(text.split()[0]) :]
    start = Event("process_start", time, f"{system}-{number % 12}", f"run-{number}", 1000 + number, image)
    start.command_line, start.user = line, user
    start.parent_uid, start.parent_pid, start.parent_image = f"shell-{number}", 500_000 + number, parent
    return start
