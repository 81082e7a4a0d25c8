tactic: credential_access
indicators:
  - name: credential_tool
    says: named a credential theft tool or one of its commands
    attack: T1003
    grade: strong
    blatant: true
    example: m.exe sekurlsa::logonpasswords
    when:
      - command: 'mimi(katz|dogz|penguin|kittenz)|pypykatz|\b(sekurlsa|lsadump|kerberos|privilege|dpapi|crypto|token|vault|misc)::\w|lazagne|rubeus|kerbrute|secretsdump|gsecdump|pwdump|fgdump|\bwce -|dumpert|nanodump|safetykatz|powerdump|dcsync|get-(gpppassword|passhashes|keystrokes|vaultcredential|adreplaccount|lsasecret)|\b(kerberoast|asreproast|asktgt|asktgs|tgtdeleg)|webbrowserpassview|\bhashcat\b|\bunshadow\b|passwordspray|\bcertify\b.*(find|request)|\bcertipy\b|aadinternals|sessiongopher|\bntlmrelayx|\bresponder\.py'
  - name: lsass_dump_command
    says: dumped the memory of LSASS from the command line
    attack: T1003.001
    grade: strong
    blatant: true
    example: procdump -ma lsass.exe a.dmp
    when:
      - command: 'comsvcs\S*[ ,]+(minidump|#+24)|out-minidump|minidumpwritedump|\brdrleakdiag\b.*fullmemdmp|lsass\S*\.dmp'
      - line: ['\blsass\b', 'procdump| [-/]m[ampx]\b|createdump|sqldumper|dump64|silentprocessexit|get-process']
  - name: process_dumped
    says: dumped the memory of a process
    attack: T1003
    grade: medium
    example: procdump -ma 640
    when:
      - command: '\bprocdump\w*\b.* [-/]m[ampx]\b|\b(createdump|sqldumper|dotnet-dump collect)\b|\bgcore\b|\b[ls]trace\b.* -p .*\b(sshd|read,write)\b|\bgdb\b.*(dump (binary )?memory|generate-core)|\bdd .*if=/proc/\S+/mem'
  - name: lsass_memory_read
    says: opened LSASS to read its memory
    attack: T1003.001
    grade: strong
    example: {accessed: 'C:\Windows\System32\lsass.exe', detail: '0x1010'}
    when:
      # Rights to write or to start a thread, the bare minimum for reading, or a call from a dump library or loose code.
      - {accessed: '/lsass\.exe$', detail: '^0x(\w*[37bf]\w|\w*[159d][2367abef]|10[15]0)\b|^0x\w*[13579bdf]\w (unbacked|dumping)', unless_program: 'csrss|wininit|services|svchost|lsass|lsm|smss|msmpeng|mssense|mpcmdrun|mrt|wmiprvse|sysmon(64)?|taskmgr|procexp(64)?|procmon(64)?|msiexec|vmtoolsd|vboxservice|werfault|perfmon|system|taskhostw|.*update|mpdefendercoreservice', unless_image: '^.:/(program files[^/]*/.+/|programdata/microsoft/|windowsazure/|packages/)'}
      # The Security log gives only the right that was audited.
      - {accessed: '/lsass\.exe$', detail: '^0x10$', unless_image: '^.:/(program files|programdata/microsoft/|windows/sys|windowsazure/|packages/|users/[^/]+/appdata/local/programs/)'}
      - {accessed: '/lsass\.exe$', detail: '^0x\w*[13579bdf]\w\b', program: 'powershell|pwsh|rundll32|regsvr32|[wc]script|mshta|python[0-9.w]*'}
      - {accessed: '/lsass\.exe$', detail: '^0x\w*[13579bdf]\w\b', image: '/(te?mp|public|downloads|desktop)/', unless_program: 'procexp(64)?|procmon(64)?|.*(setup|install|update).*|.*\.tmp'}
      - {injected: '/lsass\.exe$', unless_program: 'csrss|wininit|msmpeng'}
  - name: lsass_opened
    says: opened LSASS with rights that both process lists and dumpers ask for
    attack: T1003.001
    grade: medium
    example: {accessed: 'C:\Windows\System32\lsass.exe', detail: '0x1410'}
    when:
      - {accessed: '/lsass\.exe$', detail: '^0x\w*[13579bdf]\w\b', unless_program: 'csrss|wininit|services|svchost|lsass|lsm|smss|msmpeng|mssense|mpcmdrun|mrt|wmiprvse|sysmon(64)?|taskmgr|procexp(64)?|procmon(64)?|msiexec|vmtoolsd|vboxservice|werfault|perfmon|system|taskhostw|.*update|mpdefendercoreservice', unless_image: '^.:/(program files[^/]*/.+/|programdata/microsoft/|windowsazure/|packages/)'}
  - name: dump_file_written
    says: wrote a dump of LSASS or a ticket file
    attack: T1003.001
    grade: strong
    blatant: true
    example: {wrote: 'C:\Temp\lsass.dmp'}
    when:
      - {wrote: 'lsass[^/]*\.(dmp|zip|bin)$|\.kirbi$|/(dumpert\.dmp|mimilsa\.log|kiwissp\.log)$', unless_program: werfault}
  - name: hive_copied
    says: copied the registry hives or the directory database that hold password hashes
    attack: T1003.002
    grade: strong
    blatant: true
    example: reg save HKLM\SAM a.hiv
    when:
      - command: '\breg (save|export) (hklm|hkey_local_machine)/(sam|security|system)( |/policy)|/system32/config/(sam|security|system)\b|ntds\.dit|\bntdsutil\b.*(ifm|create full|ac\w* i\w* ntds)|\besentutl\b.*/vss|harddiskvolumeshadowcopy\d'
      - {wrote: '/ntds\.dit$', unless_wrote: '^.:/windows/(ntds|winsxs|system32)/'}
  - name: shadow_copy_created
    says: made a volume shadow copy
    attack: T1003.003
    grade: medium
    changes: true
    example: vssadmin create shadow /for=C:\
    when:
      - command: '\bvssadmin create shadow|shadowcopy.*\bcreate\b'
  - name: cleartext_passwords_enabled
    says: made Windows keep or hand over passwords in clear text
    attack: T1556
    grade: strong
    blatant: true
    changes: true
    example: reg add HKLM\SYSTEM\CurrentControlSet\Control\SecurityProviders\WDigest /v UseLogonCredential /d 1
    when:
      - command: 'uselogoncredential|/control/lsa.*(security|notification|authentication) packages|networkprovider/order'
      - {registry: '/wdigest/uselogoncredential$', detail: '1\)?$'}
      - {registry: '/control/lsa/(osconfig/)?(security|notification|authentication) packages$', unless_program: 'lsass|services|svchost|tiworker|msiexec|poqexec'}
  - name: password_search
    says: searched files or the registry for passwords
    attack: T1552.001
    grade: strong
    example: findstr /si password *.xml
    when:
      - command: '\b(findstr|select-string)\b[^|]*\b(c?passw\w*|pass|secret)\b|\breg query\b.*(/f pass|defaultpassword|putty/sessions|winvnc)|(type|cat|get-content|dir)\b.*(unattend\.xml|sysprep\.inf|consolehost_history|historysavepath)|\b(dir|get-childitem)\b.*(id_[rd]sa|\.kdbx|\.netrc|\.aws/credentials|\*\.(pfx|pem|key|ppk)\b)|\bappcmd\b.*list apppool.*/(text|config)|\bgrep -\w*r\w* [^|]*(passw|private key|secret)\S* /(etc|home|root|var)?( |/?$)|\bfind /(home|root)? .*(id_([rd]sa|ed25519|\*)|\.kdbx|\.netrc)'
  - name: secrets_touched
    says: searched for or read keys, tokens or shell history
    attack: T1552
    grade: medium
    example: cat /root/.ssh/id_rsa
    when:
      - command: '\bgrep -\w*r\w* [^|]*(passw|private key)|\b(find|locate)\b.*(id_[rd]sa|\.kdbx|\.netrc|\.aws/credentials|\*\.(pfx|pem|key|ppk)\b)|\b(cat|cp|tar|strings|base64|xxd)\b.*(\.ssh/id_\w+( |$)|\.bash_history|\.(aws/credentials|git-credentials|netrc|pgpass|kube/config|docker/config\.json)|/serviceaccount/token|/proc/\S+/environ|/krb5cc_|\.keytab)|meta-data/iam/security-credentials|service-accounts/default/token'
      - command: '/microsoft/(credentials|protect|vault)\b|\bcmdkey /list|\bnetsh wlan (show|export) profile|\bklist (get|purge)\b|\brpcping\b.* [-/]u ntlm|--remote-debugging-port|\bcertutil\b.* -(user -)?store\b|export-certificate|\bget-credential\b|\breg query\b.*hk\w+/(sam|security)\b|/sysvol\b.*\.xml'
  - name: passwords_tried
    says: tried passwords in a loop
    attack: T1110
    grade: strong
    example: cmd /c for /f %p in (words.txt) do net use \\files\IPC$ /user:ann %p
    when:
      - line: ['\bfor(each)?\b', '\bnet1? use\b.*/user:|validatecredentials|ldapconnection.*bind\(|\bsshpass -p \$|\| ?su(do -k?s)? |\bsudo -k?s ;']
      - program: 'hydra|medusa|ncrack|patator|john'
  - name: credential_store_read
    says: listed or exported stored credentials
    attack: T1555
    grade: strong
    example: vaultcmd /listcreds
    when:
      - command: '\bvaultcmd\b.*/list|passwordvault|export-pfxcertificate|\bcertutil\b.*-exportpfx|get-webcredentials|ms-mcs-admpwd|get-laps\w*password'
  - name: browser_secrets
    says: reached for a browser's saved passwords or cookies
    attack: T1555.003
    grade: strong
    example: cmd /c copy "Login Data" a
    when:
      - command: '\blogin data\b|logins\.json|key[34]\.db|cookies\.sqlite|/network/cookies|/default/cookies|signons\.sqlite'
      - {read: '/(login data|logins\.json|key4\.db)$', unless_program: 'chrome|chromium|msedge|firefox.*|brave|opera|thunderbird|msmpeng|searchprotocolhost'}
  - name: unix_secrets_read
    says: read the file of password hashes
    attack: T1003.008
    grade: strong
    example: cat /etc/shadow
    when:
      - command: '\b(cat|cp|less|more|head|tail|grep|tar|strings|base64|awk|scp|rsync|xxd)\b.*/etc/(g?shadow|master\.passwd|security/opasswd)\b|getent shadow$'
      - {read: '^/etc/g?shadow$', program: 'cat|cp|less|more|head|tail|grep|[gm]?awk|cut|strings|xxd|curl|python[0-9.]*|base64|dd|vim?|nano'}
  - name: fake_prompt_or_keylogger
    says: prompted for credentials or recorded keystrokes
    attack: T1056
    grade: strong
    example: powershell $host.UI.PromptForCredential('a','b','','')
    when:
      - command: 'promptforcredential|getnetworkcredential\(\)\.password|getasynckeystate|setwindowshookex|\bkeylogg'
  - name: kerberos_tickets
    says: listed service accounts or asked for their tickets
    attack: T1558.003
    grade: strong
    example: setspn -T example -Q */*
    when:
      - command: '\bsetspn\b.* [-/]q |kerberosrequestorsecuritytoken|doesnotrequirepreauth|preauthnotrequired|4194304\)|serviceprincipalname=\*'
  - name: traffic_captured
    says: captured network traffic
    attack: T1040
    grade: medium
    example: netsh trace start capture=yes
    when:
      - command: '\bnetsh trace start.*capture=yes|\bpktmon (start|filter add)|\b(tcpdump|tshark|windump|dumpcap) .*-w\b|\b(tshark|windump)\b.* -[ic]\b|new-neteventsession'
  - name: traffic_watched
    says: watched network traffic
    attack: T1040
    grade: weak
    example: tcpdump -i eth0
    when:
      - program: tcpdump
