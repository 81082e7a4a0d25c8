"""What deploy/audit.rules cost, as ratios to the same work without rules, in the recorder's virtual machine."""

import shutil
import statistics
from collections import defaultdict
from pathlib import Path

from benchmarks.common import print_table, run_parts
from trainer.recordings.linux.machine import run_job

RULES = Path(__file__).parents[1] / "deploy" / "audit.rules"
WORK = {
    "build": "`make` of 6 small C files with `-O2`",
    "unpack": "Unpacking and deleting 300 small files",
    "start": "Starting `true` 50 times",
}
JOB = r"""
useradd --system vedette
sed -i 's/^max_log_file_action.*/max_log_file_action = ignore/' /etc/audit/auditd.conf
systemctl restart auditd
out=$PWD/out rules=$PWD/audit.rules
mkdir -p /srv/work/tree && cd /srv/work
for n in {1..6}; do
  printf '#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n' >part$n.c
  for f in {1..3}; do
    echo "int f${n}_$f(char *s) { int t = 0; for (size_t i = 0; i < strlen(s); i++) t = t * $f + s[i]; return t; }"
  done >>part$n.c
done
printf 'CFLAGS = -O2 -fPIC\nlib.so: %s\n\t$(CC) -shared -o $@ $^\n' "$(echo part{1..6}.o)" >Makefile
for n in {1..300}; do echo $n >tree/$n.txt; done
tar cf tree.tar tree && rm -r tree

build() { make -sB; }
unpack() { tar xf tree.tar && rm -r tree; }
start() { for _ in {1..50}; do /bin/true; done; }
# The whole machine's busy time, so that auditd's own work counts.
busy() { read -r _ user nice system _ _ irq soft _ </proc/stat && echo $((user + nice + system + irq + soft)); }
size() { stat -c %s /var/log/audit/audit.log; }

build
for _ in 1 2 3; do
  for state in off on; do
    auditctl -D >/dev/null
    if [ $state = on ]; then auditctl -R "$rules"; else auditctl -a task,never; fi >/dev/null
    for work in build unpack start; do
      bytes=$(size) ticks=$(busy)
      ($work)
      until auditctl -s | grep -qx 'backlog 0'; do sleep 1; done
      echo $work $state $(($(busy) - ticks)) $(($(size) - bytes)) >>"$out/costs"
    done
  done
done
"""


def cost(scratch: Path) -> None:
    job, results = scratch / "job", scratch / "results"
    job.mkdir()
    shutil.copy(RULES, job)
    (job / "main").write_text(JOB)
    run_job(job, results)
    ticks, logged = defaultdict(list), {}
    for work, state, busy, size in map(str.split, (results / "costs").read_text().splitlines()):
        ticks[work, state].append(int(busy))
        logged[work] = int(size)

    def row(work: str) -> tuple[str, str, str]:
        ratios = [on / off for on, off in zip(ticks[work, "on"], ticks[work, "off"], strict=True)]
        spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        return WORK[work], spread, f"{logged[work] / 1e6:.1f}"

    print_table(("Work", "CPU time with the rules, as a multiple", "MB logged"), map(row, WORK))


if __name__ == "__main__":
    run_parts(cost)
