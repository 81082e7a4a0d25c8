"""The page of the messages that are set aside."""

from starlette.responses import Response

from agent.console.rendering import Visit
from agent.presentation import counted
from agent.store import set_aside


def messages(visit: Visit) -> Response:
    """Each with the reason, the newest first."""
    paging = visit.paging(sum(tally.count for tally in set_aside.tallies(visit.database)))
    return visit.page("outbox", messages=set_aside.newest(visit.database, paging.size, paging.skip), paging=paging)


def send_again(visit: Visit) -> Response:
    """Put one back in line, or all."""
    count = set_aside.send_again(visit.database, None if visit.given("all") else [visit.number("id")])
    return visit.done(f"Put {counted(count, 'message')} back in line.")


def drop(visit: Visit) -> Response:
    """Give one up."""
    return visit.done(f"Dropped {counted(set_aside.drop(visit.database, [visit.number('id')]), 'message')}.")
