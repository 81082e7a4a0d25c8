"""How a sample behaved, as short texts that two builds of one family are likely to share.

Its name and hashes are no part of that. Nor is what the sandbox concluded: a family, a score or a configuration.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice

from msgspec.structs import replace

from agent.detection.case import Case
from agent.triage.samples.observables import host_in, term_of
from feature_spec.event import arguments_of, program_name
from feature_spec.overview import Observable, Overview, TreeProcess
from feature_spec.sandbox.commands import host_of
from feature_spec.sandbox.knowledge import extension_of, file_key, is_guests_file
from feature_spec.spec import load_spec
from feature_spec.text.words import words_in

# Of each sort, so that a sample with thousands of files or processes costs no more than another.
_MOST_TRAITS = 100
_MOST_CASES_READ = 100
_PROFILE = re.compile(r"^(?:.:/(?:users|documents and settings)|/home)/[^/]+")
_MADE_UP_PART = re.compile(r"[^/]*\d[^/]*\d[^/]*\d[^/]*")


def traits_in(overview: Overview, tree: list[Case]) -> list[str]:
    """Each once."""
    tree = tree[:_MOST_CASES_READ]
    servers = (server for configuration in overview.configurations for server in configuration.servers)
    configured = {host_of(server if "://" in server else f"://{server}").rstrip(".") for server in servers}
    left = chain.from_iterable(_left(one) for one in overview.observables if host_in(one) not in configured)
    sorts = (_signs(tree), _programs(overview.processes), _touched(tree), left)
    return [trait for sort in sorts for trait in islice(dict.fromkeys(sort), _MOST_TRAITS)]


def _signs(tree: list[Case]) -> Iterator[str]:
    """A site's rules are left out: they come and go, and many name a family."""
    first = {(case.snapshot.spec, fact): case.snapshot for case in reversed(tree) for fact in case.snapshot.facts}
    for (spec, fact), snapshot in first.items():
        sign = load_spec(spec).sign_in(snapshot, fact)
        if sign and not sign.relative and sign.source != "rule":
            yield f"sign {sign.id or sign.fact}"


def _programs(processes: list[TreeProcess]) -> Iterator[str]:
    """What the sample started or injected. A program that it brought along goes by no name."""
    above: dict[int, str] = {}
    for process in processes:
        is_launch = process.role in ("launcher", "sample")
        name = program_name(process.image) if is_guests_file(process.image) and not is_launch else "its own"
        above[process.depth] = name
        if not is_launch and process.role != "background":
            yield f"{process.role} {above.get(process.depth - 1, '')} > {name}"
            # A file's name is often the sample's.
            arguments = re.sub(r'"[^"]*[\\/][^"]*"|\S+[\\/]\S+', " ", arguments_of(process.command_line))
            yield from (f"argument {name} {word}" for word in words_in(arguments, frozenset()) if word[1:])


def _touched(tree: list[Case]) -> Iterator[str]:
    for event in dict.fromkeys(replace(event, origin=None) for case in tree for event in case.snapshot.timeline):
        if event.kind.startswith("file_"):
            yield f"{event.kind} {_folder(event.target)} {extension_of(event.detail or event.target)}"
        elif event.kind.startswith("registry_"):
            yield f"{event.kind} {_folder(event.target)}"
        elif event.kind == "module_load" and is_guests_file(event.target):
            yield f"loads {program_name(event.target)}"


def _left(one: Observable) -> Iterator[str]:
    """The thing itself, and what stays of it when its names are made up anew."""
    yield f"left {term_of(one)}"
    if one.kind in ("file", "persistence"):
        yield f"{one.kind} {_folder(one.value)} {extension_of(one.value)}"
    elif one.kind in ("domain", "address"):
        yield f"{one.kind} {one.detail}"
    elif one.kind == "url":
        yield f"page {_MADE_UP_PART.sub('*', one.value.partition('://')[2].partition('/')[2].partition('?')[0])}"
    else:
        yield f"{one.kind} shaped {re.sub('[a-z0-9]', 'x', one.value.lower())}"


def _folder(path: str) -> str:
    return _MADE_UP_PART.sub("*", _PROFILE.sub("~", file_key(path)).rpartition("/")[0])
