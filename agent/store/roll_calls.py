"""The roll call, by which a fleet finds out whether it agrees: its messages, and what is stored of them."""

from typing import Literal

import msgspec

from agent.store.label_copies import Tally
from agent.store.settings import Setting

Difference = Literal["labels", "models", "rules", "suppressions", "own answers"]


class RollCall(msgspec.Struct):
    """What the central Vedette has sent to its members. Numbers only rise."""

    format: int = 0
    number: int = 0
    # It changes whenever the central state or its session with the broker is new, and news from members may be lost.
    era: str = ""
    labels: Tally = Tally()
    # The version in each slot, the release of the rules, and a digest of the suppressions.
    models: dict[str, str] = {}
    rules: int = 0
    suppressions: str = ""


class Reply(msgspec.Struct, omit_defaults=True):
    """How a member differs from the roll call with this number."""

    number: int
    differences: list[Difference] = []
    # Whether it asks to be sent what it lacks. It asks ever less often while that does not help.
    asks: bool = False
    # Of each slot whose model differs, the last release that it has taken.
    releases: dict[str, int] = {}


class Held(msgspec.Struct):
    """All the versions of labels that a member holds from `start` up to `end`."""

    start: int
    end: int
    versions: list[int]


class Retelling(msgspec.Struct):
    """Whether a member is sending its cases and reports again, and the last of each that it has sent."""

    is_due: bool = False
    case: int = 0
    report: int = 0


# The last that the central Vedette has sent, or that a member has received.
LAST_CALL = Setting("roll_call", RollCall)
# On the central Vedette: when its session began, and the last of its restores after which a member had its labels.
SESSION_BEGAN, CONFIRMED_RESTORE = Setting("session_began", float), Setting("confirmed_restore", float)
# On a member: whether it has had the central Vedette's labels, as of which restore of its own.
IN_STEP = Setting("labels_in_step", list[float])
RETELLING = Setting("retelling", Retelling)
# The public key of the last labels that were sent.
SIGNED_WITH = Setting("signed_with", str)
# The number of the last suppressions that were sent or received.
SHARED_SUPPRESSIONS = Setting("shared_suppressions", int)
