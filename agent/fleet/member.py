"""A member takes signed models, labels, rules, suppressions and the site's history from the central Vedette."""

import zlib

import msgspec

from agent.config import Fleet
from agent.engine import Engine
from agent.fleet.model_releases import take_model
from agent.fleet.protocol import CALL, LABELS, MODELS, WANTED
from agent.fleet.replying import Replier, give_back
from agent.fleet.retelling import begin_retelling, retell_some
from agent.fleet.rule_releases import PROBLEMS, RULES, take_part, take_problems
from agent.fleet.shared_suppressions import SUPPRESSIONS, take_suppressions
from agent.fleet.signed_labels import keep_copy
from agent.fleet.signing import parse_trusted_keys, verify
from agent.fleet.site_history import HISTORY, HabitSender, take_summary
from agent.store.database import Database
from agent.store.labels import Label
from agent.store.roll_calls import IN_STEP
from agent.store.settings import RESTORED_AT
from agent.triage.labels.merging import merge_labels
from feature_spec.compression import zstd
from feature_spec.errors import InputError


class Member:
    """The role of an agent that reports to a central Vedette."""

    topics: tuple[str, ...] = (f"{LABELS}+", f"{MODELS}+")
    probed: tuple[str, ...] = (MODELS, LABELS)

    def __init__(self, fleet: Fleet) -> None:
        self._keys = parse_trusted_keys(fleet.trusted_keys)
        self._replier, self._refused_call = Replier(), ""
        self.history_sender = HabitSender()

    def topics_in_step(self, database: Database) -> list[str]:
        """Those of `topics` whose retained messages we have, and which a session that goes on need not bring again."""
        return [f"{LABELS}+"] if IN_STEP.load(database) == [RESTORED_AT.load(database)] else []

    def begin_session(self, database: Database) -> None:
        """The broker has kept nothing for us. The roll call will show what we have missed."""

    def receive(self, engine: Engine, topic: str, payload: bytes) -> list[Label]:
        """Take in a signed message. Labels are returned, for `take_labels` to apply many at once."""
        try:
            if topic.startswith(LABELS):
                self._replier.compare_soon(after_the_rest=True)
                label = keep_copy(engine.database, self._keys, topic, payload)
                return [label] if label else []
            if topic == CALL:
                self._take_call(engine.database, payload)
            else:
                _take(engine, topic, verify(self._keys, topic, payload))
        except (msgspec.DecodeError, zlib.error, zstd.ZstdError) as error:
            raise InputError(f"it is signed, but this release cannot read it: {error}") from error
        return []

    def _take_call(self, database: Database, payload: bytes) -> None:
        try:
            is_news_lost = self._replier.take_call(database, verify(self._keys, CALL, payload))
        except InputError as error:
            self._refused_call = f"what the central Vedette sends is refused: {error}"
            raise
        if is_news_lost:
            begin_retelling(database)
            self.history_sender = HabitSender()
        self._refused_call = ""
        self._replier.compare_soon(after_the_rest=True)

    def take_labels(self, database: Database, received: list[Label]) -> list[Label]:
        """Returns the labels that have changed."""
        return merge_labels(database, received)

    def notice_change(self, engine: Engine) -> None:
        """Call it when the models, rules, suppressions or labels may have changed."""
        self._replier.compare_soon()

    def run(self, engine: Engine, connections: int) -> None:
        """Call it often, outside any transaction. News of a case goes out with it; see `Announcer`."""
        self._replier.run(engine)
        # The labels go first, or the central Vedette would tell people of what they have dismissed.
        if self._replier.are_labels_settled:
            retell_some(engine.database)
        self.history_sender.run(engine)

    @property
    def problems(self) -> list[str]:
        """How we differ from the central Vedette."""
        return [self._refused_call] if self._refused_call else self._replier.problems

    def take_wish_for_rules(self) -> bool:
        """A member sends none."""
        return False


def _take(engine: Engine, topic: str, body: bytes) -> None:
    if topic == PROBLEMS:
        take_problems(engine.database, body)
    elif topic == HISTORY:
        take_summary(engine, body)
    elif topic == SUPPRESSIONS:
        take_suppressions(engine.database, body)
    elif topic == WANTED:
        give_back(engine.database, body)
    elif topic.startswith(RULES):
        take_part(engine.database, body)
    else:
        take_model(engine.database, topic.removeprefix(MODELS), body)
