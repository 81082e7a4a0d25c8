# Everyday commands that fine-tuning learns as benign, started as the answered attacks were. The lists are named as in
# tried.yaml, and share no command with it. They are text: nothing runs them.
# Between them they should use the words that any command may have: folders, endings, addresses and shell syntax.

windows: |
  ipconfig /renew
  ipconfig /release Ethernet
  ipconfig /registerdns
  ping -a 192.168.4.20
  ping -l 1400 -f vpn.example.com
  ping -w 500 -n 1 8.8.8.8
  tracert -h 12 10.1.8.40
  nslookup -type=mx example.com
  nslookup mail.example.com 10.1.0.2
  route add 10.30.0.0 mask 255.255.0.0 10.1.0.1
  route delete 10.30.0.0
  netsh wlan connect name=Office
  netsh winsock reset
  netsh interface ip set dns "Ethernet" static 10.1.0.2
  netsh interface tcp show global
  netsh winhttp reset proxy
  netsh http show urlacl
  nbtstat -R
  arp -d 10.1.0.77
  rasdial "Office VPN" /disconnect
  mstsc /v:terminal.example.com /f
  mstsc /edit C:\Users\kim\Desktop\office.rdp
  ssh build.example.com
  ssh-keygen -t ed25519 -C laptop
  scp C:\Users\kim\Documents\site.zip web.example.com:incoming
  sftp -b upload.txt files.example.com
  telnet mail.example.com 25
  curl --version
  curl -s https://api.example.com/v1/ping
  curl -L -o handbook.pdf https://docs.example.com/handbook.pdf
  curl -X POST -H "Content-Type: application/json" -d @order.json http://localhost:5000/orders
  wget --continue https://mirror.example.org/images/server.iso
  net use P: \\files\projects /persistent:yes
  net use P: /delete
  net stop w32time
  net start "Windows Search"
  net statistics workstation
  net helpmsg 1326
  net print \\printers\floor2
  net pause schedule
  net continue schedule
  net config workstation
  net file
  sc start wuauserv
  sc stop fax
  sc qc bits
  sc queryex dnscache
  sc description Shop "Takes orders from the web site"
  sc failure Shop reset= 86400 actions= restart/60000
  iisreset /noforce
  appcmd list apppool
  appcmd recycle apppool /apppool.name:Shop
  taskkill /f /im excel.exe
  taskkill /pid 5120 /t
  tasklist /fo csv /nh
  tskill winword
  shutdown /a
  shutdown /s /t 0
  shutdown /h
  logoff
  msg * "The server restarts at noon"
  tsdiscon
  powercfg /list
  powercfg /change standby-timeout-ac 0
  powercfg /hibernate off
  powercfg /energy /duration 30
  w32tm /query /status
  w32tm /config /syncfromflags:domhier /update
  tzutil /s "W. Europe Standard Time"
  gpupdate /force /wait:0
  gpresult /h C:\Temp\policy.html
  dsregcmd /status
  klist purge
  slmgr /dlv
  wuauclt /detectnow
  usoclient StartScan
  wusa C:\Updates\windows10-kb5031356-x64.msu /quiet /norestart
  dism /Online /Get-Features /Format:Table
  dism /Online /Enable-Feature /FeatureName:NetFx3 /All
  dism /Mount-Image /ImageFile:E:\sources\install.wim /Index:1 /MountDir:C:\Mount
  dism /Online /Cleanup-Image /RestoreHealth
  sfc /scannow
  chkdsk C: /f /r
  chkntfs C:
  defrag /C /O
  cleanmgr /sagerun:1
  diskpart /s C:\Scripts\list-volumes.txt
  diskperf -y
  format E: /fs:exfat /q /v:Stick
  label E: Photos
  mountvol
  convert E: /fs:ntfs
  fsutil volume diskfree C:
  fsutil dirty query D:
  fsutil behavior query DisableDeleteNotify
  manage-bde -status
  reagentc /info
  bcdedit /enum
  pnputil /add-driver C:\Drivers\printer.inf /install
  pnputil /scan-devices
  driverquery /v /fo csv
  verifier /querysettings
  winsat formal
  winver
  mdsched
  msconfig
  resmon
  perfmon /rel
  typeperf "\Processor(_Total)\% Processor Time" -sc 10
  logman query
  logman start "Disk counters"
  relog C:\PerfLogs\disk.blg -f csv -o C:\PerfLogs\disk.csv
  lodctr /r
  eventvwr
  eventcreate /t information /id 100 /l application /d "The export has finished"
  wevtutil gl Application
  wevtutil qe Application /c:5 /rd:true /f:text
  mmc services.msc
  mmc C:\Windows\system32\devmgmt.msc
  mmc compmgmt.msc /s
  control appwiz.cpl
  control /name Microsoft.PowerOptions
  rundll32 printui.dll,PrintUIEntry /in /n \\printers\floor2
  rundll32 user32.dll,LockWorkStation
  rundll32 sysdm.cpl,EditEnvironmentVariables
  regsvr32 /s "C:\Program Files\Ledger\grid.ocx"
  regedit
  reg export HKCU\Software\Ledger C:\Users\kim\Documents\ledger.reg /y
  reg add HKCU\Software\Ledger /v Language /t REG_SZ /d en /f
  reg add "HKCU\Control Panel\Desktop" /v ScreenSaveTimeOut /d 600 /f
  reg add HKLM\Software\Ledger\Sync /v Minutes /t REG_DWORD /d 15
  reg delete HKCU\Software\Ledger\Recent /va /f
  reg compare HKCU\Software\Ledger HKCU\Software\LedgerTest
  reg import C:\Setup\fonts.reg
  schtasks /run /tn "Nightly export"
  schtasks /end /tn "Nightly export"
  schtasks /change /tn "Nightly export" /st 02:30
  wmic bios get serialnumber
  wmic diskdrive get model,size,status
  wmic printer list brief
  wmic path win32_battery get estimatedchargeremaining
  wmic memorychip get capacity
  certutil -hashfile C:\Users\kim\Downloads\server.iso SHA256
  certutil -verify C:\Certificates\web.cer
  certutil -dump web.crt
  certreq -new request.inf request.csr
  bitsadmin /list
  cipher /c C:\Users\kim\Documents\salaries.xlsx
  compact /c /s:D:\Logs
  makecab D:\Logs\june.log D:\Logs\june.cab
  expand -r drivers.cab C:\Drivers
  tar -czf C:\Users\kim\Desktop\site.tgz site
  tar -tvf archive.tar
  7z a D:\Archive\invoices.7z D:\Invoices\*.pdf
  7z l bundle.zip
  7z t D:\Archive\invoices.7z
  winrar x drawings.rar E:\Drawings\
  attrib +r /s E:\Contracts\*.pdf
  attrib -a D:\Shares\Sales\*.*
  icacls D:\Shares\Sales /grant Sales:(OI)(CI)M
  icacls D:\Shares\Sales /save sales.acl /t
  icacls C:\inetpub\wwwroot /verify
  takeown /f D:\Shares\Old\budget.xlsx
  openfiles /query
  robocopy \\files\templates C:\Templates /e /xo /np
  robocopy E:\Photos F:\Photos /mov /minage:365
  robocopy src dist *.html *.css /s /njh /njs
  xcopy "C:\Program Files\Ledger\config" D:\Saved\config /s /h /c
  xcopy report.docx \\10.1.0.30\public /v
  replace A:\phones.txt C:\Lists /u
  forfiles /p D:\Logs /m *.log /d -30
  fc /l /c first.txt second.txt
  comp old.bin new.bin /a
  find /i /v "debug" service.log
  findstr /r /c:"^Total" D:\Exports\*.csv
  findstr /b /l Error C:\Windows\Logs\CBS\CBS.log
  sort /+12 lines.txt
  more +20 C:\Windows\Logs\DISM\dism.log
  clip
  tree /a
  where python
  where /q node
  doskey /history
  doskey ll=dir /w
  mode COM3 baud=9600 parity=n data=8
  chcp
  setx JAVA_HOME "C:\Program Files\Java\jdk-21" /m
  subst X: /d
  timeout 5
  waitfor /t 60 BuildDone
  choice /t 10 /d n /n
  systeminfo /?
  robocopy /?
  netsh /?
  help
  print /d:\\printers\floor2 C:\Users\kim\Documents\list.txt
  lpq -S printers -P floor2
  notepad.exe "C:\Users\kim\Desktop\things to do.txt"
  notepad C:\Windows\Temp\setup.log
  notepad /p receipt.txt
  notepad++ -multiInst D:\Site\index.html
  wordpad minutes.rtf
  mspaint C:\Users\kim\Pictures\logo.bmp
  calc.exe
  copy C:\Build\ledger.exe C:\Temp\ledger-old.exe
  xcopy C:\Users\kim\Downloads\planner.exe D:\Installers /y
  comp C:\Build\ledger.dll C:\Apps\Ledger\ledger.dll
  attrib -r C:\Apps\Ledger\ledger.exe
  sigcheck C:\Windows\Temp\update.exe
  certutil -hashfile C:\Users\kim\Downloads\planner.exe SHA256
  taskkill /im teams.exe /t
  7z a C:\Temp\tools.zip C:\Tools\stock.exe C:\Tools\stock.dll
  cl /Fe:C:\Build\parser.exe C:\Source\parser.c
  upx -t C:\Build\parser.exe
  strings C:\Windows\System32\calc.exe
  powercfg /requestsoverride process player.exe display
  osk
  magnify
  narrator
  sndvol
  psr /start /output C:\Temp\steps.zip
  wmplayer "D:\Music\morning.mp3"
  vlc --fullscreen E:\Films\launch.mp4
  explorer /select,C:\Users\kim\Documents\offer.pdf
  explorer \\files\projects
  explorer shell:startup
  wt -d D:\Source
  wsreset
  winword /n "C:\Users\kim\Documents\Offer 2.docx" /o ""
  excel /e C:\Users\kim\AppData\Local\Temp\export.csv
  powerpnt /s \\files\sales\kickoff.pptx
  outlook /recycle
  outlook /safe
  onenote /tsr
  msaccess D:\Stock\stock.accdb /compact
  acrord32 /t C:\Users\kim\Downloads\ticket.pdf
  chrome --profile-directory=Default https://mail.example.com/inbox
  chrome --type=renderer --lang=en-US --renderer-client-id=14
  firefox -private-window http://10.1.0.15:8080/status
  msedge --no-startup-window --win-session-start
  teams --system-initiated
  onedrive /background
  zoom --url=https://meet.example.com/j/555
  msiexec /x {6F1B7C2E-41D0-4B8A-9E55-0A3C9D2E7F10} /qn
  msiexec /i \\files\software\reader.msi /qb /l*v C:\Windows\Temp\reader.log
  msiexec /fa ledger.msi
  setup.exe /configure office.xml
  vc_redist.x64.exe /install /quiet /norestart
  winget install --id Git.Git -e
  winget list
  winget uninstall "Old Viewer"
  winget source update
  choco install 7zip -y
  choco upgrade all --noop
  choco uninstall vlc
  choco info nodejs
  choco pin add --name firefox
  scoop install ripgrep
  scoop bucket add extras
  scoop cleanup *
  nuget restore Ledger.sln
  vcpkg install zlib:x64-windows
  pip list --user
  pip download numpy -d wheels
  pipx run black .
  conda activate analysis
  conda env create -f environment.yml
  npm install --save-dev typescript
  npm test
  npx prettier --write src
  yarn add react
  nvm use 20
  git fetch --all --prune
  git checkout -b fix/rounding
  git diff --stat HEAD~1
  git push origin main
  git config --global core.autocrlf true
  git add .
  git stash pop
  git rev-parse --show-toplevel
  gh pr create --fill
  svn update D:\Source\ledger
  msbuild Ledger.sln /p:Configuration=Debug /m
  devenv Ledger.sln /rebuild
  cl /nologo /c /O2 parser.cpp
  link /out:parser.exe parser.obj kernel32.lib
  dumpbin /exports C:\Build\ledger.dll
  nmake /f Makefile.win clean
  cmake -S . -B build -G Ninja
  cmake --build build --target install
  dotnet test --no-build
  dotnet publish -c Release -o C:\inetpub\shop
  dotnet C:\Apps\Ledger\Ledger.dll --urls http://localhost:5000
  ngen update
  gacutil /l Ledger.Core
  sn -T Ledger.Core.dll
  signtool sign /a /fd SHA256 C:\Build\setup.exe
  javac -d out src\Main.java
  java -Xmx2g -jar C:\Apps\stock.jar
  mvn -q package
  gradle assemble
  cargo build --release
  rustup update stable
  go vet ./...
  php artisan migrate
  ruby bin\rails server
  adb devices
  code --install-extension ms-python.python
  docker build -t ledger:test .
  docker logs --tail 50 ledger
  docker run --rm -p 8080:80 nginx
  kubectl describe node worker-2
  helm upgrade ledger charts\ledger
  terraform plan -out plan.bin
  aws s3 ls
  az login --use-device-code
  az vm start --resource-group test --name build
  gcloud config list
  vagrant up
  vboxmanage list vms
  wsl --shutdown
  wsl --set-default Debian
  sqlcmd -S db1 -E -i D:\Sql\reindex.sql -o D:\Sql\reindex.out
  bcp Stock.dbo.Items in items.dat -T -c
  mysql -u reader -D stock -e "show tables"
  psql -h localhost -l
  sqlite3 notes.db .schema
  redis-cli ping
  openssl x509 -in web.pem -noout -dates
  gpg --verify release.zip.sig
  jq -r .name package.json
  rg --files-with-matches invoice
  magick mogrify -resize 50% *.png
  ffprobe -hide_banner clip.mkv
  exiftool C:\Users\kim\Pictures\beach.jpg
  tesseract scan.tif scan -l eng
  pdflatex thesis.tex
  wbadmin get status
  vssadmin list writers
  dfsrdiag backlog /rgname:Shares /rfname:Sales
  repadmin /replsummary
  dcdiag /q
  dnscmd /clearcache
  nlbmgr
  winrm get winrm/config/client
  mpcmdrun -SignatureUpdate
  mpcmdrun -Scan -ScanType 1
  conhost 0xffffffff -ForceV1
  werfault -u -p 4312 -s 220
  ledger.exe
  ledger.exe /open C:\Users\kim\Documents\2024.ldg
  stock.exe --config C:\ProgramData\Stock\stock.json --verbose
  scanner.exe -source feeder -out C:\Users\Public\Documents\scan.pdf
  updater.exe /check /silent
  labelprint.exe -file \\files\labels\box.lbl -copies 2
  viewer.exe https://intranet.example.com/plans/floor.dwg
  convertor.exe input.xml output.json
  backup.exe --job Documents --target E:\Backups

