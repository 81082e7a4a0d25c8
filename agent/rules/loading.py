"""Joins the rules of several paths into one set: later ones replace earlier, filters apply, correlations link up."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import astuple, replace

from agent.config import RulesPath
from agent.rules.files import Cache, placed, read_files, require_path
from agent.rules.parsed import MAX_LIST_ENTRIES, MAX_PATTERNS, MAX_RULES, MAX_VALUES, Note, Parsed
from agent.rules.tuning import TUNING, signature_levels, tuned
from feature_spec.rules.lists import condition_of
from feature_spec.rules.rule import LogSource, Rule, joined, size_of
from feature_spec.rules.rule_set import RuleSet

NO_USABLE_RULE = "it holds no rule that Vedette can use"

_LIMITS = {"rules": MAX_RULES, "values": MAX_VALUES, "list entries": MAX_LIST_ENTRIES, "patterns": MAX_PATTERNS}
_MAX_CORRELATION_DEPTH = 8


@dataclass
class Loaded:
    """The rules in force, the filters that went into them, and the notes on all that was read."""

    rules: RuleSet
    filters: list[Rule]
    notes: list[Note]

    @property
    def broken(self) -> list[Note]:
        """The notes on what needs mending."""
        return [note for note in self.notes if note.kind == "broken"]

    @property
    def idle_tunings(self) -> list[Note]:
        """The notes on the tunings that name no rule."""
        return [note for note in self.notes if note.file == TUNING]


def read_paths(paths: Iterable[RulesPath], cache_folder: Path) -> Parsed:
    """All that some paths hold, in their order. It is an error if one of them does not exist."""
    whole = Parsed()
    for given in paths:
        require_path(path := Path(given.path))
        cache, own = Cache(cache_folder, path), Parsed()
        for file in read_files(path, cache):
            own.add(placed(file.path, file.parsed))
        cache.save()
        whole.add(as_given(given, own))
    return whole


def as_given(given: RulesPath, parsed: Parsed) -> Parsed:
    """What a path holds, with what the config says of it."""
    if parsed.is_empty_without_a_word:
        parsed.notes.append(Note("broken", given.path, NO_USABLE_RULE))
    for rule in parsed.rules:
        rule.always_alert |= given.always_alert
    return parsed


def link(parsed: Parsed) -> Loaded:
    """The set that some rules make together. They are left as they were."""
    notes = list(parsed.notes)
    latest = tuned(_within_limits(_latest(parsed.rules, notes), notes), parsed.tunings, notes)
    filters = [rule for rule in latest if rule.filtered is not None and not rule.off]
    rules = {rule.id: rule for rule in latest if rule.filtered is None}
    ids = {rule.name: rule.id for rule in rules.values() if rule.name} | {key: key for key in rules}
    applied = [one for one in filters if _apply_filter(one, rules, ids, notes)]
    levels = signature_levels(latest, parsed.tunings)
    return Loaded(RuleSet(_with_correlations(rules, ids, notes), levels), applied, notes)


def _latest(rules: list[Rule], notes: list[Note]) -> list[Rule]:
    """Of the rules with one id, the last. If that is deprecated, it turns the one before it off."""
    by_id: dict[str, Rule] = {}
    withdrawn: dict[str, Rule] = {}
    for rule in rules:
        earlier = by_id.get(key := _key_of(rule.id))
        if rule.off:
            withdrawn[key] = rule
            notes.append(Note("unused", rule.file, rule.off, rule.title))
            if earlier:
                by_id[key] = replace(earlier, off=f"in {rule.file}, {rule.off}")
                notes.append(Note("unused", earlier.file, by_id[key].off, earlier.title))
            continue
        if overruled := withdrawn.pop(key, None):
            reason = f"{overruled.off}, but {rule.file} is read after it, and its rule with this id is used"
            notes.append(Note("doubtful", overruled.file, reason, overruled.title))
        if earlier and rule.listed and earlier.file != rule.file:
            # A list's id is only its file's name, which two feeds may share.
            list_id = next(name for number in range(2, MAX_RULES) if (name := f"{rule.id}:{number}") not in by_id)
            rule = replace(rule, id=list_id, condition=condition_of(list_id))
        elif earlier:
            notes.append(Note("unused", earlier.file, f"a rule in {rule.file} has its id, and replaces it", rule.title))
            if rule.id != earlier.id and not rule.indicator:
                rule = replace(rule, id=earlier.id)
        by_id[_key_of(rule.id)] = rule
    for place, note in enumerate(notes):
        if note.id and (used := by_id.get(_key_of(note.id))) and not used.off:
            notes[place] = replace(note, reason=f"{note.reason}; the rule with its id in {used.file} is used")
    return list(by_id.values())


def _key_of(rule_id: str) -> str:
    """A UUID is the same in capitals."""
    return rule_id.lower() if len(rule_id) == 36 and rule_id.count("-") == 4 else rule_id


def _within_limits(rules: list[Rule], notes: list[Note]) -> list[Rule]:
    kept, totals = [], dict.fromkeys(_LIMITS, 0)
    for rule in rules:
        sizes = {"rules": 1, "values": size_of(rule.condition) if rule.condition else 0}
        if rule.listed:
            sizes["list entries"] = len(rule.listed)
        if rule.indicator:
            values = (one for conditions in rule.indicator.when for one in conditions.values())
            sizes["patterns"] = len({one for value in values for one in ([value] if isinstance(value, str) else value)})
        if full := next((name for name, size in sizes.items() if totals[name] + size > _LIMITS[name]), None):
            reason = f"with it there would be more than the limit of {_LIMITS[full]:,} {full}"
            notes.append(Note("broken", rule.file, reason, rule.title))
            continue
        kept.append(rule)
        for name, size in sizes.items():
            totals[name] += size
    return kept


def _apply_filter(one: Rule, rules: dict[str, Rule], ids: dict[str, str], notes: list[Note]) -> bool:
    assert one.filtered is not None and one.condition is not None
    named = [rules[ids[name]] for name in one.filtered if name in ids] if one.filtered else list(rules.values())
    targets = [rule for rule in named if rule.condition and not rule.listed and _is_within(rule.source, one.source)]
    if len(targets) * size_of(one.condition) > MAX_VALUES:
        notes.append(Note("broken", one.file, f"it adds more than the limit of {MAX_VALUES:,} values", one.title))
        return False
    for rule in targets:
        assert rule.condition is not None
        rules[rule.id] = replace(rule, condition=joined(True, [rule.condition, one.condition]))
    if not targets:
        notes.append(Note("unused", one.file, "it names no loaded rule of its log source", one.title))
    elif missing := [name for name in one.filtered if name not in ids]:
        notes.append(Note("doubtful", one.file, f"it names {missing[0]}, which is not loaded", one.title))
    return bool(targets)


def _is_within(source: LogSource, wider: LogSource) -> bool:
    parts = zip(astuple(source), astuple(wider), strict=True)
    return all(not allowed or set(own.split("|")) <= set(allowed.split("|")) for own, allowed in parts)


def _with_correlations(rules: dict[str, Rule], ids: dict[str, str], notes: list[Note]) -> list[Rule]:
    """A correlation is linked once all that it names is, so none can count itself."""
    linked = {key: rule for key, rule in rules.items() if not rule.correlation}
    for _ in range(_MAX_CORRELATION_DEPTH):
        ready = {}
        for rule in rules.values():
            given = rule.correlation
            if given and rule.id not in linked and all(ids.get(name) in linked for name in given.rules):
                aliases = {
                    alias: {ids.get(name, name): field for name, field in fields.items()}
                    for alias, fields in given.aliases.items()
                }
                named = list(dict.fromkeys(ids[name] for name in given.rules))
                ready[rule.id] = replace(rule, correlation=replace(given, rules=named, aliases=aliases))
        if not ready:
            break
        linked |= ready
    for rule in rules.values():
        if rule.correlation and rule.id not in linked and not rule.off:
            name = next((name for name in rule.correlation.rules if ids.get(name) not in linked), "")
            reason = f"it counts {name}, which is not loaded" if name else "its correlations are nested too deep"
            notes.append(Note("broken", rule.file, reason, rule.title))
    return list(linked.values())
