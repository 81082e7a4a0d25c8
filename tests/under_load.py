"""`under_load.py N COMMAND...` runs a command beside N busy processes for each core.

They end with the command, when this program is killed, or after an hour.
"""

import multiprocessing
import os
import subprocess
import sys
import time

LONGEST_SECONDS = 3600


def keep_busy(parent):
    deadline = time.monotonic() + LONGEST_SECONDS
    while os.getppid() == parent and time.monotonic() < deadline:
        sum(range(100_000))


if __name__ == "__main__":
    for _ in range(int(sys.argv[1]) * len(os.sched_getaffinity(0))):
        multiprocessing.get_context("fork").Process(target=keep_busy, args=(os.getpid(),), daemon=True).start()
    sys.exit(subprocess.call(sys.argv[2:]))
