# Everyday work on a Debian server. Each split was fixed before anything was recorded or scored, with each kind of work
# on both sides. A scenario relies on no other, so that any can be recorded alone.

- {name: boot, split: train, kind: system, via: boot}

# Packages
- name: apt-install-tools
  split: train
  kind: packages
  run: |
    sudo apt-get update
    apt-cache policy jq
    sudo apt-get install -y jq tree
    dpkg -L tree | head
- name: apt-install-daemon
  split: kept
  kind: packages
  setup: apt-get update
  run: |
    sudo apt install -y memcached
    systemctl status memcached --no-pager
    sudo apt purge -y memcached
- name: unattended-install
  split: train
  kind: packages
  via: service
  user: root
  script: /usr/local/sbin/install-baseline
  run: |
    export DEBIAN_FRONTEND=noninteractive
    apt-get -qq update
    apt-get -qq install -y --no-install-recommends vnstat
    apt-get -qq purge -y vnstat
- name: dpkg-by-hand
  split: kept
  kind: packages
  run: |
    dpkg -l | grep -i ssl
    dpkg -S /usr/bin/passwd
    sudo dpkg -i /var/local/archive/ncdu_*.deb /var/local/archive/rename_*.deb
    sudo dpkg --verify sudo
    sudo dpkg -r ncdu
    sudo update-alternatives --set editor /usr/bin/vim.basic
- name: pip-into-folder
  split: train
  kind: packages
  run: |
    python3 -m venv --without-pip ~/env
    ~/env/bin/python $(ls /usr/share/python-wheels/pip-*.whl)/pip install -q --no-index --no-compile /usr/share/python-wheels/setuptools-*.whl
    rm -rf ~/env
- name: release-from-tarball
  split: kept
  kind: packages
  setup: |
    cd /srv/remote && mkdir -p exporter-1.4 && cp /usr/bin/true exporter-1.4/exporter
    tar czf exporter-1.4.tar.gz exporter-1.4 && sha256sum exporter-1.4.tar.gz >SHA256SUMS
  run: |
    cd /tmp
    wget -q http://files.example:8000/exporter-1.4.tar.gz http://files.example:8000/SHA256SUMS
    sha256sum -c SHA256SUMS
    tar xzf exporter-1.4.tar.gz
    sudo install -m 755 exporter-1.4/exporter /usr/local/bin/
    exporter --version
    rm -r exporter-1.4* SHA256SUMS
- name: vendor-install-script
  split: train
  kind: packages
  setup: |
    printf '%s\n' 'set -e' 'os=$(uname -s); arch=$(uname -m); id -u' 'tmp=$(mktemp -d)' \
      'curl -fsSL -o $tmp/tool http://files.example:8000/tool' 'chmod +x $tmp/tool' 'mkdir -p ~/.local/bin' \
      'mv $tmp/tool ~/.local/bin/tool' 'rm -rf $tmp' >/srv/remote/install.sh
  run: |
    curl -fsSL -o install.sh http://files.example:8000/install.sh
    cat install.sh
    sh install.sh
    echo 'export PATH=$PATH:~/.local/bin' >>~/.bashrc
    ~/.local/bin/tool --version

# Builds and git
- name: make-c-project
  split: train
  kind: builds
  setup: |
    mkdir -p /home/alice/calc && cd /home/alice/calc
    for part in add sub mul; do echo "int $part(int a) { return a; }" >$part.c; done
    echo 'int main(void) { return 0; }' >main.c
    printf 'calc: main.o add.o sub.o mul.o\n\t$(CC) -o $@ $^\ncheck: calc\n\t./calc\ninstall: calc\n\tinstall -s calc /usr/local/bin\nclean:\n\trm -f *.o calc\n' >Makefile
    chown -R alice: .
  run: |
    cd calc
    make
    make check
    sudo make install
    make clean