cmd: |
  dir /a
  dir /w /p C:\Windows
  dir /t:w /o:-d E:\Backups
  dir \\files\projects
  dir "C:\Program Files" /ad
  dir /b *.csv > list.txt
  dir %USERPROFILE%\Desktop
  dir /x C:\
  cd ..
  cd \
  cd %TEMP%
  chdir /d E:\Work
  md build
  md "D:\Shares\New starters"
  rd /s /q obj
  rd empty
  del old.txt
  del /f /s /q %TEMP%\cache\*
  erase D:\Exports\*.bak
  copy nul empty.txt
  copy a.txt + b.txt both.txt
  copy /v \\files\templates\letter.dotx %APPDATA%\Microsoft\Templates
  copy C:\Build\ledger.dll C:\Apps\Ledger\ledger.dll
  move /y *.log old
  move report.xlsx \\files\sales
  ren *.jpeg *.jpg
  rename "New folder" Receipts
  mklink /d C:\Work D:\Source
  mklink /j current release-12
  type nul > ready.flag
  type version.txt
  type C:\Windows\win.ini
  type service.log | find /c "started"
  echo.
  echo off
  echo hello
  echo %CD%
  echo %ERRORLEVEL%
  echo %TIME% > C:\Windows\Temp\last-run.txt
  echo y | chkdsk E: /x
  echo The file was sent | clip
  set /a total=12*4
  set /p answer=Go on?
  set PATH=%PATH%;C:\Tools
  set NODE_ENV=production && npm start
  setlocal enabledelayedexpansion
  endlocal
  path
  prompt $p$g
  verify on
  break
  rem nothing to do
  exit
  exit /b 1
  time
  ftype txtfile
  assoc | more
  color
  title Stock import
  pushd \\files\projects
  popd
  start .
  start notepad
  start /wait setup.exe /s
  start /min "" C:\Apps\Ledger\ledger.exe
  start ms-settings:display
  start "" C:\Users\kim\Downloads\ticket.pdf
  call npm run lint
  call "C:\Program Files\Build Tools\vcvars64.bat"
  call venv\Scripts\activate.bat
  C:\Scripts\map-drives.cmd
  "C:\Program Files\Ledger\export.bat" monthly
  \\files\netlogon\logon.bat
  gradlew.bat clean
  if not exist out mkdir out
  if errorlevel 1 echo failed
  if "%1"=="" goto usage
  if defined CI (echo quiet) else (echo loud)
  for /l %i in (1,1,5) do echo %i
  for /d %d in (D:\Shares\*) do @echo %d
  for /f "tokens=1,2 delims=," %a in (prices.csv) do echo %a %b
  for /r %f in (*.tmp) do del "%f"
  ping -n 1 files > nul && echo up || echo down
  ipconfig | findstr IPv4
  sc query Shop | find "RUNNING"
  tasklist | find /i "ledger.exe"
  sort < names.txt > sorted.txt
  git pull & git status
  cd /d C:\Apps\Stock && stock.exe --import 1> import.log 2>&1
  net stop spooler && net start spooler
  ver > nul

