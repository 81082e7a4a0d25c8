#!/usr/bin/env bash
# Builds the Debian 12 guest into the folder $1: disk.img, vmlinuz and initrd.img. Needs root and Debian's archive.
set -euo pipefail

out=$1
packages=(
  linux-image-cloud-amd64 systemd systemd-sysv udev dbus auditd openssh-server sudo cron at logrotate rsyslog
  apt-utils ca-certificates procps psmisc iproute2 iputils-ping iptables nftables kmod e2fsprogs libcap2-bin acl
  vim less tmux file gawk busybox curl wget netcat-openbsd socat rsync zip unzip xz-utils zstd gnupg openssl
  strace lsof tcpdump gdb-minimal nmap git gcc make libc6-dev perl python3 python3-venv ansible-core restic runc
  sqlite3 postgresql redis-server nginx-light php-fpm php-cli apache2
)
# Left in a local archive, for scenarios to install.
spare=(tree jq htop memcached chrony sysstat vnstat lighttpd ncdu bc rename)

root=$(mktemp -d "$out/root.XXXXXX")
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
mmdebstrap --quiet --variant=important --include="${packages[*]}" \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --essential-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"' \
  --essential-hook='printf "MODULES=list\nBUSYBOX=n\n" >"$1/etc/initramfs-tools/conf.d/small"' \
  --essential-hook='printf "virtio_pci\nvirtio_blk\next4\n" >"$1/etc/initramfs-tools/modules"' \
  --essential-hook='echo lab >"$1/etc/hostname"' \
  --customize-hook='mkdir -p "$1/var/local/archive/partial"' \
  --customize-hook="chroot \"\$1\" apt-get install -qq --download-only --no-install-recommends \
    -o Dir::Cache::archives=/var/local/archive ${spare[*]}" \
  bookworm "$root"

chroot "$root" /bin/bash -e <<'INSIDE'
cd /var/local/archive && rm -rf partial lock && apt-ftparchive packages . >Packages
echo 'deb [trusted=yes] file:/var/local/archive ./' >/etc/apt/sources.list
printf '127.0.0.1 localhost\n127.0.1.1 lab\n' >/etc/hosts
: >/etc/resolv.conf
echo '/dev/vda / ext4 defaults 0 0' >/etc/fstab
sed -i 's/ root@.*/ root@lab/' /etc/ssh/*.pub
# Scenarios start the servers and timers that they need.
systemctl disable --quiet postgresql redis-server nginx php8.2-fpm apache2 apache-htcacheclean e2scrub_reap
rm -f /etc/systemd/system/timers.target.wants/*
# The machine exists to run the job on its second disk, which leaves its results on the third.
cat >/etc/systemd/system/job.service <<'UNIT'
[Unit]
After=multi-user.target
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate
[Service]
RuntimeDirectory=job
WorkingDirectory=/run/job
Environment=HOME=/root
ExecStart=/bin/sh -c 'tar xf /dev/vdb; mkdir out; bash main; tar cf /dev/vdc -C out .; sync'
StandardOutput=file:/dev/ttyS1
UNIT
ln -s ../job.service /etc/systemd/system/multi-user.target.wants/
INSIDE

cp "$root"/boot/vmlinuz-* "$out/vmlinuz"
cp "$root"/boot/initrd.img-* "$out/initrd.img"
mkfs.ext4 -q -F -d "$root" "$out/unfinished.img" 6G
mv "$out/unfinished.img" "$out/disk.img"
