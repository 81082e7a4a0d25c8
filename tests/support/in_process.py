"""Runs a command's entry point inside the test's process, which saves starting Python and importing it all again."""

import gc
import io
import logging
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, chdir, closing, contextmanager, suppress
from importlib import import_module
from unittest.mock import patch

from agent.store import private_files

_ENTRY_POINTS = {"vedette": "agent.cli", "vedette-train": "trainer.cli"}


def run_in_process(program, arguments, *, input="", cwd=".", env=None):
    """Like `subprocess.run`. The output is bytes if `input` is."""
    is_text = isinstance(input, str)
    stdin = io.TextIOWrapper(io.BufferedReader(io.BytesIO(input.encode() if is_text else input)), "utf-8")
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True) for _ in range(2))
    with (
        chdir(cwd),
        patch.dict(os.environ, env or {}, clear=env is not None),
        patch.multiple(sys, argv=[program, *arguments], stdin=stdin, stdout=stdout, stderr=stderr),
        _leaving_nothing_behind(),
    ):
        try:
            import_module(_ENTRY_POINTS[program]).main()
        except SystemExit as ending:
            status = ending.code or 0
    written = [stream.buffer.getvalue() for stream in (stdout, stderr)]
    if is_text:
        written = [io.TextIOWrapper(io.BytesIO(data), "utf-8").read() for data in written]
    return subprocess.CompletedProcess([program, *arguments], status, *written)


@contextmanager
def _leaving_nothing_behind():
    """Does what the end of a process would: gives up its locks and connections, and forgets its settings."""
    with ExitStack() as ending:
        lock, connect = private_files.lock, sqlite3.connect

        def lock_until_the_end(path, holder):
            descriptor = lock(path, holder)
            ending.callback(_close_if_open, descriptor, path)
            return descriptor

        ending.enter_context(patch.object(private_files, "lock", lock_until_the_end))
        ending.enter_context(patch("sqlite3.connect", lambda *a, **b: ending.enter_context(closing(connect(*a, **b)))))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            ending.callback(signal.signal, number, signal.getsignal(number))
        logger = logging.getLogger("vedette")
        ending.enter_context(patch.multiple(logger, handlers=[], propagate=logger.propagate))
        ending.callback(logger.setLevel, logger.level)
        ending.enter_context(patch.multiple(gc, freeze=lambda: None, set_threshold=lambda *_: None))
        yield


def _close_if_open(descriptor, path):
    """If the command has closed it, its number may be another file's by now."""
    with suppress(OSError):
        if os.path.samestat(os.fstat(descriptor), path.stat()):
            os.close(descriptor)
