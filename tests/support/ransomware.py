"""What the shipped ransomware model says of some events, or of a story."""

from agent.detection.case import Case
from agent.detection.pipeline import Pipeline
from feature_spec.reading.batch import Batch
from tests.support.pipeline import models


def cases_of(events):
    cases = Pipeline({"ransomware": models()["ransomware"]}).run(Batch(list(getattr(events, "events", events)))).cases
    return [case for case in cases if isinstance(case, Case) and case.why != "audit"]


def verdict(events):
    levels = {case.level for case in cases_of(events)}
    return "alert" if "alert" in levels else "question" if levels else "quiet"


def alerted(events):
    return {case.snapshot.who.pid for case in cases_of(events) if case.level == "alert"}
