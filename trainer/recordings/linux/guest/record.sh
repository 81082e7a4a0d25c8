#!/bin/bash
# The recorder's job: turns auditing on, with a log that is never rotated, and acts out the scenarios.
set -eu
[ "$PWD" = /run/job ] # Only ever in the guest.

if [ ! -e /etc/audit/rules.d/vedette.rules ]; then
  useradd --system vedette
  cp audit.rules /etc/audit/rules.d/vedette.rules
  cp 05-stagehand.rules /etc/audit/rules.d/
  sed -i 's/^name_format.*/name_format = hostname/; s/^max_log_file_action.*/max_log_file_action = ignore/' \
    /etc/audit/auditd.conf
  systemctl stop auditd
  rm /var/log/audit/audit.log
  if grep -q '"via":"boot"' scenarios.json; then
    systemctl reboot --force
    sleep infinity
  fi
  systemctl start auditd
fi
python3 act.py
