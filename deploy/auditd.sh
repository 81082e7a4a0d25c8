#!/usr/bin/env bash
# The part of install.sh that connects Vedette to this host's auditd: `auditd.sh ready | install | remove`.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
settings=/etc/audit/auditd.conf
rules=/etc/audit/rules.d/vedette.rules
config=/etc/vedette/vedette.yaml
drop_in=/etc/systemd/system/vedette.service.d/auditd.conf
check=vedette-auditd-check
# Comes before each setting that was replaced, so that it can be put back.
was='#before-vedette:'

fail() {
  echo "error: $1" >&2
  exit 1
}

# A setting of auditd's, or the default $2.
setting() {
  local value
  value=$(sed -nE "s/^\s*$1\s*=\s*(\S+).*/\1/Ip" "$settings" | tail -n 1)
  echo "${value:-$2}"
}

# Sets $1 to $3, but only if it has the value $2, which is auditd's default. Any other is this site's choice.
replace_default() {
  local value
  value=$(setting "$1" "$2")
  [ "${value,,}" = "$2" ] || return 0
  grep -qiE "^\s*$1\s*=" "$settings" || printf '\n%s = %s\n' "$1" "$2" >>"$settings"
  sed -i -E "/^$was $1\b/Id; s/^\s*($1\s*=.*)/$was \1\n$1 = $3/I" "$settings"
}

restart_auditd() {
  # Red Hat's unit refuses systemctl.
  systemctl restart auditd 2>/dev/null || service auditd restart >/dev/null
}

load_rules() {
  if auditctl -s | grep -qx 'enabled 2'; then
    augenrules >/dev/null
    echo "The audit rules are locked (-e 2), so the change takes effect at the next boot." >&2
  else
    # Distributions' rules begin by deleting all that are loaded.
    grep -qsx -- -D /etc/audit/rules.d/*.rules || auditctl -D -k vedette >/dev/null
    # It complains of each line that is for another architecture. The check says whether the rules work.
    augenrules --load >/dev/null 2>&1 || true
  fi
}

install_rules() {
  local others text
  others=$(find "${rules%/*}" -name '*.rules' ! -name vedette.rules -exec cat {} +)
  text=$(<"$checkout/deploy/audit.rules")
  if grep -qE '^\s*-[aA]\s+(task,never|never,task)\s*$' <<<"$others"; then
    text+=$'\n\n## Another file turns auditing off for every process.\n-d task,never'
  fi
  # The last -b counts, and it must not shorten a longer queue.
  if awk '$1 == "-b" && $2 > 16384 { found = 1 } END { exit !found }' <<<"$others"; then
    text=$(sed '/^-b /d' <<<"$text")
  fi
  # Not by a redirection: a shell that writes audit rules is a finding.
  install -m 640 /dev/stdin "$rules" <<<"$text"
}

connect() {
  local before log folder group
  before=$(<"$settings")
  # Not the group vedette: its members are the analysts, and the raw log holds secrets that Vedette masks.
  replace_default log_group root vedette-audit
  replace_default name_format none hostname
  replace_default log_format raw enriched
  replace_default max_log_file 8 50
  log=$(setting log_file /var/log/audit/audit.log) && folder=$(dirname "$log") && group=$(setting log_group root)
  getent group "$group" >/dev/null || groupadd --system "$group"
  # From here on auditd keeps these permissions itself, through each rotation.
  find "$folder" -maxdepth 1 \( -path "$folder" -o -path "$log*" \) -exec chgrp "$group" {} + -exec chmod g+rX {} +
  if [ "$before" != "$(<"$settings")" ] || ! systemctl is-active --quiet auditd; then restart_auditd; fi
  install_rules
  load_rules

  /opt/vedette/current/bin/python "$checkout/deploy/add_watch.py" "$config" "$folder"
  mkdir -p "${drop_in%/*}"
  printf '[Service]\nSupplementaryGroups=%s\n' "$group" >"$drop_in"
  install -m 755 "$checkout/deploy/check-auditd.sh" /opt/vedette/check-auditd
  install -m 644 "$checkout/systemd/$check".{service,timer} /etc/systemd/system/
  systemctl daemon-reload
  systemctl enable --now --quiet "$check.timer"
  systemctl start "$check.service"
}

disconnect() {
  systemctl disable --now --quiet "$check.timer" "$check.service"
  rm -rf "/etc/systemd/system/$check".{service,timer} "$drop_in" "$rules" /opt/vedette/check-auditd /run/vedette-auditd
  rmdir --ignore-fail-on-non-empty "${drop_in%/*}" 2>/dev/null || true
  systemctl daemon-reload
  [ ! -e "$config" ] || sed -i '/# install.sh --auditd$/d' "$config"
  command -v auditctl >/dev/null || return 0
  sed -i -E "/^$was /{s/^$was //; n; d}" "$settings"
  restart_auditd
  load_rules
  if getent group vedette-audit >/dev/null; then
    find "$(dirname "$(setting log_file /var/log/audit/audit.log)")" -maxdepth 1 -group vedette-audit \
      -exec chgrp root {} + -exec chmod g= {} +
    groupdel vedette-audit
  fi
}

case $1 in
  ready)
    command -v augenrules >/dev/null || fail "auditd is not installed (the package is auditd on Debian, audit on Red Hat)"
    auditctl -s >/dev/null 2>&1 || fail "the kernel's auditing is not available here, as in a container or with audit=0"
    [[ $(setting write_logs yes) = [Yy]* ]] || fail "auditd writes no log: set write_logs = yes in $settings"
    [ "$(dirname "$(setting log_file /var/log/audit/audit.log)")" != /var/log ] ||
      fail "Vedette watches whole folders: give log_file in $settings a folder of its own"
    ;;
  install) connect ;;
  remove) disconnect ;;
esac
