tactic: lateral_movement
indicators:
  - name: remote_execution
    says: ran a command on another computer
    attack: T1021
    grade: strong
    example: psexec \\files cmd
    when:
      - command: '\b(p[sa]exec\w*|remcom)\b.* //\w|\bwmic\b.*/node:.*\b(call|create)\b|\bsc //\S+ (create|config|start)|\bschtasks\b.*/(create|run|change).* /s \w|\bschtasks /s \S+ .*/(create|run)|\bwinrs\b.*[-/]r(emote)?:|\b(wmi|smb|at|dcom)exec\b|mmc20\.application|9ba05972-f6a8-11cf-a442-00a0c90a8f39.*(createinstance|shellexecute)|(fromclsid|createinstance|new:).*9ba05972-f6a8-11cf-a442-00a0c90a8f39|executeexcel4macro|registerxll'
      # The options of PsExec, under any name.
      - command: '^\S+ (\S+ )*(//[\w.-]+|@\S+\.txt) (\S+ )*[-/]accepteula\b.* -[sdc] |^\S+ [-/]accepteula (\S+ )*(//[\w.-]+|@\S+\.txt) (\S+ )*-[sdc] |^p[sa]exec\w* (\S+ )*@\S'
        unless_command: '^ps(info|list|loglist|shutdown|file|service)'
      - command: '^at //\S+ \d+:\d\d |^winrm i(nvoke)? create \S*win32_(process|service)|^invoke-(wmi|cim)method .*-computername .*win32_process|^winexe .*//\w'
  - name: remote_session
    says: opened a session on another computer
    attack: T1021.006
    grade: medium
    example: powershell Enter-PSSession -ComputerName files
    when:
      - command: '\b(invoke-command|icm|(enter|new)-pssession|new-cimsession)\b.*-(computername|cn)\b|\benable-psremoting|\bwmic\b.*/node:|\bcmdkey /(add|generic)|\bmstsc\b.*/(shadow|restrictedadmin)|\bsshpass -[pfe]|\bssh_auth_sock=/tmp/ssh-|\bmstsc\b.*/v:|\b(set|si)\b.*trustedhosts|\breg (add|query) //|\bsc //\S+ (query|stop)'
  - name: remotely_started
    says: was started by a service that runs commands for remote tools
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
      - command: '^(cp|cpi|mv|move-item|esentutl|expand|wmic .*call copy) .* //[\w.$%-]+/(admin|c)\$|^(smbclient|mount(\.cifs)?) .*//\S+/(admin|c)\$'
  - name: admin_share_browsed
    says: looked into another computer's administrative share
    attack: T1021.002
    grade: medium
    example: cmd /c dir \\files\C$
    when:
      - command: '^(dir|type|del|ls|gci|get-childitem|more|mkdir|md) (.* )?//[\w.%-]+/(admin|[a-z])\$'
  - name: share_opened_with_password
    says: connected to a share with a password in its command line
    attack: T1021.002
    grade: medium
    example: net use \\files\docs a1b2 /user:corp\ann
    when:
      - {command: '^net1? use (\S+ )?//\S+ ([^/ ]\S* /u(ser)?:|/u(ser)?:\S+ [^/ >2])', unless_command: '\.file\.core\.'}
  - name: drive_shared
    says: shared a whole drive, or gave everyone full control of a share
    attack: T1021.002
    grade: medium
    example: net share a=C:\ /grant:everyone,full
    when:
      - command: '^net1? share (\S+=.:/?( |$)|.*/grant:everyone,full)|^new-smbshare .*-fullaccess everyone'
  - name: program_left_for_every_logon
    says: put a program where the domain's computers fetch their logon scripts
    attack: T1080
    grade: medium
    example: cmd /c copy a.bat \\corp\netlogon\a.bat
    when:
      - command: '^(x?copy|move|copy-item|robocopy) .* \S*/(netlogon|sysvol/\S*scripts)(/\S*)?( /\w+)*$'
  - name: ssh_without_checks
    says: logged on to another computer without checking its key
    attack: T1021.004
    grade: weak
    example: ssh -o StrictHostKeyChecking=no files
    when:
      - command: '^(ssh|scp|sftp) .*(stricthostkeychecking[= ]no|userknownhostsfile[= ]/dev/null)|^(plink|pscp) .* -pw '
  - name: known_hosts_followed
    says: logged on to each computer that the host's SSH files or history name, as worms do
    attack: T1021.004
    grade: strong
    example: sh -c 'for h in $(cut -d" " -f1 ~/.ssh/known_hosts); do ssh $h id; done'
    when:
      - {line: '; (cat|grep|awk|cut) [^;]*(\.ssh/known_hosts|\.bash_history).*[;|] ssh [^;]*\$', raw: '\b(for|while) ', unless_line: 'ssh-key(gen|scan)'}
  - name: session_taken_over
    says: used another user's SSH agent or connection
    attack: T1563.001
    grade: medium
    example: find /tmp -name "agent.*"
    when:
      - command: '^(find /tmp\S* .*-name agent\.|ls .*/tmp/ssh-\*)|ssh_auth_sock.* /proc/\S+/environ|/proc/\S+/environ.*ssh_auth_sock'
  - name: remote_shell_enabled
    says: turned on a way to log on to the host from afar
    attack: T1021.004
    grade: medium
    example: vim-cmd hostsvc/enable_ssh
    when:
      - command: '^vim-cmd hostsvc/(enable|start)_(ssh|esx_shell)|tsm-ssh.*start-vmhostservice|start-vmhostservice.*tsm-ssh|^rdpwinst .*-i|^(takeown|copy|move) .*/termsrv\.dll'
  - name: run_on_many_hosts
    says: ran one command on many computers
    attack: T1072
    grade: weak
    example: ansible all -m shell -a uptime
    when:
      - command: '^(ansible \S+ .*-m (win_)?(shell|command|raw)|salt \S+ cmd\.run|pdsh |parallel-ssh |pssh |invoke-cmscript|pdqdeploy\w* deploy|invoke-gpupdate .*-computer)'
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
