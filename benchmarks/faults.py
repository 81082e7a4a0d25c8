"""200 kills at random moments and 20 broker restarts, beside a calm run. In both, each log is rotated 28 times."""

from pathlib import Path

from benchmarks.common import print_table, run_parts
from tests.support.faults import run_with_kills


def kills(scratch: Path) -> None:
    calm, rough = (run_with_kills(scratch / str(kill), 200, 1, kill, rotate_every=7) for kill in (False, True))
    rows = ((name, *run[:2], len(run[2]), len(run[3])) for name, run in (("calm", calm), ("killed", rough)))
    print_table(("Run", "Events sent", "Counted", "Findings", "Journal lines"), rows)
    print("Journal lines written twice:", len(rough[3]) - len(set(rough[3])))
    if calm[1:3] != rough[1:3] or calm[0] != calm[1]:
        raise SystemExit("The counts or the findings are different.")
    print("The findings are the same.")


if __name__ == "__main__":
    run_parts(kills)
