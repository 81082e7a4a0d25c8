"""The page of what is usual at the site."""

import time

from starlette.responses import Response

from agent.console.rendering import Visit
from agent.triage.usual import LEGEND, PARTIAL, Listing

_ROWS = 50
# A large history is read again only when that takes a small share of the time.
_KEPT_FOR_READINGS = 30
_WORTH_KEEPING_SECONDS = 0.25

_last: dict[tuple[object, str], tuple[float, Listing]] = {}


def _listing(visit: Visit) -> Listing:
    key, began = (visit.database.folder, visit.given("search")), time.monotonic()
    until, listing = _last.get(key, (0.0, None))
    if listing is None or began >= until:
        _last.clear()
        listing = Listing(visit.database, key[1])
        if (took := time.monotonic() - began) >= _WORTH_KEEPING_SECONDS:
            _last[key] = (began + _KEPT_FOR_READINGS * took, listing)
    return listing


def history(visit: Visit) -> Response:
    """Signs, rules and programs, each with how usual it is."""
    listing, kind, standing = _listing(visit), visit.given("kind"), visit.given("standing")
    chosen = (keys for group, keys in listing.groups.items() if kind in ("", group[0]) and standing in ("", group[1]))
    found = [key for keys in chosen for key in keys]
    paging = visit.paging(len(found), _ROWS)
    return visit.page(
        "history",
        progress=listing.progress,
        entries=list(listing.entries(paging.of(found))),
        paging=paging,
        legend=f"{LEGEND} {PARTIAL}" if listing.is_partial else LEGEND,
    )
