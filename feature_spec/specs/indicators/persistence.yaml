tactic: persistence
indicators:
  - name: run_key_by_command
    says: added a Run key or startup entry from the command line
    attack: T1547.001
    grade: strong
    example: reg add HKCU\Software\Microsoft\Windows\CurrentVersion\Run /v a /d a.exe
    when:
      - command: ['\breg add|(new|set)-item', 'currentversion/(policies/explorer/)?run|shell folders.*startup']
      - command: ['\b(x?copy|copy-item|move|move-item|createshortcut|out-file|echo)\b', '/programs/startup']
  - name: run_key
    says: set a Run key
    attack: T1547.001
    grade: weak
    example: {registry: 'HKU\S-1\Software\Microsoft\Windows\CurrentVersion\Run\a', detail: a.exe}
    when:
      - registry: '/currentversion/(policies/explorer/)?run(once(ex)?|services)?/'
  - name: run_key_to_script
    says: pointed a Run key at a script or a temporary folder
    attack: T1547.001
    grade: strong
    example: {registry: 'HKU\S-1\Software\Microsoft\Windows\CurrentVersion\Run\a', detail: powershell -c x}
    when:
      - {registry: '/currentversion/(policies/explorer/)?run(once(ex)?|services)?/', detail: 'powershell|mshta|[wc]script|\.(vbs|js|hta|ps1)\b|/users/public/'}
      - {registry: '/currentversion/run/', detail: '/temp/'}
      - {registry: '/currentversion/run(once)?/', program: 'powershell|pwsh|[wc]script|mshta|winword|excel|wmiprvse'}
  - name: startup_folder
    says: wrote a program or script into a startup folder
    attack: T1547.001
    grade: strong
    example: {wrote: 'C:\Users\ann\AppData\Roaming\Microsoft\Windows\Start Menu\Programs\Startup\a.vbs'}
    when:
      - wrote: '/programs/startup/[^/]+\.(exe|dll|vbs|vbe|js|jse|bat|cmd|ps1|hta|scr|jar)$|/(word/startup|xlstart)/[^/~]+\.(wll|xll|dotm|xlam)$'
      - {wrote: '/programs/startup/[^/]+\.(lnk|url)$', program: 'powershell|cmd|[wc]script|mshta'}
  - name: hidden_autostart_by_command
    says: set a little-known autostart entry from the command line
    attack: T1547
    grade: strong
    example: reg add HKCU\Environment /v UserInitMprLogonScript /d a.bat
    when:
      - command: ['\breg add|(new|set)-item|\bsetx\b', 'userinitmprlogonscript|/winlogon.*\b(shell|userinit|notify)\b|image file execution options|silentprocessexit|appinit_dlls|appcertdlls|bootexecute|/print/(monitors|environments)|timeproviders|scrnsave|active setup/installed|office test|command processor.*autorun|inprocserver32|/treatas|cor_profiler|aedebug|/accessibility/ats|autodialdll|servicedll|\bimagepath\b|/shell/open/command|/outlook/webview|startupprograms']
      - command: '\bnetsh add helper|\bassoc \.\w+=|\bftype \w+=|(add-content|>>|out-file).*\$profile'
  - name: hidden_autostart
    says: set a little-known autostart entry
    attack: T1547
    grade: strong
    example: {registry: 'HKU\S-1\Environment\UserInitMprLogonScript', detail: a.bat}
    when:
      - {registry: '/(userinitmprlogonscript|winlogon/(shell|userinit)|image file execution options/[^/]+/debugger|silentprocessexit/[^/]+/monitorprocess|appinit_dlls|command processor/autorun|environment/cor_profiler\w*)$|/appcertdlls/|/office test/', detail: '\w', unless_detail: '^(\(empty\)|explorer\.exe|.*userinit\.exe,?)$', unless_program: 'tiworker|poqexec|msiexec'}
  - name: shim_installed
    says: installed an application shim
    attack: T1546.011
    grade: medium
    example: sdbinst -q a.sdb
    when:
      - {command: '\bsdbinst\b.*\.sdb\b', unless_command: 'program files'}
  - name: accessibility_backdoor
    says: replaced an accessibility program
    attack: T1546.008
    grade: strong
    blatant: true
    example: cmd /c copy a.exe C:\Windows\System32\sethc.exe
    when:
      - command: '\b(copy|copy-item|takeown|icacls|mklink|move)\b.*/(sethc|utilman|osk|magnify|narrator|displayswitch)\b'
  - name: scheduled_task
    says: made or changed a scheduled task
    attack: T1053.005
    grade: medium
    example: schtasks /create /tn a /tr a.exe /sc daily
    when:
      - {command: '\bschtasks\b.*[-/](create|change\b.*/tr)\b|(register|set)-scheduled(task|job)|ps_scheduledtask|(^|[ /])at (//\S+ )?\d+:\d\d', unless_command: '/tr .:/program files|/tn /?microsoft/office|/xml .:/program'}
  - name: scheduled_script
    says: scheduled a shell, a script or a file in a writable folder
    attack: T1053.005
    grade: strong
    example: schtasks /create /tn a /tr "powershell -c x" /sc onlogon
    when:
      - command: '\bschtasks\b.*[-/](create|change).*[-/]tr .*(\b(cmd|powershell|mshta|[wc]script|rundll32|regsvr32|calc|notepad)\b|/(temp|public)/)|new-scheduledtaskaction.*\b(cmd|powershell|mshta|calc|notepad)\b'
  - name: service_created
    says: made or repointed a service
    attack: T1543.003
    grade: medium
    example: sc create a binPath= C:\a.exe
    when:
      - {command: '\bsc\b.* (create|config|failure) .*(binpath|command) ?=|\bnew-service\b', unless_command: 'program files'}
  - name: service_runs_script
    says: pointed a service at a shell or a writable folder
    attack: T1543.003
    grade: strong
    example: sc config Fax binPath= "powershell -c x"
    when:
      - command: '\b(sc|new-service)\b.*(binpath ?=|-binarypathname).*(\b(cmd|powershell|mshta|rundll32)\b|comspec|/(temp|users)/)'
  - name: wmi_subscription
    says: made a WMI event subscription
    attack: T1546.003
    grade: strong
    example: wmic /namespace:\\root\subscription path CommandLineEventConsumer create
    when:
      - command: '(commandline|activescript)eventconsumer|__filtertoconsumerbinding|__eventfilter'
      - {command: '\bmofcomp\b.*\.mof', parent: 'cmd|powershell', unless_command: 'program files|/wbem/\S+\.mof'}
  - name: account_created
    says: made or enabled an account
    attack: T1136.001
    grade: strong
    example: net user backup /add
    when:
      - command: '\bnet1? user\b.*/(add|active:y)|\bnew-(local|ad)user\b|\bdsadd user|\b(useradd|usermod)\b.*(-u ?0|--uid 0|-g ?0|-g root)\b|>> ?/etc/(passwd|shadow)'
  - name: account_changed
    says: changed or removed an account
    attack: T1098
    grade: medium
    example: net user backup /delete
    when:
      - {command: '\bnet1? user \S+ /del|\b(set|rename|remove)-(localuser|adaccountpassword)|\b(useradd|adduser|chpasswd)\b|\bnet1? accounts /\w+:|useraccount .*\b(rename|set)\b', unless_command: '--system|nologin|/bin/false'}
      # A password after the name. A quoted name with a space in it only looks like that.
      - {command: '\bnet1? user [^\s/&|>]\S* ([^\s/&|>2]|2[^>])', unless_raw: '(?i)\buser\s+"[^"]*\s'}
  - name: added_to_admins
    says: added an account to a privileged group
    attack: T1098.007
    grade: strong
    example: net localgroup Administrators backup /add
    when:
      - command: '\bnet1? (local)?group\b.*(admin|remote desktop).*/add|add-(local|ad)groupmember.*(admin|remote desktop)|\busermod .*-a?g (sudo|wheel|root)\b'
  - name: web_shell_written
    says: wrote a script into a web server's folder
    attack: T1505.003
    grade: strong
    example: {wrote: 'C:\inetpub\wwwroot\a.aspx', image: w3wp.exe}
    when:
      - {wrote: '/(wwwroot|httpproxy|clientaccess|webapps|htdocs|var/www)/.*\.(aspx?|ashx|jspx?|php)$', program: 'w3wp|cmd|powershell|certutil|curl|wget|xcopy|umworkerprocess|msexchange\w+'}
      - command: '\b(x?copy|copy-item|echo)\b.*/inetpub/wwwroot|\bappcmd install module|install-transportagent'
  - name: system_library_planted
    says: wrote a library into a system folder
    attack: T1574.001
    grade: strong
    example: {wrote: 'C:\Windows\System32\wlbsctrl.dll', image: powershell.exe}
    when:
      - {wrote: '^.:/(windows/(system32|syswow64)(/wbem)?|program files/internet explorer)/[^/]+\.dll$', program: 'powershell|cmd|system|[wc]script|certutil|curl|xcopy|wsmprovhost'}
  - name: cron_changed
    says: added a cron or at job
    attack: T1053.003
    grade: medium
    example: crontab /tmp/jobs
    when:
      - command: '\bcrontab (-u \S+ )?(-( |$)|/|-e)|(>|\btee |\bcp .* )(-a)? ?/(etc/cron|var/spool/cron)|\| ?at (now|\d)|\bsystemd-run .*--on-'
      - {wrote: '^/(etc/cron|var/spool/cron)', program: '(ba|da|z)?sh|cp|mv|tee|curl|wget|redis-server'}
  - name: unix_autostart
    says: changed a login script, a unit or SSH's authorised keys
    attack: T1546.004
    grade: medium
    example: sh -c "echo x >> /root/.ssh/authorized_keys"
    when:
      - command: '(>|\btee (-a )?) ?\S*(authorized_keys|\.(bashrc|bash_profile|profile|zshrc|shrc)\b|/etc/(profile|rc\.(local|common)|init\.d/|systemd/system/|update-motd)|\.config/(autostart|systemd))'
      - {wrote: '/\.ssh/authorized_keys$|^/etc/(rc\.local|profile\.d/|init\.d/|systemd/system/[^/]+\.(service|timer)$)', program: '(ba|da|z)?sh|cp|mv|tee|curl|wget|redis-server'}
  - name: preload_or_pam
    says: hijacked the dynamic linker or the login stack
    attack: T1574.006
    grade: strong
    example: sh -c "echo /tmp/a.so > /etc/ld.so.preload"
    when:
      - command: '(>|\btee (-a )?|\bsed -i.* ) ?/etc/(ld\.so\.preload|pam\.d/)|ld_preload=/(tmp|dev/shm|var/tmp)'
      - wrote: '^/etc/ld\.so\.preload$'
  - name: kernel_module_loaded
    says: loaded a kernel module by hand
    attack: T1547.006
    grade: medium
    example: insmod /tmp/a.ko
    when:
      - command: '\binsmod\b|\bsc create .*type= ?kernel'
      - {api: 'init_module$', unless_program: 'kmod|modprobe|systemd.*|udevadm'}
