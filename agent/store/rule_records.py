"""The rules that have been in force, how often each has matched, and the rules that a fleet's central has sent."""

import time
from collections.abc import Iterable, Mapping

import msgspec

from agent.config import Tuning
from agent.store.database import Database
from agent.store.settings import Setting
from feature_spec.extractors.signatures import SOURCE as SIGNATURE
from feature_spec.rules.rule import Rule
from feature_spec.rules.rule_set import RuleSet
from feature_spec.sign import LEVELS, Sign

MAX_SIGNATURES = 5000


class RuleRecord(msgspec.Struct):
    """One rule. `level` is the one in its file, and `matches` counts processes."""

    id: str
    title: str
    level: str
    author: str
    kind: str = ""
    file: str = ""
    always_alert: bool = False
    in_force: bool = False
    matches: int = 0
    last_match: float | None = None
    # See `Rule.off`.
    off: str = ""

    @property
    def is_signature(self) -> bool:
        """Whether it is a sandbox's, and so known only from its matches."""
        return self.kind == SIGNATURE

    @property
    def is_loaded(self) -> bool:
        """Whether it is in force, or only off."""
        return bool(self.in_force or self.off or self.is_signature)


class CentralProblems(msgspec.Struct):
    """What is wrong with the central Vedette's rule files. A later report has a higher number."""

    number: int = 0
    problems: list[str] = []


class SentContents(msgspec.Struct):
    """The ids of the rules that the fleet has, if they are known, and the files that were then of no use."""

    ids: set[str] | None = None
    gaps: set[str] = set()


# What was wrong with the rules when the daemon last read them.
PROBLEMS = Setting("rule_problems", list[str])
CENTRAL_PROBLEMS = Setting("central_rule_problems", CentralProblems)
SENT_PROBLEMS = Setting("announced_rule_problems", CentralProblems)
SENT_CONTENTS = Setting("announced_rule_contents", SentContents)
# Tunings from the central Vedette, from the config, and from `vedette rules tune` or the console.
FLEET_TUNINGS, CONFIG_TUNINGS, OWN_TUNINGS = (
    Setting(f"{source}_tunings", list[Tuning]) for source in ("fleet", "config", "own")
)


def tunings(database: Database, of_config: list[Tuning] | None = None) -> list[Tuning]:
    """All of them, with another config's if it is given. Of several that name one rule, the last counts."""
    of_config = CONFIG_TUNINGS.load(database) if of_config is None else of_config
    return [*FLEET_TUNINGS.load(database), *of_config, *OWN_TUNINGS.load(database)]


def follow(database: Database, rules: RuleSet) -> None:
    """These are now the rules. One that has gone is remembered if it ever matched."""
    statement = (
        "INSERT INTO rules VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8 = '', 0, NULL, ?8) ON CONFLICT (id) DO UPDATE "
        "SET title = ?2, level = ?3, author = ?4, kind = ?5, file = ?6, always_alert = ?7, in_force = ?8 = '', off = ?8"
    )
    with database.transaction():
        database.execute("UPDATE rules SET in_force = 0, off = ''")
        database.execute_many(statement, ((*_columns(rule), rule.off) for rule in rules.loaded))
        never_matched = "NOT matches AND NOT EXISTS (SELECT 1 FROM rule_matches WHERE rule_id = id)"
        database.execute(f"DELETE FROM rules WHERE NOT in_force AND off = '' AND {never_matched}")


def remember(database: Database, rules: Iterable[Rule]) -> None:
    """Keep the titles of rules that have matched in a replay, since the history knows only their ids."""
    statement = "INSERT OR IGNORE INTO rules VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0, NULL, '')"
    database.execute_many(statement, map(_columns, rules))


def remember_signatures(database: Database, signs: Iterable[Sign]) -> None:
    """Keep those that are signatures. Each has the highest level that it has had while it was not tuned."""
    for sign in {(sign.id, sign.level): sign for sign in signs if sign.source == SIGNATURE}.values():
        known = database.record(RuleRecord, "SELECT * FROM rules WHERE id = ?", sign.id)
        if known is None:
            statement = "INSERT INTO rules VALUES (?, ?, ?, ?, ?, '', 0, 0, 0, NULL, '')"
            database.execute(statement, (sign.id, sign.title, sign.level, sign.author, SIGNATURE))
        elif known.is_signature and LEVELS.index(sign.level) > LEVELS.index(known.level):
            names = {sign.id.casefold(), sign.title.casefold()}
            if not any(one.rule.casefold() in names for one in tunings(database)):
                database.execute("UPDATE rules SET level = ? WHERE id = ?", (sign.level, sign.id))


def forget_old_signatures(database: Database) -> None:
    """Past their limit, those that matched longest ago."""
    oldest = "SELECT id FROM rules WHERE kind = ? ORDER BY last_match DESC LIMIT -1 OFFSET ?"
    database.execute(f"DELETE FROM rules WHERE id IN ({oldest})", (SIGNATURE, MAX_SIGNATURES))


def _columns(rule: Rule) -> tuple[object, ...]:
    return rule.id, rule.title, rule.own_level or rule.level, rule.author, rule.kind, rule.file, rule.always_alert


def add_matches(database: Database, counts: Mapping[str, int]) -> None:
    """Raise each rule's count, by its id."""
    statement = "UPDATE rules SET matches = matches + ?, last_match = ? WHERE id = ?"
    database.execute_many(statement, ((count, time.time(), rule_id) for rule_id, count in counts.items()))


def everything(database: Database) -> list[RuleRecord]:
    """Every rule."""
    return database.records(RuleRecord, "SELECT * FROM rules")


def count_in_force(database: Database) -> int:
    """How many rules are in force."""
    return database.value("SELECT count(*) FROM rules WHERE in_force")


def save_part(database: Database, release: int, part: int, parts: int, body: bytes) -> None:
    """Keep a part of a release. Only it and the last whole one before it are kept."""
    database.put("fleet_rules", release=release, part=part, parts=parts, body=body)
    database.execute("DELETE FROM fleet_rules WHERE release NOT IN (?, ?)", (release, whole_release(database)))


def newest_release(database: Database) -> int:
    """The newest release of which any part has come, or 0."""
    return database.value("SELECT coalesce(max(release), 0) FROM fleet_rules")


def whole_release(database: Database) -> int:
    """The newest release of which all parts have come, or 0."""
    query = "SELECT release FROM fleet_rules GROUP BY release HAVING count(*) = max(parts) ORDER BY release DESC"
    return database.value(query) or 0


def body_of(database: Database, release: int) -> bytes:
    """A release's parts, joined."""
    return b"".join(database.column("SELECT body FROM fleet_rules WHERE release = ? ORDER BY part", release))
