"""Whether a model that a user brings may take the place of the running one."""

import numpy as np

from agent.detection.harmless import HarmlessTrial
from agent.detection.judge import Judge
from agent.detection.model import Model
from agent.detection.terms import Array
from agent.models.checks import MISS_COST, blatant_attacks, count_errors, read_memory, recorded_validation_in
from agent.models.files import SHIPPED
from agent.models.versions import running_models, shipped_model
from agent.store import labels
from agent.store.database import Database
from agent.store.settings import FALSE_ALARM_BUDGET
from feature_spec.extractors.rules.extractor import Rules
from feature_spec.harmless.wrapping import common_wrappings, wrappings_in


def objections_to(database: Database, candidate: Model) -> list[str]:
    """Why it should not run, if there is a reason. It is tried on validation data, harmless commands and labels."""
    slot, found = candidate.manifest.slot, []
    given = [(one.case.snapshot, one.verdict == "malicious") for one in labels.in_force(database, slot) if one.case]
    if shipped := shipped_model(slot):
        validation = recorded_validation_in(read_memory(SHIPPED / slot), len(shipped.manifest.features))

        def alerts(model: Model, matrix: Array) -> Array:
            return model.alerts(model.matrix(dict(zip(shipped.manifest.features, row, strict=True)) for row in matrix))

        # A model that was trained without rules is not judged on their matches.
        unknown = set(Rules({}).feature_names) - set(candidate.manifest.features)
        has_match = validation.matrix[:, [name in unknown for name in shipped.manifest.features]].any(axis=1)
        ours = alerts(shipped, validation.matrix)
        theirs = np.where(has_match, ours, alerts(candidate, validation.matrix))
        before, after = (validation.errors(one[validation.rows]) for one in (ours, theirs))
        if after.cost > before.cost + validation.allowance:
            found.append(f"on the shipped validation set, {before.change_to(after)}")
        core = blatant_attacks(shipped, validation)
        if lost := int((~alerts(candidate, core)).sum()):
            found.append(f"it misses {lost} of {len(core)} blatant attacks")
        wrappings = [*wrappings_in(snapshot for snapshot, _ in given), *common_wrappings()]
        if harm := HarmlessTrial(shipped, wrappings, FALSE_ALARM_BUDGET.load(database)).objection_to(candidate):
            found.append(harm)
    if given and (running := running_models(database).get(slot)):
        snapshots, verdicts = zip(*given, strict=True)
        judged = (Judge({slot: model}).cases_of(snapshots) for model in (running, candidate))
        before, after = (
            count_errors(np.array(verdicts), np.array([case.level == "alert" for case in cases])) for cases in judged
        )
        if after.cost > before.cost + MISS_COST:
            found.append(f"on your labels, {before.change_to(after)}")
    return found
