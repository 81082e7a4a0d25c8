"""PowerShell's -EncodedCommand: a script as base64 of UTF-16, which hides a secret from every pattern."""

import base64
import re
from collections.abc import Callable, Iterator

from feature_spec.text.masking.draft import compiled

# PowerShell takes any start of the option's name, `-ec`, and several Unicode dashes. cmd drops carets.
_OPTION_NAMES = frozenset({"ec", *("encodedcommand"[:length] for length in range(1, 15))})
_ENCODED = (
    r"""(?-i:[-/\u2013-\u2015\u2212](?<![^\s"',].)-?([a-zA-Z^`]{1,32}+)["',]{0,3}[\s:]*+["']?"""
    r"""([a-zA-Z0-9+/^]{16,}+={0,2}))"""
)
HINT = r"""[-/\x92-\x95][\^`]*e[a-z^`]*["',]*[\s:"']+[a-z0-9+/^]{16}"""
# What follows a cut in stored base64 may hold a secret, without the words that give it away.
_REST_AFTER_CUT = r"(?<=[a-z0-9+/]{16}…)[a-z0-9+/]{32,}+=*+(?! <decoded>)"
_READABLE = r"[ -~]{4}"
_OPENING, _CLOSING = "<decoded> ", " </decoded>"
_DECODED_OR_CUT = rf" {_OPENING}|(?: [<a-z>]{{0,9}})?…"
# Longer base64 would crowd its script out of a stored command line, so only its start stays.
_LONGEST_KEPT = 1400


def with_scripts(command: str, hide_secrets: Callable[[str], str]) -> str:
    """The command with each script spelled out and masked: after its base64, or in its place if it held a secret."""

    def replacement(found: re.Match[str]) -> str:
        script = _script(found)
        if not script or command.startswith("… " + _OPENING, found.end()):
            return found[0]
        if any(hide_secrets(one) != one for one in (script, *_scripts_in(script))):
            kept = ""
        elif compiled(_DECODED_OR_CUT).match(command, found.end()):
            return found[0]
        else:
            kept = f"{found[2]} " if len(found[2]) <= _LONGEST_KEPT else f"{found[2][:48]}… "
        option = command[found.start() : found.start(2)]
        return option + kept + _OPENING + hide_secrets(with_scripts(script, hide_secrets)) + _CLOSING

    if "…" in command:
        command = compiled(_REST_AFTER_CUT).sub("", command)
    return compiled(_ENCODED).sub(replacement, command)


def script_in(masked_command: str) -> str:
    """What `with_scripts` has spelled out in a command. Its end may have been cut off since."""
    rest = masked_command.partition(_OPENING)[2]
    return rest.rpartition(_CLOSING)[0] or rest


def without_encodings(masked_command: str) -> str:
    """Drops the base64 that `with_scripts` has left before each script, or what a cut has left of it."""
    return compiled(rf"(?<![a-z0-9+/^…])[a-z0-9+/^…]{{16,}}+=*+ (?={_OPENING})").sub("", masked_command)


def encoded_scripts(command: str) -> Iterator[str]:
    """The scripts that are encoded in a command."""
    return filter(None, map(_script, compiled(_ENCODED).finditer(command)))


def _scripts_in(command: str) -> Iterator[str]:
    """The same, each followed by those nested in it."""
    for script in encoded_scripts(command):
        yield script
        yield from _scripts_in(script)


def _script(found: re.Match[str]) -> str:
    """As much of the script as is there, since the command may have been cut. Empty if this is no script."""
    encoded = found[2].replace("^", "").rstrip("=")
    if re.sub("[`^]", "", found[1]).lower() not in _OPTION_NAMES:
        return ""
    raw = base64.b64decode((encoded[:-1] if len(encoded) % 4 == 1 else encoded) + "==")
    script = raw[: len(raw) // 2 * 2].decode("utf-16-le", errors="replace")
    return script if compiled(_READABLE).search(script) else ""
