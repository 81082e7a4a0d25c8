"""All that the daemon does with a broker: events in, the outbox out, and the fleet's messages."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec

from agent.config import Broker, Config
from agent.engine import Engine
from agent.mqtt.connection import Message, client_options
from agent.mqtt.courier import Courier
from agent.mqtt.link import Link, Plan
from agent.mqtt.probes import Probe, is_probe
from agent.mqtt.status import StatusSender
from agent.presentation import json_line, topic_level
from agent.sources.messages import EVENTS_TOPIC, EventMessages, Redeliveries
from agent.store.database import Database
from agent.store.labels import Label
from agent.store.settings import STATE_ID, SUBSCRIPTIONS
from feature_spec.errors import InputError
from feature_spec.reading.batch import Batch, rejection

_GATHERED_EVENTS = 2000
# The events of many topics are judged together. A finding names its host, and any other sender, all the same.
_GATHERED_SOURCE = "MQTT"


if TYPE_CHECKING:
    from agent.fleet.central import Central
    from agent.fleet.member import Member


def fleet_role(config: Config) -> "Central | Member | None":
    """This agent's role, if it is in a fleet."""
    if config.fleet.role == "alone":
        return None
    from agent.fleet.central import Central
    from agent.fleet.member import Member

    return Central(config.fleet) if config.fleet.role == "central" else Member(config.fleet)


class BrokerSide:
    """The link, the courier and the readers of one broker."""

    def __init__(self, database: Database, config: Config, broker: Broker, wake: Callable[[], None]) -> None:
        self._database, self._broker, self.role = database, broker, fleet_role(config)
        everyone = [] if config.fleet.role == "central" else [f"{EVENTS_TOPIC}#"]
        events = everyone if broker.hosts is None else [f"{EVENTS_TOPIC}{topic_level(host)}/#" for host in broker.hosts]
        fleet = list(self.role.topics) if self.role else []
        stale = sorted(set(SUBSCRIPTIONS.load(database)) - {*events, *fleet})
        SUBSCRIPTIONS.save(database, [*events, *fleet, *stale])
        name = topic_level(config.name)
        offline = json_line({"agent": config.name, "running": False, "state": "offline"})[:-1]
        probes = [Probe(root, name) for root in (self.role.probed if self.role else ())]
        if events:
            # An agent that has other sources may have its broker only to publish on.
            probes.append(Probe(EVENTS_TOPIC, name, expects_traffic=not (config.folders or config.sandboxes)))
        session = f"vedette-{STATE_ID.load(database)}"
        in_step = self.role.topics_in_step(database) if self.role else []
        fleet = [topic for topic in fleet if topic not in in_step]
        plan = Plan(session, [*events, *in_step], fleet, stale, f"vedette/status/{name}", offline, probes)
        self.link = Link(client_options(broker), plan, wake)
        self.courier, self._status = Courier(database, self.link), StatusSender(self.link)
        # Set when a fleet message may have changed the models or the labels.
        self.heard_from_fleet = False
        self.load_state()

    def load_state(self) -> None:
        """Build what is remembered of messages from the database."""
        self._redeliveries = Redeliveries(self._database)
        self._messages = EventMessages(self._database, self._broker.shard)
        self._taken, self._gathered, self._labels = 0, Batch(), list[Label]()

    @property
    def has_work(self) -> bool:
        """Whether `read` has anything to do."""
        return bool(self.link.inbox or self._messages.overdue_topics())

    def read(self, engine: Engine, deadline: float) -> None:
        """Messages stay in the inbox until `committed`, so a failed transaction loses none."""
        inbox = self.link.inbox
        self._taken = 0
        while self._taken < len(inbox) and time.monotonic() < deadline and not self.heard_from_fleet:
            message = inbox[self._taken]
            self._taken += 1
            if message is None:
                self._redeliveries.forget()
                if self.role:
                    self.role.begin_session(self._database)
            elif is_probe(message.topic, message.payload):
                continue
            elif self._redeliveries.is_repeat(message):
                engine.counters["mqtt.redelivered"] += 1
            elif message.topic.startswith(EVENTS_TOPIC[:-1]):
                engine.counters["mqtt.messages"] += 1
                for batch in self._messages.read(message, engine.pipeline.table.kept_fields):
                    self._gather(engine, message.topic, batch)
            else:
                self._judge_gathered(engine)
                self._from_fleet(engine, message)
        self._judge_gathered(engine)
        self._take_up_labels(engine)
        for topic, batch in self._messages.close_overdue():
            engine.take(topic, batch)
        self._redeliveries.save()
        self._messages.save()

    def _gather(self, engine: Engine, topic: str, batch: Batch) -> None:
        """The pipeline is cheaper by the batch. Only a report or a rejection must go under its own topic."""
        self._take_up_labels(engine)
        self._gathered.events += batch.events
        if batch.reports or batch.rejected:
            batch.events = []
            engine.take(topic, batch)
        elif batch.skipped or batch.bad_bytes:
            self._gathered.add_counts(batch)
        if len(self._gathered.events) > _GATHERED_EVENTS:
            self._judge_gathered(engine)

    def _judge_gathered(self, engine: Engine) -> None:
        gathered, self._gathered = self._gathered, Batch()
        if gathered != self._gathered:
            engine.take(_GATHERED_SOURCE, gathered)

    def _take_up_labels(self, engine: Engine) -> None:
        """A run of labels from the fleet is applied together, so that each case that they cover is revised once."""
        if self.role and self._labels:
            received, self._labels = self._labels, []
            # A label reaches the repeats that already ran, so those of this turn must be stored first.
            engine.save_processes()
            engine.take_up_changed(self.role.take_labels(engine.database, received))

    def _from_fleet(self, engine: Engine, message: Message) -> None:
        if self.role is None or not message.topic.startswith(tuple(topic[:-1] for topic in self.role.topics)):
            engine.counters["skipped.message_on_other_topic"] += 1
            return
        if not message.topic.startswith("vedette/labels/"):
            self._take_up_labels(engine)
        try:
            self._labels += self.role.receive(engine, message.topic, message.payload)
            self.heard_from_fleet = message.topic.startswith("vedette/models/")
        except InputError as error:
            engine.take(message.topic, rejection("fleet_message", f"refused: {error}"))

    def committed(self) -> None:
        """Acknowledge what `read` took."""
        if self._taken:
            self.link.committed(self._taken)
            self._taken = 0

    def publish_status(self, status: object) -> None:
        """Replace the retained status."""
        self._status.publish(msgspec.to_builtins(status))

    def problems(self) -> list[str]:
        """What is wrong between us and the broker, or the rest of the fleet."""
        problems = [*self.link.problems(), self._status.problem, *(self.role.problems if self.role else ())]
        if self.role and not self.link.retains:
            problems.append("a fleet needs retained messages, and the broker keeps none; see its `retain_available`")
        return [problem for problem in problems if problem]
