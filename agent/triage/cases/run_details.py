"""Takes out of a path or a command what changes by itself from run to run, and nothing else.

That is PIDs, GUIDs, times, made-up temporary names, the user's folder and the host's own name. Where a word might be
something else, it stays: that costs one more question, while taking out too much lets one answer hide an attack.
"""

import re
from collections.abc import Collection
from functools import partial

from feature_spec.day import DAY_SECONDS
from feature_spec.event import base_name
from feature_spec.text.paths import true_path

_GUID = re.compile(r"(?<![0-9a-f])[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?![0-9a-f])", re.IGNORECASE)
_CLOCK = r"(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?"
_TIME = re.compile(
    r"(?<![\d.])(?:"
    r"20\d\d([-_./]?)(?:0[1-9]|1[0-2])\1(?:0[1-9]|[12]\d|3[01])"
    r"(?:[-_T]?(?:[01]\d|2[0-3])(?:[-_.:]?[0-5]\d){1,2}(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)?)?"
    rf"|[0-3]?\d/[0-3]?\d/20\d\d|{_CLOCK})(?!\d)"
)
_UNIX_TIME = re.compile(r"(?<!\d)(\d{10})(?:\d{3}|\.\d{1,9})?(?!\d)")
_NEAR_SECONDS = 2 * DAY_SECONDS
_PID_OPTION = r"(?:\b|_)(?:p|parent)?(?:pid|process[-_]?id)"
_PID_IN_WORD = re.compile(rf"({_PID_OPTION}[=:]|/proc/)\d+", re.IGNORECASE)
_BEFORE_A_PID = re.compile(
    rf"(?:{_PID_OPTION}|\bminidump\w?,?|-process -id|\b(?:kill|gcore|procdump\w*)(?:\.exe)?\"?(?: -\w+)*"
    r"|\b(?:werfault|gdb|strace|ps|lsof)\b.* -i?p|\bwerfault\b.* -s)$",
    re.IGNORECASE,
)
# Below this, a number that equals a relative's PID is as likely a count.
_LEAST_PID = 100

_NOT_A_USER = r"(?!\.|(?:public|default|shared|all users)\b)"
_USER_FOLDER = re.compile(
    rf"(\b[a-z]:[\\/]users[\\/]|(?<![\w./~-])/(?:home|users)/){_NOT_A_USER}[\w.@$~-]+", re.IGNORECASE
)
# Only quotes show that a space belongs to the user's name.
_QUOTED_USER_FOLDER = re.compile(rf'("[a-z]:\\users\\){_NOT_A_USER}[\w.-]+(?: [\w.-]+){{1,3}}(?=\\)', re.IGNORECASE)
_USER_NUMBER = re.compile(r"\bS-1-5-21(?:-\d+){4}|(?<=/run/user/)\d+", re.IGNORECASE)

_TEMPORARY_FOLDER = re.compile(r"(?:[\\/](?:te?mp|dev/shm)|%te?mp%|\$env:te?mp)(?=[\\/])", re.IGNORECASE)
# The names that GetTempFileName, mktemp, Python, Inno Setup, gcc, pip and the C# compiler make up.
_MADE_UP_NAME = re.compile(
    r"(?<=[\\/])(?:[A-Za-z~]{0,3}[0-9A-F]{3,4}(?=\.(?i:tmp)\b)|tmp\.[A-Za-z0-9]{10}|tmp[a-z0-9_]{8}|tmp[0-9A-F]{3,4}"
    r"|is-[A-Z0-9]{5}(?=\.tmp)|cc[A-Za-z0-9]{6}(?=\.[so]\b)|pip(?:-[a-z]+){1,3}-[a-z0-9_]{8}"
    r"|([a-z0-9]{8})\\\1|[a-z0-9]{8}(?=\.cmdline))(?![A-Za-z0-9])"
)
_LETTERS_AND_DIGITS = re.compile(r"[A-Za-z0-9]{6,}")
_LOOKS_RANDOM = re.compile(
    r"\d{6}|\d[A-Za-z]+\d+[A-Za-z]|[A-Za-z]\d+[A-Za-z]+\d|^(?=.*\d)[0-9a-fA-F]{8,}$|^tmp.*\d.*\d"
)
# From this length on, a run of letters and digits is a hash or encoded data, which says what is run.
_SHORTEST_HASH = 32
_PROGRAM_FILE = re.compile(r"\.(?:exe|dll|scr|com|cpl|ocx|sys|msi|jar|so)\b", re.IGNORECASE)