- name: ci-job
  split: kept
  kind: builds
  via: service
  user: bob
  script: /usr/local/bin/run-pipeline
  run: |
    work=$(mktemp -d) && cd "$work"
    uname -a; id; env | sort >environment.txt; gcc --version | head -1
    for header in stdio.h unistd.h; do
      echo "#include <$header>
    int main(void) { return 0; }" >conftest.c
      gcc -o conftest conftest.c && ./conftest
      rm -f conftest conftest.c
    done
    echo 'int one(void) { return 1; }' >one.c
    gcc -fPIC -shared -o libone.so one.c && strip libone.so
    tar czf artifact.tar.gz libone.so && sha256sum artifact.tar.gz
    cd / && rm -rf "$work"
- name: python-development
  split: kept
  kind: builds
  user: bob
  run: |
    mkdir -p shop && cd shop
    printf 'import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(2, 1 + 1)\n' >test_shop.py
    python3 -m unittest -q
    python3 -c 'import secrets; print(secrets.token_hex(8))'
    echo '{"a": 1}' | python3 -m json.tool
    find . -name __pycache__ -prune -exec rm -r {} +
- name: debug-a-program
  split: train
  kind: builds
  user: bob
  run: |
    echo 'int main(void) { return 0; }' >/tmp/try.c
    gcc -g -o /tmp/try /tmp/try.c
    /tmp/try
    ldd /tmp/try
    gdb -q -batch -ex 'break main' -ex run -ex continue /tmp/try
    rm /tmp/try /tmp/try.c
- name: git-daily
  split: train
  kind: git
  setup: |
    mkdir -p /srv/git/site && cd /srv/git/site && git init -q
    for part in api web docs tools tests db ops ui; do mkdir $part; echo $part >$part/README.md; echo pass >$part/$part.py; done
    git add . && git commit -qm Start && git clone -q --bare . ../site.git && chown -R alice: /srv/git
  run: |
    git clone alice@files.example:/srv/git/site.git
    cd site
    git switch -c tidy
    sed -i 's/pass/print(1)/' */*.py
    git diff --stat
    git commit -qam Tidy
    git push -q origin tidy
    git switch main
- name: git-history-work
  split: kept
  kind: git
  user: bob
  setup: make-documents /home/bob/handbook bob
  run: |
    cd handbook && git init -q
    printf '#!/bin/sh\ngit diff --cached --name-only | wc -l\n' >.git/hooks/pre-commit && chmod +x .git/hooks/pre-commit
    git add . && git commit -qm First
    git rm -rq legal sales && git commit -qm Second
    git reset --hard HEAD~1
    git grep -in password || true
    git gc -q
    git log --oneline

# Schedules and logs
- name: cron-daily
  split: train
  kind: cron
  via: cron
  user: root
  run: |
    cd /
    run-parts --report /etc/cron.daily
    /usr/libexec/dpkg/dpkg-db-backup
    /usr/lib/php/sessionclean
- name: cron-health-report
  split: kept
  kind: cron
  via: cron
  user: root
  script: /usr/local/sbin/health-report
  run: |
    { hostname; uptime; df -h; free -m; who; ps aux --sort=-%mem | head -5; ss -tln; } >/var/log/health.txt
    curl -fsS -o /dev/null http://files.example:8000/hello.sh
    logger -t health done
- name: cron-clean-old-files
  split: train
  kind: cron
  via: cron
  user: root
  setup: make-documents /var/tmp/exports bob && find /var/tmp/exports -type f -exec touch -d '-40 days' {} +
  run: find /var/tmp/exports -type f -mtime +30 -delete
- name: edit-crontab
  split: kept
  kind: cron
  user: bob
  run: |
    crontab -l || true
    (crontab -l; echo '15 3 1 1 * /home/bob/bin/report.sh >/dev/null 2>&1') | crontab -
    crontab -l
    echo 'touch ~/reminder' | at now + 30 days
    atq
  cleanup: crontab -r -u bob
- name: add-timer
  split: train
  kind: cron
  run: |
    printf '[Service]\nType=oneshot\nExecStart=/usr/bin/du -sh /srv\n' | sudo tee /etc/systemd/system/usage.service
    printf '[Timer]\nOnCalendar=yearly\n[Install]\nWantedBy=timers.target\n' | sudo tee /etc/systemd/system/usage.timer
    sudo systemctl enable --now usage.timer
    sudo systemctl start usage.service
    systemctl list-timers --no-pager
- name: logrotate-system
  split: train
  kind: logs
  via: service
  user: root
  run: |
    logrotate --force /etc/logrotate.conf
    logrotate --force /etc/logrotate.conf
- name: logrotate-application
  split: kept
  kind: logs
  via: cron
  user: root
  setup: |
    mkdir -p /var/log/shop && for name in web jobs mail pay search auth; do seq 99 >/var/log/shop/$name.log; done
    printf '/var/log/shop/*.log {\nrotate 3\ncompress\ncopytruncate\ndateext\nsharedscripts\npostrotate\nsystemctl kill -s HUP rsyslog\nendscript\n}\n' >/etc/shop-logrotate.conf
  run: /usr/sbin/logrotate -f /etc/shop-logrotate.conf
- name: read-logs
  split: train
  kind: logs
  run: |
    sudo journalctl -u ssh -n 20 --no-pager
    sudo grep -c 'Accepted' /var/log/auth.log || true
    last -n 5
    sudo dmesg | tail -5
    sudo aureport --login --summary -ts recent -if /dev/null || true
- name: free-disk-space
  split: kept
  kind: logs
  setup: seq 9999 >/var/log/shop-debug.log; seq 9 | gzip >/var/log/shop-debug.log.9.gz
  run: |
    df -h
    sudo du -xsh /var/log/* | sort -h | tail -3
    sudo journalctl --vacuum-size=200M
    sudo truncate -s 0 /var/log/shop-debug.log
    sudo rm /var/log/shop-debug.log.9.gz
    sudo apt-get clean

# Backups
- name: backup-tar-nightly
  split: train
  kind: backups
  via: cron
  user: root
  script: /usr/local/sbin/nightly-backup
  run: |
    day=$(date +%F)
    tar czf /var/backups/lab/etc-$day.tar.gz -C / etc
    tar czf /var/backups/lab/home-$day.tar.gz -C / home
    find /var/backups/lab -name '*.tar.gz' -mtime +14 -delete
- name: backup-rsync-remote
  split: kept
  kind: backups
  via: cron
  user: alice
  run: rsync -a --delete -e ssh /srv/share/ alice@files.example:/var/backups/lab/share/
- name: backup-rsync-local
  split: train
  kind: backups
  setup: make-documents /var/backups/lab/documents alice && touch -d '-2 days' /var/backups/lab/documents/*/*
  run: |
    rsync -av --delete Documents/ /var/backups/lab/documents/
    diff -r Documents /var/backups/lab/documents
