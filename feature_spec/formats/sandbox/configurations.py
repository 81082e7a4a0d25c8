"""The settings that a sandbox has extracted from malware. Each family's parser names them as it likes."""

import re
from collections.abc import Iterator

from feature_spec.formats.sandbox.report_parts import Parts, anything
from feature_spec.overview import MAX_OBSERVABLES_OF_A_KIND, Configuration
from feature_spec.reading.values import text_of
from feature_spec.sandbox.knowledge import path_tags
from feature_spec.text.addresses import is_address
from feature_spec.text.defanging import refanged

_LEVELS = 5
_LONGEST_SETTING = 16_384
CONFIGURATION_PARTS: Parts = anything(_LEVELS)

_NAMES_A_SERVER = re.compile(
    r"c2|c&c|cnc|control|server|host|domain|ur[li]|address|gate|panel|pool|webhook|(?:^|[^a-z])ips?(?:$|[^a-z])"
)
# Families list harmless sites to hide among, to test the network with, to steal from and to pose as.
_NAMES_OTHERS = re.compile(
    r"decoy|fake|string|header|refer|agent|target|inject|white|black|exclu|ignor|check|dns.?(?:server|resolver|idle)"
    r"|proxy|spawn|file.?name|install|mutex|^_"
)
_BETWEEN = re.compile(r"""[\s;|"'\[\]]+|,""")
_PLACE = re.compile(r"(?:([a-z][\w+]{1,15})://)?(?:[^@/]+:[^@/]*@)?([\w.-]{3,253})(?::(\d{1,5}))?(?::\d)?(/.*)?", re.I)
_DOMAIN = re.compile(r"(?:[\w-]+\.)+(?:[a-z]{2,24}|xn--[\w-]+)")
# These end a file's name and a domain's alike.
_ALSO_DOMAINS = (".com", ".pl", ".sh", ".py", ".so")
_PAGES = (".php", ".asp", ".aspx", ".html", ".htm", ".txt", ".dat", ".bin", ".log", ".gif", ".jpg", ".png", ".tmp")


def configuration_of(family: object, settings: object) -> Configuration:
    """A family with the servers in its settings."""
    servers = dict.fromkeys(filter(None, map(_server, _words(settings, False, _LEVELS))))
    return Configuration(text_of(family).strip(), tuple(servers)[: 3 * MAX_OBSERVABLES_OF_A_KIND])


def _words(value: object, is_of_servers: bool, levels: int) -> Iterator[str]:
    """The words of the settings whose names say that they hold servers."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            is_pair = len(value) == 2 and isinstance(value[0], str) and text_of(value[1]).isdigit()
            waiting += [f"{value[0]}:{text_of(value[1])}"] if is_pair else reversed(value)
        elif isinstance(value, dict) and levels:
            for name, inner in value.items():
                if not _NAMES_OTHERS.search(name := name[:80].lower()):
                    yield from _words(inner, is_of_servers or bool(_NAMES_A_SERVER.search(name)), levels - 1)
        elif isinstance(value, str) and is_of_servers:
            yield from _BETWEEN.split(refanged(text_of(value)[:_LONGEST_SETTING]))


def _server(word: str) -> str:
    """A URL, or a host with any port. Nothing for a word that is neither."""
    found = _PLACE.fullmatch(word[:2048])
    if not found:
        return ""
    scheme, host, port, path = (part or "" for part in found.groups())
    scheme, host = scheme.lower().replace("hxxp", "http"), host.lower().rstrip(".")
    is_file = host.endswith(_PAGES) or (path_tags(host) & {"program", "script"} and not host.endswith(_ALSO_DOMAINS))
    if not (is_address(host) or (_DOMAIN.fullmatch(host) and not is_file)):
        return ""
    place = f"{host}:{port}" if port else host
    return f"{scheme or 'http'}://{place}{path}" if scheme in ("http", "https", "ftp") or path[1:] else place
