# Defence evasion that turns a protection or a record off.
tactic: defense_evasion
indicators:
  - name: defender_disabled
    says: turned off or blinded Microsoft Defender
    attack: T1685
    grade: strong
    blatant: true
    changes: true
    example: powershell Set-MpPreference -DisableRealtimeMonitoring $true
    when:
      - command: '(set|add)-mppreference.* -(disable\w+|exclusion\w+|drtm|dbm|dscrptsc|dbaf|\w+defaultaction)|\bmpcmdrun\b.*-removedefinitions|(disable-feature|(uninstall|disable)-windows\w*feature).*defender|msft_mppreference.*call (add|set)'
      - command: ['\breg (add|delete)|-item(property)?\b|schtasks.*/(disable|delete)', 'windows defender']
      - {registry: '/windows defender/(.*/)?(disable\w+|tamperprotection|exclusions/.+)$', unless_program: 'msmpeng|svchost|mpcmdrun|securityhealthservice|mssense|tiworker|services|omadmclient|mpdefendercoreservice'}
      - command: '^systemsettingsadminflows defender \w+ 1'
      - command: '\b(dcontrol|defendercontrol|defender-?remover|defendnot|disable-?defender)\b'
      - command: '^(del|erase|rd|rmdir|ren|move|takeown|remove-item|mklink) .*(/windows defender/(platform|definition updates)|/msmpeng\b|/wd(filter|boot)\.sys)'
      - command: ['\breg add|-itemproperty', '/services/(windefend|wdfilter|wdboot|wdnissvc|wdnisdrv|sense|securityhealthservice)\b']
      - command: ['msft_mppreference', '\b(exclusion|disable)\w+ ?=']
      - command: '^mdatp config real-time-protection .*disabled'
  - name: security_tool_stopped
    says: stopped or removed a security or logging tool
    attack: T1685
    grade: strong
    example: sc stop Sysmon64
    when:
      - command: '\b(net1? stop|sc (stop|delete|config|pause)|(stop|set|remove)-service|taskkill|stop-process|pskill|pssuspend|pkill|killall|systemctl (stop|disable|mask))\b[^|;&]*\b(sysmon\w*|windefend|msmpeng|sense|wdnissvc|eventlog|mpssvc|wscsvc|sophos\w*|mcafee\w*|symantec\w*|csfalcon\w*|falcon-sensor|carbonblack|cbdaemon|sentinel\w*|cylance\w*|auditd|wazuh\w*|osquery\w*)\b'
      - command: '\bfltmc unload|\bsysmon(64)? [-/]u\b|\bservice auditd stop|\bauditctl (-d$|-e ?0|-a (never,task|task,never))'
      - command:
          - &stops '^(net1? stop|sc (stop|delete|config)|(stop|set)-service|taskkill|stop-process|pskill|pkill|killall|wmic (process|service) .*\b(delete|terminate|stopservice|changestartmode))\b'
          - '\b(avp|kavfs\w*|klnagent|kaspersky\w*|ekrn|egui|bdagent|vsserv|epsecurityservice|bitdefender\w*|ntrtscan|tmlisten|tmbmserver|pccntmon|ds_agent|mbam\w*|malwarebytes\w*|savservice|sepmasterservice|ccsvchst|smcservice|mcshield|masvc|mfe\w{3,}|wrsa|wrsvc|avast\w*|avgsvc|avguard|360(tray|sd|safe)|zhudongfangyu|hipstray|qqpcrtp)\b'
      - command: [*stops, '\b(cyserver|cyveraservice|cortex\w*|xagt|csagent|crowdstrike\w*|cbdefense|repmgr64|elastic-?endpoint|huntress\w*|mssense|securityhealth\w+|mpdefendercoreservice|wdavdaemon|falcond?|falco|tetragon|ossec\w*)\b']
      - command: ['^wmic product .*\buninstall\b', 'anti-?virus|endpoint (security|protection)|sophos|\beset\b|kaspersky|symantec|mcafee|trend micro|malwarebytes|webroot|bitdefender|sentinel|crowdstrike|cylance|\b(avg|avast|avira|norton|f-secure|carbon black|cortex xdr|security (agent|client))\b']
      # The agents with which cloud providers watch their customers' servers.
      - command: '^(pkill|killall|systemctl (stop|disable)|service|rm) .*\b(aliyundun\w*|aliyun-service|aegis|ydservice|ydlive|yunjing|bcm-agent|hostguard)\b'
      - command: '/(aegis|yunjing)/\S*uninst\w*\.sh'
  - name: security_tool_blinded
    says: cut a security tool off from the network, or ran a program made to kill one
    attack: T1685
    grade: strong
    example: netsh advfirewall firewall add rule name=a dir=out action=block program=C:\a\MsSense.exe
    when:
      - command: ['action[= ]block|\bnew-netqospolicy|image file execution options|pendingfilerenameoperations', '\b(msmpeng|mssense|sense(ir|cncproxy)|windefend|sysmon(64)?|sentinelagent|csfalcon\w*|cylancesvc|elastic-(agent|endpoint)|sophos\w*|ekrn)\b']
      - command: '\b(edr-?(silencer|sandblast|killshifter|killer|freeze|prison)|aukill|realblindingedr|truesightkiller|killav|avkiller)\b'
      - command: '^sc create .*\b(rtcore64|gdrv|dbutil_2_3|procexp\d*|zam(guard)?64|aswarpot|truesight|mhyprot\d?|kprocesshacker|rentdrv2)\.sys'
      - command: ['(>>|add-content|\btee\b).*/etc/hosts\b|/etc/hosts .*-value', '\b(virustotal|kaspersky|sophos|eset|mcafee|symantec|crowdstrike|sentinelone|malwarebytes|wdcp\.microsoft)\.']
  - name: kernel_tool_run
    says: ran a tool that can end protected processes
    attack: T1685
    grade: medium
    example: PCHunter64.exe
    when:
      - runs: 'pchunter\w*|gmer|powertool\w*|processhacker|hrsword|ydark|wke(64)?|kdu|kdmapper|tdsskiller|iobitunlocker'
  - name: protection_lowered
    says: turned off a protection or a log that administrators also turn off
    attack: T1685
    grade: medium
    changes: true
    example: setenforce 0
    when:
      - command: '\b(systemctl (stop|disable|mask)|pkill|killall|service)\b[^|;&]*\b(r?syslog\w*|systemd-journald|apparmor|firewalld|ufw|iptables|nftables|fail2ban)\b( stop|$| [^srf])|\bsetenforce (0|permissive)|\baa-(disable|teardown|complain)|selinux=disabled|\bufw disable|\bauditctl -d |(randomize_va_space|ptrace_scope|kptr_restrict) ?= ?0'
      - {wrote: '^/etc/(audit/|r?syslog|systemd/journald\.conf|selinux/config|apparmor\.d/disable/)|^/proc/sys/kernel/(randomize_va_space|yama/)', program: '(ba|da|z)?sh|tee|sed'}
      - command: 'set-processmitigation.* -disable|\bmanage-bde\b.* -(off|protectors -disable)|(disable|suspend)-bitlocker|set-applockerpolicy|\bbcdedit\b.* [-/](set|deletevalue)\b|\bwmic\b.*\bproduct\b.*\buninstall\b|\bsecedit /configure|\bpowercfg\b.*(videoconlock|timeout-\w+ 0)|\bauditpol /restore|\bwevtutil (sl|set-log)\b.*/(ms|maxsize|ca):|\blimit-eventlog|set-smb(server|client)configuration.*(requiresecuritysignature \$?false|smb1protocol \$?true|insecureguest)|\bwusa\b.*/uninstall'
      - command: '\bset-mppreference .*-(mapsreporting (0|disabled)|submitsamplesconsent (2|never)|(enable\w+|puaprotection) (0|disabled))'
      - command: '^((ip6?tables|firewalld|apparmor|auditd|r?syslog) stop|chkconfig (ip6?tables|auditd) off)\b'
      - command: 'nmi_watchdog ?= ?0|^echo 0 > /(proc/sys/kernel/nmi_watchdog|(sys/fs/)?selinux/enforce)'
      - command: '^rm (-\w+ )*/etc/hosts\.deny'
      - command: '^mdatp exclusion \w+ add|^citool .*(-rp|--remove-policy)|^fltmc detach'
      - command: '^sysctl .*\b(unprivileged_bpf_disabled|modules_disabled|protected_(sym|hard)links|dmesg_restrict) ?= ?0'
  - name: esxi_protection_lowered
    says: turned off ESXi's firewall or changed where it keeps its logs
    attack: T1686
    grade: medium
    example: esxcli network firewall set --enabled false
    when:
      - command: '^(esx|local)cli network firewall (unload|set .*((--enabled|-e)[ =](f|0|no)|(--default-action|-d)[ =](t|1|yes)))'
      - command: '^(esx|local)cli system (syslog config set .*--(logdir|reset)|coredump \w+ set .*(--unconfigure|-u\b))'
  - name: esxi_guard_removed
    says: let ESXi run programs that no package installed, or stopped its audit records
    attack: T1685
    grade: strong
    example: esxcli system settings advanced set -o /User/execInstalledOnly -i 0
    when:
      - command: ['^(esx|local)cli system settings \w+ set ', 'execinstalledonly', '[ =](0|f|false)( |$)']
      - command: '^esxcfg-advcfg -s 0 \S*execinstalledonly'
      - command: '^(esx|local)cli system auditrecords \w+ disable'
  - name: cloud_logging_disabled
    says: turned off a cloud account's audit log or threat detection
    attack: T1685.002
    grade: strong
    example: aws cloudtrail stop-logging --name main
    when:
      - command: '^aws .*\b(cloudtrail (stop-logging|delete-trail)|guardduty delete-detector|securityhub disable-security-hub)'
      - command: '\bset-adminauditlogconfig .*enabled[ :]\$false|\bset-mailboxauditbypassassociation .*\$true'
  - name: name_lookup_changed
    says: changed the hosts file or the proxy from a script
    attack: T1565.001
    grade: medium
    example: cmd /c echo 0.0.0.0 a.example >> C:\Windows\System32\drivers\etc\hosts
    when:
      - command: '(>|add-content|set-content|out-file|\btee\b).*(drivers| )/etc/hosts($|[^.\w])|\bnetsh winhttp set proxy|add-dnsclientnrptrule'
      - {wrote: '^/etc/hosts$', program: '(ba|da|z)?sh|tee|sed'}
  - name: amsi_or_etw_bypass
    says: tampered with script scanning or event tracing
    attack: T1685
    grade: strong
    blatant: true
    changes: true
    example: powershell [Ref].Assembly.GetType('System.Management.Automation.AmsiUtils')
    when:
      - command: 'amsi(utils|initfailed|scanbuffer|enable|/providers)|etwenabled|psetwlogprovider|cachedgrouppolicysettings|\blogman (stop|delete|update)\b.*(eventlog|sysmon|-ets)|(remove|set)-etwtraceprovider|__pslockdownpolicy'
      - {registry: '/(etwenabled|amsienable|enablescriptblocklogging|enablemodulelogging|enabletranscripting|processcreationincludecmdline_enabled)$', detail: '(^|x0*)0\)?$', unless_program: svchost}
  - name: logs_cleared
    says: cleared logs
    attack: T1685.005
    grade: strong
    blatant: true
    example: wevtutil cl Security
    when:
      - command: '\bwevtutil (cl|clear-log)\b|\b(clear|remove)-(eventlog|winevent)\b|cleareventlog|\bfsutil usn deletejournal|\bjournalctl .*--vacuum-(time|size)=?[01]\D|\b(rm|shred|truncate|unlink)\b[^|;]* /var/log/(auth|secure|syslog|messages|[wb]tmp|lastlog|audit|journal|\*)|(^|[^>])> ?/var/log/(auth|secure|syslog|messages|[wb]tmp|lastlog)|\b(del|remove-item)\b.*(\.evtx|/prefetch/|/logfiles/)|\bsed -i.* /var/log/(auth|secure|syslog|messages|audit)'
      - {wrote: '^/var/log/([wb]tmp|lastlog|auth\.log|secure|audit/audit\.log)$', program: '(ba|da|z)?sh|truncate|shred|dd|sed'}
      - command: '^rm (-\w+ )*(\S+ )*/var/log/?( |$)'
      - command: '^(shred|sed -i) .*/run/utmp\b'
      - command: '^ln -\w*s\w* /dev/null /var/log/(auth|secure|syslog|messages|[wb]tmp|lastlog|audit)'
      - command: '\butmpdump (-r|--reverse)\b'
      - command: '(^(rm|sed -i) .*|[^>]> |^> )/(var/(run/)?|scratch/)log/(hostd|vpxa|shell|vobd|vmkernel)\.log'
      - command: 'eventlogsession\b.*\.clearlog\(|\.clearlog\(\$_'
      - command: ['\bget-eventlog\b', '\.clear\(\)']
  - name: logs_emptied
    says: emptied or removed log files in bulk
    attack: T1685.006
    grade: medium
    example: find /var/log -type f -delete
    when:
      - {command: '^find /var/log/? .*(-delete|\b(rm|truncate|shred)\b)', unless_command: ' -[acm](time|min) | -size |\.(gz|old|xz|\d|\[)'}
      - command: '(^(rm|shred|truncate) .*|[^>]> |^> )/var/(log/(cron|maillog|kern\.log|yum\.log|(apache2|httpd|nginx)/access)|(spool/)?mail/root)'
  - name: logging_disabled
    says: turned off or redirected event logging
    attack: T1685.001
    grade: strong
    example: auditpol /clear /y
    when:
      - command: '\bauditpol\b.*(/clear|/remove|:disable)|\bwevtutil (sl|set-log)\b.*/(e(nabled)?:false|lfn|logfilename)|\bappcmd\b.*dontlog:true'
      - command: ['\breg (add|delete)|(new|set|remove)-item', '/control/minint|/services/eventlog|/winevt/channels|/wmi/autologger|scriptblocklogging|modulelogging|processcreationincludecmdline']
      - registry_key: '/control/minint$'
      - {registry: '/services/(eventlog|sysmon\w*|windefend)/start$', detail: '4\)?$'}
      - {registry: '/services/eventlog/(security|system)/file$', unless_program: 'tiworker|poqexec'}
  - name: history_cleared
    says: cleared or turned off shell history
    attack: T1070.003
    grade: strong
    changes: true
    example: sh -c "unset HISTFILE"
    when:
      - command: 'unset histfile|histfile=/dev/null|hist(file)?size=0|set \+o history|(\brm|\bshred|\btruncate|\bln -sf|>) [^|;]*\.(bash|zsh)_history|historysavestyle savenothing|(remove-item|\brm|\bdel)\b.*(historysavepath|consolehost_history)|addtohistoryhandler'
      - {wrote: '/\.(bash|zsh)_history$', program: 'truncate|shred|ln|dd|sed'}
      - command: '^unset (\w+ )+histfile\b'
      - command: '^(export )?(histfile=|histignore=\*)$'
      - command: '^(rm|shred|truncate|ln -\w+) .*\.a?sh_history\b'
      - command: '^chattr \+i \S*\.bash_history|^remove-module psreadline'
  - name: session_history_cleared
    says: cleared its own session's history
    attack: T1070.003
    grade: medium
    example: powershell Clear-History
    when:
      - command: '(^|[ ;&])history -c|\bclear-history\b|clearmytracksbyprocess'
  - name: firewall_disabled
    says: turned off the firewall
    attack: T1686
    grade: strong
    example: netsh advfirewall set allprofiles state off
    when:
      - command: '\bnetsh\b.*firewall set .*(state off|opmode (mode=)?disable)|set-netfirewallprofile.*-enabled (false|0)|\breg add .*enablefirewall'
      - command: '^netsh (adv)?firewall set \w+ firewallpolicy allowinbound'
      - command: '^(echo|:|true|cat /dev/null)? ?> /etc/hosts\.deny'
      # Only a bot stops the firewalls of several distributions, one after another.
      - line: ['\b(re)?susefirewall2 stop', '\biptables stop']
  - name: firewall_rule_added
    says: changed firewall rules
    attack: T1686
    grade: medium
    example: netsh advfirewall firewall add rule name=a dir=in action=allow
    when:
      - {command: '\bnetsh\b.*firewall (add|set|delete) (rule|allowedprogram|portopening)|(new|set|disable)-netfirewallrule|\biptables (-f|--flush)\b|\bnft flush', unless_command: 'program[= ]+.:/program files'}
      - command: '^netsh advfirewall (reset|import)\b|\bremove-netfirewallrule\b'
      - command: '^ip6tables (-f|--flush)\b'
  - name: stray_program_let_through
    says: opened the firewall to a program that lies loose in a temporary or data folder
    attack: T1686
    grade: strong
    example: netsh firewall add allowedprogram C:\Users\ann\AppData\Roaming\a.exe a ENABLE
    when:
      - command:
          - '^netsh .*firewall add (allowedprogram|rule .*action=allow)|^new-netfirewallrule '
          - 'program[= ]+(program=)?(\S*(/appdata/(local|roaming|local/temp)|:/programdata|:/windows/temp|/users/public\S*)|%(te?mp|appdata|programdata|public)%)/[^/ ]+( [^/]*)?$'
  - name: unix_firewall_changed
    says: changed a rule of the firewall
    attack: T1686
    grade: weak
    example: iptables -I INPUT -p tcp --dport 2222 -j ACCEPT
    when:
      - command: '^ip6?tables (-t \w+ )?-[aidp] (input|output|prerouting)\b'
      - command: '^(ufw (allow|deny|delete)|firewall-cmd .*--(add|remove)-|nft (add|insert|delete) rule)'
  - name: security_setting_weakened
    says: weakened a security setting in the registry
    attack: T1112
    grade: strong
    example: reg add HKLM\SOFTWARE\Microsoft\Windows\CurrentVersion\Policies\System /v EnableLUA /d 0
    when:
      - command: ['\breg (add|delete)|(new|set)-itemproperty', 'enablelua|consentpromptbehavior|promptonsecuredesktop|localaccounttokenfilterpolicy|enablelinkedconnections|filteradministratortoken|disablerestrictedadmin|runasppl|lmcompatibilitylevel|ntlmminclientsec|restrictsendingntlm|nolmhash|vbawarnings|accessvbom|protectedview|smartscreen|hypervisorenforced|vulnerabledriverblocklist|allowinsecureguestauth|dsrmadminlogon|autoadminlogon|specialaccounts|disable(taskmgr|registrytools|cmd|changepassword|lockworkstation|notificationcenter)|/security center|/zonemap']
      - {registry: '/(enablelua|consentpromptbehavioradmin|localaccounttokenfilterpolicy|disablerestrictedadmin|lmcompatibilitylevel|ntlmminclientsec|restrictsendingntlmtraffic|vbawarnings|accessvbom|disable(taskmgr|registrytools|cmd))$', unless_program: 'svchost|services|lsass|tiworker|poqexec|dllhost|omadmclient'}
      - command: ['\breg add|(new|set)-itemproperty', '\b(lsacfgflags|enablevirtualizationbasedsecurity|blockcontentexecutionfrominternet|uacdisablenotify|restrictanonymous(sam)?)\b.* (/d|-value) (0x0*)?0\b']
      - command: ['\breg add|(new|set)-itemproperty', '\b(savezoneinformation|allowencryptionoracle|disablepasswordchange|lowriskfiletypes|allowprotectedcreds|dontreportinfectioninformation)\b']
      - command: ['\breg add|(new|set)-itemproperty', '\b(nofolderoptions|hidescahealth|uilockdown|notification_suppress)\b.* (/d|-value) (0x0*)?1\b']
      - command: ['\breg (add|delete)|(new|set)-itemproperty', '/folder/(super)?hidden\b.*\b(un)?checkedvalue\b|/disallowrun\b.*\b(taskmgr|regedit|msconfig|procexp|mbam|avp|msmpeng)']
  - name: policy_changed_by_command
    says: changed a setting of Windows from the command line
    attack: T1112
    grade: medium
    example: reg add HKCU\Software\Microsoft\Windows\CurrentVersion\Policies\Explorer /v NoRun /d 1
    when:
      - command: ['\breg (add|delete)|(new|set|remove)-itemproperty', '/policies/|currentcontrolset/|controlset001/|/software/(wow6432node/)?(microsoft|classes)/|[:/]software/microsoft/|/environment\b|/control panel/']
        unless_command: 'currentversion/(run|uninstall)'
  - name: registry_changed_by_command
    says: changed the registry from the command line
    attack: T1112
    grade: weak
    example: reg add HKCU\Software\Acme /v a /d 1
    when:
      - command: '\breg (add|delete|import|copy|load|restore)\b|(new|set)-itemproperty|\bregedit [-/]s\b|\bregini\b'
  - name: mark_of_the_web_removed
    says: removed or evaded the mark of the web
    attack: T1553.005
    grade: medium
    example: powershell Unblock-File a.ps1
    when:
      - command: 'unblock-file|remove-item.*zone\.identifier|mount-diskimage.*\.iso'
  - name: permissions_changed
    says: took ownership of files or opened them to everyone
    attack: T1222
    grade: medium
    example: icacls C:\data /grant Everyone:F
    when:
      - command: '\btakeown /f|\bi?cacls\b.*/(grant|deny|g|p)\S* (everyone|\*s-1-1-0)|\bchmod (-r )?0?(777|666|[ao]\+r?w) /(etc|usr|root|bin)\b|\bi?cacls\b.*(/deny|/setowner|/windows/system32.* /(grant|[egp]\b|reset|inheritance|remove|setintegritylevel))|\bset-acl\b|\bfsutil behavior set symlinkevaluation|\bsc sdset'
      - command: '\b[ix]?cacls .*/(grant|g|p)\S* (\S+ )?(users|authenticated|\*s-1-5-(11|32-545))\b.*:\S*f\b'
      - command: '^(subinacl|setacl) .*(/grant|/setowner|-actn (ace|setowner))'
  - name: tree_opened_to_everyone
    says: gave everyone full control of a whole tree of files
    attack: T1222.001
    grade: strong
    example: icacls D:\* /grant Everyone:F /T /C /Q
    when:
      - command:
          - '\b[ix]?cacls '
          - &everyone ' /(grant|g|p)\S* (.* )?(everyone|\*s-1-1-0|jeder|todos|tout le monde|tutti|iedereen|wszyscy|все): ?(\(\w\w\))*\(?f\b'
          - ' /t\b'
      - command: ['\b[ix]?cacls [a-z]:/?(\*(\.\*)?)? ', *everyone]
      - command: '^net1? share \S+=[a-z]:/? .*/grant:everyone,full'
      - command: '^chmod -r 0?777 /(\*|etc|home|root|vmfs\S*)?/?$'
  - name: system_program_seized
    says: took over a program that Windows runs at the logon screen, or the files of password hashes
    attack: T1222.001
    grade: strong
    example: takeown /f C:\Windows\System32\sethc.exe
    when:
      - command: '^(takeown|i?cacls) .*/system32/(sethc|utilman|osk|magnify|narrator|displayswitch|atbroker|termsrv\.dll|amsi\.dll|smartscreen|lsass)( |$)'
        line: '\btakeown |/(grant|setowner|g|p)\b'
      - command: '^chmod (-\w+ )*(0?[0-7][0-7][4-7]|[ao]\+\w+) /etc/g?shadow$|^chmod (-\w+ )*(0?[0-7][0-7][2367]|[ao]\+r?w\w*) /etc/(passwd|sudoers)$'
  - name: system_locked_out
    says: denied the system itself access to a file
    attack: T1222.001
    grade: strong
    example: icacls C:\ProgramData\a /deny SYSTEM:F
    when:
      - command: '\b[ix]?cacls .* /(deny|d) (nt authority/)?(system|\*s-1-5-18|administrators|\*s-1-5-32-544)\b'
  - name: foothold_locked
    says: locked or unlocked the files through which bots keep a host
    attack: T1222.002
    grade: strong
    example: chattr -ia /root/.ssh
    when:
      # Administrators lift the one flag that they set. A bot lifts all that a rival may have.
      - command: '^chattr (-r )?[-+](ia|ai|iu|ui|ua|au|-?[ia] [-+][ia])[a-z]* (.* )?\S*(\.ssh|authorized_keys|cron|/tmp|/bin/|ld\.so|/root/?$|\.bashrc|/etc/(passwd|shadow|hosts))'
      - command: '^chattr (-\w+ )*[-+=][a-z]*[ia][a-z]* (.* )?/(etc/(ld\.so\.preload|cron)|var/spool/cron|(var/)?tmp(/|$)|dev/shm)'
      - command: '^\S+ -ia \S*\.ssh/?$'
  - name: rivals_killed
    says: killed coin miners, or whatever runs from a temporary folder, as rival bots do
    attack: T1489
    grade: strong
    example: pkill -f kinsing
    when:
      - command: ['^(pkill|killall|kill|pgrep .*\| kill)\b', &miners '\b(xmr\w*|cnrig|kinsing|kdevtmpfsi|kthreaddi|kworkerds|minerd?|cpuminer|moneroocean|cryptonight|watchbog|dbused|sustes|ddgs|tsm(32|64))\b']
      - command: ['\| e?grep .*\| kill\b', *miners]
      - command: '^(pkill|pgrep) (-\w+ )*-\w*f \^?/((var/)?tmp|dev/shm)/?\.?\*?( |$)'
      - command: ['^(ps|ls) .*\| grep (-\w+ )*/((var/)?tmp|dev/shm)/?\.? ', '\| kill\b']
      - command: ['^(netstat|ss) .*\| grep .*:(3333|4444|5555|7777|14444|14433|45700)\b', '\| kill\b']
      - command: '^rm (-\w+ )*/((var/)?tmp|dev/shm)/\.?(xmr|kinsing|kdevtmpfsi|dota|miner|x\d\d-unix)'
  - name: rivals_sought
    says: looked for coin miners, or killed whatever uses the processor most
    attack: T1057
    tactic: discovery
    grade: medium
    example: sh -c "ps -ef | grep '[Mm]iner'"
    when:
      - command: ['^(ps|top)\b.*\| e?grep ', *miners]
      - command: '^ps\b.*\| e?grep .*\]iner\b'
      - command: ['^ps .*\| awk .*\$\d ?>=? ?\d\d', '\bkill\b']
  - name: process_killed
    says: ended a program by its name
    attack: T1489
    grade: weak
    example: taskkill /f /im app.exe
    when:
      - command: '^taskkill .*[-/]im |^stop-process .*-name |^wmic process .*\b(delete|terminate)\b|^(tskill|pskill) '
      - command: '^(pkill|killall) -(9|kill) '
  - name: policy_pushed_to_domain
    says: changed a group policy from the command line
    attack: T1484.001
    grade: medium
    example: powershell Set-GPRegistryValue -Name a -Key HKLM\Software\a
    when:
      - command: '\b(set-gp(pref)?registryvalue|new-gplink|new-gpimmediatetask)\b'
      - command: '^(x?copy|copy-item|robocopy|move) .*/sysvol/.*/(scheduledtasks\.xml|gpttmpl\.inf|scripts\.ini)'
      - command: ['\bget-adcomputer\b', '\binvoke-gpupdate\b']
  - name: root_certificate_added
    says: added a trusted root certificate
    attack: T1553.004
    grade: medium
    example: certutil -addstore root a.cer
    when:
      - command: '\bcertutil\b.*-addstore.* root\b|(import-certificate|move-item).*/root\b|\bcertmgr\b.*/add\b.* root\b'
      - {wrote: '^/(usr/local/share/ca-certificates|etc/pki/ca-trust/source/anchors)/.', program: '(ba|da|z)?sh|cp|mv|tee|openssl|curl|wget'}
