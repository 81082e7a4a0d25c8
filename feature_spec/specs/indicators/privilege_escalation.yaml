tactic: privilege_escalation
indicators:
  - name: uac_bypass_prepared
    says: hijacked a registry key that an auto-elevating program reads
    attack: T1548.002
    grade: strong
    blatant: true
    changes: true
    example: reg add HKCU\Software\Classes\ms-settings\shell\open\command /d cmd.exe
    when:
      - command: 'classes/(ms-settings|mscfile|folder|exefile)/(shell|curver)|delegateexecute|/environment .*\bwindir\b'
      - registry: '(^hkcu|^hkey_current_user|^hku/.*)[_/]classes/(ms-settings|mscfile|folder|exefile)/(shell/(open|runas)/command|curver)|/environment/windir$'
  - name: uac_bypass_launched
    says: was started by a program that elevates without asking
    attack: T1548.002
    grade: strong
    example: {command: cmd, parent: fodhelper.exe}
    when:
      - {parent: 'fodhelper|computerdefaults|eventvwr|sdclt|wsreset|slui|changepk|compmgmtlauncher', program: 'cmd|powershell|pwsh|[wc]script|mshta|rundll32|regsvr32|calc|notepad'}
      - {program: 'fodhelper|computerdefaults|wsreset', parent: 'cmd|powershell|[wc]script|mshta'}
  - name: system_token_taken
    says: took SYSTEM's token through a pipe or a service
    attack: T1134.001
    grade: strong
    blatant: true
    example: cmd /c echo a > \\.\pipe\a
    when:
      - command: '\becho \S+ ?> ?//\./pipe/|\bget-system\b|\bp[sa]exec\w*\b.* [-/]s\b|\b(nsudo\w*|advancedrun)\b|createprocessfromparent|sedebugprivilege'
  - name: runs_as_other_user
    says: started a program as another user
    attack: T1134.002
    grade: medium
    example: runas /user:admin cmd
    when:
      - command: '\brunas\b.*/(user|netonly|savecred)|start-process.*-credential'
  - name: elevation_asked
    says: asked to run a program as an administrator
    attack: T1548.002
    grade: weak
    example: powershell Start-Process cmd -Verb RunAs
    when:
      - command: '-verb runas\b|\.shellexecute\(.*\brunas\b|__compat_layer=runasinvoker'
  - name: privilege_granted
    says: gave an account a right that leads to control of the host
    attack: T1098
    grade: medium
    example: ntrights -u ann +r SeImpersonatePrivilege
    when:
      - command: '\+r se(impersonate|tcb|backup|restore|loaddriver|takeownership|assignprimarytoken)privilege|^subinacl .*/service .*/grant'
  - name: anyone_may_become_system
    says: let any user install packages or control services as the system
    attack: T1548
    grade: strong
    example: reg add HKLM\Software\Policies\Microsoft\Windows\Installer /v AlwaysInstallElevated /d 1
    when:
      - command: '^(reg add|(new|set)-itemproperty) .*alwaysinstallelevated.* (0x)?1\b|^sc (\S+ )?sdset scmanager .*;ka;;;(wd|au|bu)\)'
  - name: password_piped_to_sudo
    says: gave sudo or su a password from its command line
    attack: T1548.003
    grade: medium
    example: sh -c "echo a1b2 | sudo -S id"
    when:
      - {command: '^(echo|printf) (-e )?[^ $]+ \| ', raw: '\|\s*(sudo( -\w+)* -\w*S|su)\b'}
  - name: local_exploit_run
    says: built or ran something that is named for a flaw, or showed the marks of a known exploit
    attack: T1068
    grade: medium
    example: gcc cve-2021-4034.c -o a
    when:
      - command: '^(run|gcc|cc|python[0-9.]*|perl|(ba)?sh) (\S+ )*\S*(cve[-_]?20\d\d[-_]\d{4}|\b(exploit|privesc|rootshell|pwnkit|dirty(c0w|cow|pipe)|eternal(blue|romance)|doublepulsar)\b)|^sudoedit -s .*/$'
      - line: '; unshare -\w*r.*setcap cap_setuid.*mount -t overlay'
      - wrote: '/gconv_path=\.'
  - name: search_path_hijacked
    says: put a temporary folder first among those where programs or libraries are sought
    attack: T1574.007
    grade: weak
    example: sh -c "export PATH=/tmp:$PATH"
    when:
      - command: '^(export )?(path|ld_library_path|pythonpath)=(/tmp|/var/tmp|/dev/shm|\.)/?(:| |$)'
  - name: setuid_set
    says: gave a file the setuid bit or a capability
    attack: T1548.001
    grade: medium
    example: chmod u+s /tmp/a
    when:
      - command: '\bchmod ([ua]?\+x?s|0?[46][0-7]{3}) |\bsetcap \S*cap_(setuid|sys_admin|dac)'
  - name: root_shell_left
    says: made a shell, or a file in a temporary folder, run as root for anyone
    attack: T1548.001
    grade: strong
    example: chmod u+s /tmp/a
    when:
      - command: '\b(chmod ([ua]?\+x?s|0?[46][0-7]{3})|setcap \S*cap_(setuid|sys_admin|dac)\S*|install .*-m ?=?(xs|[46][0-7]{3})( \S+)?) (/(var/)?tmp/|/dev/shm/|\S*/\.\w|\S*\b((ba|da|z)?sh|python[0-9.]*|perl|find|vim?|env|cp)( |$))'
      - {program: '(ba|da)?sh', line: '^\S+ -p$'}
      - command: '\bos\.setuid\(0\).*\b(system|exec\w+|spawn)\(|posix(::|_)setuid\(0\)'
  - name: unquoted_path_abused
    says: placed a program where a path without quotes finds it first
    attack: T1574.009
    grade: strong
    example: {wrote: 'C:\Program.exe'}
    when:
      - wrote: '^.:/program( files[^/]*/common)?\.exe$'
      - image: '^.:/program\.exe$'
  - name: sudo_abused
    says: changed sudo's rules or escaped to a root shell
    attack: T1548.003
    grade: strong
    changes: true
    example: sh -c "echo 'a ALL=(ALL) NOPASSWD:ALL' >> /etc/sudoers"
    when:
      - command: '(>|\btee (-a )?|\bsed -i.* ) ?/etc/sudoers|!tty_tickets|timestamp_timeout=-1|\bsudo -u#(-1|4294967295)|\bfind .*-exec /bin/(ba)?sh( -p)? /?;|\bawk .*begin ?\{ ?system\(|gconv_path='
      - {wrote: '^/etc/sudoers(\.d/[^/.]+)?$', program: '(ba|da|z)?sh|tee|sed|curl|wget'}
      - under: sudo
        command: '^(vim?|view|less|more|man|ed|nano|gdb|tar|zip|rsync|git|nmap|perl|python[0-9.]*|ruby|lua)\b.*(:?!|exec[= (]+|system ?\(|spawn ?\(|unzip-command=) ?(/usr)?(/bin/)?(ba|da)?sh\b'
  - name: container_escape
    says: reached out of a container or into a new user namespace
    attack: T1611
    grade: medium
    changes: true
    example: unshare -Ur sh
    when:
      - command: '\bdocker run\b.*-v /:/|release_agent|\bunshare -\w*r|\bchroot /(host|proc/1/root)|--unix-socket \S*docker\.sock|> ?/proc/sys/kernel/(core_pattern|modprobe)'
      - {wrote: '/release_agent$|^/proc/sys/kernel/(core_pattern|modprobe)$', program: '(ba|da|z)?sh|tee'}
      - command: '^(docker|podman|nerdctl|ctr) .*\b(run|create) .*(--volume[ =]/:|\b(src|source)=/,|--pid[ =]host .*--privileged|--privileged .*--pid[ =]host)|^lxc (config device add .*source=/ |init .*security\.privileged=true)|^kubectl (debug node/|run .*hostpid:true)|> /sys/kernel/uevent_helper|/proc/1/root/(etc|root)/'
  - name: privileged_container
    says: started a container with the host's privileges, or on another computer's engine
    attack: T1610
    grade: weak
    example: docker run --privileged alpine
    when:
      - command: '^(docker|podman|nerdctl) .*\b(run|create) .*(--privileged|--cap-add[ =](all|sys_admin|sys_module)|docker\.sock:)|^docker (-h|--host)[ =]\S+:2375 '
  - name: host_entered
    says: entered the namespaces of the host's first process
    attack: T1611
    grade: strong
    example: nsenter -t 1 -m sh
    when:
      - command: '\bnsenter\b.*((-t|--target)[ =]?1\b|/proc/1/ns/)'
  - name: host_taken_from_container
    says: started a container to act as root on the host's own files
    attack: T1611
    grade: strong
    example: docker run -v /:/mnt alpine chroot /mnt sh
    when:
      - command: '^(docker|podman|nerdctl) .*\brun .*(-v|--volume)[ =]/:/.*(\bchroot /|/(etc/(cron|shadow|sudoers)|root/\.ssh))'
      - line: 'notify_on_release.*> \S*/release_agent|> \S*/release_agent.*notify_on_release'
