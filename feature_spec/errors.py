"""The one error that reaches users as a message instead of a traceback."""


class InputError(Exception):
    """Something that the user gave us is wrong; the text names the cause."""
