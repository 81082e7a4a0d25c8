"""One spelling for each Windows path, so that no feature depends on how a sensor or a sample wrote it.

What is odd in a way that matters stays as it is: a space after a folder's name, a shadow copy, a raw device, a stream.
"""

import ntpath
import re

from msgspec.structs import replace

from feature_spec.cache import cached
from feature_spec.event import Event

# Stands for the user whose folders a variable names.
_PROFILE = "C:\\Users\\user"
_VARIABLES = {
    "systemdrive": "C:",
    "homedrive": "C:",
    "systemroot": "C:\\Windows",
    "windir": "C:\\Windows",
    "programfiles": "C:\\Program Files",
    "programw6432": "C:\\Program Files",
    "programfiles(x86)": "C:\\Program Files (x86)",
    "commonprogramfiles": "C:\\Program Files\\Common Files",
    "commonprogramfiles(x86)": "C:\\Program Files (x86)\\Common Files",
    "programdata": "C:\\ProgramData",
    "allusersprofile": "C:\\ProgramData",
    "public": "C:\\Users\\Public",
    "userprofile": _PROFILE,
    "homepath": _PROFILE,
    "appdata": f"{_PROFILE}\\AppData\\Roaming",
    "localappdata": f"{_PROFILE}\\AppData\\Local",
    "temp": f"{_PROFILE}\\AppData\\Local\\Temp",
    "tmp": f"{_PROFILE}\\AppData\\Local\\Temp",
}
# A short name can be spelt out only where every Windows gives it to the same folder. The key ends with that name.
_SHORT_NAMES = {
    ":\\progra~1": "Program Files",
    ":\\progra~2": "Program Files (x86)",
    ":\\progra~3": "ProgramData",
    ":\\docume~1": "Documents and Settings",
    "\\docume~1": "Documents",
    "\\mydocu~1": "My Documents",
    "\\downlo~1": "Downloads",
    "\\locals~1": "Local Settings",
    "\\applic~1": "Application Data",
    "\\startm~1": "Start Menu",
    "\\users\\admini~1": "Administrator",
    "\\roaming\\micros~1": "Microsoft",
    "\\local\\micros~1": "Microsoft",
    "\\programdata\\micros~1": "Microsoft",
    "\\program files\\common~1": "Common Files",
    "\\program files\\intern~1": "Internet Explorer",
    "\\windows\\micros~1.net": "Microsoft.NET",
    "\\system32\\window~1": "WindowsPowerShell",
    "\\syswow64\\window~1": "WindowsPowerShell",
    "\\v1.0\\powers~1.exe": "powershell.exe",
}
_LONGEST_SHORT_NAME_KEY = max(map(len, _SHORT_NAMES))

_PREFIX = re.compile(r"(?:\\\?\?|\\\\[?.]|\\dosdevices|\\global\?\?)\\(?:globalroot(?=\\))?", re.IGNORECASE)
_SHARE = re.compile(r"(?:unc|\\device\\mup)\\(?=\w)", re.IGNORECASE)
_VOLUME = re.compile(r"(?:\\device\\harddiskvolume\d+|volume\{[-0-9a-f]{36}\})(?=\\)", re.IGNORECASE)
_SYSTEM_DRIVE_FOLDER = re.compile(r"\\(?:windows|users|program ?(?:files|data)|progra~\d)\b", re.IGNORECASE)
_VARIABLE = re.compile(r"%([\w()]{3,24})%(?=[\\/])")
_SHORT_NAME = re.compile(r"(?<=\\)[a-z]{6}~\d(?:\.(?:exe|net))?(?![\w.])", re.IGNORECASE)
_SYSNATIVE = re.compile(r"(?<=:[\\/]windows[\\/])sysnative(?=[\\/])", re.IGNORECASE)
_SYSWOW64 = re.compile(r"(?<=:[\\/]windows[\\/])syswow64(?=[\\/])", re.IGNORECASE)
_PREFIX_IN_COMMAND = re.compile(r"(?:\\\?\?|\\\\[?.])\\(?=[a-z]:\\)", re.IGNORECASE)


