"""The stored form of a scope. `agent.triage.cases.scope` makes and compares them."""

import msgspec

from feature_spec.cache import cached


class Scope(msgspec.Struct, frozen=True, omit_defaults=True):
    """What decides whether one case is a repeat of another. It holds no command or address, so a fleet can share it."""

    detector: str
    # Equal for runs of the same program, parent and command. Empty on a label that the fleet has yet to send again.
    repeat_key: str = ""
    hashes: str = ""
    # The SHA-256 of the sandbox's sample, or its task if it has none.
    sample: str = ""
    # The facts that are evidence.
    signs: tuple[str, ...] = msgspec.field(default=(), name="behaviours")
    # Digests of the addresses and names that it contacted.
    destinations: tuple[str, ...] = ()
    # Digests of each sign with the file, key or service that it was done to.
    acts: tuple[str, ...] = ()
    # Digests of the examples of its measures. They tell a process's bursts apart, and repeats differ in them.
    measured: tuple[str, ...] = ()

    @property
    def shown(self) -> set[str]:
        """What an analyst who reads the case has seen its process do."""
        return {*self.signs, *self.acts, *self.measured}


# Repeats share their scope, and there can be very many of them.
decode_scope = cached(256)(msgspec.json.Decoder(Scope).decode)
