# The kinds of program and of folder that Vedette's code asks about. An indicator names its own, since it is about one act.
#
# A kind of program is a list of patterns, separated by spaces, for a whole name in lower case and without `.exe`. `+KIND`
# takes in another kind.
programs:
  powershell: powershell(_ise)? pwsh
  windows_shell: cmd +powershell
  unix_shell: (a|ba|c|da|fi|k|rba|tc|z)?sh
  shell: +windows_shell +unix_shell
  scripting_language: (pythonw?|pypy)[\d.]*w? py perl[\d.]* ruby[\d.]*
  # Their first argument is often a script that says whose work they do.
  interpreter: +shell +scripting_language [wc]script
  # On Windows, implants run in these, and hand each command to a new shell.
  implant_host: +scripting_language powershell(_ise)? pwsh wscript mshta rundll32 regsvr32
  # They run other people's code, so their own name says nothing of what they do.
  runs_code: >-
    +interpreter +implant_host busybox wsl osascript (php|lua|tclsh)[\d.]* node(js)? deno bun javaw? dotnet rscript autoit3
    autohotkey msbuild dllhost svchost wsmprovhost wmiprvse scrcons wmic netsh diskshadow ntdsutil sqlcmd psql mysql

  # They connect to wherever they are told to.
  fetches: +tool wget nc(at)? netcat socat ssh scp s?ftp tftp telnet rsync rclone git openssl nslookup dig ping nmap

  # What is piped into these is run, now or later.
  runs_its_input: +shell iex invoke-expression crontab at batch

  # What these are asked to run shows its own signs when it starts.
  elevator: sudo doas
  # They start everything on a host. Each of their children begins a tree of its own and inherits nothing.
  session_root: >-
    system smss wininit winlogon services svchost explorer userinit sihost runtimebroker taskhostw wmiprvse init systemd
    kthreadd sshd sshd-session crond? atd launchd gnome-shell containerd-shim-runc-v2 conmon
  # They run tasks and WMI's scripts.
  task_runner: taskeng taskhost scrcons
  # A person works below these.
  session: sshd(-session)? login su tmux.* screen explorer windowsterminal gnome-shell
  # What these start is no job of their own.
  starts_anything: +runs_code +session_root +task_runner +elevator su ssh (python|perl|ruby|php|node|java)\S*
  # Installed, but what they start is a user's unit, hook or session.
  starts_others_work: systemd git sftp-server
  # They do what a document, a web page or a request tells them to, so being installed says nothing for their children.
  takes_orders: >-
    winword excel powerpnt outlook msaccess mspub onenote visio eqnedt32 soffice.* acro(rd32|bat) foxit.* thunderbird
    chrom(e|ium) msedge firefox.* iexplore opera brave 7z.* winrar winzip.* javaw? node php.* httpd apache2 nginx tomcat.*
    w3wp umworkerprocess sqlservr mysqld mariadbd postgres redis-server mongod autoit3.* autohotkey.*
  unix_package_manager: dpkg apt(-get|itude)? rpm dnf.* yum zypper pacman apk
  package_manager: +unix_package_manager msiexec \w+setup tiworker compattelrunner
  # They write whatever an archive, a repository, a package or another computer holds.
  unpacker: 7z\w{0,2} (un|win)?rar (un|win|pea|bandi|nana)?zip(32|64)? (bsd|g)?tar cpio unar
  fills_trees: >-
    +unpacker +unix_package_manager git hg svn tortoise\w+ p4 pip[\d.]* uv (micro)?mamba conda p?npm yarn cargo go nuget
    winget choco cmake robocopy rsync rclone restic unison syncthing (mega|freefile)sync (one|google|icloud)drive(fs)? dropbox
    (next|own)cloud
  # A person copies trees and empties the recycle bin with these.
  file_manager: explorer nautilus dolphin nemo thunar totalcmd(64)?
  language_runtime: +scripting_language node(js)? deno bun javaw? dotnet php[\d.]*

  # Two incidents that both have one of these are not linked by it: administrators' tools, and names that anybody would pick.
  everybodys: >-
    +runs_code +fetches +unpacker psexec(64|\.c)? psexesvc paexec ps(kill|list|info|service|loggedon)(64)? procdump(64)?
    proc(exp|mon)(64)? autorunsc?(64)? (tcpview|sdelete|handle|accesschk|adexplorer|sysmon)(64)? putty plink pscp winscp
    filezilla notepad(\+\+)? wireshark tshark anydesk teamviewer\w* advanced_ip_scanner\w* ansiballz_\w+
  plainly_named: >-
    setup (un)?install(er)? updater? upgrade test temp tmp script run(ner)? start(up)? launch(er)? main index init agent client
    server service host app(lication)? program tool file new logon login backup deploy build config(ure)? check clean(up)?
    job task sync helper payload shell
  script_ending: ps1 psm1 bat cmd vbs vbe js jse wsf hta sh py pl

  # The rest are about a sandbox's guest.
  # They run from the guest's start on, so none of them is the sample.
  resident: lsass services svchost explorer winlogon wininit csrss smss dwm taskhost taskhostw spoolsv wmiprvse dllhost sihost system
  # Windows starts these beside any program.
  attendant: werfault wermgr dw20 dwwin conhost splwow64 consent
  # They start programs on another's behalf.
  broker: +task_runner wmiprvse taskhostw svchost services explorer dllhost mmc wsmprovhost runtimebroker sihost
  # What a sample would have a broker start. A guest rarely does so by itself.
  tool: >-
    cmd powershell pwsh wscript cscript mshta regsvr32 rundll32 msbuild installutil regasm regsvcs certutil bitsadmin curl
    vssadmin wbadmin bcdedit wmic reg schtasks net net1 netsh taskkill wevtutil forfiles cmstp msiexec eqnedt32 fodhelper
    computerdefaults eventvwr sdclt
  library_host: rundll32 regsvr32 control odbcconf loader loader_x64 regasm regsvcs installutil
  script_host: wscript cscript mshta powershell pwsh hh
  document_host: winword excel powerpnt mspub msaccess onenote visio wordview eqnedt32 acrord32 acrobat foxitreader hwp wordpad
  browser: iexplore chrome msedge firefox opera brave microsoftedge microsoftedgecp msedgewebview2 acrocef rdrcef outlook thunderbird
  archiver: winrar 7zfm 7zg 7z
  installs_services: +unix_package_manager systemctl update-rc\.d
  # They only pass a launch on.
  wrapper: +elevator env timeout nohup strace stap xdg-open xterm gnome-terminal openwith
  # A sandbox opens a sample with one of these.
  opener: +library_host +script_host +document_host +browser +archiver +wrapper msiexec
  opens_or_runs: +opener +interpreter javaw? node autoit3 dpkg xpsrchvw

# A kind of folder is a list of patterns for the start of a path, in lower case and with forward slashes. Only an administrator
# can write to any of them. Sensors do not say at a start whether a program is signed.
folders:
  # The system's own tools, which run whatever anybody tells them to.
  system: ['.:/windows/(system32|syswow64|winsxs)/', '/(usr|bin|sbin)/']
  # Products, which do their own work.
  product:
    - '.:/(program files( \((x86|arm)\))?|windowsazure|packages/plugins|windows/ccm(cache)?|programdata/microsoft/windows defender[^/]*)/'
    - '/(usr/(lib\w*|share)|lib\w*|opt|snap)/'
  # Products, and the scripts that their packages leave with the system.
  installed: [+product, '/(var/lib/dpkg|etc/(cron\.\w+ly|init\.d|update-motd\.d))/']
  # A program here is no evidence in itself: its path and hash name no attacker.
  common: [+system, +product, '.:/windows/(microsoft\.net/|[^/]+$)']
