"""How the observables of different reports are compared."""

from agent.store.report_index import term
from feature_spec.overview import Observable
from feature_spec.sandbox.commands import host_of
from feature_spec.sandbox.knowledge import file_key
from feature_spec.text.addresses import is_address


def host_in(one: Observable) -> str:
    """The name or address that an observable leads to. Nothing, if it is not on the network."""
    host = host_of(one.value) if one.kind == "url" else one.value if one.kind in ("domain", "address") else ""
    return host.lower().rstrip(".")


def names_above(host: str) -> list[str]:
    """A domain and each that it is part of, without the top-level one."""
    labels = [] if is_address(host) else host.split(".")
    return [".".join(labels[start:]) for start in range(len(labels) - 1)]


def host_term(host: str) -> str:
    """The term of the reports whose samples contacted a name or an address."""
    return term("left", f"host {host}")


def term_of(one: Observable) -> str:
    """Equal for one thing that two samples left. A file goes by its content if that is known, or else by its path."""
    if one.kind in ("domain", "address"):
        return host_term(host_in(one))
    if one.kind == "file":
        return term("left", f"file {one.sha256 or one.sha1 or one.md5 or file_key(one.value)}")
    if one.kind == "persistence":
        return term("left", f"persistence {file_key(one.value)} {file_key(one.detail)}")
    return term("left", f"{one.kind} {one.value}")
