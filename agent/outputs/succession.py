"""Which of the last config's notify targets each of the new one's is.

A target with no name is called after its scheme and its place, so its name changes when one before it is removed. So
we go by the URL first. That is a secret: only a slow, salted hash of it is stored.
"""

import hashlib
from functools import cache
from typing import TYPE_CHECKING

from agent.store.settings import AgentSettings

if TYPE_CHECKING:
    from agent.outputs.target import Target
    from agent.outputs.verdict_hook import VerdictHook

_HASH_ROUNDS = 100_000


def enter_targets(agent: AgentSettings, targets: "list[Target | VerdictHook]", state_id: str) -> None:
    """Add what the state keeps of each target."""
    for target in targets:
        (agent.verdict_hooks if target.takes_verdicts else agent.notify)[target.name] = target.severity
        agent.notify_url_hashes[target.name] = _hash_of(f"{target.takes_verdicts} {target.url}", state_id)


@cache
def _hash_of(url: str, state_id: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", url.encode(), f"notify target of {state_id}".encode(), _HASH_ROUNDS).hex()[:16]


def former_names(before: AgentSettings, now: AgentSettings) -> dict[str, str]:
    """By each target's name, the name that it had. One whose URL has changed is known by its name alone."""
    old, new, found = _hashes(before), _hashes(now), dict[str, str]()
    for by_name, by_url in ((True, True), (False, True), (True, False)):
        for name in [name for name in new if name not in found]:
            alike = (one for one in old if (one == name or not by_name) and (old[one] == new[name] or not by_url))
            if former := next(alike, None):
                found[name] = former
                del old[former]
    return found


def _hashes(agent: AgentSettings) -> dict[str, str]:
    return {name: agent.notify_url_hashes.get(name, "") for name in agent.notify | agent.verdict_hooks}
