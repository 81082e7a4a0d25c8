"""A case as format 1 stored, exported or sent it."""

import msgspec

from agent.detection.case import Case
from agent.store.migrations.processes_1 import upgrade_snapshot
from feature_spec.event import Sample
from feature_spec.masking import mask_secrets


def upgrade_case(case: Case) -> Case:
    """The case in today's form, masked as today."""
    snapshot = upgrade_snapshot(case.snapshot)
    snapshot.sample = snapshot.sample and upgrade_sample(snapshot.sample)
    # A provenance fact's name can hold a command line, so it may have been masked too.
    pushes = [(fact if fact in snapshot.facts else mask_secrets(fact), push) for fact, push in case.pushes]
    return msgspec.structs.replace(case, snapshot=snapshot, pushes=[one for one in pushes if one[0] in snapshot.facts])


def upgrade_sample(sample: Sample) -> Sample:
    """A task's URL could hold a secret."""
    return msgspec.structs.replace(sample, name=mask_secrets(sample.name), link=mask_secrets(sample.link))
