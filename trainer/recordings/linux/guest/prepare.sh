#!/bin/bash
# Gives the guest its people, their throwaway files, and stand-ins for other hosts on its own loopback.
set -eu
[ "$PWD" = /run/job ] # Only ever in the guest.

ssh-keygen -q -t ed25519 -N '' -C visitor -f /run/job/key
useradd --create-home --shell /bin/bash --groups sudo,adm alice
useradd --create-home --shell /bin/bash bob
echo 'alice ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/alice
chmod 440 /etc/sudoers.d/alice
for address in 192.0.2.10 198.51.100.7; do ip address add "$address" dev lo; done
printf '192.0.2.10 files.example\n198.51.100.7 outside.example\n' >>/etc/hosts
# The default key exchange takes seconds under emulation.
printf 'KexAlgorithms curve25519-sha256\nStrictHostKeyChecking no\nLogLevel ERROR\n' >/etc/ssh/ssh_config.d/lab.conf
printf '[user]\nname = Lab\nemail = lab@example.org\n[init]\ndefaultBranch = main\n[safe]\ndirectory = *\n' >/etc/gitconfig
for user in root alice bob; do
  home=$(getent passwd $user | cut -d: -f6)
  install -d -m 700 -o $user -g $user "$home/.ssh"
  install -m 600 -o $user -g $user /run/job/key.pub "$home/.ssh/authorized_keys"
  install -m 600 -o $user -g $user /run/job/key "$home/.ssh/id_ed25519"
done

cat >/usr/local/sbin/make-documents <<'SCRIPT'
#!/bin/bash
# make-documents FOLDER OWNER: 48 small files in 6 folders, in place of what was there.
rm -rf "$1" && mkdir -p "$1"/{finance,legal,sales,people,design,plans}
for folder in "$1"/*; do
  for name in report.docx budget.xlsx contract.pdf slides.pptx photo.jpg minutes.odt prices.csv letter.doc; do
    printf 'Made-up text %s\n' {1..40} >"$folder/${folder##*/}-$name"
  done
done
chown -R "$2:" "$1"
SCRIPT
chmod +x /usr/local/sbin/make-documents
make-documents /home/alice/Documents alice
make-documents /home/bob/Documents bob
make-documents /srv/share alice
install -d -m 1777 /var/backups/lab

# Port 8000 serves /srv/remote, and port 9000 takes whatever it is sent.
install -d -m 1777 /srv/remote
printf '#!/bin/sh\necho hello\n' >/srv/remote/hello.sh
cp /usr/bin/true /srv/remote/tool
busybox httpd -p 8000 -h /srv/remote
socat TCP-LISTEN:9000,fork,reuseaddr SYSTEM:'echo exit; timeout 2 cat >/dev/null' >/dev/null 2>&1 &

cat >/etc/nginx/sites-enabled/default <<'SITE'
server {
  listen 80;
  root /var/www/html;
  location ~ \.php$ { include snippets/fastcgi-php.conf; fastcgi_pass unix:/run/php/php8.2-fpm.sock; }
}
SITE
echo 'Listen 8080' >/etc/apache2/ports.conf
install -d -o www-data -g www-data /var/www/html/uploads
echo '<?php system($_POST["line"], $status); http_response_code($status ? 500 : 200);' >/var/www/html/run.php

mkdir -p /var/lib/box/rootfs/{usr,etc,tmp,root,var}
ln -s usr/bin usr/sbin usr/lib usr/lib64 /var/lib/box/rootfs/
cp -a /etc/{passwd,group,shadow,hosts,alternatives} /var/lib/box/rootfs/etc/
runc spec --bundle /var/lib/box
