#!/usr/bin/env bash
# Installs Vedette as a systemd service. Run it again to upgrade.
#
#   install.sh [--wheel=FILE] [--no-trainer] [--auditd | --no-auditd]
#     --wheel=FILE           installs the wheel that this script came in, where there is no checkout
#     --no-trainer           leaves out torch and the fine-tuning timer, as a fleet member wants
#     --auditd               watches this host through its auditd. Upgrades keep that, until --no-auditd.
#   install.sh --uninstall   keeps the config and the state
#   install.sh --purge       removes those too, labels included
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
prefix=/opt/vedette
units=(vedette.service vedette-console.service vedette-finetune.service vedette-finetune.timer)

fail() {
  echo "error: $1" >&2
  exit "${2:-1}"
}

uses_auditd() { [ -e /etc/systemd/system/vedette-auditd-check.timer ]; }

uninstall() {
  if uses_auditd; then "$checkout/deploy/auditd.sh" remove; fi
  for unit in "${units[@]}"; do
    systemctl disable --now --quiet "$unit" 2>/dev/null || true
    rm -f "/etc/systemd/system/$unit"
  done
  systemctl daemon-reload
  rm -rf "$prefix" /usr/local/bin/vedette /usr/local/bin/vedette-train
}

install_release() {
  local python=${PYTHON:-python3} said
  "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
    fail "Python 3.11 or newer is needed, with its venv module (on Debian: python3-venv). To name another: sudo PYTHON=python3.12 $0"
  if [ "$auditd" = yes ]; then "$checkout/deploy/auditd.sh" ready; fi
  umask 022
  # The running version is untouched until the new one has installed and passed its demo.
  mkdir -p "$prefix"
  release=$(mktemp -d "$prefix/release.XXXXXX")
  trap 'rm -rf "$release"' EXIT
  chmod 755 "$release"
  "$python" -m venv "$release"
  "$release/bin/pip" install --quiet --disable-pip-version-check --constraint "$checkout/constraints.txt" "$package$extras"
  id vedette >/dev/null 2>&1 ||
    useradd --system --user-group --home-dir /var/lib/vedette --no-create-home --shell /usr/sbin/nologin vedette
  if ! said=$(cd / && runuser -u vedette -- "$release/bin/vedette" demo 2>&1); then
    tail -n 5 <<<"$said" >&2
    fail "the new version does not run as the user vedette. If $python is in a private folder, set PYTHON to another"
  fi
  trap - EXIT
  ln -sfn "$release" "$prefix/next" && mv -T "$prefix/next" "$prefix/current"
  rm -rf "$prefix/docs" && cp -r "$checkout/docs" "$prefix/docs"
  ln -sf "$prefix/current/bin/vedette" "$prefix/current/bin/vedette-train" /usr/local/bin/

  install -d -m 750 -g vedette /etc/vedette
  [ -e /etc/vedette/vedette.yaml ] || install -m 640 -g vedette "$checkout/deploy/vedette.yaml" /etc/vedette/
  [ -d /var/spool/vedette ] || install -d -m 2770 -o vedette -g vedette /var/spool/vedette
  for unit in "${units[@]}"; do
    install -m 644 "$checkout/systemd/$unit" /etc/systemd/system/
  done
  if [ "$auditd" = yes ]; then
    "$checkout/deploy/auditd.sh" install
  elif uses_auditd; then
    "$checkout/deploy/auditd.sh" remove
  fi
  systemctl daemon-reload
  systemctl enable --quiet vedette.service
  systemctl restart vedette.service
  systemctl try-restart vedette-console.service
  if [ -n "$extras" ]; then
    systemctl enable --now --quiet vedette-finetune.timer
  else
    systemctl disable --now --quiet vedette-finetune.timer
  fi
  find "$prefix" -maxdepth 1 -name 'release.*' ! -path "$release" -exec rm -rf {} +
  if [ "$auditd" = yes ]; then
    echo "Vedette is watching this host. See: vedette status" >&2
    echo "The kernel never logs a process that began while auditing was off. If it was, reboot when you can." >&2
  else
    echo "Vedette is running. Put telemetry in /var/spool/vedette, and see: vedette status" >&2
  fi
}

usage="usage: install.sh [--wheel=FILE] [--no-trainer] [--auditd | --no-auditd], or install.sh --uninstall | --purge"
action=install package=$checkout extras="[train]" auditd=no
if uses_auditd; then auditd=yes; fi
for option in "$@"; do
  case $option in
    --wheel=?*) package=$(realpath -m -- "${option#*=}") ;;
    --no-trainer) extras="" ;;
    --auditd) auditd=yes ;;
    --no-auditd) auditd=no ;;
    -h | --help) echo "$usage" && exit ;;
    --uninstall | --purge) action=$option ;;
    *) fail "$usage" 2 ;;
  esac
done
[ "$action" = install ] || [ $# -eq 1 ] || fail "$usage" 2
[ "$action" != install ] || [ -f "$package" ] || [ -f "$package/pyproject.toml" ] ||
  fail "$package is neither a checkout nor a wheel; give --wheel=FILE" 2
[ "$(id -u)" -eq 0 ] || fail "run this as root"
[ -d /run/systemd/system ] || fail "this host does not run systemd; use \`vedette run\` directly"

case $action in
  install) install_release ;;
  --uninstall)
    uninstall
    echo "Removed. The config, the state and the user vedette are kept; --purge removes them." >&2
    ;;
  --purge)
    uninstall
    rm -rf /etc/vedette /var/lib/vedette
    rmdir /var/spool/vedette 2>/dev/null || true
    userdel vedette 2>/dev/null || true
    ;;
esac
