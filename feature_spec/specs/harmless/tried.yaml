# Everyday commands that a site's answers must not turn into alerts, by the language that they are written in.
# They are text: nothing runs them. Each list should be as varied as real work is, in length as well as in programs.

# Programs that start by themselves. cmd and PowerShell take these too.
windows: |
  ipconfig
  ipconfig /flushdns
  hostname
  ping -n 4 printer
  ping 10.20.0.1 -t
  tracert -d www.example.org
  pathping -n gateway
  nslookup intranet.example.org
  getmac /v /fo list
  notepad
  notepad C:\Users\Public\Documents\agenda.txt
  calc
  mspaint "D:\Pictures\floor plan.png"
  charmap
  snippingtool /clip
  taskmgr
  control printers
  cleanmgr /d C:
  chkdsk D: /scan
  sfc /verifyonly
  defrag C: /A /U
  dism /Online /Cleanup-Image /CheckHealth
  gpupdate /target:user
  w32tm /resync
  tzutil /g
  powercfg /batteryreport /output C:\Temp\battery.html
  shutdown /r /t 600 /c "Restarting for updates"
  timeout /t 30 /nobreak
  choice /c yn /m "Continue with the import"
  where git
  tree D:\Projects /f
  more C:\Temp\readme.txt
  sort /r D:\Data\names.txt /o D:\Data\sorted.txt
  fc /n D:\Data\old.ini D:\Data\new.ini
  findstr /i /n "warning" D:\Logs\import.log
  find /c "order" D:\Data\orders.csv
  xcopy D:\Templates C:\Users\Public\Templates /e /y
  robocopy D:\Reports \\archive\reports /mir /r:2 /w:5 /log:C:\Temp\mirror.log
  attrib -r D:\Data\budget.xlsx
  compact /q D:\Archive
  subst P: D:\Projects
  setx EDITOR notepad
  chcp 65001
  mode con cols=120 lines=40
  msinfo32 /report C:\Temp\hardware.txt
  dxdiag /t C:\Temp\graphics.txt
  driverquery /fo table
  pnputil /enum-drivers
  sc query spooler
  net start spooler
  net time
  netsh interface show interface
  taskkill /im notepad.exe
  tar -xf C:\Users\Public\Downloads\photos.zip -C D:\Pictures
  curl -I https://www.example.org/status
  winget upgrade --all --silent
  winget search "pdf reader"
  choco list --limit-output
  git status --short
  git clone https://code.example.org/team/website.git
  git commit -m "Correct the totals on the invoice page"
  dotnet build Shop.sln --configuration Release
  npm run build
  pip install --upgrade requests
  java -version
  code D:\Projects\website
  docker compose up -d
  kubectl get pods --namespace shop
  az account show --output table
  ffmpeg -i D:\Video\talk.mov -vf scale=1280:720 D:\Video\talk.mp4
  sqlcmd -S localhost -Q "select count(*) from orders"
  wsl --list --verbose
  explorer C:\Users\pat\Downloads
  notepad C:\ProgramData\Shop\settings.ini
  write C:\Users\pat\Desktop\letter.rtf
  print /d:LPT1 C:\Users\pat\Documents\label.txt
  where /r C:\Users\pat\AppData\Local teams.exe
  tasklist /fi "imagename eq outlook.exe"
  fc /b C:\Users\pat\Downloads\viewer.exe C:\Temp\viewer.exe
  comp C:\ProgramData\Shop\prices.dat C:\Users\pat\Documents\prices.dat /m
  signtool verify /pa C:\Users\pat\Downloads\viewer.exe
  icacls C:\ProgramData\Shop\shop.exe
  attrib C:\Users\pat\Downloads\viewer.exe
  xcopy C:\Users\pat\Documents\letters C:\Temp\letters /i /d
  robocopy C:\Users\pat\Desktop C:\Users\pat\OneDrive\Desktop *.docx
  expand C:\Temp\fonts.cab -F:* C:\Temp\fonts
  findstr /s /m licence C:\ProgramData\Shop\*.xml
  7z x C:\Users\pat\Downloads\slides.7z -oC:\Users\pat\Documents\slides
  pandoc C:\Users\pat\Documents\minutes.md -o C:\Users\pat\Documents\minutes.html
  magick C:\Users\pat\Downloads\scan.png C:\Temp\scan.jpg
  csc /out:C:\Temp\hello.exe C:\Users\pat\source\hello.cs
  go build -o C:\Users\pat\go\bin\shop.exe
  msiexec /i C:\Users\pat\Downloads\viewer.msi /passive
  winword /q C:\Users\pat\Documents\contract.docx
  excel /r \\files\sales\forecast.xlsx
  msedge https://intranet.example.org/news.html