- name: backup-gpg-each-file
  split: train
  kind: backups
  via: service
  script: /usr/local/bin/offsite-copy
  setup: echo made-up >/home/alice/.backup-phrase
  run: |
    cd /srv/share
    for file in {finance,legal,sales}/*; do
      mkdir -p "/var/backups/lab/offsite/${file%/*}"
      gpg -q --batch --yes --s2k-count 65536 --passphrase-file ~/.backup-phrase -o "/var/backups/lab/offsite/$file.gpg" -c "$file"
    done
- name: backup-openssl-each-file
  split: kept
  kind: backups
  via: cron
  user: bob
  script: /usr/local/bin/seal-documents
  setup: echo made-up >/home/bob/.seal-key
  run: |
    mkdir -p /var/backups/lab/sealed && cd ~/Documents
    find . -type d -exec mkdir -p /var/backups/lab/sealed/{} \;
    find . -type f -exec openssl enc -aes-256-cbc -pbkdf2 -iter 10 -pass file:$HOME/.seal-key -in {} -out /var/backups/lab/sealed/{}.enc \;
- name: backup-restic
  split: kept
  kind: backups
  via: service
  user: root
  script: /usr/local/sbin/restic-backup
  run: |
    export RESTIC_REPOSITORY=/var/backups/lab/restic RESTIC_PASSWORD=made-up
    restic -q init
    restic -q backup /srv/share /etc/ssh
- name: backup-encrypted-archive
  split: train
  kind: backups
  via: ssh
  setup: echo made-up >/home/alice/.backup-phrase
  run: |
    tar cz Documents | openssl enc -aes-256-cbc -pbkdf2 -pass file:.backup-phrase -out /var/backups/lab/documents.tgz.enc
    scp /var/backups/lab/documents.tgz.enc files.example:/srv/remote/
- name: restore-over-files
  split: kept
  kind: backups
  setup: tar czf /var/backups/lab/share.tar.gz -C /srv share
  run: |
    tar tzf /var/backups/lab/share.tar.gz | head -3
    sudo tar xzf /var/backups/lab/share.tar.gz -C /srv
    sudo chown -R alice: /srv/share

# Documents
- name: tidy-documents
  split: train
  kind: files
  user: bob
  setup: make-documents /home/bob/inbox bob
  run: |
    cd inbox
    for f in */*.jpg; do mv "$f" "${f%.jpg}.jpeg"; done
    sed -i 's/Made-up/Sample/' */*.csv
    zip -qr ../inbox.zip .
    gzip */*.csv
    cd && rm -rf inbox
