"""The central Vedette takes in its members' news and status, and sends out what the fleet shares, signed."""

import time
from pathlib import Path
from urllib.parse import unquote

import msgspec

from agent.config import Fleet
from agent.detection.case import ReportOutcome, require_sound, require_sound_snapshot
from agent.detection.pipeline import kept_source
from agent.engine import Engine
from agent.fleet.calling import Caller
from agent.fleet.model_releases import send_changed_models
from agent.fleet.protocol import REVIEW, STATUS, unpack_news
from agent.fleet.signed_labels import LabelSigner
from agent.fleet.signing import load_signing_key, parse_trusted_keys
from agent.fleet.site_history import SummarySender, take_news
from agent.models.versions import versions_of
from agent.store import members, site_sample
from agent.store.database import Database
from agent.store.labels import Label
from agent.store.members import MemberStatus
from agent.store.roll_calls import SESSION_BEGAN
from agent.triage.labels.merging import merge_labels
from agent.triage.recording.announcer import FleetNews
from feature_spec.errors import InputError
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.values import parse_time
from feature_spec.sandbox.publishing import fit_to_publish

MAX_NEWS_BYTES = 2_000_000


class Central:
    """The role of the Vedette at which a fleet's analysts answer."""

    topics: tuple[str, ...] = (f"{REVIEW}+", f"{STATUS}+")
    # The topics under which we check that we may read.
    probed: tuple[str, ...] = (REVIEW,)

    def __init__(self, fleet: Fleet) -> None:
        self._key = load_signing_key(Path(fleet.signing_key_file))
        self._signer, self._caller = LabelSigner(self._key, parse_trusted_keys(fleet.trusted_keys)), Caller(self._key)
        self._connections = 0
        self.history_sender = SummarySender(self._key)

    def topics_in_step(self, database: Database) -> list[str]:
        """None: the members' statuses are read again on each connection."""
        return []

    def begin_session(self, database: Database) -> None:
        """The broker has kept nothing for us, so the members must tell their news again."""
        SESSION_BEGAN.save(database, time.time())
        self._caller.may_have_changed = True

    def receive(self, engine: Engine, topic: str, payload: bytes) -> list[Label]:
        """Take in a member's news or status. Labels that it gives back are returned, for `take_labels`."""
        agent, database = unquote(topic.rpartition("/")[2]), engine.database
        if len(payload) > MAX_NEWS_BYTES:
            raise InputError(f"larger than the limit of {MAX_NEWS_BYTES:,} bytes")
        try:
            if topic.startswith(REVIEW):
                news = unpack_news(payload, agent)
                self._take_news(engine, news, agent)
                return [self._signer.taken_back(label_id, signed) for label_id, signed in news.labels]
            if not payload:
                members.remove(database, agent)
                self._caller.forget(database, agent)
            else:
                status = msgspec.json.decode(payload, type=MemberStatus)
                # MQTT's last will says only that the agent has gone, so the rest of its last status is kept.
                if not status.models and (last := members.everyone(database, only=agent)):
                    status = msgspec.structs.replace(last[0], running=status.running, problems=status.problems)
                members.save(database, agent, status)
                self._caller.look_for_restore(database)
        except (ValueError, RecursionError, BadRecord) as error:
            raise InputError(f"not a message of a fleet member: {error}") from error
        return []

    def _take_news(self, engine: Engine, news: FleetNews, agent: str) -> None:
        for examined in news.sample:
            require_sound_snapshot(examined.snapshot)
            if not (0 < examined.count < 1e12 and 0 <= examined.passed_over < 1e12):
                raise ValueError("a count in its sample is out of range")
        site_sample.add(engine.database, news.sample, agent)
        if news.history:
            take_news(engine, news.history, agent)
        if news.reply:
            self._caller.take_reply(engine, news.reply, agent)
        if news.held:
            self._caller.take_held(engine.database, news.held, agent)
        if news.case:
            require_sound(news.case)
            engine.recorder.record([news.case], agent, news.known_since)
        if report := news.report:
            for case in report.tree:
                require_sound(case)
            overview, source = fit_to_publish(report.overview), kept_source(report.source)
            outcome = ReportOutcome(report.sample, parse_time(report.time), [], report.tree, overview, source)
            engine.recorder.record_report(outcome, agent)

    def take_labels(self, database: Database, received: list[Label]) -> list[Label]:
        """Returns the labels that have changed."""
        return merge_labels(database, received)

    def notice_change(self, engine: Engine) -> None:
        """Call it when the models, rules, suppressions or labels may have changed."""
        with engine.database.transaction():
            send_changed_models(engine.database, self._key, versions_of(engine.pipeline.models))
        self._caller.look_for_restore(engine.database)
        self._caller.may_have_changed = True

    def run(self, engine: Engine, connections: int) -> None:
        """Call it often, outside any transaction, with how often the broker has been connected to."""
        if connections != self._connections:
            # The broker may have lost what it retained.
            self._connections, self.history_sender = connections, SummarySender(self._key)
            self._caller.start_again()
        if self._signer.send_changed(engine.database):
            self._caller.may_have_changed = True
        else:
            self._caller.run(engine)
        self.history_sender.run(engine)

    @property
    def problems(self) -> list[str]:
        """Which members differ from us."""
        return self._caller.problems

    def take_wish_for_rules(self) -> bool:
        """True once after a member has said that it lacks our rules."""
        is_wanted, self._caller.are_rules_wanted = self._caller.are_rules_wanted, False
        return is_wanted
