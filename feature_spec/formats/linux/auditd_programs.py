"""Which program an audit record means. The kernel names the file that runs, with every link resolved."""

import posixpath
import re

from feature_spec.event import base_name

# Only the system's packages put files here, so a name there can be believed.
_PACKAGED = r"(?:/usr)?/s?bin/"
_PACKAGED_FILE = re.compile(rf"{_PACKAGED}[^/]+")
# What distributions append to tell builds of one program apart, as in nc.openbsd and vim.basic.
_BUILD = re.compile(
    rf"({_PACKAGED}[^/]+)\.(?:openbsd|traditional|netkit|basic|tiny|nox|gtk3?|motif|athena|real|distrib|debianutils"
    r"|procps|coreutils|util-linux|shadow|nosuid|suid|static)"
)
_MANY_IN_ONE = re.compile(r"busybox|toybox|coreutils|kmod|xtables-(?:\w+-)?multi")
_APPLET = re.compile(r"\w[\w.+-]{0,39}")

_ID = r"([\w.-]{1,128})(?!\S)"
_OCI_RUNTIME = rf" (?:create|run|exec|restore) (?:(?:\S+ )*?(?=[0-9a-f]{{64}}(?!\S))|(?:\S+ )*(?=\S+$)){_ID}"
_CONTAINER_IDS = {
    "runc": _OCI_RUNTIME,
    "crun": _OCI_RUNTIME,
    "containerd-shim-runc-v2": rf" -id {_ID}",
    "conmon": rf" (?:-c|--cid) {_ID}",
    "lxc-start": rf" (?:-n|--name)[ =]{_ID}",
    "systemd-nspawn": rf" (?:-M|--machine)[ =]{_ID}",
}
_RUNTIME_COMMAND_CHARACTERS = 2048


def common_name(file: str) -> str:
    """The path by which a packaged program is known: /usr/bin/nc for /usr/bin/nc.openbsd."""
    build = _BUILD.fullmatch(file) if "." in file else None
    return build[1] if build else file


def program_started(file: str, command: str, script: str) -> str:
    """The program that an exec of `file` starts: a packaged script, an applet of busybox and its like, or the file."""
    if _PACKAGED_FILE.fullmatch(script):
        return script
    # A copy in another folder keeps that folder, which says much about it.
    if not script and _MANY_IN_ONE.fullmatch(base_name(file)):
        called, _, arguments = command.partition(" ")
        # A login shell's name has a dash before it.
        applet = base_name(called).removeprefix("-")
        if applet.startswith(base_name(file)):
            applet = arguments.partition(" ")[0]
        if _APPLET.fullmatch(applet):
            return posixpath.join(posixpath.dirname(file), applet)
    return file


def container_started(image: str, command: str) -> str:
    """The id of the container that a runtime is asked to run. The kernel itself knows nothing of containers."""
    pattern = _CONTAINER_IDS.get(base_name(image))
    found = re.search(pattern, command[:_RUNTIME_COMMAND_CHARACTERS]) if pattern else None
    return found[1] if found else ""
