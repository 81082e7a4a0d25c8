#!/usr/bin/env bash
set -euo pipefail
trap 'echo "failed at line $LINENO"; journalctl --no-pager --lines 60 --unit "vedette*"' ERR
export PATH=$PATH:/usr/local/bin
cd /src

eventually() {
  for _ in $(seq 240); do
    if eval "$1"; then return; fi
    sleep 1
  done
  return 1
}
status() { vedette status --json | python3 -c "import json, sys; print(json.load(sys.stdin)$1)"; }
record() {
  /opt/vedette/current/bin/python -c "from tests.support.stories import *; print(Story('$1').$2.lines().decode())" \
    >"/var/spool/vedette/$1.jsonl"
}
override() {
  mkdir -p "/etc/systemd/system/$1.d"
  printf '%b\n' "$2" >"/etc/systemd/system/$1.d/test.conf"
  systemctl daemon-reload
  systemctl restart "$1"
}

echo install
deploy/install.sh
systemctl start vedette-console

echo detect
record desk "encrypt().doubtful('A').doubtful('B').doubtful('C')"
eventually "vedette alerts | grep ransomware"

echo label as an analyst
useradd --groups vedette analyst
for item in $(vedette queue list --json | python3 -c "import json, sys; [print(json.loads(line)['id']) for line in sys.stdin]"); do
  runuser -u analyst -- vedette queue label "$item" malicious
done
if runuser -u nobody -- vedette alerts --state /var/lib/vedette; then false; fi

echo fine-tune on the timer, and take up the model
before=$(status "['models']['intrusion']")
pid=$(systemctl show --value -p MainPID vedette)
override vedette-finetune.timer '[Timer]\nOnActiveSec=1\nRandomizedDelaySec=0\nAccuracySec=1'
eventually "[ \$(status \"['models']['intrusion']\") != $before ]"
record later "doubtful('Unseen')"
eventually "vedette alerts | grep later"
[ "$(systemctl show --value -p MainPID vedette)" = "$pid" ]

echo restart after a hang
override vedette.service '[Service]\nWatchdogSec=5\nTimeoutAbortSec=2'
kill -STOP "$(systemctl show --value -p MainPID vedette)"
record meanwhile "leave_notes()"
eventually "vedette alerts | grep meanwhile"
[ "$(systemctl show --value -p NRestarts vedette)" = 1 ]

echo upgrade
deploy/install.sh --no-trainer
[ "$(status "['labels']")" = 3 ]
systemctl is-active vedette vedette-console
grep -q token= /var/lib/vedette/console.url

echo uninstall
deploy/install.sh --uninstall
[ ! -e /opt/vedette ]
[ -e /var/lib/vedette/state.db ]
echo passed