cmd: |
  dir
  dir /b /o:n D:\Data
  dir C:\Users\Public\Documents\*.pdf /s
  cls
  ver
  vol C:
  date /t
  time /t
  cd
  cd /d D:\Projects
  echo Done
  echo %PATH%
  echo %DATE% import finished >> D:\Logs\import.log
  set LANG=en_GB
  title Nightly build
  color 0a
  pause
  exit 0
  help copy
  assoc .txt
  type D:\Data\notes.txt
  type D:\Logs\import.log | more
  copy /y D:\Data\prices.csv D:\Backup\prices.csv
  move C:\Temp\scan.pdf D:\Invoices
  ren draft.docx final.docx
  del /q C:\Temp\*.tmp
  mkdir D:\Reports\March
  rmdir /s /q D:\Projects\website\build
  pushd D:\Data && dir && popd
  if exist D:\Data\ready.flag echo ready
  for %f in (*.jpg) do echo %f
  start https://www.example.org/help
  call D:\Projects\build.bat release
  cd C:\Users\pat\Documents
  dir C:\ProgramData
  dir C:\Users\pat\Downloads\*.exe
  dir C:\Windows\System32\*.dll > C:\Temp\libraries.txt
  type C:\Users\pat\Desktop\todo.txt
  copy C:\Users\pat\Downloads\viewer.exe C:\ProgramData\Shop\viewer.exe
  del C:\Users\pat\Downloads\viewer.exe
  mkdir C:\Users\pat\AppData\Local\Temp\scans
  start "" "C:\Program Files\Viewer\viewer.exe" C:\Users\pat\Documents\plan.pdf

powershell: |
  Get-Date
  Get-Date -Format yyyy-MM-dd
  Get-Location
  Get-Culture
  Get-TimeZone
  Get-Random -Minimum 1 -Maximum 50
  Get-Help Get-ChildItem -Examples
  Get-Command -Noun Printer
  Get-Module -ListAvailable
  Clear-Host
  $PSVersionTable.PSVersion
  Write-Output 'The import has finished'
  Start-Sleep -Seconds 20
  Set-Location D:\Projects
  Test-Path D:\Data\prices.csv
  Get-ChildItem D:\Reports -Filter *.xlsx | Sort-Object LastWriteTime | Select-Object -Last 5
  Get-Content D:\Logs\import.log -Tail 40
  Select-String -Path D:\Logs\*.log -Pattern timeout
  New-Item -ItemType Directory -Path D:\Reports\April
  Copy-Item D:\Data\prices.csv -Destination D:\Backup -Force
  Move-Item C:\Temp\scan.pdf D:\Invoices
  Remove-Item C:\Temp\*.tmp -ErrorAction SilentlyContinue
  Expand-Archive C:\Users\Public\Downloads\fonts.zip -DestinationPath D:\Fonts
  Get-FileHash D:\Images\setup.iso -Algorithm SHA256
  Import-Csv D:\Data\orders.csv | Where-Object { $_.Total -gt 100 } | Export-Csv D:\Data\large.csv -NoTypeInformation
  (Get-Content D:\Data\settings.json | ConvertFrom-Json).version
  Get-Volume | Format-Table -AutoSize
  Get-Printer | Select-Object Name, PortName
  Get-Service -Name Spooler
  Restart-Service -Name Spooler
  Get-HotFix | Measure-Object
  Get-NetAdapter -Physical
  Test-Connection printer -Count 2
  Resolve-DnsName www.example.org
  Invoke-RestMethod https://status.example.org/api/health
  foreach ($day in 1..7) { Write-Host (Get-Date).AddDays($day).DayOfWeek }
  Get-ChildItem C:\Users\pat\Downloads -Filter *.exe
  Get-Item C:\ProgramData\Shop\shop.exe | Select-Object VersionInfo
  Get-AuthenticodeSignature C:\Users\pat\Downloads\viewer.exe
  Get-Acl C:\Users\pat\Documents
  Set-Content C:\Temp\status.txt -Value ready
  Rename-Item C:\Users\pat\Desktop\draft.docx final.docx
  Invoke-Item C:\Users\pat\Documents\plan.pdf
  Start-Process notepad.exe -ArgumentList C:\Temp\status.txt
  & C:\ProgramData\Shop\refresh.ps1 -Verbose
  [math]::Round((Get-PSDrive C).Free / 1GB, 1)

