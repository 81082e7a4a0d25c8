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
      - command: ['\blsass\b', 'procdump| [-/]m[ampx]\b|createdump|sqldumper|dump64|silentprocessexit|get-process']
  - name: process_dumped
    says: dumped the memory of a process
    attack: T1003
    grade: medium
    example: procdump -ma 640
    when:
      - command: '\bprocdump\w*\b.* [-/]m[ampx]\b|\bgcore\b|\bdd .*if=/proc/\S+/mem'
  - name: lsass_memory_read
    says: opened LSASS to read its memory
    attack: T1003.001
    grade: strong
    example: {accessed: 'C:\Windows\System32\lsass.exe', detail: '0x1010'}
    when:
      - {accessed: '/lsass\.exe$', detail: '^0x\w*[13579bdf]\w\b', unless_program: 'csrss|wininit|services|svchost|lsass|lsm|smss|msmpeng|mssense|mpcmdrun|mrt|wmiprvse|sysmon(64)?|taskmgr|procexp(64)?|procmon(64)?|msiexec|vmtoolsd|vboxservice|werfault|perfmon|system|taskhostw|.*update|mpdefendercoreservice', unless_image: '^.:/(program files[^/]*/.+/|programdata/microsoft/|windowsazure/|packages/)'}
      - {injected: '/lsass\.exe$', unless_program: 'csrss|wininit|msmpeng'}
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
    example: vssadmin create shadow /for=C:\
    when:
      - command: '\bvssadmin create shadow|shadowcopy.*\bcreate\b'
  - name: cleartext_passwords_enabled
    says: made Windows keep or hand over passwords in clear text
    attack: T1556
    grade: strong
    blatant: true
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
      - command: '\b(findstr|select-string)\b[^|]*\b(c?passw\w*|pass|secret)\b|\bgrep -\w*r\w* [^|]*passw|\breg query\b.*(/f pass|defaultpassword|putty/sessions|winvnc)|(type|cat|get-content|dir)\b.*(unattend\.xml|sysprep\.inf|consolehost_history|historysavepath)|\b(find|dir|get-childitem|locate)\b.*(id_[rd]sa|\.kdbx|\.netrc|\.aws/credentials|\*\.(pfx|pem|key|ppk)\b)|\bappcmd\b.*list apppool.*/(text|config)'
  - name: credential_store_read
    says: listed or exported stored credentials
    attack: T1555
    grade: strong
    example: cmdkey /list
    when:
      - command: '\bcmdkey /list|\bvaultcmd\b.*/list|passwordvault|\bnetsh wlan (show|export) profile.*key=clear|export-pfxcertificate|\bcertutil\b.*-exportpfx|get-webcredentials|ms-mcs-admpwd|get-laps\w*password'
  - name: browser_secrets
    says: reached for a browser's saved passwords or cookies
    attack: T1555.003
    grade: strong
    example: cmd /c copy "Login Data" a
    when:
      - command: '\blogin data\b|logins\.json|key[34]\.db|cookies\.sqlite|/network/cookies|/default/cookies|signons\.sqlite'
      - {read: '/(login data|logins\.json|key4\.db)$', unless_program: 'chrome|chromium|msedge|firefox.*|brave|opera|thunderbird|msmpeng|searchprotocolhost'}
  - name: unix_secrets_read
    says: read the password file or private keys
    attack: T1003.008
    grade: strong
    example: cat /etc/shadow
    when:
      - command: '\b(cat|cp|less|more|head|tail|grep|tar|strings|base64|awk|scp|rsync|xxd)\b.*(/etc/(g?shadow|master\.passwd|security/opasswd)\b|\.ssh/id_\w+( |$)|\.bash_history|\.aws/credentials)|getent shadow'
      - {read: '^/etc/g?shadow$', program: 'cat|cp|less|more|head|tail|grep|python[0-9.]*|base64|dd|vim?|nano'}
  - name: fake_prompt_or_keylogger
    says: prompted for credentials or recorded keystrokes
    attack: T1056
    grade: strong
    example: powershell $host.UI.PromptForCredential('a','b','','')
    when:
      - command: 'promptforcredential|getnetworkcredential\(\)\.password|getasynckeystate|setwindowshookex|keylog'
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
      - command: '\bnetsh trace start.*capture=yes|\bpktmon (start|filter add)|\b(tcpdump|tshark|windump|dumpcap) .*-[iwc]\b|new-neteventsession'
