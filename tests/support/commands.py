"""The signs of a command line, without a table or a model."""

from feature_spec.event import Event
from feature_spec.knowledge.commands import first_word
from feature_spec.knowledge.matching import bundled_matcher


def signs_of(command, image=None):
    start = Event("process_start", 0.0, image=first_word(command)[0] if image is None else image)
    start.command_line = command
    return {one.name for one in bundled_matcher().at_start(start, "") if one.grade != "context"}