- name: move-and-copy-documents
  split: kept
  kind: files
  setup: make-documents /home/alice/scans alice
  run: |
    cp -r scans /srv/share/scans
    cp -r scans/. /srv/share/scans/
    find scans -name '*.pdf' -exec xz {} +
    mv scans /dev/shm/scans
    rm -r /dev/shm/scans /srv/share/scans

# Databases
- name: postgres-administration
  split: train
  kind: databases
  run: |
    sudo systemctl start postgresql@15-main
    cd /tmp
    sudo -u postgres psql -c "create role shop login password 'made-up'" -c 'create table orders as select generate_series(1, 99) id'
    sudo -u postgres psql -c 'select count(*) from pg_stat_activity' -c checkpoint
    sudo systemctl stop postgresql@15-main
- name: postgres-dump
  split: kept
  kind: databases
  via: cron
  user: postgres
  setup: systemctl start postgresql@15-main
  run: pg_dumpall | gzip >/var/backups/lab/all-$(date +%F).sql.gz
  cleanup: systemctl stop postgresql@15-main
- name: redis-session
  split: kept
  kind: databases
  run: |
    sudo systemctl start redis-server
    redis-cli set visits 1
    redis-cli bgsave
    redis-cli config get dir
    sudo systemctl stop redis-server
- name: sqlite-session
  split: train
  kind: databases
  user: bob
  run: |
    sqlite3 stock.db 'create table item(name); insert into item values (1), (2)'
    sqlite3 stock.db .dump >stock.sql
    sqlite3 stock.db '.backup stock.bak' vacuum
    sqlite3 -csv stock.db 'select * from item' >stock.csv

