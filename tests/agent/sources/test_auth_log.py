"""A watched auth.log gives each attempt once, whenever the agent restarts or the log is rotated."""

import pytest

from tests.support.logon_shapes import BEGAN, SYSLOG_SHAPES, VISITS, expected, line
from tests.support.watching import Watched


@pytest.mark.parametrize("is_rotated", [False, True])
def test_a_restart_between_two_lines_of_one_attempt(tmp_path, monkeypatch, is_rotated):
    watched, log = Watched(tmp_path, monkeypatch), SYSLOG_SHAPES["traditional"](VISITS)
    cut = log.index(b"\n", log.index(b"Invalid user")) + 1
    try:
        watched.append(f"{line(BEGAN, 7, 'Server listening on :: port 22.')}\n".encode())
        watched.read(10)
        watched.append(log[:cut])
        watched.read()
        watched.restart()
        if is_rotated:
            watched.log.rename(f"{watched.log}.1")
        watched.append(log[cut:])
        assert watched.read().events == expected(VISITS)
    finally:
        watched.close()
