#!/usr/bin/env bash
# Boots Debian in a container without a network, and runs inside.sh in it under a real systemd.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/../.." && pwd)
{ command -v debootstrap && command -v systemd-nspawn; } >/dev/null || apt-get install -y debootstrap systemd-container
root=$(mktemp -d /var/tmp/vedette-systemd.XXXXXX)
trap 'rm -rf --one-file-system "$root"' EXIT

debootstrap --variant=minbase --include=systemd,systemd-sysv,dbus,python3,python3-venv bookworm "$root" >/dev/null
chmod 755 "$root"
git clone --quiet "$checkout" "$root/src"
cp "$checkout/tests/systemd/inside.sh" "$root/"
"$checkout/.venv/bin/pip" wheel --quiet --wheel-dir "$root/wheels" --constraint "$checkout/constraints.txt" \
  "$root/src[train]" hatchling
rm "$root"/wheels/vedette-*

cat >"$root/etc/systemd/system/vedette-test.service" <<UNIT
[Unit]
After=multi-user.target
SuccessAction=poweroff
FailureAction=poweroff
[Service]
Environment=PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels
ExecStart=/bin/bash /inside.sh
StandardOutput=file:/test.log
UNIT
ln -s ../vedette-test.service "$root/etc/systemd/system/multi-user.target.wants/"
timeout 20m systemd-nspawn --boot --directory "$root" --private-network --register=no --keep-unit --console=passive \
  >/dev/null
cat "$root/test.log"
grep -qx passed "$root/test.log"
