"""What a program is, as far as that bears on its notes.

In some orders, or through a sensor that logs only some types, a checkout shows nothing but one read-me in folder after
folder. Then only the program tells it from ransomware.
"""

import re
from typing import Literal

from feature_spec.cache import cached
from feature_spec.event import program_name
from feature_spec.knowledge.file_names import TEMPORARY, File
from feature_spec.knowledge.programs import is_a, is_in

# A tool is named as one that fills trees. Anybody can choose that name, unless it is installed. A stray program is no
# such tool, and lies in a profile or a temporary folder.
Writer = Literal["installed_tool", "tool", "other", "stray"]
TOOLS: tuple[Writer, ...] = ("installed_tool", "tool")

_HOME = r"(?:(?:/device/[^/]+|//[^/]+(?:/[^/]+)?|.:)?/(?:users|home|documents and settings)/[^/]+|/root)"
_SCRATCH = rf"{TEMPORARY.pattern}|.:/(?:te?mp|\$recycle\.bin)/|/dev/shm/"
_USERS_OWN = re.compile(rf"{_HOME}/|{_SCRATCH}|.:/programdata/[^/]+$")
# With no folder of its own. Of the tools, only those that come as one file run from there.
_DROPPED = re.compile(rf"{_SCRATCH}|(?:{_HOME}(?:/(?:desktop|downloads|documents|appdata/\w+))?|.:/programdata)/[^/]+$")
_INSTALLED_FOR_USER = re.compile(
    rf"{_HOME}/(?:appdata/local/(?:programs|microsoft/winget)|scoop|\.(?:cargo|rustup|dotnet)|go/bin)/"
)
_APPLICATION = re.compile(rf"{_HOME}/(?:appdata/\w+|\.local/share)/(?!temp/)[^/]+/")


def chooser_of(image: str, file: File) -> Writer:
    """As `writer_of`, but an application is no stray within its own folder, where it updates itself."""
    writer = writer_of(image)
    if writer == "stray" and file.place.is_programs:
        own = _APPLICATION.match(image.lower().replace("\\", "/"))
        return "other" if own and f"{file.folder}/".startswith(own[0]) else writer
    return writer


@cached(1024)
def writer_of(image: str) -> Writer:
    """By a program's name and folder."""
    name, path = program_name(image), image.lower().replace("\\", "/")
    if is_a("unpacker" if _DROPPED.match(path) else "fills_trees", name):
        return "installed_tool" if is_in("common", image) else "tool"
    is_expected = not _DROPPED.match(path) and (is_a("language_runtime", name) or _INSTALLED_FOR_USER.match(path))
    return "stray" if _USERS_OWN.match(path) and not is_expected else "other"