@cached(4096)
def true_path(path: str) -> str:
    """The same file as a user would name it. A path that is so already comes back equal."""
    if path[1:2] != ":":
        if not path.startswith(("\\", "%")):
            return path
        path = _with_drive(path)
    if "~" in path:
        path = _with_long_names(path)
    if "\\.\\" in path or "\\..\\" in path:
        path = ntpath.normpath(path) if path[1:3] == ":\\" else path
    return _SYSNATIVE.sub("System32", path) if path[11:15].lower() == "sysn" else path


@cached(8192)
def other_spelling(path: str) -> str:
    """The path as features see it, or nothing if that is as it stands. SysWOW64 is System32, and any volume is C:."""
    # Nearly all paths end here.
    if path[1:2] == ":" and "~" not in path and "\\." not in path and path[11:15].lower() not in ("sysn", "sysw"):
        return ""
    plain = true_path(path)
    if volume := _VOLUME.match(plain):
        plain = true_path("C:" + plain[volume.end() :])
    plain = _SYSWOW64.sub("System32", plain)
    return "" if plain == path else plain


def one_form(path: str) -> str:
    """The path as features see it."""
    return other_spelling(path) or path


def plain_path(path: str) -> str:
    """Lower case, forward slashes and no device prefix."""
    return path.lower().replace("\\", "/").removeprefix("/??/").removeprefix("//?/")


def command_in_one_form(command: str) -> str:
    """A command line or a registry value, with each path in it as features see it."""
    if "%" in command:
        command = _VARIABLE.sub(_value_in_command, command)
    if "~" in command:
        command = _with_long_names(command)
    if "?\\" in command or "\\.\\" in command:
        command = _PREFIX_IN_COMMAND.sub("", command)
    lower = command.lower()
    if "sysnative" in lower or "syswow64" in lower:
        command = _SYSWOW64.sub("System32", _SYSNATIVE.sub("System32", command))
    return command


def start_in_one_form(start: Event) -> Event:
    """A process start as features see it."""
    image, command = other_spelling(start.image), command_in_one_form(start.command_line)
    if not image and command == start.command_line:
        return start
    return replace(start, image=image or start.image, command_line=command)


def _with_drive(path: str) -> str:
    if variable := _VARIABLE.match(path):
        return _VARIABLES.get(variable[1].lower(), variable[0]) + path[variable.end() :]
    prefix = _PREFIX.match(path)
    rest = path[prefix.end() :] if prefix else path
    if rest[1:3] == ":\\":
        return rest
    if share := _SHARE.match(rest):
        return "\\\\" + rest[share.end() :]
    if rest[:12].lower() == "\\systemroot\\":
        return "C:\\Windows" + rest[11:]
    if volume := _VOLUME.match(rest):
        # No sensor says which letter a volume has, but these folders show the system's own.
        return "C:" + rest[volume.end() :] if _SYSTEM_DRIVE_FOLDER.match(rest, volume.end()) else rest
    return path


def _with_long_names(text: str) -> str:
    pieces, before, position = [], "", 0
    for short in _SHORT_NAME.finditer(text):
        between = text[position : short.start()]
        before = (before + between)[-_LONGEST_SHORT_NAME_KEY:]
        so_far = (before + short[0]).lower()
        name = next((long for key, long in _SHORT_NAMES.items() if so_far.endswith(key)), short[0])
        pieces += [between, name]
        before, position = before + name, short.end()
    return "".join([*pieces, text[position:]])


def _value_in_command(variable: re.Match[str]) -> str:
    name = variable[1].lower()
    # Signs know a user's own folder by its variable, since its path differs from user to user.
    return variable[0] if name in ("userprofile", "homepath") else _VARIABLES.get(name, variable[0])
