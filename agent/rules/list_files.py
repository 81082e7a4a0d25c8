"""Plain lists of hashes, domains and addresses, as feeds, reports and people write them."""

import ipaddress
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from agent.rules.parsed import MAX_LIST_ENTRIES, Note, Parsed, checked_flag, checked_level, one_line, suggestion
from feature_spec.rules.lists import address_in, condition_of
from feature_spec.rules.rule import LIST_ID, Listed, Rule
from feature_spec.text.defanging import refanged
from feature_spec.text.masking import mask_secrets

_MAX_NAMED_LINES = 5
_LONGEST_LINE = 4096
_SETTINGS = ("title", "author", "level", "always_alert")
_SETTING = re.compile(r"#\s*([a-z]+(?:[-_ ]alerts?)?)\s*[:=]\s*(.+)", re.IGNORECASE)
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|;\s|!).*|^(?:;|```).*|^[-*] ")
_BETWEEN_CELLS = re.compile(r"[,;|\t]")
_WORD = re.compile(r"""[^\s"'\ufeff\u200b]+""")
_MEANT_AS_ENTRY = re.compile(r"^\S+\.\S+$|[0-9a-fA-F]{20}")
_HASH = re.compile(r"(?:(?:md5|sha-?1|sha-?256|imphash)[:=])?([0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64})")
_DOMAIN = re.compile(r"(?:[\w-]{1,63}\.){1,30}(?:[^\W\d_]{2,24}|xn--[a-z0-9-]{1,59})")
_WRAPPING = re.compile(r"^(?:[a-z]{3,5}://|\*?\.)|/$|\^$")
_PORT = re.compile(r"(?:\[(.+)\]|([^:]+))(?::\d{1,5})?")
# A hosts file sends each listed name to one of these.
_SINKHOLES = ("0.0.0.0", "127.0.0.1", "::", "::1")


def compile_list(lines: Iterable[str], name: str) -> Parsed:
    """A file as one rule. A line that holds no entry costs only itself."""
    file_name = one_line(PurePosixPath(name).name, 100)
    rule = Rule(
        f"{LIST_ID}{file_name.replace(' ', '_').replace('|', '_')}", file_name, "critical", listed=(listed := Listed())
    )
    notes, bad_lines, good_lines = [], 0, 0
    for number, line in enumerate(lines, 1):
        line = line[:_LONGEST_LINE].strip()
        try:
            if setting := _SETTING.fullmatch(line):
                _set(rule, re.sub("[- ]", "_", setting[1].lower()), setting[2])
            elif cells := _cells_of(line):
                if _add_line(cells, listed):
                    good_lines += 1
                elif good_lines or _MEANT_AS_ENTRY.search(line):
                    # Anything else before the first entry is a title, or the header of a table.
                    raise ValueError(_complaint(line))
        except ValueError as error:
            bad_lines += 1
            if bad_lines <= _MAX_NAMED_LINES:
                notes.append(Note("broken", "", f"line {number}: {error}"))
        if len(listed) > MAX_LIST_ENTRIES:
            return Parsed(notes=[Note("broken", "", f"it has more than the limit of {MAX_LIST_ENTRIES:,} entries")])
    if not listed:
        return Parsed(notes=[Note("unused", "", "it holds no rule, hash, domain or address")])
    if bad_lines > 2 * good_lines:
        return Parsed(notes=[Note("broken", "", f"it is no list: {bad_lines:,} of its lines hold no entry")])
    if bad_lines > _MAX_NAMED_LINES:
        notes.append(Note("broken", "", f"{bad_lines - _MAX_NAMED_LINES:,} more lines hold no entry"))
    rule.tactic = "execution" if listed.hashes else "command_and_control"
    rule.condition = condition_of(rule.id)
    return Parsed([rule], notes)


def _set(rule: Rule, key: str, value: str) -> None:
    if key == "level":
        rule.level = checked_level(value)
    elif key == "always_alert":
        rule.always_alert = checked_flag(value, key)
    elif key in _SETTINGS:
        setattr(rule, key, one_line(value))
    elif hint := suggestion(key, ["always_alert"]):
        raise ValueError(f"`{key}` is not a setting{hint}")


def _cells_of(line: str) -> list[list[str]]:
    """The words of each cell of a line."""
    text = refanged(_COMMENT.sub("", line.lower()))
    return list(filter(None, map(_WORD.findall, _BETWEEN_CELLS.split(text))))


def _add_line(cells: list[list[str]], listed: Listed) -> bool:
    """Take a line's hashes, since a file name beside one looks like a domain; or else its addresses and domains."""
    if hashes := [found[1] for words in cells for word in words if (found := _HASH.fullmatch(word))]:
        listed.hashes.update(hashes)
        return True
    words = [word for cell in cells for word in cell]
    if words[0] in _SINKHOLES and words[1:]:
        if words[1].startswith(("localhost", "ip6-", *_SINKHOLES)):
            return True
        cells = [words[1:]]
    # An entry begins its cell, so a domain in a sentence is none. What follows the first run of entries describes them.
    added = False
    for cell in cells:
        for word in cell:
            if _add_host(word, listed):
                added = True
            elif added or "://" in word:
                return added
            else:
                break
    return added


def _add_host(word: str, listed: Listed) -> bool:
    host = _WRAPPING.sub("", word).rstrip(".")
    if "/" in host:
        with suppress(ValueError):
            listed.networks.append(str(ipaddress.ip_network(host, strict=False)))
            return True
        return False
    if with_port := _PORT.fullmatch(host):
        host = with_port[1] or with_port[2]
    if _DOMAIN.fullmatch(host):
        with suppress(UnicodeError):
            listed.domains.add(host if host.isascii() else host.encode("idna").decode())
        listed.domains.add(host)
    elif address := address_in(host):
        listed.addresses.add(str(address))
    else:
        return False
    return True


def _complaint(line: str) -> str:
    shown = repr(mask_secrets(line)[:60])
    if "://" in line or "[://]" in line or "[:]//" in line:
        return f"{shown} is a link to one page, and sensors see only hosts; list its domain if all of it is bad"
    return f"{shown} is not an MD5, SHA-1 or SHA-256 hash, a domain, an address or a network"
