#!/usr/bin/env bash
# Writes what only root can learn of auditd to the file $1, for `vedette status`. Each line is a name and a value.
set -uo pipefail

report=$1
log=$(sed -nE 's/^\s*log_file\s*=\s*(\S+).*/\1/Ip' /etc/audit/auditd.conf | tail -n 1)
log=${log:-/var/log/audit/audit.log}
now=$(date +%s)
last() { sed -n "s/^$1 //p" "$report" 2>/dev/null; }

# The one sure test: start a program, and look for it in the log.
/bin/true "vedette-probe-$now-$$"
logged=0
for _ in 1 2 3 4 5; do
  sleep 1
  if grep -qF "a1=\"vedette-probe-$now-$$\"" < <(tail -qc 32M "$log" "$log.1" 2>/dev/null); then
    logged=1
    break
  fi
done

state=$(auditctl -s)
rules=$(auditctl -l)
# The kernel counts from its boot. What it lost before the first check, when auditd was not up yet, is no news.
lost=$(sed -n 's/^lost //p' <<<"$state")
lost_before=$(last lost)
lost_at=$(last lost_at)
[ "${lost:-0}" -le "${lost_before:-${lost:-0}}" ] || lost_at=$now

cat >"$report.new" <<REPORT
checked $now
folder ${log%/*}
logged $logged
$(grep -E '^(enabled|pid|lost) ' <<<"$state")
lost_at ${lost_at:-0}
rules $(grep -c 'key=vedette$' <<<"$rules")
never_task $(grep -cx -- '-a never,task' <<<"$rules")
REPORT
mv "$report.new" "$report"
