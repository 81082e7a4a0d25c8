tactic: lateral_movement
indicators:
  - name: remote_execution
    says: ran a command on another computer
    attack: T1021
    grade: strong
    example: psexec \\files cmd
    when:
      - command: '\b(p[sa]exec\w*|remcom)\b.* //\w|\bwmic\b.*/node:.*\b(call|create)\b|\bsc //\S+ (create|config|start)|\bschtasks\b.*/(create|run|change).* /s \w|\bschtasks /s \S+ .*/(create|run)|\bwinrs\b.*[-/]r(emote)?:|\b(wmi|smb|at|dcom)exec\b|mmc20\.application|9ba05972-f6a8-11cf-a442-00a0c90a8f39.*(createinstance|shellexecute)|(fromclsid|createinstance|new:).*9ba05972-f6a8-11cf-a442-00a0c90a8f39|executeexcel4macro|registerxll'
  - name: remote_session
    says: opened a session on another computer
    attack: T1021.006
    grade: medium
    example: powershell Enter-PSSession -ComputerName files
    when:
      - command: '\b(invoke-command|icm|(enter|new)-pssession|new-cimsession)\b.*-(computername|cn)\b|\benable-psremoting|\bwmic\b.*/node:|\bcmdkey /(add|generic)|\bmstsc\b.*/(shadow|restrictedadmin)|\bsshpass -[pfe]|\bssh_auth_sock=/tmp/ssh-|\bmstsc\b.*/v:|\b(set|si)\b.*trustedhosts|\breg (add|query) //|\bsc //\S+ (query|stop)'
  - name: remotely_started
    says: was started from another computer
    attack: T1021.006
    grade: medium
    example: {command: cmd, parent: PSEXESVC.exe}
    when:
      - {parent: 'psexesvc|paexec.*|remcomsvc|wsmprovhost', unless_program: 'conhost|csc'}
  - name: service_is_a_shell
    says: is a shell that was started as a service
    attack: T1569.002
    grade: strong
    example: {command: cmd /c a, parent: services.exe}
    when:
      - {parent: services, program: 'cmd|powershell|mshta|regsvr32', unless_command: 'program files'}
      - command: '> ?//(127\.0\.0\.1|localhost|%computername%)/(admin|c)\$/'
  - name: admin_share_used
    says: used an administrative share
    attack: T1021.002
    grade: strong
    example: net use \\files\C$
    when:
      - command: '\b(net1? use|x?copy|robocopy|copy-item|move|new-psdrive|new-smbmapping)\b.* //\S+/(admin|ipc|[a-z])\$'
      - {wrote: '^//[^/]+/(admin|c)\$/.*\.(exe|dll|bat|ps1|vbs)$'}
  - name: share_changed
    says: mounted, made or removed a share
    attack: T1021.002
    grade: weak
    example: net use Z:\ \\files\docs
    when:
      - command: '\bnet1? (use|share) \S|\b(new|remove)-(smbshare|fileshare)'
  - name: program_dropped_over_smb
    says: wrote a program that another computer sent
    attack: T1570
    grade: medium
    example: {wrote: 'C:\Windows\a.exe', image: System}
    when:
      - {wrote: '^.:/(windows|programdata|users/public|windows/temp)/[^/]+\.(exe|dll|bat|ps1|vbs|xml|xll)$', program: system}
  - name: remote_desktop_opened
    says: turned on or took over Remote Desktop
    attack: T1021.001
    grade: strong
    changes: true
    example: reg add "HKLM\SYSTEM\CurrentControlSet\Control\Terminal Server" /v fDenyTSConnections /d 0
    when:
      - command: ['\breg add|-itemproperty', 'fdenytsconnections|rdp-tcp|fallowtogethelp|fsinglesessionperuser|terminal services']
      - command: '\btscon \d|setallowtsconnections'
      - {registry: '/(fdenytsconnections|rdp-tcp/(userauthentication|portnumber))$', program: 'powershell|reg|cmd|wmiprvse|[wc]script'}
  - name: script_reaches_admin_port
    says: connected to a remote administration port from a script
    attack: T1021
    grade: medium
    example: {address: 192.0.2.1, detail: '5985', image: powershell.exe}
    when:
      - {address: '.', detail: '^(135|445|389|636|88|3389|5985|5986|9389)$', program: 'powershell|pwsh|[wc]script|rundll32|python[0-9.]*', unless_address: '^(127\.|::1$|0:0:0:0:0:0:0:1$)'}
  - name: loose_program_reaches_admin_port
    says: connected to a remote administration port from a temporary or download folder
    attack: T1021
    grade: strong
    example: {address: 192.0.2.1, detail: '445', image: 'C:\Users\ann\Downloads\a.exe'}
    when:
      - {address: '.', detail: '^(135|445|389|88|5985)$', image: '/(temp|public|downloads|desktop)/', unless_address: '^(127\.|::1$|0:0:0:0:0:0:0:1$)'}