# Programs that start by themselves. A shell takes these too.
linux: |
  ls
  ls -la /var/www
  date
  date -u +%Y-%m-%dT%H:%M:%SZ
  uptime
  pwd
  clear
  true
  sleep 30
  cal -3
  df -h
  du -sh /srv/media
  free -m
  lsblk --fs
  nproc
  vmstat 5 3
  top -b -n 1
  cat /etc/timezone
  less /var/log/dpkg.log
  head -n 20 /srv/data/orders.csv
  tail -f /var/log/nginx/error.log
  wc -l /srv/data/orders.csv
  grep -rn TODO src
  sed -i s/staging/production/ config/site.yaml
  awk -F, '{ total += $3 } END { print total }' orders.csv
  sort -u names.txt -o names.txt
  cut -d , -f 1,4 orders.csv
  diff -u nginx.conf.old nginx.conf
  jq .version package.json
  find /srv/media -name '*.jpg' -mtime +30
  stat /srv/data/orders.csv
  file /tmp/upload.bin
  mkdir -p /tmp/build/output
  touch /var/run/import.done
  cp -a /srv/site /srv/site.previous
  mv /tmp/report.pdf /home/pat/reports/
  rm -f /tmp/build/output/main.o
  ln -sfn /opt/shop/releases/42 /opt/shop/current
  chmod 644 /var/www/index.html
  chown -R www-data:www-data /var/www/uploads
  tar -xzf release.tar.gz -C /opt/shop
  gzip /var/log/shop/access.log.1
  unzip -q fonts.zip -d /usr/local/share/fonts
  sha256sum debian.iso
  rsync -a --delete /srv/site/ /mnt/mirror/site/
  ping -c 3 10.20.0.1
  dig +short www.example.org
  curl -fsS https://status.example.org/health
  wget -q --spider http://localhost:8080/ready
  systemctl status nginx
  systemctl reload nginx
  journalctl -u shop --since yesterday --no-pager
  logrotate /etc/logrotate.conf
  apt-get update
  dnf check-update --quiet
  man rsync
  vim README.md
  nano notes.txt
  git pull --ff-only
  git log --oneline -n 10
  git commit -m "Correct the totals on the invoice page"
  make -j4 all
  gcc -O2 -Wall -c main.c -o main.o
  cargo test --workspace
  npm ci --no-audit
  pip install -r requirements.txt
  docker ps --all
  kubectl rollout status deployment/shop --namespace web
  psql -d shop -c "select count(*) from orders"
  convert photo.png -resize 800x600 photo.jpg
  ffmpeg -i talk.mov -vf scale=1280:720 talk.mp4
  lp -d office /home/pat/reports/march.pdf
  ls /home/pat
  ls -l /usr/bin/make
  cat /home/pat/notes.txt
  tree /home/pat/projects
  realpath /tmp/build
  md5sum /home/pat/Downloads/viewer.deb
  dpkg -i /home/pat/Downloads/viewer.deb
  install -m 755 /tmp/build/shop /usr/local/bin/shop
  ldd /usr/local/bin/shop
  xz -k /tmp/orders.sql
  zip -r /tmp/slides.zip /home/pat/slides
  split -l 1000 /home/pat/orders.csv /tmp/part
  iconv -f latin1 -t utf-8 /home/pat/names.txt -o /tmp/names.txt
  pandoc /home/pat/minutes.md -o /home/pat/minutes.html
  pdftotext /home/pat/contract.pdf
  xdg-open /home/pat/plan.pdf
  sqlite3 /var/lib/shop/shop.db .tables
  mount /dev/sdb1 /mnt/usb
  umount /mnt/usb
  ip link set eth1 up
  nginx -t
  certbot renew --quiet
  timedatectl set-timezone Europe/Lisbon
  update-alternatives --list editor
  apt install -y htop
  snap refresh
  kill -HUP 4120
  curl -o /tmp/rates.json https://rates.example.org/today.json
  go build -o /tmp/shop ./cmd/shop
  java -jar /opt/shop/import.jar --dry-run

