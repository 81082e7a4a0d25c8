# What Windows logs beside processes: scripts, services, tasks, accounts, the directory and Defender.
# A script that was typed or passed in, and what a service, task or WMI consumer runs, is read as a command too.
tactic: persistence
indicators:
  - name: script_names_attack_tool
    says: ran a script that names an attack tool or its commands
    tactic: execution
    attack: T1059.001
    grade: strong
    example: {script: no file, detail: Invoke-Mimikatz -DumpCreds}
    when:
      - script: ''
        detail: '\b(invoke-(mimikatz|shellcode|dllinjection|reflectivepeinjection|psinject|allchecks|(wmi|smb)exec|thehash|tokenmanipulation|userhunter|sharefinder|ninjacopy|kerberoast|inveigh|bloodhound|rubeus|empire|powerdump|dcsync|credentialinjection|wmibackdoor|powershelltcp|phant0m|nightmare)|out-minidump|get-(gpppassword|passhashes|keystrokes|vaultcredential|domainspnticket)|add-(remoteregbackdoor|domainobjectacl)|\w+-malicious\w+|new-machineaccount|powercat)\b|\b(sekurlsa|lsadump)::\w'
  - name: script_blinds_scanning
    says: ran a script that tampers with script scanning or logging
    tactic: defense_evasion
    attack: T1685
    grade: strong
    example: {script: no file, detail: "[Ref].Assembly.GetType('System.Management.Automation.AmsiUtils')"}
    when:
      - {script: '', detail: 'amsi(utils|initfailed|scanbuffer)|cachedgrouppolicysettings|psetwlogprovider'}
  - name: script_loads_shellcode
    says: ran a script that puts code into memory and starts it
    tactic: defense_evasion
    attack: T1620
    grade: strong
    example: {script: no file, detail: '$p = $k::VirtualAlloc(0, 9, 0x3000, 0x40); $k::CreateThread(0, 0, $p)'}
    when:
      - {script: '', detail: ['virtualalloc', 'create(remote)?thread|getdelegateforfunctionpointer|queueuserapc']}
  - name: script_runs_hidden_payload
    says: ran a script that runs what it decodes or downloads
    tactic: execution
    attack: T1059.001
    grade: medium
    example: {script: 'C:\Temp\a.ps1', detail: "iex (New-Object Net.WebClient).DownloadString($url)"}
    when:
      - script: ''
        detail: '(\biex\b|invoke-expression|assembly\]::load\()[^\n]{0,100}(frombase64string|download(string|data)|(gzip|deflate)stream)|(frombase64string|download(string|data))[^\n]{0,200}\| ?(iex|invoke-expression)\b'
        unless_script: '^.:/(program files|programdata/(chocolatey|microsoft/windows defender))'
  - name: service_installed
    says: installed a service from outside the folders of Windows and installed programs
    attack: T1543.003
    grade: medium
    example: {service: Helper, detail: 'C:\Tools\helper.exe'}
    when:
      - {service: '', detail: '.', unless_detail: '^"?(.:/(program ?files|progra~|programdata/microsoft/|windowsazure/|packages/)|%program|((.:/windows|%(systemroot|windir)%|/systemroot)/)?(system32|syswow64|microsoft\.net|servicing|winsxs|ccm\w*)/)'}
  - name: service_installed_to_run_commands
    says: installed a service that runs a shell, a script or a program from a writable folder
    attack: T1543.003
    grade: strong
    example: {service: a, detail: '%COMSPEC% /c whoami'}
    when:
      - {service: '', detail: '%comspec%|(^"?|/)(cmd|powershell|pwsh|mshta|[wc]script|rundll32|regsvr32)(\.exe)?"?( |$)', unless_detail: 'program files'}
      - {service: '', detail: '^"?(//[^/]+/(admin|c)\$|.:/(users/public|perflogs|te?mp|windows/(temp|tasks))/[^/]+\.exe)'}
  - name: remote_tool_service
    says: installed the service of a tool for running remote commands or stealing credentials
    tactic: lateral_movement
    attack: T1569.002
    grade: strong
    example: {service: PSEXESVC, detail: '%SystemRoot%\PSEXESVC.exe'}
    when:
      - service: '^(psexesvc|paexec|remcomsvc|csexecsvc|winexesvc|btobto|mimidrv|mimikatz|wceservice|pwdump|gsecdump|cachedump|krbscm)'
      - {service: '', detail: '/(psexesvc|paexec[^/]*|remcomsvc|winexesvc|mimidrv)\.(exe|sys)'}
      # A random name of four letters for the service, and one of eight for its program.
      - {service: '^[a-z]{4}$', detail: '^%systemroot%/[a-z]{8}\.exe$'}
  - name: task_registered
    says: registered a scheduled task that runs a program from outside the folders of Windows and installed programs
    attack: T1053.005
    grade: medium
    example: {task: '\Sync', detail: 'C:\Tools\sync.exe'}
    when:
      - {task: '', detail: '^[^{]', unless_detail: '^"?(.:/(program ?files|programdata/microsoft/)|%(program|localappdata%/microsoft)|.:/users/[^/]+/appdata/local/(microsoft|google|programs)/|(.:/windows|%(systemroot|windir)%)/(system32|syswow64|microsoft\.net|ccm)/|[\w.-]+"?( |$))'}
      - {task: '', detail: '(^"?|/)(cmd|powershell|pwsh|[wc]script)(\.exe)?"? ', unless_task: '^/microsoft/windows/', unless_detail: 'program ?files'}
  - name: task_runs_from_writable_folder
    says: registered a scheduled task that runs a script host or a file in a temporary or public folder
    attack: T1053.005
    grade: strong
    example: {task: '\a', detail: 'C:\Windows\Temp\a.bat'}
    when:
      - {task: '', detail: '(.:/(users/public|perflogs|te?mp|windows/(temp|tasks))|/appdata/local/temp|%(te?mp|public)%|%windir%/temp)/[^/ ]+( |"|;|$)|(^"?|/)(mshta|regsvr32)(\.exe)?"? ', unless_detail: '^"?.:/program files'}
  - name: wmi_consumer_registered
    says: made WMI run a command or a script whenever some event happens
    attack: T1546.003
    grade: strong
    example: {wmi: consumer Updater, detail: powershell -c x}
    when:
      - {wmi: '^consumer ', detail: '.', unless_detail: '^"?.:/program files|kerncap\.vbs'}
      - {wmi: '^binding .*activescripteventconsumer', unless_wmi: 'dell\w*eventconsumer"'}
  - name: wmi_filter_registered
    says: registered a permanent WMI event filter or binding
    attack: T1546.003
    grade: medium
    example: {wmi: filter Updater, detail: select * from __InstanceCreationEvent}
    when:
      - {wmi: '^(filter|binding) ', unless_wmi: 'scm event log|bvt(filter|consumer)'}
  - name: event_log_cleared
    says: cleared an event log
    tactic: defense_evasion
    attack: T1685.005
    grade: strong
    example: {cleared: Security}
    when:
      - cleared: '^(security|system|application|windows powershell)$|sysmon|powershell|defender|terminalservices|taskscheduler'
  - name: audit_policy_weakened
    says: turned off a part of Windows' auditing
    tactic: defense_evasion
    attack: T1685.001
    grade: strong
    example: {setting: audit policy, detail: success removed for 0CCE922B by ann}
    when:
      # Group Policy acts under the machine's account.
      - {setting: '^audit policy$', detail: 'removed', unless_detail: '\$$'}
  - name: user_account_created
    says: made a user account
    attack: T1136
    grade: medium
    example: {account: backup, detail: user created}
    when:
      - {account: '', detail: '^user created', unless_account: '^(defaultuser\d+|wdagutilityaccount)$'}
      - {account: '', detail: '^computer created semachineaccountprivilege'}
  - name: account_disguised
    says: gave an account a name that passes for another kind, or enabled the guest account
    attack: T1036.010
    grade: strong
    example: {account: backup$, detail: user created}
    when:
      - {account: '\$$', detail: '^user created', unless_account: '^homegroupuser\$$'}
      - {account: '\$$', detail: '^renamed from .*[^$]$'}
      - {account: '[^$]$', detail: '^renamed from .*\$$'}
      - {account: '', detail: '^enabled .*(-501|/guest)\)$'}
  - name: account_weakened
    says: weakened an account's protection, or let it act for others
    attack: T1098
    grade: strong
    example: {account: backup, detail: no preauthentication by ann}
    when:
      - {account: '', detail: 'reversible encryption|des keys only|no preauthentication|^sid history|, sid history|password set anonymously|trusted to authenticate for delegation'}
      - {account: '', detail: 'trusted for delegation', unless_detail: '\$$'}
      - {account: '', detail: '^given the right .*(seenabledelegation|sedebug|setcb|secreatetoken)privilege'}
      # Only a domain controller has the names of the replication and global catalogue services.
      - {account: '', detail: 'service names .*(\bgc/|e3514235-4b06-11d1-ab04-00c04fc2dcd2/)', unless_detail: '\$$|by anonymous logon$'}
  - name: account_loosened
    says: let an account keep its password for ever, go without one, or delegate
    attack: T1098
    grade: medium
    example: {account: backup, detail: password never expires by ann}
    when:
      - {account: '', detail: 'password (never expires|not required)|may delegate to', unless_detail: '\$$'}
  - name: joined_domain_admins
    says: added an account to a group that controls the domain
    tactic: privilege_escalation
    attack: T1098.007
    grade: strong
    example: {group: Domain Admins (S-1-5-21-1-2-3-512), detail: added backup}
    when:
      - group: '-21-[\d-]+-(512|516|518|519|520|526|527)\)$|^(dnsadmins|(domain|enterprise|schema) admins) \('
  - name: joined_privileged_group
    says: added an account to a privileged group
    tactic: privilege_escalation
    attack: T1098.007
    grade: medium
    example: {group: Administrators (S-1-5-32-544), detail: added backup}
    when:
      # Joining a domain puts its admins into the local group.
      - {group: '\(s-1-5-32-(544|548|549|550|551|555|562|578|580)\)$|^(administrators|organization management|exchange (windows permissions|trusted subsystem)) \(', unless_detail: '-512$'}
  - name: directory_replicated
    says: asked a domain controller for password hashes or its backup key, without being one
    tactic: credential_access
    attack: T1003.006
    grade: strong
    example: {directory: replication, detail: by ann}
    when:
      # Entra Connect's account replicates to synchronise passwords.
      - {directory: '^(replication|backup key)$', detail: '^by ', unless_detail: '^by (msol_|aad_|sync_)|\$$'}
  - name: directory_backdoored
    says: changed who controls the domain, an administrator or a computer in the directory
    attack: T1484
    grade: strong
    example: {directory: 'CN=AdminSDHolder,CN=System,DC=lab', detail: set nTSecurityDescriptor of container by ann}
    when:
      - {directory: '^(cn=adminsdholder,|dc=)', detail: '^set ntsecuritydescriptor of (container|domaindns)', unless_detail: '\$$'}
      - {directory: '', detail: '^set (msds-allowedtoactonbehalfofotheridentity|sidhistory) '}
      - {directory: '', detail: '^set msds-keycredentiallink ', unless_detail: '\$$| by (msol_|aad_|sync_)'}
      - {directory: ',cn=sites,cn=configuration,', detail: '^created ntdsdsa', unless_detail: '\$$'}
  - name: directory_changed
    says: changed permissions, a service name, a logon script or a policy's programs in the directory
    attack: T1484
    grade: medium
    example: {directory: 'CN=backup,DC=lab', detail: set servicePrincipalName of user by ann}
    when:
      - {directory: '', detail: '^set (ntsecuritydescriptor|serviceprincipalname of user|scriptpath|gpcfilesyspath|gpc(machine|user)extensionnames|altsecurityidentities|dsheuristics|mspki-certificate-name-flag)|^created server ', unless_detail: '\$$'}
      - setting: '^domain trust$'
  - name: domain_controller_altered
    says: set a domain controller's restore password, or gave its DNS server a plug-in
    attack: T1574
    grade: strong
    example: {setting: DNS server plug-in, detail: a.dll}
    when:
      - setting: '^(dns server plug-in|restore mode password)$'
  - name: crackable_ticket_requested
    says: asked for a Kerberos ticket in a form that can be cracked offline
    tactic: credential_access
    attack: T1558
    grade: medium
    example: {ticket: sql-service, detail: 'service ticket, RC4'}
    when:
      - {ticket: '', detail: 'rc4|no preauthentication'}
  - name: account_roasted
    says: got a weakly encrypted ticket for an account without giving its password
    tactic: credential_access
    attack: T1558.004
    grade: strong
    example: {ticket: backup, detail: 'no preauthentication, RC4'}
    when:
      - {ticket: '[^$]$', detail: '^no preauthentication, rc4'}
  - name: program_sent_to_admin_share
    says: wrote a program to an administrative share
    tactic: lateral_movement
    attack: T1021.002
    grade: medium
    example: {share: 'ADMIN$\a.exe', detail: write from 192.0.2.1}
    when:
      - {share: '^(admin|[a-z])\$/.*\.(exe|dll|bat|cmd|ps1|vbs|sys)$', detail: '^write', unless_share: '/ccmsetup/'}
  - name: remote_shell_traffic
    says: used the pipes or output files of a tool for running remote commands
    tactic: lateral_movement
    attack: T1021.002
    grade: strong
    example: {share: 'IPC$\PSEXESVC-DESK-4120-stdin', detail: write from 192.0.2.1}
    when:
      - share: '^ipc\$/(.*-std(in|out|err)$|remcom_|paexec|csexecsvc|msagent_|postex_)|^(admin|c)\$/(__output|__\d{5,10}(\.\d+)?)$'
      - share: '^(admin|[a-z])\$/.*(ntds\.dit|lsass[^/]*\.dmp|system32/config/(sam|security))$|^admin\$/(system32|temp)/[a-z]{8}\.tmp$'
      - pipe_opened: '^/(msagent_|msse-\d+-server|postex_|gruntsvc|remcom_|csexecsvc|lsadump|cachedump|wceservicepipe)'
  - name: remote_control_pipe_used
    says: opened the pipe for remote control of services, tasks or the registry
    tactic: lateral_movement
    attack: T1021.002
    grade: weak
    example: {share: 'IPC$\svcctl', detail: write from 192.0.2.1}
    when:
      - share: '^ipc\$/(svcctl|atsvc|winreg|efsrpc|protected_storage)$'
      - pipe_opened: '^/psexesvc'
  - name: malware_detected
    says: had malware or an attack tool found by Defender
    tactic: execution
    attack: T1204.002
    grade: strong
    example: {threat: 'HackTool:Win64/Mikatz', detail: 'file:_C:\Temp\m.exe'}
    when:
      - {threat: '.', unless_threat: '^(pua|pup|adware|app|misleading|softwarebundler|browsermodifier)\w*:'}
  - name: unwanted_program_detected
    says: had an unwanted program found by Defender
    tactic: execution
    attack: T1204.002
    grade: weak
    example: {threat: 'PUA:Win32/Toolbar'}
    when:
      - threat: '^(pua|pup|adware|app|misleading|softwarebundler|browsermodifier)\w*:'
  - name: defender_turned_off
    says: turned off a part of Defender, or tried to
    tactic: defense_evasion
    attack: T1685
    grade: strong
    example: {setting: Defender, detail: real-time protection turned off}
    when:
      - {setting: '^defender$', detail: 'turned off$|/disable(realtimemonitoring|behaviormonitoring|ioavprotection|scriptscanning|antispyware|antivirus) = 0x0*1$|^tamper protection blocked .*/disable\w+|/features/tamperprotection = 0x[04]$'}
      - {setting: '^defender$', detail: '/exclusions/(paths/(.:/?|.*/(te?mp|public|downloads|users)/?)|extensions/\.?(exe|dll|ps1)|processes/(.*/)?(powershell|cmd|rundll32)\.exe) = '}
  - name: defender_exclusion_added
    says: excluded something from Defender's scans
    tactic: defense_evasion
    attack: T1685
    grade: medium
    example: {setting: Defender, detail: 'HKLM\SOFTWARE\Microsoft\Windows Defender\Exclusions\Paths\D:\build = 0x0'}
    when:
      - {setting: '^defender$', detail: '/exclusions/\w+/.'}
  - name: database_shell_enabled
    says: let SQL Server run commands or foreign code
    attack: T1505.001
    grade: strong
    example: {setting: SQL Server xp_cmdshell, detail: '1'}
    when:
      - {setting: '^sql server (xp_cmdshell|ole automation procedures)$', detail: '^1$'}
  - name: database_control_taken
    says: made someone an administrator of SQL Server
    tactic: privilege_escalation
    attack: T1098
    grade: medium
    example: {setting: SQL Server statement, detail: 'ALTER SERVER ROLE [sysadmin] ADD MEMBER [bob]'}
    when:
      - {setting: '^sql server statement$', detail: 'role \[?(sysadmin|securityadmin)\]? add member'}
  - name: protection_turned_off
    says: turned off the firewall, a security or logging service, or a server's auditing
    tactic: defense_evasion
    attack: T1685
    grade: strong
    example: {setting: start of the service EventLog, detail: disabled}
    when:
      - {setting: '^start of the service (eventlog|sysmon\w*|sense|mpssvc|wscsvc|security center|windows (event log|(defender )?firewall|defender advanced threat protection service))$', detail: '^disabled$'}
      - {setting: '^firewall$', detail: '^turned off'}
      - {setting: '^sql server statement$', detail: '^drop \w+ audit|audit .*state ?= ?off'}
      - {setting: '^certificate authority$', detail: '^auditing set to 0$'}
  - name: certificate_authority_touched
    says: backed up a certificate authority, or changed who controls it
    tactic: credential_access
    attack: T1649
    grade: medium
    example: {setting: certificate authority, detail: backed up by ann}
    when:
      - {setting: '^certificate authority$', detail: '^(backed up|permissions set)', unless_detail: '\$$'}
  - name: signature_checks_hijacked
    says: registered a library from a writable folder to check signatures
    tactic: defense_evasion
    attack: T1553.003
    grade: strong
    example: {registry: 'HKLM\SOFTWARE\Microsoft\Cryptography\OID\EncodingType 0\CryptSIPDllVerifyIndirectData\{1}\Dll', detail: 'C:\Temp\a.dll'}
    when:
      - {registry: '/cryptography/(oid/encodingtype 0/cryptsipdll|providers/trust/).*/\$?dll$', detail: '^.:/', unless_detail: '^.:/(program files|windows/(system32|syswow64|microsoft\.net)/)'}
  - name: logon_screen_opened_shell
    says: is a shell that the logon screen started in place of an accessibility program
    attack: T1546.008
    grade: strong
    example: {command: cmd.exe sethc.exe 211, parent: winlogon.exe}
    when:
      - {parent: 'winlogon|utilman|atbroker', program: 'cmd|powershell|pwsh|taskmgr', command: '\b(sethc|utilman|osk|magnify|narrator|displayswitch|atbroker)\b'}
  - name: untrusted_driver_loaded
    says: loaded a driver that is not validly signed, or that attackers bring along
    tactic: privilege_escalation
    attack: T1068
    grade: strong
    example: {driver: 'C:\Temp\mimidrv.sys', detail: 'signed true, Valid'}
    when:
      - driver: '/(mimidrv|rtcore64|dbutil_2_3|gdrv|capcom|mhyprot2|kprocesshacker|truesight|zam(guard)?64|winpmem\w*)\.sys$'
      - {driver: '^.:/(users|te?mp|perflogs|windows/temp)/', detail: 'signed false'}
  - name: odd_driver_loaded
    says: loaded a driver that is unsigned or lies in a writable folder
    tactic: privilege_escalation
    attack: T1068
    grade: medium
    example: {driver: 'C:\Users\ann\a.sys', detail: 'signed true, Valid'}
    when:
      - driver: '^.:/(users|te?mp|perflogs|windows/temp)/'
      # Sysmon cannot check a catalogue's signature early in a boot.
      - {driver: '', detail: 'signed false', unless_driver: '^.:/windows/system32/driver'}
  - name: program_saved_from_bare_address
    says: saved a program or script that came from a bare address
    tactic: command_and_control
    attack: T1105
    grade: medium
    example: {wrote: 'C:\Users\ann\a.exe:Zone.Identifier', detail: 'from http://192.0.2.1/a.exe'}
    when:
      - {wrote: '\.(exe|dll|scr|ps1|vbs|js|bat|hta|iso|lnk):zone\.identifier$', detail: '^from \w+://\d+\.\d+\.\d+\.\d+[:/]'}
  - name: program_hidden_in_stream
    says: wrote a program or script into an alternate data stream
    tactic: defense_evasion
    attack: T1564.004
    grade: strong
    example: {wrote: 'C:\Users\ann\notes.txt:a.exe'}
    when:
      - wrote: '^.:/[^:]+:[^:/]+\.(exe|dll|scr|ps1|vbs|js|bat|hta)$'
