"""The addresses and names that a process has contacted. A label covers a process only while these match."""

from feature_spec.cache import cached
from feature_spec.process import MAX_DESTINATIONS, MORE_DESTINATIONS
from feature_spec.text.addresses import parse_address
from feature_spec.text.kept_text import keep_text

DESTINATION_KINDS = frozenset({"network_connect", "dns_query"})


def destination_of(kind: str, target: str, detail: str) -> str:
    """`address:port` for a connection, or the name that was looked up."""
    name = keep_text(target).lower()
    # Local services listen on whichever port is free, so a loopback port changes from run to run.
    if kind == "dns_query" or not detail or _is_loopback(name):
        return name
    return f"{name}:{keep_text(detail, 32)}"


def with_destination(known: tuple[str, ...], destination: str, process_id: str) -> tuple[str, ...]:
    """`known` and one more. Past the bound, a last entry that names the process makes it like no other."""
    if destination in known or len(known) > MAX_DESTINATIONS:
        return known
    return (*known, destination if len(known) < MAX_DESTINATIONS else MORE_DESTINATIONS + process_id)


@cached(4096)
def _is_loopback(text: str) -> bool:
    return address.is_loopback if (address := parse_address(text)) else text == "localhost"
