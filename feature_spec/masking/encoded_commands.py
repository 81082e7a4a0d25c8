"""PowerShell's -EncodedCommand: a script as base64 of UTF-16, which hides a secret from every pattern."""

import base64
import re
from collections.abc import Callable, Iterator

from feature_spec.masking.draft import compiled

# PowerShell takes any start of the option's name, `-ec`, and several Unicode dashes. cmd drops carets.
_OPTION_NAMES = frozenset({"ec", *("encodedcommand"[:length] for length in range(1, 15))})
_ENCODED = (
    r"""(?<![^\s"',])(?:--?|[/\u2013-\u2015\u2212])([a-z^`]{1,32}+)["',]{0,3}[\s:]*+["']?([a-z0-9+/^]{16,}+={0,2})"""
)
HINT = r"""[-/\x92-\x95][\^`]*e[a-z^`]*["',]*[\s:"']+[a-z0-9+/^]{16}"""
_READABLE = r"[ -~]{4}"
_OPENING, _CLOSING = "<decoded> ", " </decoded>"


def decode_where_changed(command: str, mask: Callable[[str], str]) -> str:
    """The command, with the masked script in place of the base64 of each script that `mask` changes."""

    def replacement(found: re.Match[str]) -> str:
        script = _script(found)
        masked = mask(script)
        if masked == script:
            return found[0]
        return command[found.start() : found.start(2)] + _OPENING + masked + _CLOSING

    return compiled(_ENCODED).sub(replacement, command)


def scripts_in(command: str) -> Iterator[str]:
    """The scripts that were left decoded, then those still encoded, each followed by the scripts nested in it."""
    depth = start = 0
    for marker in compiled(f"{_OPENING}|{_CLOSING}").finditer(command):
        if marker[0] == _OPENING:
            start = start if depth else marker.end()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield command[start : marker.start()]
    if depth:
        yield command[start:]
    for found in compiled(_ENCODED).finditer(command):
        if script := _script(found):
            yield script
            yield from scripts_in(script)


def _script(found: re.Match[str]) -> str:
    """As much of the script as is there, since the command may have been cut. Empty if this is no script."""
    encoded = found[2].replace("^", "").rstrip("=")
    if re.sub("[`^]", "", found[1]).lower() not in _OPTION_NAMES or not encoded.isascii():
        return ""
    raw = base64.b64decode((encoded[:-1] if len(encoded) % 4 == 1 else encoded) + "==")
    script = raw[: len(raw) // 2 * 2].decode("utf-16-le", errors="replace")
    return script if compiled(_READABLE).search(script) else ""