powershell: |
  Get-Alias
  Get-History
  Get-Host
  Get-Variable -Name PWD
  Get-Verb
  Get-Member -InputObject (Get-Date)
  Get-Help about_Splatting -Full
  Update-Help -ErrorAction Ignore
  Get-ExecutionPolicy -List
  Get-PSDrive -PSProvider FileSystem
  Get-PSRepository
  Find-Module Pester
  Install-Module PSScriptAnalyzer -Scope CurrentUser -Force
  Import-Module WebAdministration
  Update-Module Az
  Remove-Module Ledger
  Invoke-Pester -Path .\tests -Output Detailed
  Invoke-ScriptAnalyzer .\deploy.ps1
  .\build.ps1 -Configuration Release
  & 'C:\Program Files\Ledger\export.ps1' -Month 6
  . $PROFILE
  cd ~
  cat .\README.md
  gci -r *.md
  dir | sort Length -desc | select -first 10
  echo $env:TEMP
  $env:Path -split ';'
  $env:LANG = 'en_GB'
  $total = 0; 1..10 | ForEach-Object { $total += $_ }; $total
  1..3 | % { "Line $_" }
  'Hello, world'.ToUpper()
  "{0:N2}" -f 1234.5
  [datetime]::Now.AddDays(-7).ToString('s')
  [guid]::NewGuid()
  [Environment]::Is64BitProcess
  [Environment]::SetEnvironmentVariable('EDITOR', 'code', 'User')
  [System.IO.Path]::GetTempPath()
  [System.IO.File]::ReadAllLines('D:\Exports\items.txt').Count
  [System.Text.Encoding]::UTF8.GetByteCount('size')
  [Console]::OutputEncoding = [Text.Encoding]::UTF8
  [int]'42' + 1
  New-Object -TypeName System.Version -ArgumentList 1, 2
  (New-Object -ComObject WScript.Network).SetDefaultPrinter('Floor 2')
  Add-Type -AssemblyName System.Windows.Forms; [System.Windows.Forms.MessageBox]::Show('Saved')
  [pscustomobject]@{ Name = 'Pens'; Count = 4 } | ConvertTo-Json -Compress
  New-Guid
  New-TimeSpan -Start 2024-01-01 -End (Get-Date)
  New-TemporaryFile
  New-Item notes.txt -ItemType File -Value 'first line'
  New-Item -Path HKCU:\Software\Ledger -Force | Out-Null
  New-ItemProperty -Path HKCU:\Software\Ledger -Name Theme -Value dark -PropertyType String
  Set-ItemProperty HKCU:\Software\Ledger -Name Zoom -Value 120
  Get-ItemPropertyValue HKLM:\Software\Ledger -Name Version
  Remove-ItemProperty HKCU:\Software\Ledger -Name Recent
  New-PSDrive -Name P -PSProvider FileSystem -Root \\files\projects
  Set-Alias ll Get-ChildItem
  Set-Clipboard -Value 'order 1182'
  Set-TimeZone -Id 'GMT Standard Time'
  Set-Culture en-GB
  Set-PSReadLineOption -EditMode Emacs
  Set-StrictMode -Version Latest
  Push-Location C:\Apps; Pop-Location
  Resolve-Path ..\docs
  Split-Path C:\Users\kim\Documents\offer.pdf -Leaf
  Join-Path $HOME Downloads
  Test-Path $env:APPDATA\Ledger -PathType Container
  Get-Item .\setup.exe | Format-List *
  Get-ChildItem -Path E:\Photos -Recurse -File | Measure-Object -Property Length -Sum
  Get-ChildItem C:\Windows\Temp | Where-Object LastWriteTime -lt (Get-Date).AddDays(-30) | Remove-Item -WhatIf
  Get-ChildItem *.jpeg | Rename-Item -NewName { $_.Name -replace 'jpeg', 'jpg' }
  Get-ChildItem Cert:\LocalMachine\My | Select-Object Subject, NotAfter
  Get-Content .\service.log -Wait
  Get-Content names.txt | Sort-Object -Unique | Set-Content names.txt
  (Get-Content web.config -Raw).Replace('test', 'live') | Out-File web.config -Encoding utf8
  Add-Content -Path C:\ProgramData\Stock\runs.log -Value (Get-Date)
  Clear-Content .\debug.log
  Copy-Item -Path .\dist\* -Destination \\web1\site -Recurse
  Copy-Item C:\Users\kim\Downloads\handbook.pdf $env:USERPROFILE\Desktop
  Move-Item *.csv .\done -Force
  Remove-Item -Recurse -Force .\node_modules
  Compress-Archive -Path .\site -DestinationPath site.zip -Update
  Expand-Archive -LiteralPath tools.zip -DestinationPath C:\Tools -Force
  Compare-Object (Get-Content a.txt) (Get-Content b.txt)
  Select-Xml -Path app.config -XPath //add
  Import-Csv staff.csv -Delimiter ';' | Group-Object Team | Format-Table Name, Count
  Import-Clixml settings.xml
  ConvertTo-Html -Title Stock -Body 'All counted' | Out-File stock.html
  ConvertFrom-StringData 'colour = green'
  Measure-Command { .\import.ps1 }
  Out-Printer -InputObject 'Test page'
  Tee-Object -FilePath out.txt -InputObject ready
  Read-Host -Prompt 'Order number'
  Write-Host 'Finished' -ForegroundColor Green
  Write-Warning 'The disk is nearly full'
  Write-Progress -Activity Copying -PercentComplete 40
  Write-EventLog -LogName Application -Source Ledger -EventId 1 -Message Started
  Start-Transcript -Path C:\Logs\session.txt -Append
  Stop-Transcript
  Start-Sleep -Milliseconds 250
  Start-Job -ScriptBlock { Get-Date } | Wait-Job | Receive-Job
  Start-Process https://help.example.com
  Start-Process -FilePath .\setup.exe -ArgumentList '/quiet' -Wait -PassThru
  Stop-Process -Name excel
  Wait-Process -Name setup -Timeout 300
  Get-Process -Name ledger | Select-Object CPU, WorkingSet
  Get-Service | Where-Object { $_.Status -eq 'Stopped' -and $_.StartType -eq 'Automatic' }
  Start-Service W32Time
  Stop-Service -Name Fax -PassThru
  Set-Service -Name Shop -StartupType Automatic
  Restart-Computer -Confirm
  Get-ScheduledTaskInfo -TaskName 'Nightly export'
  Start-ScheduledTask -TaskName 'Nightly export'
  Get-WinEvent -LogName Application -MaxEvents 20
  Get-EventLog -LogName System -EntryType Error -Newest 10
  Get-Counter '\Memory\Available MBytes'
  Get-CimInstance Win32_BIOS
  Get-CimInstance -ClassName Win32_LogicalDisk -Filter 'DriveType = 3' | Select-Object DeviceID, FreeSpace
  Get-WmiObject -Class Win32_Printer | Select-Object Name
  Get-Disk
  Get-Partition -DiskNumber 0
  Get-PhysicalDisk | Get-StorageReliabilityCounter
  Optimize-Volume -DriveLetter D -ReTrim
  Repair-Volume -DriveLetter E -Scan
  Get-BitLockerVolume
  Get-Tpm
  Get-PnpDevice -Class Camera -Status OK
  Get-WindowsOptionalFeature -Online -FeatureName Microsoft-Hyper-V
  Install-WindowsFeature -Name Web-Server -IncludeManagementTools
  Get-AppxPackage *calculator*
  Add-AppxPackage -Path .\viewer.msix
  Get-Package -Name 'Ledger*'
  Update-MpSignature
  Start-MpScan -ScanType QuickScan
  Add-Printer -ConnectionName \\printers\floor2
  Get-PrintJob -PrinterName 'Floor 2' | Remove-PrintJob
  Clear-DnsClientCache
  Set-DnsClientServerAddress -InterfaceAlias Ethernet -ServerAddresses 10.1.0.2
  Restart-NetAdapter -Name Wi-Fi
  Test-NetConnection db1.example.com -Port 1433
  Invoke-WebRequest -Uri http://localhost:8080/health -UseBasicParsing
  (Invoke-WebRequest https://www.example.com -Method Head).StatusCode
  Invoke-RestMethod -Method Post -Uri https://chat.example.com/hooks/builds -Body $message -ContentType application/json
  Send-MailMessage -To desk@example.com -From stock@example.com -Subject 'Stock is low' -SmtpServer mail
  Get-VM | Where-Object State -eq Running
  Checkpoint-VM -Name Build -SnapshotName 'Before the update'
  Restart-WebAppPool Shop
  Get-Website
  Invoke-Sqlcmd -ServerInstance db1 -Query 'select top 5 * from items'
  Unlock-ADAccount -Identity kim
  Get-DhcpServerv4Scope
  Connect-AzAccount -UseDeviceAuthentication
  Get-AzVM -Status | Format-Wide
  Get-Mailbox -Identity desk | Get-MailboxStatistics
  if (Test-Path .\done.flag) { exit 0 } else { exit 1 }
  try { Import-Module Ledger -ErrorAction Stop } catch { Write-Error $_.Exception.Message }
  while (-not (Test-Path out.csv)) { Start-Sleep 5 }
  for ($i = 0; $i -lt 3; $i++) { Write-Output $i }
  switch ((Get-Date).DayOfWeek) { Monday { 'weekly' } default { 'daily' } }
  function Get-Square($number) { $number * $number }; Get-Square 7
  $ErrorActionPreference = 'Stop'; $ProgressPreference = 'SilentlyContinue'; .\install.ps1
  $items = @('pens', 'paper'); $items -join ', '
  & { Get-Date; Get-Location }
  exit $LASTEXITCODE

linux: |
  ls -lh --sort=size
  ls -R docs
  ls -d /etc/*.d
  ls -1 /tmp
  dir /opt
  tree -L 2 -a
  basename /var/log/syslog.1 .1
  dirname /opt/stock/bin/stock
  readlink -f /usr/bin/editor
  realpath --relative-to=/srv /srv/www/index.html
  mkdir -m 750 /var/lib/stock
  rmdir --ignore-fail-on-non-empty cache
  touch -c stamp
  mktemp -d
  cp -r templates/ site/
  cp --backup=numbered settings.ini /etc/stock/
  cp -u /home/kim/Documents/plan.odt /media/kim/stick
  mv -i draft.txt final.txt
  mv /var/spool/stock/new /var/spool/stock/done
  rm -r build dist
  rm -- -odd-name
  rm /tmp/stock.lock
  ln -s /opt/stock/bin/stock /usr/local/bin/stock
  unlink current
  rename 's/ /_/g' *.mp3
  install -d -o stock /run/stock
  truncate -s 0 debug.out
  fallocate -l 2G /swapfile
  sync
  chmod -R g+w shared
  chmod u+x scripts/release.sh
  chmod 600 config.toml
  chgrp staff /srv/shared
  chown kim: notes.md
  setfacl -m g:sales:rx /srv/reports
  getfacl /srv/reports
  lsattr /var/log
  umask
  cat README
  cat -n main.c
  cat /proc/loadavg
  cat /sys/class/power_supply/BAT0/capacity
  tac changes.txt
  nl -ba poem.txt
  more /usr/share/doc/bash/copyright
  less -S +G service.log
  head -c 100 image.png
  head -1 items.csv
  tail -n +2 items.csv
  tail -F /var/log/mail.log
  wc -w essay.txt
  sort -t : -k 3 -n table.txt
  sort -h sizes
  uniq -d words
  shuf -n 3 names.txt
  comm -12 monday tuesday
  join -t , left.csv right.csv
  paste -d ' ' first second
  cut -c 1-16 service.log
  tr -d '\r'
  expand -t 4 main.c
  fold -s -w 72 letter.txt
  fmt -u notes.txt
  column -t -s , items.csv
  pr -2 list.txt
  csplit book.txt /Chapter/ {*}
  od -An -tx1 header.bin
  hexdump -C -n 64 disk.img
  xxd firmware.bin
  strings -n 8 libstock.so
  cmp -s old new
  diff -rq site site.old
  sdiff left.txt right.txt
  patch -p1 -i fix.patch
  dos2unix import.csv
  aspell check letter.txt
  grep -i error /var/log/syslog
  grep -E '^[0-9]{4}-' -o dates.txt
  grep -v '^#' /etc/stock/stock.conf
  grep -l --include=*.py -r requests .
  egrep -w 'red|green' colours
  zgrep timeout /var/log/stock/stock.log.2.gz
  rg -t rust unwrap
  ag --ignore vendor FIXME
  sed -n 10,20p service.log
  sed -e 's/[[:space:]]*$//' -e '/^$/d' input.txt
  sed -i.bak '1d' items.csv
  awk '{ print $1, $NF }' access.log
  awk 'BEGIN { print 22 / 7 }'
  awk -F '\t' '$2 > 10' stock.tsv
  gawk -f totals.awk sales.txt
  jq '.items[] | .id' order.json
  yq .services compose.yaml
  xmllint --format feed.xml
  bc -l
  expr 7 + 5
  seq -w 1 12
  numfmt --to=iec 1048576
  printf '%05d\n' 42
  echo hello
  yes
  tee -a notes.txt
  find . -type d -empty
  find /var/tmp -atime +10 -delete
  find ~ -size +500M -ls
  find src -name '*.c' -newer Makefile
  find /srv/www -type f -exec chmod 644 {} +
  find . -maxdepth 1 -iname 'readme*' -print
  find /home/kim/Music -name '*.flac' -exec ls -l {} ;
  fd -e md
  locate -i handbook
  updatedb
  which make
  whereis gcc
  xargs -n 1 -a hosts.txt echo
  parallel gzip ::: a.log b.log
  watch -n 5 df -h
  stat -c %s video.mkv
  file -b --mime-type upload
  du -h --max-depth=1 /var
  ncdu /home
  df -i
  findmnt /boot
  blkid
  fdisk -l
  parted /dev/sdb print
  mkfs.ext4 -L spare /dev/sdc1
  fsck -n /dev/sdb1
  tune2fs -l /dev/sda2
  resize2fs /dev/vg0/home
  lvextend -L +10G /dev/vg0/home
  vgs
  mdadm --detail /dev/md0
  smartctl -H /dev/sda
  hdparm -t /dev/sda
  fstrim -av
  btrfs subvolume list /
  zfs list -t snapshot
  zpool scrub tank
  swapon --show
  mount -a
  mount -t nfs files:/export/media /mnt/media
  eject /dev/sr0
  dd if=debian.iso of=/dev/sdc bs=4M status=progress
  tar -cf photos.tar photos
  tar --list --file release.tar.xz
  tar xvf /tmp/fonts.tgz --strip-components=1
  gunzip dump.sql.gz
  bzip2 -9 old.log
  zstd -d image.raw.zst
  zcat access.log.3.gz
  zip -j letters.zip a.pdf b.pdf
  unzip -l bundle.zip
  7z e drawings.7z
  cpio -it -F initrd.cpio
  ar t libstock.a
  sha1sum -c SUMS
  b2sum release.tar
  cksum items.csv
  base64 logo.png
  gpg --list-keys
  gpg --detach-sign release.tar.gz
  openssl rand -hex 16
  openssl req -new -key web.key -out web.csr
  openssl x509 -noout -enddate -in /etc/ssl/certs/web.pem
  ssh-add -l
  ssh-keygen -R old.example.com
  ssh -T git@code.example.com
  scp slides.pdf kim@files.example.com:talks/
  sftp kim@10.2.0.8
  rsync -avz --exclude .git site/ web1:/srv/www/
  rsync -n -r /home/kim/Pictures /mnt/backup
  restic snapshots
  borg prune --keep-daily 7 /mnt/backup/borg
  curl -I http://127.0.0.1:9000/
  curl -sS -H 'Accept: application/json' https://api.example.com/v2/items
  curl --retry 3 -O https://mirror.example.org/pub/handbook.pdf
  curl -X PUT --data '{"count": 3}' http://10.2.0.12:8080/items/7
  wget -c https://mirror.example.org/images/server.iso
  wget -O forecast.xml https://weather.example.com/feed
  http GET localhost:8000/items
  lynx -dump https://www.example.com
  ping -i 2 -c 5 files.example.com
  traceroute -n 192.0.2.10
  mtr --report www.example.com
  host mail.example.com
  dig @10.2.0.2 example.com MX
  whois example.com
  ip addr add 10.2.0.40/24 dev eth1
  ip -s link
  ip route get 10.2.0.1
  ethtool eth0
  nmcli device wifi list
  nmcli connection up Office
  iw dev wlan0 link
  resolvectl flush-caches
  dhclient -r
  iperf3 -c 10.2.0.9 -t 10
  wg show
  ufw status verbose
  firewall-cmd --reload
  bluetoothctl devices
  systemctl restart stock.service
  systemctl list-timers --all
  systemctl is-active --quiet postgresql
  systemctl daemon-reload
  systemctl --user status pipewire
  systemctl --failed
  service cups restart
  systemd-analyze blame
  journalctl -b -p err
  journalctl -f -n 100
  journalctl --disk-usage
  dmesg -T --level=warn
  logger -t stock 'The import has started'
  loginctl lock-session
  hostnamectl set-hostname till-3
  localectl status
  chronyc tracking
  hwclock --show
  date +%s
  date -d 'next friday'
  shutdown -r +5
  reboot
  kill 2210
  pkill -HUP rsyslogd
  killall -q firefox
  pgrep -c nginx
  pidof postgres
  renice 10 -p 3301
  pstree -p
  htop -d 20
  iotop -o
  iostat -x 2 3
  mpstat -P ALL
  sar -r
  lsof /mnt/usb
  fuser -v /var/lock/stock
  lscpu
  lspci -k
  lsusb -t
  lsmod
  modinfo e1000e
  sensors
  acpi -b
  nvidia-smi
  udevadm settle
  sysctl vm.swappiness
  ldconfig -p
  update-grub
  update-initramfs -u
  locale-gen en_GB.UTF-8
  fc-cache -f
  apt search editor
  apt list --upgradable
  apt-get -y upgrade
  apt-get install --no-install-recommends imagemagick
  apt autoremove --purge
  apt-cache policy nginx
  apt-mark hold postgresql
  dpkg -L coreutils
  dpkg-reconfigure tzdata
  dnf install -y git
  dnf history
  yum clean all
  rpm -qi bash
  rpm -Uvh stock-2.1.rpm
  zypper refresh
  pacman -Syu
  pacman -Qe
  apk add --no-cache tzdata
  flatpak update
  snap list
  brew outdated
  nix-env -q
  pip install --user httpie
  pip freeze
  uv sync
  poetry lock
  conda list
  gem install bundler
  bundle exec rake test
  composer update
  npm run dev
  npm outdated
  yarn install --frozen-lockfile
  npx tsc --noEmit
  cargo fmt --check
  rustc main.rs
  go mod tidy
  go test ./...
  mvn clean verify
  gradle --stop
  javac Main.java
  java -cp lib/stock.jar stock.Main
  dotnet run
  php -l index.php
  ruby -w report.rb
  lua init.lua
  Rscript plot.R
  make install
  make -C docs html
  make clean
  cmake --preset release
  ninja -v
  meson setup builddir
  autoreconf -fi
  g++ -std=c++20 -g -o app app.cpp
  clang-format -i src/main.c
  ld -r a.o b.o -o both.o
  strip app
  nm -D libstock.so
  objdump -d app
  readelf -h app
  gdb --version
  valgrind --leak-check=full ./app
  perf stat ./app
  pkg-config --libs zlib
  shellcheck release.sh
  pytest -x -k totals
  ruff check src
  black --diff .
  git init
  git status -sb
  git add -p
  git commit --amend --no-edit
  git rebase -i origin/main
  git merge --no-ff feature/search
  git tag -a v2.1 -m 'Version 2.1'
  git clone --depth 1 https://code.example.com/tools/stock.git
  git -C /srv/www fetch origin
  git blame README.md
  git gc --auto
  gh issue list
  hg log -l 3
  svn commit -m 'Add the price list'
  docker images
  docker pull debian:stable
  docker run -d --name cache -p 6379:6379 redis
  docker stop cache
  docker system prune -f
  docker compose logs -f web
  docker inspect --format '{{.State.Status}}' web
  podman build -t stock .
  kubectl apply -f deployment.yaml
  kubectl logs -l app=stock --since=1h
  kubectl scale deployment stock --replicas=3
  helm list -A
  virsh list --all
  qemu-img info disk.qcow2
  lxc list
  vagrant halt
  terraform apply -auto-approve
  ansible-playbook -i inventory site.yml --check
  aws ec2 describe-regions --output text
  gcloud compute zones list
  az group list
  psql -U stock -f schema.sql
  pg_isready
  vacuumdb --all --analyze
  createdb scratch
  mysql -e 'show status'
  mysqladmin ping
  redis-cli info memory
  mongosh --quiet --eval 'db.stats()'
  sqlite3 notes.db 'select count(*) from notes'
  apachectl configtest
  a2ensite stock.conf
  nginx -s reload
  postqueue -p
  mail -s 'Stock is low' desk@example.com
  newaliases
  lpstat -t
  lpr -P floor2 invoice.pdf
  cancel -a
  vi /etc/stock/stock.conf
  vim -d old.yaml new.yaml
  nvim +42 src/main.rs
  emacs -nw todo.org
  nano -w /etc/motd
  code .
  tmux new -s work
  tmux attach
  screen -ls
  man 5 crontab
  info coreutils
  apropos archive
  tput cols
  stty size
  reset
  ffmpeg -ss 10 -i in.mkv -t 30 -c copy out.mkv
  mpv --no-video song.ogg
  sox take1.wav take1.flac
  mogrify -strip *.jpg
  identify photo.png
  optipng icon.png
  exiftool -DateTimeOriginal beach.jpg
  inkscape --export-type=pdf logo.svg
  gs -sDEVICE=pdfwrite -o small.pdf large.pdf
  pdfunite one.pdf two.pdf both.pdf
  libreoffice --headless --convert-to pdf letter.odt
  latexmk -pdf thesis
  dot -Tsvg graph.dot
  gnuplot chart.gp
  hugo --minify
  firefox https://wiki.example.com
  xrandr --output HDMI-1 --auto
  amixer set Master 50%
  gsettings get org.gnome.desktop.interface font-name
  notify-send 'The build has finished'
  stock --config /etc/stock/stock.toml serve
  report --from 2024-01-01 --to 2024-01-31 --output /tmp/january.csv
  indexer -q /srv/documents

sh: |
  cd -
  cd ~/projects/stock && make
  pushd /tmp > /dev/null; ls; popd
  alias ll='ls -l'
  type ls
  set -euo pipefail; ./run-tests
  export PATH="$HOME/bin:$PATH"
  unset DEBUG
  source ~/.profile
  . /etc/default/stock && stock check
  ulimit -n
  wait
  jobs -l
  :
  exit 1
  exec /opt/stock/bin/stock serve
  read -p 'Name: ' name
  echo $?
  echo $((6 * 7))
  echo "$PATH" | tr : '\n'
  echo 'colour=green' > settings.conf
  echo "Built on $(date)" | tee build.txt
  echo -n abc | md5sum
  echo 'scale=2; 10/3' | bc
  echo {a..e}.txt
  printf 'one\ntwo\n' | wc -l
  cat > hello.txt
  cat *.md | wc -w
  cat access.log | grep -v health | less
  cat list.txt | while read name; do mkdir -p "$name"; done
  cat /dev/null > debug.out
  ls | wc -l
  ls -l | grep '^d'
  ls *.csv 2>/dev/null || true
  ls -tr | tail -1 | xargs cat
  [ -e /run/stock.pid ] && echo running
  [ "$(date +%d)" = 01 ] && /opt/stock/bin/monthly
  [[ -n $CI ]] || make docs
  test -x /usr/sbin/anacron || run-parts /etc/cron.daily
  test -s errors.txt && mail -s Errors desk < errors.txt
  for i in 1 2 3; do echo $i; done
  for f in *.wav; do lame "$f"; done
  for d in */; do (cd "$d" && git pull); done
  for host in web1 web2; do ping -c 1 $host; done
  for n in $(seq 10); do touch part$n; done
  while sleep 60; do date; done
  until pg_isready -q; do sleep 1; done
  case "$1" in start) echo starting;; *) echo unknown;; esac
  if grep -q ready status.txt; then exit 0; fi
  if ! command -v jq >/dev/null; then echo 'jq is missing' >&2; fi
  sleep 5 && notify-send Tea &
  (cd docs; make html) > /tmp/docs.log 2>&1
  { date; uptime; } >> load.txt
  name=stock; echo "${name^^}"
  today=$(date +%Y%m%d); mkdir "reports/$today"
  count=`ls | wc -l`; echo $count
  TZ=Asia/Tokyo date
  LC_ALL=C sort words | uniq -c
  CC=clang make 2>&1 | tee make.log
  diff <(sort a.txt) <(sort b.txt)
  sort -k2 -nr scores | head -3
  grep -o 'id=[0-9]*' service.log | cut -d= -f2 | sort -u
  grep -rl old-name . | xargs sed -i 's/old-name/new-name/g'
  awk '{ print $9 }' access.log | sort | uniq -c
  sed 's/,/\t/g' items.csv > items.tsv
  tail -n 1000 stock.log | grep -ci warn
  head -n 5 items.csv | column -t
  find . -name '*.go' | xargs wc -l
  find . -type f -print0 | xargs -0 sha256sum > SUMS
  find /srv/uploads -mmin -60 | wc -l
  find . -name '*.orig' -exec mv {} /tmp/ \;
  find "$HOME" -name '.DS_Store' -type f 2> /dev/null
  du -sk * | sort -rn | head
  df -h | grep -v tmpfs
  free | awk '/Mem/ { print $3 / $2 }'
  ps -o rss= -p $$
  pgrep stock > /dev/null || systemctl start stock
  kill -USR1 $(cat /run/nginx.pid)
  dmesg | tail
  journalctl -u stock | grep -i fail
  dpkg -l | grep -i python
  apt-get update && apt-get install -y curl ca-certificates && rm -rf /var/lib/apt/lists/*
  tar cf - site | gzip -9 > site.tgz
  gzip -dc dump.sql.gz | psql scratch
  pg_dump stock | zstd > /var/backups/stock.sql.zst
  zcat *.gz | wc -c
  curl -s localhost:9100/metrics | grep -c '^node'
  curl -f http://localhost/ || exit 1
  curl -s https://api.example.com/rates | jq .EUR
  wget -qO- http://127.0.0.1:8080/version
  git log --format=%an | sort | uniq -c
  git diff --quiet || git commit -am 'Save the work'
  git branch --merged | grep -v main | xargs git branch -d
  docker ps -q | xargs docker stats --no-stream
  npm ci && npm run build
  make && make test
  mkdir -p ~/bin && cp tool ~/bin/
  cp settings.ini{,.old}
  mv report.pdf "report-$(date +%F).pdf"
  rm -f core.* *.o
  yes | head -n 3
  ./run.sh
  ./gradlew build --offline
  ~/bin/sync-notes --quiet
  /usr/local/bin/rotate-reports.sh 14
  /usr/lib/stock/cleanup >> /var/log/stock/cleanup.log 2>&1
  flock -n /run/lock/import.lock /opt/stock/bin/import
  nice -n 19 updatedb
  timeout 30 ./smoke-test
  env -i PATH=/usr/bin make

python: |
  -V
  main.py
  app.py --port 8000 --reload
  train.py --epochs 10 --data /srv/sets/flowers
  scripts/import_prices.py prices.xlsx
  C:\Scripts\merge_pdfs.py C:\Users\kim\Documents\scans
  /opt/stock/worker.py --queue mail
  -u jobs/nightly.py
  -m pip install -e .
  -m unittest discover
  -m mypy src
  -m jupyter lab
  -m timeit "sum(range(100))"
  -m compileall -q .
  -m calendar 2025
  -c "import numpy; print(numpy.__version__)"
  -c "import os; print(os.getcwd())"
  -c "import json, sys; print(json.load(sys.stdin)['name'])"
  -c "from pathlib import Path; print(len(list(Path().glob('*.csv'))))"
  -c "import uuid; print(uuid.uuid4())"
  -c "import time; time.sleep(2)"
  -c "print(open('VERSION').read().strip())"

perl: |
  -V:version
  Build.PL
  /usr/bin/dpkg-buildflags --get CFLAGS
  bin/totals.pl sales.txt
  -w t/basic.t
  -MJSON -e 'print $JSON::VERSION'
  -le 'print for 1..5'
  -lane 'print $F[2]' table.txt
  -pe 's/\r$//' import.csv
  -e 'use POSIX; print strftime("%F", gmtime)'

node: |
  index.js
  dist/main.js --port 3000
  --watch app.mjs
  --max-old-space-size=4096 node_modules/.bin/webpack
  /usr/lib/node_modules/npm/bin/npm-cli.js install
  C:\Apps\Stock\service.js
  scripts/postinstall.js
  -e "console.log(process.arch)"
  -e "require('fs').mkdirSync('out', { recursive: true })"
  -p "1 + 1"

windows_script: |
  logon.vbs
  C:\Scripts\clean-profile.vbs /quiet
  "C:\Program Files\Microsoft Office\Office16\ospp.vbs" /dstatus
  //nologo C:\Windows\System32\Printing_Admin_Scripts\en-US\prnmngr.vbs -l
  //nologo C:\Windows\System32\winrm.vbs get winrm/config
  //h:cscript //s
  //b \\files\scripts\inventory.js
  C:\Users\kim\Documents\rename-scans.vbs E:\Scans

# What harmless programs do in a sandbox: the kind of event, its target and, after two spaces, its detail.
acts: |
  file_create C:\Users\kim\AppData\Roaming\Planner\settings.json
  file_create C:\Users\kim\AppData\Roaming\Planner\recent.xml
  file_create C:\Users\kim\AppData\Local\Viewer\cache\index.dat
  file_create C:\Users\kim\AppData\Local\Viewer\logs\viewer.log
  file_create C:\Users\kim\AppData\Local\Temp\setup.log
  file_create C:\Users\kim\AppData\Local\Temp\is-7Q2.tmp\helper.dll
  file_create C:\Users\kim\AppData\Local\Temp\unpacked\setup.exe
  file_create C:\Users\kim\AppData\Local\Temp\print.tmp
  file_create C:\Users\kim\AppData\Local\Programs\Planner\planner.exe
  file_create C:\Users\kim\AppData\Roaming\Microsoft\Windows\Recent\minutes.lnk
  file_create C:\Users\kim\Desktop\Planner.lnk
  file_create C:\Users\kim\Documents\export.txt
  file_create C:\Users\Public\Documents\manual.pdf
  file_create C:\ProgramData\Planner\licence.dat
  file_create C:\ProgramData\Planner\config.ini
  file_create C:\Program Files\Planner\uninstall.exe
  file_create C:\Windows\Temp\install.log
  file_create /home/kim/.config/planner/settings.conf
  file_create /tmp/planner.lock
  registry_set HKCU\Software\Planner\WindowSize
  registry_set HKCU\Software\Microsoft\Windows\CurrentVersion\Explorer\RecentDocs\MRUListEx
  registry_set HKCU\Software\Microsoft\Windows\CurrentVersion\Internet Settings\ZoneMap\AutoDetect
  registry_set HKCU\Software\Microsoft\Windows\CurrentVersion\Internet Settings\ZoneMap\ProxyBypass
  registry_set HKCU\Software\Microsoft\Windows\CurrentVersion\Internet Settings\5.0\Cache\Content\CachePrefix
  registry_set HKCU\Software\Classes\Local Settings\MuiCache\LanguageList
  registry_set HKLM\Software\Microsoft\Windows\CurrentVersion\Uninstall\Planner\DisplayName
  registry_set HKLM\Software\Microsoft\Tracing\planner_RASAPI32\EnableFileTracing
  dns_query updates.example.com
  dns_query www.example.org
  dns_query ocsp.example.net
  dns_query ctldl.windowsupdate.com
  network_connect 192.0.2.80  80
  network_connect 198.51.100.43  443
  network_connect 10.0.2.3  53