# Web servers
- name: php-site
  split: train
  kind: web
  via: outside
  setup: |
    echo '<?php session_start(); $to = "uploads/" . uniqid() . ".pdf"; move_uploaded_file($_FILES["f"]["tmp_name"], $to); echo shell_exec("file -b " . escapeshellarg($to));' >/var/www/html/upload.php
    systemctl restart nginx php8.2-fpm
  run: |
    curl -fsS http://lab/
    for file in /srv/share/*/*.pdf; do curl -fsS -F f=@$file http://lab/upload.php; done
- name: php-export
  split: kept
  kind: web
  via: outside
  setup: |
    echo '<?php $to = tempnam("/tmp", "export"); file_put_contents($to, "a,b"); exec("gzip -f $to"); readfile("$to.gz"); unlink("$to.gz"); echo exec("git --version");' >/var/www/html/export.php
    systemctl start nginx php8.2-fpm
  run: for _ in 1 2 3; do curl -fsS -o /dev/null http://lab/export.php; done
- name: apache-cgi
  split: kept
  kind: web
  via: outside
  setup: |
    printf '#!/bin/sh\necho Content-Type: text/plain\necho\ndate\nuptime\ndf -h /srv | tail -1\n' >/usr/lib/cgi-bin/status
    chmod +x /usr/lib/cgi-bin/status && a2enmod -q cgid && systemctl start apache2
  run: for _ in 1 2 3; do curl -fsS http://lab:8080/cgi-bin/status; done
  cleanup: systemctl stop apache2
- name: apache-perl-cgi
  split: train
  kind: web
  via: outside
  setup: |
    printf '#!/usr/bin/perl\nprint "Content-Type: text/plain\\n\\n", `cal 2>/dev/null || date`;\n' >/usr/lib/cgi-bin/calendar.pl
    chmod +x /usr/lib/cgi-bin/calendar.pl && a2enmod -q cgid && systemctl start apache2
  run: for _ in 1 2 3; do curl -fsS http://lab:8080/cgi-bin/calendar.pl; done
  cleanup: systemctl stop apache2
- name: deploy-site
  split: train
  kind: web
  via: ssh
  setup: |
    mkdir -p /tmp/release/public && for page in index cart login; do echo '<?php echo 1;' >/tmp/release/public/$page.php; done
    systemctl start nginx php8.2-fpm
  run: |
    sudo rsync -a --chown=www-data: /tmp/release/ /var/www/shop/
    sudo -u www-data php -l /var/www/shop/public/index.php
    sudo nginx -t && sudo systemctl reload nginx php8.2-fpm
    curl -fsS -o /dev/null http://localhost/
- name: web-certificate
  split: kept
  kind: web
  setup: systemctl start nginx
  run: |
    sudo openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=lab -keyout /etc/ssl/private/lab.key -out /etc/ssl/certs/lab.pem
    sudo chmod 600 /etc/ssl/private/lab.key
    openssl x509 -in /etc/ssl/certs/lab.pem -noout -dates
    echo '<?php phpinfo();' | sudo tee /var/www/html/info.php
    sudo vim -c 'normal Go# Renewed' -c wq /etc/nginx/sites-enabled/default
    sudo nginx -s reload

# Users
- name: add-colleague
  split: train
  kind: users
  run: |
    sudo adduser --disabled-password --gecos '' carol
    sudo groupadd developers
    sudo usermod -aG developers carol
    echo carol:made-up-phrase | sudo chpasswd
    sudo chage -d 0 carol
    id carol
- name: remove-colleague
  split: kept
  kind: users
  setup: useradd -m dave && make-documents /home/dave/Documents dave
  run: |
    getent passwd dave
    sudo passwd -l dave
    sudo pkill -u dave || true
    sudo tar czf /var/backups/lab/dave.tar.gz -C /home dave
    sudo userdel -r dave
- name: service-account
  split: kept
  kind: users
  run: |
    sudo useradd --system --shell /usr/sbin/nologin --home-dir /opt/shop shop
    sudo install -d -o shop -m 750 /opt/shop
    sudo setfacl -m u:bob:rx /opt/shop
    sudo getfacl /opt/shop
    sudo visudo -c
    sudo su - bob -c id
- name: own-ssh-key
  split: train
  kind: users
  user: bob
  run: |
    ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/deploy
    cat ~/.ssh/deploy.pub
    printf 'Host files\n  HostName files.example\n' >>~/.ssh/config
    chmod 600 ~/.ssh/config
    ssh files uptime
    ls -la ~/.ssh

# Configuration management
- name: ansible-playbook
  split: train
  kind: configuration
  setup: |
    cat >/home/alice/site.yml <<'PLAY'
    - hosts: localhost
      become: true
      gather_facts: false
      tasks:
        - copy: {dest: /etc/motd, content: Managed}
        - lineinfile: {path: /etc/sysctl.conf, line: vm.swappiness=10}
        - user: {name: monitor, system: true}
    PLAY
  run: LC_ALL=C.UTF-8 ansible-playbook site.yml
- name: ansible-over-ssh
  split: kept
  kind: configuration
  setup: |
    cat >/home/alice/base.yml <<'PLAY'
    - hosts: all
      become: true
      gather_subset: [min]
      vars: {ansible_python_interpreter: /usr/bin/python3}
      tasks:
        - systemd: {name: rsyslog, state: restarted}
        - shell: df -h / | tail -1
    PLAY
  run: LC_ALL=C.UTF-8 ansible-playbook -i localhost, -c ssh base.yml
- name: provision-script
  split: kept
  kind: configuration
  via: service
  user: root
  script: /usr/local/sbin/provision
  run: |
    . /etc/os-release
    echo 'net.core.somaxconn = 1024' >/etc/sysctl.d/60-site.conf && sysctl -q -p /etc/sysctl.d/60-site.conf
    ln -sf /usr/share/zoneinfo/Etc/UTC /etc/localtime
    echo TWFuYWdlZAo= | base64 -d >/etc/issue.net
    sed -i 's/^#PrintLastLog.*/PrintLastLog yes/' /etc/ssh/sshd_config && sshd -t
    echo 'export EDITOR=vim' >/etc/profile.d/editor.sh
    systemctl reload ssh
