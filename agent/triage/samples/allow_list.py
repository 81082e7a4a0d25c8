"""What the site never wants blocked."""

import ipaddress
from collections.abc import Iterable, Set
from pathlib import Path

from agent.store import allowed
from agent.store.database import Database
from agent.triage.samples.observables import host_in, names_above
from feature_spec.errors import InputError
from feature_spec.overview import Observable
from feature_spec.text.addresses import address_in
from feature_spec.text.user_files import read_lines


def read_allow_lists(files: Iterable[Path]) -> set[str]:
    """The entries of files that are written as lists of rules are. A line that is passed over would get blocked."""
    from agent.rules.list_files import compile_list

    entries: set[str] = set()
    for file in files:
        lines = read_lines(file)
        parsed = compile_list(lines, file.name, is_allow_list=True)
        faults = [note.reason for note in parsed.notes if note.kind == "broken"]
        # A failed download leaves an empty file.
        if not parsed.rules and {line.strip()[:1] for line in lines} - {""} != {"#"}:
            faults.append("it holds none (if that is meant, leave only a comment in it)")
        if faults:
            fault = faults[0].partition(", and sensors")[0]
            raise InputError(f"{file}: an allow-list takes hashes, domains, addresses and networks; {fault}")
        for listed in filter(None, (rule.listed for rule in parsed.rules)):
            entries.update(listed.hashes, listed.domains, listed.addresses, listed.networks)
    return entries


class AllowList:
    """The stored entries, and any that one command adds."""

    def __init__(self, database: Database, added: Set[str]) -> None:
        self._database, self._added = database, added
        self._is_empty = not (added or allowed.has_any(database))

    def entry_for(self, one: Observable) -> str | None:
        """The entry that covers an observable, if one does."""
        if self._is_empty:
            return None
        covering = _entries_that_would_cover(one)
        added = next((entry for entry in covering if entry in self._added), None)
        return added or allowed.first_of(self._database, covering)


def _entries_that_would_cover(one: Observable) -> list[str]:
    host = host_in(one)
    if address := address_in(host):
        lengths = range(address.max_prefixlen + 1)
        return [str(address), *(str(ipaddress.ip_network((address, length), strict=False)) for length in lengths)]
    return names_above(host) or list(filter(None, (one.sha256, one.sha1, one.md5)))
