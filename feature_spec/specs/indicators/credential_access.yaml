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
      - command: '\b(sharp(katz|secdump|laps|cookiemonster|chromium|wifigrabber)|lsassy|handlekatz|ppl(dump|blade|fault)|mirrordump|physmem2profit|dploot|donpapi|hekatomb)\b'
      - command: '\b(get(userspns|npusers|tgt|st)\.py|ticketer\.py|kekeo|pkinittools|pywhisker|krbrelay\w*|ntdsdumpex|ntdsaudit|dsinternals|quarkspwdump|cachedump|creddump7?)\b'
      - command: '\b(mitm6|coercer|dfscoerce|spoolsample|printerbug|internal-?monologue|keethief|keefarce|hackbrowserdata|hack-browser-data|chromelevator|3snake|sshsnake)\b'
      - runs: 'mailpv|netpass(64)?|chromepass|passwordfox|iepv|mspass|rdpv|pspv|wirelesskeyview\w*|bulletspassview\w*|vncpassview|routerpassview|credentialsfileview|vaultpasswordview|nlbrute'
  - name: hash_or_ticket_given
    says: was given a password's hash or a stolen ticket to log on with
    attack: T1550.002
    grade: strong
    example: a.exe /user:ann /ntlm:00112233445566778899aabbccddeeff
    when:
      - command: ' /(ntlm|rc4|aes256|krbtgt|nthash):[0-9a-f]{32}'
      - command: ' --?(hashes|pw-nt-hash|pth) \S*[0-9a-f]{32}\b'
      - command: ' /ticket:(doi|\S+\.kirbi)|aad3b435b51404eeaad3b435b51404ee:'
  - name: lsass_dump_command
    says: dumped the memory of LSASS from the command line
    attack: T1003.001
    grade: strong
    blatant: true
    example: procdump -ma lsass.exe a.dmp
    when:
      - command: 'comsvcs\S*[ ,]+(minidump|#+24)|out-minidump|minidumpwritedump|\brdrleakdiag\b.*fullmemdmp|lsass\S*\.dmp'
      - line: ['\blsass\b', 'procdump| [-/]m[ampx]\b|createdump|sqldumper|dump64|silentprocessexit|get-process']
      - command: ['\blsass\b', '^(adplus|dumpminitool|tttracer|rdrleakdiag|werfault(secure)?|avdump\w*|processdump) ']
      - command: '^rundll32 .*\bminidumpw? \d+ '
      - command: '^sqldumper \d+ 0 0x0*1100'
  - name: lsass_sought
    says: looked up the process id of LSASS
    attack: T1003.001
    grade: strong
    example: cmd /c tasklist | findstr lsass
    when:
      - command: '^(tasklist|wmic process|gps)\b.*\blsass\b'
      - command: '^(tasklist|wmic process)\b.*\| find(str)? .*\blsass\b'
  - name: process_dumped
    says: dumped the memory of a process
    attack: T1003
    grade: medium
    example: procdump -ma 640
    when:
      - command: '\bprocdump\w*\b.* [-/]m[ampx]\b|\b(createdump|sqldumper|dotnet-dump collect)\b|\bgcore\b|\b[ls]trace\b.* -p .*\b(sshd|read,write)\b|\bgdb\b.*(dump (binary )?memory|generate-core)|\bdd .*if=/proc/\S+/mem'
      - command: '^(adplus .*-(hang|crash)|dumpminitool .*--processid|tttracer .*-dumpfull|dump64 \d|avdump\w* .*--pid)'
      - runs: 'winpmem\w*|dumpit|magnetramcapture|ramcapture(64)?|avml|livekd(64)?'
      - command: '^(dd .*if=|(cat|strings) )/(dev/k?mem|proc/kcore)\b'
      - command: '^(x?copy|copy-item|cp|7z[ar]?|rar) .*(\.vmem|hiberfil\.sys)\b'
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
      - command: '^regedit [-/]e .*hkey_local_machine/(sam|security)\b'
      - command: '^dsdbutil .*\b(ifm|snapshot)\b|^ntdsutil .*\bsnapshot\b.*\b(create|mount)\b'
      - command: '/windows/(repair|system32/config/regback)/(sam|security|system)\b'
      - command: '^(x?copy|robocopy|copy-item|7z[ar]?|rar|esentutl) .*/windows/ntds\b'
  - name: shadow_copy_created
    says: made a volume shadow copy
    attack: T1003.003
    grade: medium
    changes: true
    example: vssadmin create shadow /for=C:\
    when:
      - command: '\bvssadmin create shadow|shadowcopy.*\bcreate\b'
      - command: '^vshadow .*-(p|nw)\b.* [a-z]:'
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
      - command: ['\breg add|-itemproperty', '/services/[^/ ]+/networkprovider\b']
      - command: '\bset-ad(user|accountcontrol|defaultdomainpasswordpolicy) .*-(allowreversiblepasswordencryption|reversibleencryptionenabled)[ :](\$true|1)'
  - name: password_search
    says: searched files or the registry for passwords
    attack: T1552.001
    grade: strong
    example: findstr /si password *.xml
    when:
      - command: '\b(findstr|select-string)\b[^|]*\b(c?passw\w*|pass|secret)\b|\breg query\b.*(/f pass|defaultpassword|putty/sessions|winvnc)|(type|cat|get-content|dir)\b.*(unattend\.xml|sysprep\.inf|consolehost_history|historysavepath)|\b(dir|get-childitem)\b.*(id_[rd]sa|\.kdbx|\.netrc|\.aws/credentials|\*\.(pfx|pem|key|ppk)\b)|\bappcmd\b.*list apppool.*/(text|config)|\bgrep -\w*r\w* [^|]*(passw|private key|secret)\S* /(etc|home|root|var)?( |/?$)|\bfind /(home|root)? .*(id_([rd]sa|ed25519|\*)|\.kdbx|\.netrc)'
      - command: '^reg query .*(/f (passw|pwd|cred)|winscp 2/sessions|realvnc|tightvnc|openssh/agent/keys|/snmp/parameters/validcommunities)'
      - command: '^(dir|where|get-childitem|gci) .*\*(passw|cred)\w*\*'
      - command: '^(findstr|select-string|dir|get-childitem|gci) .*/sysvol\b.*\bgroups\.xml'
      - command: ['\bselect\b.*\bpassword\b.*\bfrom\b', 'veeam|dbo\]?\.\[?credentials\b|\bvpx_host\b']
      - command: '\bprotectedstorage\]::getlocalstring|^aspnet_regiis .*-pd\w? connectionstrings .*/te?mp/'
  - name: secrets_swept
    says: swept a whole home or disk for secrets
    attack: T1552.001
    grade: strong
    example: trufflehog filesystem /home/ann --json
    when:
      # Developers and pipelines scan one project.
      - command:
          - '^(trufflehog\S* filesystem|gitleaks (dir|detect)|noseyparker scan|detect-secrets scan|ggshield secret scan path|kingfisher scan) '
          - &whole_home '[ =](/|/home|/home/[^/ ]+|/root|~|\$\{?home\}?|[a-z]:|[a-z]:/users(/[^/ ]+)?|%userprofile%|\$env:userprofile)/?( |$)'
      - command: ['^(grep -\w*r|rg )', '\bakia\b|aws_secret_access_key|\bghp_|_authtoken|\bxox[bp\[]|begin \S* ?private key|mnemonic', *whole_home]
      - command: ['^(find|dir|get-childitem|gci) ', 'wallet\.dat|\*\.wallet|\.git-credentials|\.aws/credentials', *whole_home]
      - command: '^(cat|strings|grep|tr) .*/proc/\*/environ'
      - command: '^(cat|cp|tar|zip|grep) .*/home/\*/\.(ssh/(id_|\*)|aws|bash_history|git-credentials)'
      # A coding assistant that is told to look, with its safeguards off.
      - command: ['--(dangerously-skip-permissions|yolo|trust-all-tools)\b', 'search|find|scan|enumerate', 'wallet|keystore|id_rsa']
      - line: ['\b(pgrep|grep|pidof) [^;]*runner\.worker', '/proc/[^ ;]+/mem\b|\bgcore\b']
  - name: token_printed
    says: had a tool print its access token, or scanned files for secrets
    attack: T1528
    grade: weak
    example: gh auth token
    when:
      - command: '^(gh auth (token|status .*(-t|--show-token))|npm (token list|whoami)|git credential fill|vault print token)'
      - command: '^(gcloud .*\bprint-(access|identity)-token|az account get-access-token|azd auth token|aws configure (export-credentials|get \S*secret))'
      - command: '^(aws .*\b(secretsmanager (get-secret-value|list-secrets)|ssm get-parameters?\S* .*--with-decryption)|az keyvault secret (show|list)|gcloud secrets versions access)'
      - command: '^kubectl .*\b(get secrets?|create token|config view .*--raw)\b'
      - runs: 'trufflehog|gitleaks|noseyparker'
  - name: secrets_touched
    says: searched for or read keys, tokens or shell history
    attack: T1552
    grade: medium
    example: cat /root/.ssh/id_rsa
    when:
      - command: '\bgrep -\w*r\w* [^|]*(passw|private key)|\b(find|locate)\b.*(id_[rd]sa|\.kdbx|\.netrc|\.aws/credentials|\*\.(pfx|pem|key|ppk)\b)|\b(cat|cp|tar|strings|base64|xxd)\b.*(\.ssh/id_\w+( |$)|\.bash_history|\.(aws/credentials|git-credentials|netrc|pgpass|kube/config|docker/config\.json)|/serviceaccount/token|/proc/\S+/environ|/krb5cc_|\.keytab)|meta-data/iam/security-credentials|service-accounts/default/token'
      - command: '/microsoft/(credentials|protect|vault)\b|\bcmdkey /list|\bnetsh wlan (show|export) profile|\bklist (get|purge)\b|\brpcping\b.* [-/]u ntlm|--remote-debugging-port|\bcertutil\b.* -(user -)?store\b|export-certificate|\bget-credential\b|\breg query\b.*hk\w+/(sam|security)\b|/sysvol\b.*\.xml'
      - command: ['^kubectl .*\bget secrets?\b', ' (-a|--all-namespaces)\b', ' (-o|--output)[ =]?(json|yaml)']
      - command: '^etcdctl .*\bget /registry/secrets'
      - command: '^(cat|cp|tar|zip|strings|base64|type|copy) .*(\.(npmrc|pypirc|vault-token|s3cfg|boto|my\.cnf)|\.config/(gcloud|gh/hosts|rclone)|\.azure/\S*token|\.local/share/keyrings|\.gnupg/private-keys|/etc/kubernetes/pki/\S+\.key)\b'
        unless_command: '^cat (<<\S* )?>'
      - command: '^find (/|/home|/root|/var/www|~) .*-i?name \*?(\.env|wp-config\.php|credentials|\.npmrc|\.pgpass|\*\.ovpn|\*\.tfstate)'
      - command: '^(cat|grep|strings) .*\.(zsh|mysql|psql|ash)_history\b'
      - command: '^(env|printenv|set) \| (grep|findstr) .*\b(pass|secret|token|aws_)'
      - command: '^(grep|cat) .*(psk=.*)?/etc/networkmanager/system-connections|^secret-tool search\b'
      - command: '^reg query .*terminal server client/servers'
      - command: '^certutil .*-backup(key|db)?\b|\bbackup-caroleservice\b'
      - command: '\bprotecteddata\]::unprotect\(|getnetworkcredential\(\)\.password'
  - name: application_secrets_taken
    says: copied or read the file in which a program keeps its logins, keys or wallet
    attack: T1555
    grade: strong
    example: cmd /c copy %APPDATA%\FileZilla\sitemanager.xml C:\Temp
    when:
      - command:
          - &takes '^(x?copy|robocopy|copy-item|cp|type|cat|get-content|gc|7z[ar]?|rar|tar|zip|compress-archive|esentutl|sqlite3|strings|tdbdump) '
          - 'filezilla/(sitemanager|recentservers)\.xml|/confcons\.xml|telegram ?desktop/tdata|discord/local storage|/user data/local state|/default/web data'
      - command: [*takes, '/appdata/(local|roaming)/microsoft/(credentials|protect|vault)\b|%(local)?appdata%/microsoft/(credentials|protect|vault)\b']
        unless_command: ' /x[df] '
      - command: [*takes, 'exodus/exodus\.wallet|/electrum/wallets|/local extension settings/nkbihfbeo']
      - command: [*takes, '/var/lib/sss/(secrets/|db/cache_)|/vmware-vmdir/data\.mdb|/vmware-vpx/ssl/symkey\.dat|/secrets/hudson\.util\.secret']
  - name: passwords_tried
    says: tried passwords in a loop
    attack: T1110
    grade: strong
    example: cmd /c for /f %p in (words.txt) do net use \\files\IPC$ /user:ann %p
    when:
      - line: ['\bfor(each)?\b', '\bnet1? use\b.*/user:|validatecredentials|ldapconnection.*bind\(|\bsshpass -p \$|\| ?su(do -k?s)? |\bsudo -k?s ;']
      - program: 'hydra|medusa|ncrack|patator|john'
      - runs: 'crowbar|brutespray|spraykatz|o365spray|trevorspray|pscan2|ssh-scan'
  - name: credential_store_read
    says: listed or exported stored credentials
    attack: T1555
    grade: strong
    example: vaultcmd /listcreds
    when:
      - command: '\bvaultcmd\b.*/list|passwordvault|export-pfxcertificate|\bcertutil\b.*-exportpfx|get-webcredentials|ms-mcs-admpwd|get-laps\w*password'
      # A person who has forgotten one network's key asks for that one.
      - {command: '^netsh wlan (export|show) profiles? .*key=clear', unless_command: ' profiles? (name=)?[^-*%$= ]+( |$)'}
      - line: '\bcmdkey /list[^;]*> '
  - name: browser_secrets
    says: reached for a browser's saved passwords or cookies
    attack: T1555.003
    grade: strong
    example: cmd /c copy "Login Data" a
    when:
      - command: '\blogin data\b|logins\.json|key[34]\.db|cookies\.sqlite|/network/cookies|/default/cookies|signons\.sqlite'
      - command: '^esentutl .*/windows/webcache\b'
      # The user's own profile, opened unseen for remote control.
      - command: ['^(chrome|msedge|brave) .*--remote-debugging-p', '--user-data-dir=\S*/(google/chrome|microsoft/edge|brave-browser)/user data', '--(headless|window-position=-\d{4})']
      - {read: '/(login data|logins\.json|key4\.db)$', unless_program: 'chrome|chromium|msedge|firefox.*|brave|opera|thunderbird|msmpeng|searchprotocolhost'}
  - name: unix_secrets_read
    says: read the file of password hashes
    attack: T1003.008
    grade: strong
    example: cat /etc/shadow
    when:
      - command: '\b(cat|cp|less|more|head|tail|grep|tar|strings|base64|awk|scp|rsync|xxd)\b.*/etc/(g?shadow|master\.passwd|security/opasswd)\b|getent shadow$'
      - {read: '^/etc/g?shadow$', program: 'cat|cp|less|more|head|tail|grep|[gm]?awk|cut|strings|xxd|curl|python[0-9.]*|base64|dd|vim?|nano'}
      - command: '^(cut|sed|sort|tac|nl|od|hexdump|dd|base32|zip|curl|nc|openssl) .*/etc/shadow-?( |$)'
        unless_command: '^sed -i|(> |of=|-o )\S*/etc/shadow'
  - name: fake_prompt_or_keylogger
    says: prompted for credentials or recorded keystrokes
    attack: T1056
    grade: strong
    example: powershell $host.UI.PromptForCredential('a','b','','')
    when:
      - command: 'promptforcredential|getasynckeystate|setwindowshookex|\bkeylogg'
      - command: '\balias (sudo|su|ssh|passwd)=.*\b(strace|read -s|tee|script -q)\b'
      - command: '^(logkeys (-s|--start)|xinput test(-xi2)? .*>|cat /dev/input/event\d+ >)'
      - command: '^(bpftrace|\S*bpfcc) .*\bpam_get_authtok\b'
      - line: ['\bget-credential\b', 'getnetworkcredential\(\)\.password', '\b(iwr|irm|invoke-(webrequest|restmethod)|upload\w+|out-file|validatecredentials)\b']
      - command: '\bcreduipromptforwindowscredentials|credentialpicker\]::pickasync'
  - name: kerberos_tickets
    says: listed service accounts or asked for their tickets
    attack: T1558.003
    grade: strong
    example: setspn -T example -Q */*
    when:
      - command: '\bsetspn\b.* [-/]q |kerberosrequestorsecuritytoken|doesnotrequirepreauth|preauthnotrequired|4194304\)|serviceprincipalname=\*'
      - command: '\bget-aduser .*serviceprincipalname -(ne|like) '
  - name: traffic_redirected
    says: poisoned a network's address or name lookups
    attack: T1557
    grade: strong
    example: arpspoof -i eth0 -t 10.0.0.5 10.0.0.1
    when:
      - runs: 'arpspoof|dnsspoof|ettercap|bettercap|sslstrip|dsniff|pcredz'
      - command: '^responder .*-i \w'
  - name: traffic_captured
    says: captured network traffic
    attack: T1040
    grade: medium
    example: netsh trace start capture=yes
    when:
      - command: '\bnetsh trace start.*capture=yes|\bpktmon (start|filter add)|\b(tcpdump|tshark|windump|dumpcap) .*-w\b|\b(tshark|windump)\b.* -[ic]\b|new-neteventsession'
      - command: '^(nmcap .*/capture|rawcap \S|pktcap-uw .*-o |tcpdump-uw .*-w )'
      - command: '^(tcpdump|ngrep|tcpflow) .*\b(pass(word|wd)?|authorization)\b'
  - name: traffic_watched
    says: watched network traffic
    attack: T1040
    grade: weak
    example: tcpdump -i eth0
    when:
      - program: tcpdump
