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
  - name: host_entered
    says: entered the namespaces of the host's first process
    attack: T1611
    grade: strong
    example: nsenter -t 1 -m sh
    when:
      - command: '\bnsenter\b.*((-t|--target)[ =]?1\b|/proc/1/ns/)'