_OPTION_NAME = re.compile(r"^[\"']*(?:(?:--?|/)?[\w-]+=|(?:--?|/)[\w-]+:)?[\"']*")
_ADDRESS = re.compile(r"://|\w@[\w\[]|\d{1,3}(?:\.\d{1,3}){3}|/dev/(?:tcp|udp)/|(?<![\w:\\/])(?:\\\\|//)(?![?.][\\/])")
_REMOTE = re.compile(r"[\w.-]{2,}:")
_HOST_NAME = re.compile(r"(?:[\w-]+\.)+([a-z]{2,})(?:/|[\"';]*$)", re.IGNORECASE)
_FILE_ENDINGS = frozenset(
    ["bak", "cab", "csv", "dat", "db", "dmp", "docx", "etl", "evtx", "gz", "hiv", "html", "json", "log", "pdf", "sql",
     "tar", "tgz", "tmp", "txt", "xlsx", "xml", "xz", "zip", "zst"]
)  # fmt: skip
# After these, a word says where data goes or which component runs, however it is spelt.
_NAMES_A_TARGET = re.compile(
    r"(?:^(?:--?|/)[\w-]*?(?:host|server|computer|node|port|url|uri|bucket|container|remote|dest|target|tenant"
    r"|subscription|account|endpoint|relay|proxy|domain)[\w-]*|^(?:--?|/)(?:to|sta|x|i|uninstall))(?:$|[=:{])"
    r"|^/processid:\{|clsid|::\{",
    re.IGNORECASE,
)
# A host that is named like a word, such as `admin` or `sam`, must not take that word out of its commands.
_IS_MADE_UP_HOST = re.compile(r"(?=.*[\d-])[a-z][a-z\d-]{2,}[a-z\d]")
_NAMES_A_HOST = re.compile(r"(?:--?|/)(?:host|computer|node|server)(?:-?name)?(?:$|[=:])", re.IGNORECASE)
# A server with its share or bucket.
_PLACE = re.compile(r".*?(?://|\\\\)[^\\/]+[\\/][^\\/]+[\\/]")
_ENCODED_DATA = re.compile(r"[A-Za-z0-9+/=]{24}")


def is_windows_path(path: str) -> bool:
    """Whether letter case means nothing in this path, nor in its program's arguments."""
    return "\\" in path or path[1:2] == ":" or path.lower().endswith(".exe")


def steady_image(image: str) -> str:
    """A program's path. Its own name stays as it is."""
    image = true_path(image)
    name = base_name(image)
    folder = _QUOTED_USER_FOLDER.sub(r"\1<user>", f'"{image[: len(image) - len(name)]}')[1:]
    steady = _steady_path(folder) + name
    return steady.lower().replace("/", "\\") if is_windows_path(image) else steady


def steady_command(command: str, on_windows: bool, pids: Collection[int | None], now: float) -> str:
    """A command line. `pids` are those of the process and its ancestors, and `now` is when it ran."""
    words = _QUOTED_USER_FOLDER.sub(r"\1<user>", command).split()
    steady = []
    for index, word in enumerate(words):
        value = _OPTION_NAME.sub("", word)
        if _is_destination(value) or _NAMES_A_TARGET.search(word) or (index and _takes_a_target(words[index - 1])):
            steady.append(word)
        elif _is_pid(word.strip("\"',;"), words[max(0, index - 8) : index], pids):
            steady.append("<pid>")
        else:
            word = _steady_word(word, value, now)
            steady.append(word.lower() if on_windows and not _ENCODED_DATA.search(word) else word)
    return " ".join(steady)


