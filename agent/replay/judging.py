"""The engine as `replay` and `compare` run it."""

from collections.abc import Mapping

from agent.config import Config, Limits
from agent.detection.case import Case
from agent.detection.model import Model
from agent.detection.pipeline import Outcome
from agent.engine import Engine
from agent.store.database import Database
from agent.store.rule_records import CONFIG_TUNINGS
from agent.store.settings import AGENT, FALSE_ALARM_BUDGET
from agent.triage.labels import suppressing
from feature_spec.rules.rule_set import RuleSet


def engine_on(database: Database, models: Mapping[str, Model], config: Config | None, rules: RuleSet | None) -> Engine:
    """One that publishes nothing. A config takes the place of what the state has kept of the last one."""
    if config:
        agent = AGENT.load(database)
        agent.queue = config.queue
        AGENT.save(database, agent)
        if config.false_alarm_budget is not None:
            FALSE_ALARM_BUDGET.save(database, config.false_alarm_budget)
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
