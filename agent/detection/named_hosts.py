"""The hosts that a command or a script names without a URL, as a reverse shell or a path on a share does."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from feature_spec.knowledge.commands import read_script, read_start
from feature_spec.text.addresses import is_address, is_here, parse_address


class NamedHost(NamedTuple):
    """A name in lower case, or an address. The port is empty where the text does not settle it."""

    name: str
    port: str = ""


class _Client(NamedTuple):
    """A program whose operands are hosts."""

    # Its options that take a value, which is then no host.
    valued: str
    # The place of each operand that is a host, with the port that it implies.
    ports: tuple[str, ...] = ("",)


_HOST = r"(?P<host>\[[0-9a-f:.]{2,45}\]|\w[\w.-]{0,252}+)"
_DOTTED = r"(?P<host>\w[\w-]{0,62}+\.[\w.-]{1,252}+)"
_PORT = r"(?P<port>\d{1,5})\b"
_QUOTE = r"""\\?["']{1,3}"""
# Each with the port that it implies.
_SHAPES = [
    (re.compile(pattern), port)
    for pattern, port in (
        (rf"/(?:dev/(?:tcp|udp)|inet[46]?/(?:tcp|udp)/\d+)/{_HOST}/(?:{_PORT})?", ""),
        # WebDAV, and then a share. WMI's `\\root` is neither, nor a path whose every backslash is doubled.
        (rf"\\\\{_HOST}(?:@ssl)?@{_PORT}", ""),
        (rf"\\\\{_HOST}@ssl\b(?!@)", "443"),
        (
            rf"""(?:(?<![\w\\$%)}}])(?<!(?<![/\w-])[a-z]:)\\\\|\\\\\?\\unc\\)(?!root\\){_HOST}(?=\\(?!\\)|[\s"']|$)""",
            "445",
        ),
        # socat's addresses, and the options that name another computer.
        (rf"\b(?:tcp|udp|sctp|openssl|ssl)[46]?(?:-connect|-sendto)?:{_HOST}:{_PORT}", ""),
        (rf"""\s(?:/node:|-computername\s+|-connect\s+|connectaddress=)["']?{_HOST}(?::{_PORT})?""", ""),
        # A socket that a script opens.
        (rf"(?:connect|client|sock)[\w.]{{0,20}}[( ]{{1,3}}{_QUOTE}{_DOTTED}{_QUOTE}\s*,\s*[\"']?{_PORT}", ""),
        (rf"connect\({_PORT}\s*,\s*{_QUOTE}{_DOTTED}{_QUOTE}", ""),
        (rf"(?:inet_aton\(|peeraddr\s*(?:,|=>)\s*){_QUOTE}{_DOTTED}(?::{_PORT})?", ""),
        (rf"(?<![\w.-])(?P<host>\d{{1,3}}(?:\.\d{{1,3}}){{3}}):{_PORT}(?!\.\d)", ""),
    )
]
_CLIENTS = {
    r"nc(?:at|64|\.\w+)?|netcat|telnet": _Client(r"-[a-z]*[ceiopqswx]|--(?:(?:sh-)?exec|proxy|output|ssl-\w+)"),
    "nslookup": _Client("", ("", "53")),
    "dig|host|resolve-dnsname": _Client("-[bfkpty]|-type", ("", "53")),
    "ping6?": _Client("-[cilnpsw]"),
    "ssh|plink|sftp|t?ftp|finger": _Client("-[bdeijlmopr]|-pw"),
    "curl|wget|iwr|irm": _Client(r"-[a-z]*[adehotux]|--(?:output|data|header|user|upload|post)[\w-]*|-outfile"),
    "scp|pscp|rsync": _Client("-[eiop]|-pw", ()),
}
_ANY_CLIENT = re.compile(rf"\b(?:{'|'.join(_CLIENTS)}|schtasks|winrs|mstsc)\b")
_OPERAND = re.compile(rf"(?:[^@/]*@)?{_HOST}(?::{_PORT})?(?:/.*)?")
_REMOTE_FILE = re.compile(rf"(?:[^@/]*@)?{_HOST}:(?!//).*")
_REMOTE_OPTION = re.compile(rf"(?:^schtasks\b.* /s |^winrs\b.* [-/]r(?:emote)?:|^mstsc\b.* /v:){_HOST}(?::{_PORT})?")
_NAME = re.compile(r"(?:[\w-]+\.)*[a-z][\w-]+")
_RECORD_TYPES = frozenset({"aaaa", "any", "axfr", "cname", "in", "mx", "ns", "ptr", "soa", "srv", "txt"})


def hosts_named_in(command: str, script: str = "") -> list[NamedHost]:
    """Each once. A name that a variable holds is found only where the command itself sets it."""
    text = f"{command}\n{script}".lower()
    found = [_named(match, port) for shape, port in _SHAPES for match in shape.finditer(text)]
    if _ANY_CLIENT.search(text):
        pipelines = [*read_start(command), *read_script(script, "powershell")]
        found += (one for pipeline in pipelines for stage in pipeline.text.split(" | ") for one in _of_stage(stage))
    return list(dict.fromkeys(one for one in found if is_address(one.name) or _NAME.fullmatch(one.name)))


def _named(match: re.Match[str], port: str = "") -> NamedHost:
    return NamedHost(match["host"].strip("[].,"), match.groupdict().get("port") or port)


def _of_stage(stage: str) -> Iterator[NamedHost]:
    if option := _REMOTE_OPTION.match(stage):
        yield _named(option)
    program, *words = re.split(r" \d?[<>]", stage)[0].split() or [""]
    client = next((one for names, one in _CLIENTS.items() if re.fullmatch(names, program)), None)
    if client is None:
        return
    operands = [word for before, word in zip(["", *words], words, strict=False) if _is_operand(client, before, word)]
    if not client.ports:
        yield from (_named(match) for word in operands if (match := _REMOTE_FILE.fullmatch(word)))
    # dig's server may come first.
    operands.sort(key=lambda word: word.startswith("@") and program == "dig")
    for word, port in zip(operands, client.ports, strict=False):
        following = "".join(words[words.index(word) + 1 :][:1])
        port = following if following.isdecimal() and len(following) <= 5 else port
        if is_address(word):
            yield NamedHost(word, port)
        # These clients' options are too many to know, and a bare word is more likely the value of one.
        elif (match := _OPERAND.fullmatch(word)) and ("." in match["host"] or program not in ("curl", "wget")):
            yield _named(match, port)


def _is_operand(client: _Client, before: str, word: str) -> bool:
    if word[0] in "-+/" or word.isdecimal() or word in _RECORD_TYPES:
        return False
    # The plain form has lost the letter case that tells `curl -O` from `curl -o`.
    is_plainly_remote = is_address(word) or bool(re.match(r"[\w-]+(?:\.[\w-]+)+/|[\w.-]+@[\w-]+\.", word))
    return is_plainly_remote or not (before and re.fullmatch(client.valued, before))


def is_elsewhere(name: str, own_host: str) -> bool:
    """False for the ways in which a host speaks of itself."""
    if address := parse_address(name):
        return not is_here(address)
    name, own = f"{name.lower()}.", f"{own_host.lower()}."
    return not (name.endswith("localhost.") or own.startswith(name) or name.startswith(own))
