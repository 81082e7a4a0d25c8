tactic: discovery
indicators:
  - name: user_discovery
    says: asked which user it is
    attack: T1033
    grade: weak
    example: whoami
    when:
      - command: '\b(whoami|quser|qwinsta|query (user|session))\b|windowsidentity\]::getcurrent|\bsudo -l\b'
      - program: 'id|w|who|users|last|lastlog'
      - command: '^echo .*(%username%|%userdomain%|%logonserver%|\$env:username)'
      - command: '^(wmic (computersystem get username|netlogin)|klist( sessions| tickets)?$|net1? config workstation|psloggedon\w*|logonsessions\w*|lastb|finger$)'
      - command: '\bwin32_(loggedonuser|logonsession)\b'
  - name: privilege_discovery
    says: listed its own privileges
    attack: T1033
    grade: medium
    example: whoami /priv
    when:
      - command: '\bwhoami [-/](all|priv|groups)|\bcat /etc/sudoers'
  - name: account_discovery
    says: listed local accounts or groups
    attack: T1087.001
    grade: medium
    example: net user
    when:
      - command: '\bnet1? (users?|localgroup|accounts)($|[^-\w])|\bget-local(user|group)|\bwmic (useraccount|group)|win32_(useraccount|group)\b|\bsecedit /export'
        unless_command: '/(add|del(ete)?|active:\w+)\b|\bnet1? (accounts /\w+:|user [^\s/&|>]\S* ([^\s/&|>2]|2[^>]))|useraccount .*\b(rename|set)\b'
  - name: unix_account_discovery
    says: read the list of accounts
    attack: T1087.001
    grade: weak
    example: cat /etc/passwd
    when:
      - command: '\bcat /etc/(passwd|group)\b|\bgetent (passwd|group)$'
      - command: '^(cut|awk|less|more|head|tail) .*/etc/passwd( |$)|^(lslogins|compgen -u)\b'
      - command: '^getent group (sudo|wheel|admin|root)$'
      - command: '^(esx|local)cli system (account|permission) list'
  - name: password_policy_discovery
    says: asked for the password policy
    attack: T1201
    grade: weak
    example: chage -l root
    when:
      - command: '^(chage (-l|--list)|cat /etc/(login\.defs|security/pwquality\.conf|pam\.d/))'
  - name: domain_discovery
    says: listed the domain's accounts, groups or computers
    attack: T1087.002
    grade: medium
    example: net user /domain
    when:
      - command: '\bnet1? (users?|groups?|accounts|view|time)\b.*/do|\bdsquery\b|\bdsget\b|\bget-ad(user|group|computer|object|domain|forest|trust|defaultdomain|principal)|adsisearcher|directoryservices\.|\[adsi\]|\b(ldifde|csvde|ldapsearch)\b|\bnltest\b.*/(dclist|dsgetdc|parentdomain|server:|user:)|\bdnscmd\b.*/(enum|zoneprint)|\bget-dnsserver(zone|resourcerecord)|_ldap\._tcp|win32_ntdomain|\bgpresult\b.* /[zv]\b|root/directory/ldap|\bget-gpo\b'
      - command: '^(wbinfo -[ugm]\b|net ads (user|group|search|info)|rpcclient .*\benumdom|samba-tool (user|group|computer) list|adcli info|realm discover)'
      - command: '^(netdom query|nltest .*/(sc_query|dnsgetdc|dsgetfti)|setspn .*-l |wmic ntdomain|repadmin /(viewlist|showattr))'
      - command: '\bget-(adorganizationalunit|adreplicationsubnet|gporeport)\b|_kerberos\._tcp'
      - runs: 'adexplorer(64)?|pingcastle|ldapdomaindump|windapsearch|enum4linux\S*'
  - name: domain_reconnaissance
    says: mapped the domain's admins or trusts
    attack: T1482
    grade: strong
    example: nltest /domain_trusts
    when:
      - command: '\bnltest\b.*/(domain_trusts|trusted_domains|all_trusts)|\bnet1? group\b.*(domain (admins|computers|controllers)|enterprise admins)|\badfind\b|\badrecon\b|\bget-(net|domain|forest)(user|group|computer|domain|trust|session|share|loggedon|localgroup|gpo|controller|policy|ou|spnticket)\w*|\bfind-(localadminaccess|domainshare|domainuserlocation)|objectclass=trusteddomain|trustdmp'
      - command: '^net1? groups? .*\b(schema admins|exchange (servers|trusted subsystem)|organization management|domänen-admins|admins du domaine|admins\. del dominio|администраторы домена)'
        unless_command: ' /(add|del)'
      # AdFind's arguments, whatever its name.
      - {command: ' (-f \(?objectcategory=\w+\)?|-sc (u:|adinfo|dclist|dcmodes|domainlist|computers_\w+|admincountdmp)|-subnets -f|-gcb -sc)'}
      - command: '\badmincount=1|\b(getalltrustrelationships)\(|^dsquery .*trusteddomain'
      - command: ' (-c|--?collectionmethods?) (all|dconly|session|loggedon)\b.* --?(zipfilename|outputdirectory|outputprefix|ldapusername)\b'
      - command: '^adexplorer(64)? .*-snapshot\b'
      - runs: 'azurehound|rusthound\S*|soaphound|roadrecon|group3r|adidnsdump'
  - name: group_policy_discovery
    says: asked which group policies apply
    attack: T1615
    grade: weak
    example: powershell Get-GPResultantSetOfPolicy
    when:
      - command: '\bget-gp(resultantsetofpolicy|inheritance|permission)\b|^dir .*/sysvol\b'
  - name: system_discovery
    says: asked about the system
    attack: T1082
    grade: weak
    example: systeminfo
    when:
      - command: '\b(systeminfo|get-computerinfo|driverquery|get-hotfix|gpresult|msinfo32)\b|\bwmic (os|cpu|bios|qfe|computersystem|baseboard|diskdrive|memphysical|path win32_)|\buname -a|\bcat /(etc/(\S+-release|issue)|proc/(version|cpuinfo))'
      - program: 'hostname|lsmod|dmidecode|lspci'
      - command: '^uname (-\w ){2}-\w|^uname -[a-z]{3,}'
      - command: '^(set|hostnamectl|lsb_release -a|psinfo\w*|vol( [a-z]:)?)( >.*)?$|^ver >>? [^n]'
      - command: '^echo .*(%computername%|%processor_\w+%|%os%)|^cat /etc/\*\S*(release|version)'
      - command: '^(esx|local)cli system (version|hostname|uuid) get|^vmware -\w*v|^vim-cmd hostsvc/hostsummary'
  # Management tools do this daily. As a sign of its own, it makes no other question about the system usual at a site.
  - name: system_inventory
    says: asked WMI about the system from PowerShell
    attack: T1082
    grade: weak
    example: powershell Get-CimInstance Win32_OperatingSystem
    when:
      - command: '\b(get-(wmiobject|ciminstance)|gwmi|gcim) .*win32_(operatingsystem|computersystem|bios|quickfixengineering)'
  - name: hardware_discovery
    says: asked about the processor, the memory or the graphics card
    attack: T1082
    grade: weak
    example: lscpu
    when:
      - runs: 'lscpu|lshw|hwinfo|inxi'
      - command: '^grep .*\b(model name|name|processor)\b.* /proc/cpuinfo|^free .*\| grep mem'
      - command: '^nvidia-smi .*(-l$|--list-gpus|product name)|^(lspci|nvidia-smi)\b.*\| e?grep '
      - command: '\bwin32_(videocontroller|processor)\b|^wmic (memorychip|csproduct)'
  - name: host_surveyed
    says: sized up the host's processor, system and users in one line, as bots do
    attack: T1082
    grade: medium
    example: sh -c "uname -a; nproc; w"
    when:
      - line:
          - &processor '(^|[;|] )(lscpu|nproc|nvidia-smi|lspci)\b|/proc/cpuinfo'
          - '(^|; )(uname|uptime|free)\b|cat /etc/issue'
          - '(^|; )(w|who|last|top|whoami|id|crontab -l|ps( -?\w+)?)( [;|]|$)'
      - line: [*processor, '(^|; )uname (-a|(-\w ){2}-\w)']
        unless_line: '(^|; )(make|cmake|ninja|gcc|cargo|configure)\b'
  - name: host_surveyed_in_one_line
    says: asked about the user, the system and the network in one line
    attack: T1082
    grade: medium
    example: cmd /c whoami & systeminfo & ipconfig /all
    when:
      - line:
          - '(^|; )(whoami|id|quser|query user|net1? user)( [;/>]|$)'
          - '(^|; )(systeminfo|hostname|uname -a|tasklist|ver)( [;/>]|$)'
          - '(^|; )(ipconfig|ifconfig|ip a(ddr)?|netstat|arp -a|route print)( [-;/>]|$)'
  - name: device_discovery
    says: listed attached devices
    attack: T1120
    grade: weak
    example: lsusb
    when:
      - command: '^(lsusb|get-pnpdevice|pnputil /enum-devices|wmic printer)\b|\bwin32_(pnpentity|usb\w+)|/enum/usbstor'
  - name: modems_sought
    says: looked for modems and stored text messages, as bots do
    attack: T1120
    grade: strong
    example: ls -la /dev/ttyGSM* /var/spool/sms/* /etc/smsd.conf
    when:
      - command: ['^ls ', '/dev/tty(gsm|usb)\S*\*', '/var/spool/sms|/etc/smsd|simman|qmuxd']
  - name: storage_discovery
    says: listed disks, mounts or datastores
    attack: T1680
    grade: weak
    example: esxcli storage filesystem list
    when:
      - command: '^(esx|local)cli (\S+ )?storage \w+ (\w+ )?list|^ls .*/vmfs/volumes'
      - command: '^(fdisk -l|cat /proc/(mounts|partitions)|mountvol)$'
      - command: '^(get-(psdrive|volume|disk)|wmic partition)\b|\bwin32_logicaldisk\b|driveinfo\]::getdrives'
  - name: virtual_machine_discovery
    says: listed virtual machines
    attack: T1673
    grade: weak
    example: vim-cmd vmsvc/getallvms
    when:
      - command: '^(esx|local)cli .*\bvm process list|^vim-cmd vmsvc/getallvms'
      - command: '^(virsh list|qm list|vboxmanage list \w*vms|vmrun list|get-vm( |$))'
  - name: container_discovery
    says: listed a cluster's contents, or asked whether it runs in a container
    attack: T1613
    grade: weak
    example: kubectl get pods -A
    when:
      - command: '^kubectl .*\b(get \S+ (-a|--all-namespaces)|get (nodes|namespaces|ns|clusterrolebindings|serviceaccounts)|cluster-info|auth can-i)\b'
      - command: '^(cat|ls|grep) .*(/\.dockerenv|/proc/1/cgroup|/run/secrets)|^capsh --print|^grep .*capeff'
  - name: cluster_attack_tool
    says: ran a tool that searches a container, a cluster or a cloud account for ways in
    attack: T1613
    grade: strong
    example: peirates
    when:
      - runs: 'peirates|kubeletctl|deepce(\.sh)?|botb|amicontained|pacu|enumerate-iam(\.py)?|cloudfox'
      - command: '^cdk\S* (evaluate|auto-escape)\b'
  - name: cloud_discovery
    says: listed a cloud account's identities or resources
    attack: T1580
    grade: weak
    example: aws iam list-users
    when:
      - command: '^aws .*\b(sts get-caller-identity|iam (list-|get-account)|s3 ls$|s3api list-buckets|organizations (list|describe)-|ses get-send-quota)'
      - command: '^(az (ad \w+|role assignment|account|keyvault) list|gcloud (projects|auth|iam service-accounts) list)'
      - command: '\bget-(azuread|msol|mg)(user|group|directoryrole|role)\b'
  - name: network_discovery
    says: asked about network settings
    attack: T1016
    grade: weak
    example: ipconfig /all
    when:
      - command: '\b(ipconfig( /all| /displaydns|$| ?[&|>])|ifconfig|arp -a|route print|nbtstat|getmac|net1? config)|\bnetsh\b.* show\b|\bip (a|addr|r|route|neigh)( show)?$|\bget-net(ipconfig|neighbor|route|firewallrule)'
      - command: '^(arp( -\w+)?|route( -n)?|ip (-\w+ )*(neighbou?r|link|n)( show)?|iptables (-t \w+ )?-n?v?ln?v?|iptables-save|ufw status)( [|>].*)?$'
      - command: '^cat /(etc/resolv\.conf|proc/net/(arp|route))|^(esx|local)cli network .*\b(list|get)$'
      - command: '\bget-(netadapter|netipaddress|dnsclientcache|dnsclientserveraddress)\b|\bwin32_networkadapterconfiguration|^wmic nic(config)?\b'
  - name: host_discovery
    says: looked for other computers
    attack: T1018
    grade: weak
    example: cat /root/.ssh/known_hosts
    when:
      - command: '^(cat|grep|awk|cut|type|get-content) .*(\.ssh/(known_hosts|config)|/etc/hosts)( |$)'
        unless_command: '> \S*(known_hosts|config|hosts)$'
      - {command: '^(tracert|pathping|nslookup|test-connection|resolve-dnsname|ping (.* )?-a) ', unless_image: '^/'}
      - {command: '^ping (.* )?-n [12]\b', unless_command: 'localhost|127\.0\.0\.1'}
  - name: connection_discovery
    says: listed network connections or sessions
    attack: T1049
    grade: weak
    example: netstat -ano
    when:
      - command: '\b(netstat|get-nettcpconnection)\b|\bnet1? (sessions?|use$)|\bss -\w*[tlp]|\blsof -i'
      - command: '^(esx|local)cli network ip connection list|^cat /proc/net/tcp|^net1? (file|statistics)\b|\bget-smb(session|connection|mapping)\b'
  - name: share_discovery
    says: listed computers or shares
    attack: T1135
    grade: medium
    example: net view
    when:
      - command: '\bnet1? (view|share$)|\bget-smbshare\b|\bshowmount\b|\bsmbclient -l|\bdir //\S+/\w\$'
      - command: '^(wmic share|smbmap|smbtree|smbclient .* -l )|\b(get-wmiobject|get-ciminstance|gwmi) .*win32_share( \||$)'
  - name: process_discovery
    says: listed processes
    attack: T1057
    grade: weak
    example: tasklist
    when:
      - command: '\b(tasklist|get-process|qprocess)\b|\bwmic process (get|list)|\bps (aux|-ef|ax)'
      - command: '^(pslist\w*|query process|pstree|ps -?(x|ww\w*|elf|faux|eo))\b|^(esx|local)cli system process list'
      - command: '\b(get-wmiobject|get-ciminstance|gwmi) .*win32_process\b'
  - name: service_discovery
    says: listed services or tasks
    attack: T1007
    grade: weak
    example: sc query
    when:
      - command: '\bsc( //\S+)? query(ex)?( state| type|$)|\bnet1? start( ?[>&|]|$)|\bget-service$|\bwmic (service|startup)|\bschtasks /query|\bcrontab -l|\btasklist /svc'
      - command: '^(systemctl (list-units|list-unit-files|list-timers|--type=service)|service --status-all|chkconfig --list|atq$|sc (qc|qdescription) )'
      - command: '^(get-scheduledtask|schtasks|at)$|\b(get-wmiobject|get-ciminstance|gwmi) .*win32_(service|startupcommand)\b'
  - name: registry_discovery
    says: queried the registry from the command line
    attack: T1012
    grade: weak
    example: reg query HKLM\Software
    when:
      - command: '\breg query\b'
      - command: '^reg export\b|^(get-itemproperty(value)?|gp|get-childitem) (-path )?hk(lm|cu):'
  - name: software_discovery
    says: listed installed software
    attack: T1518
    grade: weak
    example: wmic product get name
    when:
      - command: '\bwmic product\b|win32_product\b|currentversion/uninstall/?\*|svcversion'
      - command: '^(dpkg -l|rpm -qa|(yum|dnf) list installed|apt list --installed)( \|.*)?$|^(esx|local)cli software vib list'
      - command: '^dir .*(program files( \(x86\))?|%programfiles%)/?\*?( [/>].*)?$'
  - name: security_software_discovery
    says: looked for security software
    attack: T1518.001
    grade: medium
    example: wmic /namespace:\\root\SecurityCenter2 path AntiVirusProduct get
    when:
      - command: 'antivirusproduct|securitycenter2|\b(findstr|grep|egrep|-like|-match)\b.*\b(virus|defender|sysmon|cylance|carbonblack|falcon\w*|sentinel\w*|385201)\b|\bget-mp(computerstatus|threat|preference)|\bauditpol /get|\bfltmc( instances| filters)?($| ?\|)|\bget-applockerpolicy|\bnetsh\b.*firewall (firewall )?show (rule|config|state|allprofiles|currentprofile)'
      - command: ['^(tasklist|ps|sc query|get-(service|process)|wmic (process|service))\b', &products '\b(msmpeng|windefend|mssense|avp|ekrn|avast\w*|avgui|sophos\w*|wrsa|bdagent|nswscsvc|crowdstrike|aliyundun|osqueryd?|wazuh\w*)\b']
      - command: ['^(tasklist|ps|sc query|net1? start)\b.*\| (find|findstr|e?grep) ', *products]
      - command: '^reg query .*windows defender|\b(antispyware|firewall)product\b'
  - name: unix_protection_discovery
    says: asked which protections are on
    attack: T1518.001
    grade: weak
    example: sestatus
    when:
      - command: '^(sestatus|aa-status|apparmor_status|mdatp health)( |$)'
  - name: backup_discovery
    says: listed backups or shadow copies
    attack: T1518.002
    grade: weak
    example: vssadmin list shadows
    when:
      - command: '^(vssadmin list|wbadmin get|get-vbr(backup|job)|get-computerrestorepoint|manage-bde -status)\b'
  - name: file_discovery
    says: listed files or drives in bulk
    attack: T1083
    grade: weak
    example: cmd /c dir /s C:\Users
    when:
      - command: '\bdir .*/s\b|\btree /f|\b(get-childitem|gci|ls) .*-rec|\bfsutil fsinfo drives|\bwmic (logicaldisk|volume)|\bfind / '
      - command: '^dir (/\S+ )*([a-z]:/?|[a-z]:/users\S*|%(userprofile|appdata|te?mp)%\S*|//\S+)( [/>].*)?$'
      - command: '^(where /r|tree [a-z]:|tree /a|forfiles .*/s\b)'
      - command: '^(find|ls -\w*r\w*) (/home|/root|/vmfs\S*)/?( |$)'
  - name: escalation_search
    says: searched for ways to gain privileges
    attack: T1083
    grade: medium
    example: find / -perm -4000
    when:
      - command: '\bfind /\S* .*-perm [-/+]?(0?[246]000|[ug]=s)|\bgetcap -r /|\baccesschk\w*\b.* -\w*w|alwaysinstallelevated'
      - command: '^find / .*-writable\b'
      - command: ['^wmic service .*\bpathname\b', '\| findstr .*/v\b']
  - name: network_scan
    says: scanned the network
    attack: T1046
    grade: medium
    example: nmap -sS 192.0.2.0/24
    when:
      - command: '\b(nmap|masscan|zmap|nbtscan|netscan|fscan|rustscan|advanced_(ip|port)_scanner)\b'
      - line: '\bfor /l .*\b(ping|nslookup)\b|\d\.\.\d+.*(test-connection|ping |tcpclient)|\bfor \w+ in .*(\bping -c|\bnc -\w*z|/dev/tcp/)'
      - runs: 'naabu|zgrab2?|pnscan|kscan|gogo|ladon\w*|portscan\w*|netscan\w+|ipscan-\S*|angryip\w*|nbtscan\S+|arp-scan|netdiscover|unicornscan|kportscan\w*|sharpscan'
      - command: '^fping .*-\w*g |^(nc|ncat|netcat) .*-\w*z\w* .* \d+-\d+$'
  - name: internet_scanned
    says: scanned whole ranges of addresses for one service, as worms do
    attack: T1046
    grade: strong
    example: masscan 0.0.0.0/0 -p6379 --rate 10000
    when:
      - command: ['^(masscan|zmap|pnscan) ', '\.0\.0\.0/[0-8]\b|\b(2375|2376|6379|10250)\b']
  - name: public_address_lookup
    says: looked up its public address
    attack: T1016.001
    grade: medium
    example: curl ifconfig.me
    when:
      - command: 'ifconfig\.(me|co)|ipinfo\.io|icanhazip|ipify\.org|ip-api\.com|myip\.opendns'
      - command: '\b(checkip\.(amazonaws\.com|dyndns\.org)|ident\.me|ipecho\.net|wtfismyip\.com|myexternalip\.com|ipwho\.is|ipapi\.co|api\.myip\.com|whatismyip\w*\.\w+|ip\.sb|cip\.cc|ipv4\.wtf)\b'
  - name: activity_discovery
    says: read what users have been doing, from logs, browsers or windows
    attack: T1654
    grade: medium
    example: wevtutil qe Security
    when:
      - command: '\b(wevtutil (qe|epl|query-events)|get-(eventlog|winevent)|wmic ntevent)\b.*\b(security|terminalservices)|places\.sqlite|/default/(bookmarks|history)\b|mainwindowtitle|\b(quser|qwinsta|query (user|session)) .*/server:'
      - command: '^(dir|get-childitem|gci) .*/(windows/recent|automaticdestinations)'
  - name: locale_discovery
    says: asked for the time zone or language
    attack: T1614
    grade: weak
    example: w32tm /tz
    when:
      - command: '\bw32tm /tz|\bnet1? time\b|/nls/language|\btzutil /g|\bget-(winsystemlocale|winuserlanguagelist|timezone)'
      - command: '^(get-culture|get-winhomelocation|w32tm /query|wmic timezone|date /t|time /t)\b|/control panel/international|/keyboard layout/preload'
