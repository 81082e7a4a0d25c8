"""What `specs/guest.yaml` knows of paths, keys and hosts, as tags."""

import re
from functools import _lru_cache_wrapper, cache
from itertools import chain

import re2

from feature_spec.cache import cached
from feature_spec.knowledge.bundled import load_bundled
from feature_spec.text.addresses import parse_address
from feature_spec.text.paths import one_form
from feature_spec.text.patterns import automaton_of, byte_options

_LONGEST_TAGGED = 1024
# Each behaviour goes over all of a run's paths, so most runs' should fit.
_TEXTS_REMEMBERED = 1 << 17
_NO_TAGS = frozenset[str]()
_SHORT_NAME = re.compile(r"([^/.]{1,6})~\d{1,2}(\.[^/.]{1,3})?")


def _tagger(section: str) -> "_lru_cache_wrapper[frozenset[str]]":
    """The tags of a text, by one section's patterns. They see it in lower case and with forward slashes."""

    @cached(_TEXTS_REMEMBERED, megabytes=16)
    def tags_of(text: str) -> frozenset[str]:
        patterns, tags = _compiled(section)
        found = patterns.Match(file_key(text[:_LONGEST_TAGGED]).encode(errors="replace"))
        return _shared(frozenset([tags[index] for index in found])) if found else _NO_TAGS

    return tags_of


@cached(1024)
def _shared(tags: frozenset[str]) -> frozenset[str]:
    return tags


@cache
def _document() -> dict[str, dict[str, str | list[str]]]:
    return load_bundled("guest")


@cache
def _compiled(section: str) -> tuple["re2.Set", list[str]]:
    lists = {tag: [given] if isinstance(given, str) else given for tag, given in _document()[section].items()}
    tags = [tag for tag, patterns in lists.items() for _ in patterns]
    return automaton_of(chain(*lists.values()), byte_options()), tags


path_tags = _tagger("paths")
key_tags = _tagger("keys")
# What a look for this file, key, library or window gives away, such as `machine:vmware` or `secrets:chrome`.
search_tags = _tagger("searches")
host_tags = _tagger("hosts")
mutex_tags = _tagger("mutexes")
service_tags = _tagger("services")
signature_tags = _tagger("signatures")


def forget_texts() -> None:
    """Give back the memory that one run's texts took."""
    for tagger in (path_tags, key_tags, search_tags, host_tags, mutex_tags, service_tags):
        tagger.cache_clear()


def is_guests_file(path: str) -> bool:
    """Whether it came with the guest."""
    return not path_tags(path).isdisjoint(("windows", "installed"))


def file_key(path: str) -> str:
    """Equal for two spellings of one path."""
    return one_form(path).lower().replace("\\", "/")


def extension_of(path: str) -> str:
    """In lower case, without the dot."""
    _, dot, extension = path[-48:].lower().replace("\\", "/").rpartition("/")[2].rpartition(".")
    return extension if dot else ""


def is_public(host: str) -> bool:
    """Whether a name or an address is one on the internet."""
    address = parse_address(host)
    if address is None:
        return "." in host.strip(".") and "local" not in host_tags(host)
    return not (address.is_multicast or "local" in host_tags(str(address)))


class Files:
    """Some paths. It also knows each by the 8.3 names that Windows would give its parts."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        self._short_keys: set[str] = set()
        self._unshortened: list[str] = []
        self._has_short_names = False

    def add(self, path: str) -> None:
        """Add one."""
        key = file_key(path)
        if key not in self._keys:
            self._keys.add(key)
            self._unshortened.append(key)
            self._has_short_names = self._has_short_names or bool(_SHORT_NAME.search(key))

    def __contains__(self, path: str) -> bool:
        key = file_key(path)
        if key in self._keys or not (self._has_short_names or "~" in key):
            return key in self._keys
        # Two long names with one beginning are two files, so one side must really have been written short.
        self._short_keys.update(f"{'~' in one} {_shortened(one)}" for one in self._unshortened)
        self._unshortened.clear()
        short = _shortened(key)
        return f"True {short}" in self._short_keys or ("~" in key and f"False {short}" in self._short_keys)


def _shortened(key: str) -> str:
    parts = []
    for part in key.split("/"):
        stem, dot, extension = part.rpartition(".") if "." in part else (part, "", "")
        parts.append(stem.partition("~")[0].replace(" ", "").replace(".", "")[:6] + dot + extension[:3])
    return "/".join(parts)