def without_own_name(command: str, host: str) -> str:
    """With `<host>` for the name of the host that ran it, unless that picks a program or another place."""
    name = host.partition(".")[0].lower()
    if name not in command.lower() or not _IS_MADE_UP_HOST.fullmatch(name):
        return command
    words = command.split()
    return " ".join(map(partial(_word_without_name, host.lower(), name), ["", *words], words))


def _word_without_name(host: str, name: str, before: str, word: str) -> str:
    value, has_target = _OPTION_NAME.sub("", word), _NAMES_A_TARGET.search(word) or _takes_a_target(before)
    if value.rstrip("\"';").lower() in (name, host):
        is_itself = not has_target or _NAMES_A_HOST.match(word) or _NAMES_A_HOST.fullmatch(before)
        return word.removesuffix(value) + "<host>" if is_itself else word
    start = 0
    if has_target or _is_destination(value):
        start = place.end() if (place := _PLACE.match(word)) else len(word)
    end = len(word) - len(base_name(word)) if _PROGRAM_FILE.search(base_name(word)) else len(word)
    if start >= end:
        return word
    parts = re.split(r"([^A-Za-z0-9-]+)", word[start:end])
    steady = (f"-{part}-".lower().replace(f"-{name}-", "-<host>-")[1:-1] for part in parts)
    kept = (new if "<host>" in new else old for old, new in zip(parts, steady, strict=True))
    return word[:start] + "".join(kept) + word[end:]


def _takes_a_target(word: str) -> bool:
    option = _NAMES_A_TARGET.match(word)
    return option is not None and option.end() == len(word)


def _is_destination(value: str) -> bool:
    if _ADDRESS.search(value):
        return True
    if _REMOTE.match(value):
        return not _TIME.fullmatch(value.rstrip("\"';"))
    host_name = _HOST_NAME.match(value)
    return host_name is not None and host_name[1].lower() not in _FILE_ENDINGS


def _is_pid(word: str, before: list[str], pids: Collection[int | None]) -> bool:
    if not (word.isascii() and word.isdigit() and 1 < len(word) < 8):
        return False
    return (int(word) >= _LEAST_PID and int(word) in pids) or bool(_BEFORE_A_PID.search(" ".join(before)))


def _steady_word(word: str, value: str, now: float) -> str:
    # In a bare name, such as backup-20260131, a date may as well be part of a bucket's or a host's name.
    value = value.rstrip("\"';")
    is_file = "/" in value or "\\" in value or value.rpartition(".")[2].lower() in _FILE_ENDINGS
    name = base_name(word)
    if _PROGRAM_FILE.search(name):
        return _steady_path(word[: len(word) - len(name)]) + name
    word = _steady_path(_PID_IN_WORD.sub(r"\1<pid>", word))
    if is_file or _TIME.fullmatch(value) or _UNIX_TIME.fullmatch(value):
        word = _UNIX_TIME.sub(lambda time: "<time>" if abs(int(time[1]) - now) < _NEAR_SECONDS else time[0], word)
        word = _TIME.sub("<time>", word)
    return word


def _steady_path(path: str) -> str:
    path = _GUID.sub("<guid>", _USER_NUMBER.sub("<user>", _USER_FOLDER.sub(r"\1<user>", path)))
    if temporary := _TEMPORARY_FOLDER.search(path):
        inside = _MADE_UP_NAME.sub("<temp>", path[temporary.end() :])
        return path[: temporary.end()] + _LETTERS_AND_DIGITS.sub(_unless_chosen, inside)
    return path


def _unless_chosen(name: re.Match[str]) -> str:
    return "<temp>" if len(name[0]) < _SHORTEST_HASH and _LOOKS_RANDOM.search(name[0]) else name[0]
