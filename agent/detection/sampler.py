"""Chooses the snapshots for the site's sample before their words are read, since reading costs more than scoring."""

from xxhash import xxh3_64_intdigest

from agent.detection.case import Examined, digest
from agent.detection.scorer import Scorer, Vector
from feature_spec.cache import Budget
from feature_spec.process import Snapshot

_MEGABYTES, _BYTES_A_COMMAND = 8, 80
_DIGITS = b"0123456789"


class Sampler:
    """Takes each command that has come before, and one in so many of the others, which then stands for them all.

    So what recurs is counted, and the weights still add up to the traffic.
    """

    def __init__(self, one_in: dict[str, float]) -> None:
        # By spec. It is 1 while the sample has room.
        self.one_in = one_in
        self._commands: set[int] = set()
        self._budget = Budget(_MEGABYTES)
        self._examined: dict[tuple[str, Vector], Examined] = {}

    def offer(self, snapshot: Snapshot, scorer: Scorer, vector: Vector) -> None:
        """Consider a snapshot that was scored as `vector`."""
        who = snapshot.who
        stands_for = 1.0 if self._has_come_before(snapshot) else self.one_in.get(snapshot.spec, 1.0)
        # Drawn by the process's id, so that a replay draws the same.
        if stands_for > 1 and xxh3_64_intdigest(f"{who.id} {snapshot.events}".encode()) * stands_for >= 1 << 64:
            return
        key = snapshot.spec, vector if vector[1] else scorer.vector_of(snapshot, with_words=True)
        if (entry := self._examined.get(key)) is None:
            entry = self._examined[key] = Examined(digest(snapshot.spec, repr(key[1])), snapshot)
        entry.count += 1
        entry.passed_over += stands_for - 1

    def _has_come_before(self, snapshot: Snapshot) -> bool:
        """A rough answer is enough: it changes the chance of being drawn, and the weight to match."""
        who = snapshot.who
        command = hash((snapshot.spec, who.image, who.command_line.encode(errors="replace").translate(None, _DIGITS)))
        if command in self._commands:
            return True
        self._budget.spend(self._commands, self._commands.clear, _BYTES_A_COMMAND)
        self._commands.add(command)
        return False

    def take(self) -> list[Examined]:
        """What was drawn since the last call."""
        examined, self._examined = self._examined, {}
        return list(examined.values())
