"""A case as format 1 stored or exported it."""

import msgspec

from agent.detection.case import Case
from agent.store.migrations.masking_again import mask_case
from agent.store.migrations.processes_1 import upgrade_snapshot


def upgrade_case(case: Case) -> Case:
    """The case in today's form, masked as today."""
    return mask_case(msgspec.structs.replace(case, snapshot=upgrade_snapshot(case.snapshot)))
