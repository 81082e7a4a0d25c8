"""The engine as `replay`, `compare` and `verdict` run it."""

from collections.abc import Mapping, Set
from contextlib import closing

from agent.config import Config, Limits
from agent.detection.case import Case
from agent.detection.model import Model
from agent.detection.pipeline import Outcome
from agent.engine import Engine
from agent.store import reports
from agent.store.database import Database
from agent.store.rule_records import CONFIG_TUNINGS
from agent.store.settings import AGENT, save_stated
from agent.triage.labels import suppressing
from agent.triage.samples.summaries import ReportSummary, summary_of
from feature_spec.event import Report
from feature_spec.reading.batch import Batch
from feature_spec.rules.rule_set import RuleSet


def engine_on(database: Database, models: Mapping[str, Model], config: Config | None, rules: RuleSet | None) -> Engine:
    """One that publishes nothing. A config takes the place of what the state has kept of the last one."""
    if config:
        agent = AGENT.load(database)
        agent.queue = config.queue
        AGENT.save(database, agent)
        save_stated(database, config.false_alarm_budget, config.miss_cost)
        CONFIG_TUNINGS.save(database, config.tuning)
        suppressing.follow_config(database, config.suppressions)
    suppressing.release_expired(database)
    return Engine(
        database, models, publish=False, max_processes=(config.limits if config else Limits()).processes, rules=rules
    )


def commit(engine: Engine, source: str, outcome: Outcome) -> list[Case]:
    """Record an outcome in one transaction. Returns the cases that became findings."""
    with engine.database.transaction():
        engine.record(source, outcome)
        return engine.save()


def verdict_alone(
    report: Report, source: str, models: Mapping[str, Model], config: Config, rules: RuleSet | None, allowed: Set[str]
) -> ReportSummary:
    """A report's verdict in a state of its own, so that it does not depend on what else was judged."""
    with closing(Database(None)) as database:
        engine = engine_on(database, models, config, rules)
        commit(engine, source, engine.pipeline.run(Batch(reports=[report]), source))
        record = reports.find(database, report.sample.task)
        assert record is not None
        return summary_of(database, record, allowed)
