"""Holds the text of an event to its limits.

Text is left as the sensor gave it unless it must be cut. Then it is masked first, because a cut could part a secret
from the word that gives it away.
"""

from feature_spec.event import CODE_KINDS, Event
from feature_spec.reading.batch import Batch
from feature_spec.reading.limits import MAX_COMMAND_CHARACTERS, MAX_FIELD_CHARACTERS
from feature_spec.text.masking import mask_secrets, mask_value

_LONGEST_PART = 100


def bound_field(text: str, limit: int = MAX_FIELD_CHARACTERS) -> str:
    """Keeps both ends, since a path's end says the most."""
    if len(text) > limit:
        text = mask_secrets(text)
    return text if len(text) <= limit else text[: limit // 2] + text[-(limit // 2) :]


def bound_command(command: str, limit: int = MAX_COMMAND_CHARACTERS) -> str:
    """Keeps the start."""
    return command if len(command) <= limit else mask_secrets(command)[:limit]


def bound_batch(batch: Batch) -> None:
    """Bound every text field but the host and the ids, which are bounded where they are made."""
    for event in batch.all_events():
        # Nearly every event is within the limits, so that is what is quick to find out.
        length = len(event.image) + len(event.target) + len(event.detail)
        if event.command_line or event.parent_command_line or event.user or event.original_name or event.parent_image:
            length += len(event.command_line) + len(event.parent_command_line) + len(event.user)
            length += len(event.original_name) + len(event.parent_image)
        if event.operation or event.container or event.session or event.address or event.computer:
            length += len(event.operation + event.container + event.session + event.address + event.computer)
        if length > MAX_FIELD_CHARACTERS or event.part or event.signature:
            _bound_event(event)


def _bound_event(event: Event) -> None:
    if event.kind == "registry_set" and max(len(event.target), len(event.detail)) > MAX_FIELD_CHARACTERS:
        event.detail = mask_value(event.target, event.detail)
    event.image, event.parent_image = bound_field(event.image), bound_field(event.parent_image)
    longest_detail = MAX_COMMAND_CHARACTERS if event.kind in CODE_KINDS else MAX_FIELD_CHARACTERS
    event.target, event.detail = bound_field(event.target), bound_field(event.detail, longest_detail)
    event.command_line = bound_command(event.command_line)
    event.parent_command_line = bound_command(event.parent_command_line)
    event.user, event.original_name = bound_field(event.user), bound_field(event.original_name)
    event.operation, event.container = bound_field(event.operation), bound_field(event.container)
    event.session, event.address, event.computer = map(bound_field, (event.session, event.address, event.computer))
    event.part, event.signature = event.part[:_LONGEST_PART], event.signature[:MAX_FIELD_CHARACTERS]
