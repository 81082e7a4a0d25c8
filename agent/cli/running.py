"""How both commands start and end: exit codes, errors as messages, and logging."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from agent.presentation import printable
from agent.store.database import StateReplaced, StorageError, describe_damage, is_damage
from feature_spec.errors import InputError

_JOURNAL_PRIORITIES = {logging.ERROR: 3, logging.WARNING: 4, logging.INFO: 6}


def new_app(purpose: str) -> typer.Typer:
    """A command or a group of commands, set up as all ours are."""
    return typer.Typer(
        help=purpose,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        # This wraps each paragraph of help to the terminal. Other modes keep the line breaks of the source.
        rich_markup_mode="markdown",
    )


def tell(message: object) -> None:
    """For people, on stderr. Data goes to stdout."""
    print(printable(message), file=sys.stderr)


class _Formatter(logging.Formatter):
    def __init__(self, timed: bool) -> None:
        super().__init__()
        self._timed = timed

    def format(self, record: logging.LogRecord) -> str:
        text = printable(record.getMessage())
        if "JOURNAL_STREAM" in os.environ and self._timed:
            return f"<{_JOURNAL_PRIORITIES.get(record.levelno, 6)}>{text}"
        return f"{self.formatTime(record, '%H:%M:%S')} {record.levelname.lower()}: {text}" if self._timed else text


def start_logging(level: int = logging.INFO, timed: bool = False) -> None:
    """Send the log to stderr; `timed` is for the daemon."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(timed))
    logger = logging.getLogger("vedette")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(level)


def run_app(app: typer.Typer) -> None:
    """Run a command. What the user can put right ends in a message and exit status 1."""
    # Our matrices are small: more threads would only spin. This must come before NumPy is imported.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    # Typer reads options with pydantic, which would search every installed package for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # We make many small objects and hardly any cycles, so the collector's default pace only costs time.
    gc.set_threshold(50_000)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    start_logging()
    with errors_end_with(1):
        app()


@contextmanager
def errors_end_with(status: int) -> Iterator[None]:
    """What the user can put right ends the command with a message."""
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has had enough, as `head` does. Typer ends quietly then.
    except (InputError, StorageError, StateReplaced, OSError) as error:
        tell(f"error: {describe_damage(error) if is_damage(error) else error}")
        sys.exit(status)