sh: |
  echo done
  echo "$HOME"
  exit 0
  cd /srv/site && git status
  export LANG=C.UTF-8; locale
  command -v git > /dev/null 2>&1
  test -d /mnt/mirror || echo 'the mirror is not mounted'
  ls -t /srv/reports | head -n 1
  du -s /srv/* | sort -n | tail -n 5
  df -P / | awk 'NR == 2 { print $5 }'
  grep -c ' 404 ' /var/log/nginx/access.log > /tmp/not-found.txt
  cut -d ' ' -f 7 access.log | sort | uniq -c | sort -rn | head
  cat part1.csv part2.csv | tr ';' ',' > all.csv
  find . -name '*.pyc' -print0 | xargs -0 rm -f
  find /var/cache/shop -type f -mtime +7 -exec rm {} \;
  for name in *.png; do convert "$name" "${name%.png}.jpg"; done
  while read -r line; do echo "$line"; done < names.txt
  if [ -f /var/run/import.done ]; then echo ready; else echo waiting; fi
  echo "$(date +%F) import finished" >> /var/log/shop/import.log
  printf '%s\n' red green blue | paste -s -d ,
  mkdir -p build && cd build && cmake .. && make
  ./configure --prefix=/usr/local && make check
  . venv/bin/activate && pytest -q
  cd / && run-parts --report /etc/cron.hourly
  /opt/shop/bin/send-invoices --month previous > /dev/null 2>&1

# The rest are the arguments of an interpreter.
python: |
  --version
  manage.py migrate
  setup.py build
  report.py --month March --out report.pdf
  tools/resize.py photos --width 800
  -m venv .venv
  -m pip list --outdated
  -m json.tool settings.json
  -m pytest -q tests
  -c "print(2 ** 16)"
  -c "import sys; print(sys.version)"
  -c "import datetime; print(datetime.date.today())"

perl: |
  -v
  Makefile.PL
  report.pl --month March
  tools/rename.pl photos
  -c lib/Shop.pm
  -e 'print scalar localtime'
  -ne 'print if /warning/' import.log
  -pi -e 's/staging/production/' site.conf

node: |
  --version
  server.js
  build.js --minify
  scripts/migrate.js up
  --test tests
  node_modules/.bin/eslint src
  -e "console.log(new Date().toISOString())"
  -p "require('./package.json').version"

windows_script: |
  D:\Scripts\map-printers.vbs
  D:\Scripts\signature.js
  "C:\Users\Public\Documents\weekly report.vbs"
  //nologo D:\Scripts\disk-space.vbs C:
  //nologo C:\Windows\System32\slmgr.vbs /xpr
  //b C:\ProgramData\Shop\refresh.wsf
  \\files\netlogon\drives.vbs
  //t:60 tidy.js /days:30
