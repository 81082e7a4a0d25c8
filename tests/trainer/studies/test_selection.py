from trainer.studies.selection import Configuration, select
from trainer.studies.sweep import Result


def candidate(name, fnr, fpr=0.01, f1=0.9, seconds=1.0):
    validation = {"fnr": fnr, "fpr": fpr, "f1": f1}
    # The test figures point the other way, so that choosing by them fails.
    test = {key: 1 - value for key, value in validation.items()}
    return Configuration(name, "R2", 0.1, [Result(name, "R2", 0.1, 0, 0, validation, test, seconds, 0, b"", b"")])


def winner(*candidates):
    return select(list(candidates), ceiling=0.02, tolerance=0.002).model


def test_fewest_misses_come_before_f1():
    assert winner(candidate("accurate", 0.02, f1=0.99), candidate("safe", 0.01)) == "safe"


def test_a_policy_that_always_alerts_does_not_win():
    assert winner(candidate("panics", 0, fpr=1), candidate("sane", 0.05)) == "sane"


def test_f1_and_then_time_settle_near_ties():
    assert winner(candidate("a", 0.010), candidate("b", 0.011, f1=0.95)) == "b"
    assert winner(candidate("slow", 0.01, seconds=9), candidate("quick", 0.01)) == "quick"


def test_with_none_under_the_ceiling_the_nearest_wins():
    assert winner(candidate("far", 0, fpr=0.5), candidate("near", 0.1, fpr=0.03)) == "near"