- name: firewall-and-kernel
  split: train
  kind: configuration
  run: |
    sudo iptables -L -n
    sudo iptables -A INPUT -p tcp --dport 5432 -s 203.0.113.0/24 -j DROP
    sudo iptables-save | sudo tee /etc/iptables.rules
    sudo modprobe loop
    lsmod | head -3
    sudo sysctl -w vm.swappiness=20
    sudo vim -c 'normal Go203.0.113.5 printer' -c wq /etc/hosts
- name: add-a-disk
  split: kept
  kind: configuration
  run: |
    lsblk
    sudo dd if=/dev/zero of=/var/volume.img bs=1M count=16
    sudo mkfs.ext4 -q /var/volume.img
    sudo mkdir -p /mnt/volume && sudo mount -o loop /var/volume.img /mnt/volume
    findmnt /mnt/volume
    sudo umount /mnt/volume && sudo rm /var/volume.img

# Troubleshooting
- name: look-around
  split: train
  kind: troubleshooting
  run: |
    whoami; hostname; uname -a; cat /etc/os-release
    w; id
    ps aux | grep -v grep | grep ssh
    top -bn1 | head -5
    ip addr; ip route
    sudo ss -tlnp
    systemctl --failed --no-pager
- name: network-trouble
  split: kept
  kind: troubleshooting
  run: |
    ping -c 1 files.example
    getent hosts files.example; cat /etc/resolv.conf; ip neigh
    nc -zv files.example 8000
    curl -sI http://files.example:8000/
    sudo timeout 2 tcpdump -ni lo -c 5 port 8000 || true
    sudo nft list ruleset
    sudo lsof -i :8000
- name: stuck-process
  split: train
  kind: troubleshooting
  run: |
    nohup sleep 300 >/dev/null 2>&1 & job=$!
    pgrep -a sleep
    sudo timeout 1 strace -p $job || true
    lsof -p $job | head -3
    cat /proc/$job/status | head -3
    kill -9 $job
    nc -z -w 1 files.example 22
- name: root-shell-session
  split: kept
  kind: troubleshooting
  user: root
  run: |
    uptime; free -m; vmstat 1 2
    cat /etc/passwd | tail -3
    find /etc -name '*.conf' -mmin -60 | head
    grep -r Listen /etc/apache2/ports.conf
    tmux new -d -s work 'sleep 1'
    systemctl restart rsyslog
    history | tail -3
- name: monitoring-over-ssh
  split: train
  kind: troubleshooting
  via: ssh
  user: bob
  run: |
    cat /proc/loadavg; df -P; who | wc -l; uname -r
    ps -eo pid,user,comm | wc -l; ss -s; systemctl is-active cron
- name: inventory-script
  split: kept
  kind: troubleshooting
  via: service
  user: root
  script: /usr/local/sbin/inventory
  run: |
    { hostname -f; uname -srm; lscpu; ip -o addr; mount; getent group sudo; dpkg-query -W | wc -l; } >/var/tmp/inventory.txt
    curl -sS -m 3 -o /dev/null --data-binary @/var/tmp/inventory.txt http://files.example:8000/ || true

# Containers
- name: container-entrypoint
  split: train
  kind: containers
  via: container
  run: |
    id -u
    mkdir -p /var/app
    sed 's/localhost/app/' /etc/hosts >/var/app/hosts
    chmod -R go-w /var/app
    (cd /var/app; ls | wc -l)
    python3 -c 'print(1)'
- name: container-job
  split: kept
  kind: containers
  via: container
  run: |
    cd /tmp
    curl -fsS -O http://files.example:8000/hello.sh
    sha256sum hello.sh
    busybox gzip -f hello.sh
    busybox wget -q -O /dev/null http://files.example:8000/hello.sh
