#!/usr/bin/env bash
# Runs in the guest. A failed check is named and the rest still run, since a boot takes long.
[ "$PWD" = /run/job ] || exit 1
export PIP_NO_INDEX=1 PIP_FIND_LINKS=/var/tmp/wheels
mv src wheels /var/tmp/
install=/var/tmp/src/deploy/install.sh
log=/var/log/audit/audit.log

expect() {
  if eval "$2"; then echo "ok: $1"; else echo "FAILED: $1" | tee -a out/failed; fi
}
eventually() {
  for _ in $(seq 100); do
    if eval "$1"; then return; fi
    sleep 3
  done
  return 1
}
# A program that starts now is stored only after all that was logged before it.
catch_up() {
  /bin/true "marker-$1"
  eventually "grep -qsa marker-$1 /var/lib/vedette/state.db*"
}
unlogged() (echo 4242 >/proc/self/loginuid && "$@")
problems() {
  systemctl start vedette-auditd-check
  vedette status --json | python3 -c 'import json, sys; print(*json.load(sys.stdin)["problems"], sep="\n")' ||
    echo "status failed"
}

cp 05-stagehand.rules /etc/audit/rules.d/
# As Fedora ships auditd.
echo '-a task,never' >/etc/audit/rules.d/10-no-audit.rules
sed -i 's/^log_group.*/log_group = root/; s/^log_format.*/log_format = RAW/' /etc/audit/auditd.conf
chgrp -R root /var/log/audit && chmod -R g= /var/log/audit
systemctl restart auditd
cp /etc/audit/auditd.conf auditd.conf.before

expect "it installs" "$install --no-trainer --auditd"
[ ! -e out/failed ] || exit 1
expect "it has no problem" '! problems | grep .'
unlogged systemctl restart ssh cron
unlogged useradd --groups vedette analyst
expect "an analyst cannot read the raw log" "! unlogged runuser -u analyst -- head -c 1 $log"
unlogged systemctl kill --signal USR1 auditd
expect "it reads on after a rotation" "eventually '[ -e $log.1 ]' && catch_up rotated"

python3 act.py

# Two wrong passwords, and then a key that sshd does not know before one that it does.
visit() { unlogged ssh -b 198.51.100.7 -o IdentitiesOnly=yes "$@" bob@192.0.2.10 /bin/true visited </dev/null; }
unlogged ssh-keygen -q -t ed25519 -N '' -f stranger
SSH_ASKPASS=/bin/echo SSH_ASKPASS_REQUIRE=force visit -o PubkeyAuthentication=no -o NumberOfPasswordPrompts=2
expect "sshd lets a key in" "visit -i stranger -i key && catch_up visited"
for source in $log /var/log/auth.log; do
  expect "$source has each attempt once" "unlogged vedette convert $source | python3 /var/tmp/src/tests/auditd/visit.py $source"
done
expect "its own file work is not logged" "! unlogged grep -E 'SYSCALL=(open|rename|unlink)\w* .* UID=\"vedette\"' $log"

cp /etc/audit/auditd.conf /etc/vedette/vedette.yaml .
unlogged sed -i /ptrace/d /etc/audit/rules.d/vedette.rules
expect "it upgrades" "$install --no-trainer"
expect "an upgrade renews the rules" "auditctl -l | grep -q ptrace"
expect "an upgrade changes no setting" "cmp auditd.conf /etc/audit/auditd.conf && cmp vedette.yaml /etc/vedette/vedette.yaml"
expect "it has read all the work" "catch_up done"
cp /var/lib/vedette/findings.jsonl out/
cp $log out/whole.log

auditctl -a task,never
expect "it notices task,never" 'problems | grep "logs nothing.*task,never"'
auditctl -d task,never
auditctl -r 1 >/dev/null && bash -c 'for _ in {1..9}; do /bin/true; done' && auditctl -r 0 >/dev/null
expect "it notices lost records" 'problems | grep "loses records"'
systemctl stop auditd
expect "it notices that auditd has stopped" 'problems | grep "logs nothing.*not running"'
systemctl start auditd

expect "it uninstalls" "$install --uninstall"
expect "auditd is as it was" "cmp auditd.conf.before /etc/audit/auditd.conf && ! auditctl -l | grep vedette"
expect "the site's own rules are in force" "auditctl -l | grep -qx -- '-a never,task'"
expect "the log is root's again" '[ "$(stat -c %G:%a /var/log/audit)" = root:700 ] && systemctl -q is-active auditd'
expect "the config is as it was" "cmp /var/tmp/src/deploy/vedette.yaml /etc/vedette/vedette.yaml"
journalctl --no-pager --unit 'vedette*' --unit auditd >out/journal.txt
touch out/finished
