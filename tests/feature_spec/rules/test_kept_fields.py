"""Rules reach a decoder and a table only as arguments, and meet each record once."""

from feature_spec.decoding.decoder import Decoder
from feature_spec.rules.index import Index
from feature_spec.rules.kept_fields import KeptFields
from feature_spec.table import ProcessTable
from tests.support.pipeline import decode
from tests.support.rules import lines, matched, record, rules_of, sigma, start, sysmon

REGISTRY = {"product": "windows", "category": "registry_set"}


def by_rule_name(word):
    return rules_of(sigma({"RuleName": word}, word, source=REGISTRY))


def setting(word):
    return sysmon(13, RuleName=word, TargetObject="HKLM\\A", EventType="SetValue")


def test_two_rule_sets_in_one_process_do_not_meet():
    one, two, log = by_rule_name("one"), by_rule_name("two"), lines(setting("one"), setting("two"))
    assert [matched(rules, log) for rules in (one, two, one, None)] == [["one"], ["two"], ["one"], []]
    assert [event.record for event in decode(log).events] == [None, None]


def test_a_decoder_keeps_other_fields_from_the_next_piece_on():
    decoder, kept = Decoder(), []
    for word in ("one", "two"):
        decoder.keep = KeptFields(by_rule_name(word))
        batches = decoder.feed(lines(setting("one"), setting("two")))
        kept += [event.record.get("rulename") for batch in batches for event in batch.events]
    assert kept == ["one", None, None, "two"]


def test_a_record_that_was_read_for_other_rules_is_matched_anew():
    found, events = [], decode(lines(setting("one")), keep=KeptFields(by_rule_name("one"))).events
    rules = rules_of(sigma({"RuleName|startswith": "o"}, "later", source=REGISTRY))
    ProcessTable(["intrusion"], listener=lambda rule, *_: found.append(rule.id), rules=rules).observe(events)
    assert found == ["later"]


def test_each_record_is_matched_once(monkeypatch):
    # A pattern with no literal is run each time that a record which meets the rest of its rule is matched.
    pattern = {"RuleName|re": r"^\w+$"}
    rules = rules_of(
        sigma({"TargetObject": "HKLM\\A"} | pattern, "set", source=REGISTRY),
        sigma({"CommandLine": "a.exe"} | pattern, "start"),
    )
    runs, run = [], Index._with_patterns
    monkeypatch.setattr(Index, "_with_patterns", lambda *given: runs.append(given[-1]["rulename"]) or run(*given))
    assert matched(rules, start(RuleName="one"), setting("two")) == ["start", "set"]
    assert runs == ["one", "two"]


def test_rules_see_the_values_that_a_flat_record_has_only_in_its_message():
    rules = rules_of(
        sigma({"EventID": 4625, "TargetUserName": "eve"}, source={"product": "windows", "service": "security"})
    )
    message = "Subject:\n\tAccount Name:\tann\nAccount For Which Logon Failed:\n\tAccount Name:\teve\n"
    assert matched(rules, record(4625, "Security", Message=message)) == ["rule"]
