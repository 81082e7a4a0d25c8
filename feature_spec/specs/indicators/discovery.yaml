tactic: discovery
indicators:
  - {name: user_discovery, says: asked which user it is, attack: T1033, grade: weak, example: whoami,
     when: [{command: '\b(whoami|quser|qwinsta|query (user|session))\b|windowsidentity\]::getcurrent|\bsudo -l\b'}, {program: 'id|w|who|users|last|lastlog'}]}
  - {name: privilege_discovery, says: listed its own privileges, attack: T1033, grade: medium, example: whoami /priv,
     when: [{command: '\bwhoami [-/](all|priv|groups)|\bcat /etc/sudoers'}]}
  - {name: account_discovery, says: listed local accounts or groups, attack: T1087.001, grade: medium, example: net user,
     when: [{command: '\bnet1? (users?|localgroup|accounts)\b|\bget-local(user|group)|\bwmic (useraccount|group)|win32_(useraccount|group)\b|\bsecedit /export', unless_command: '/(add|del(ete)?|active:\w+)\b|\bnet1? (accounts /\w+:|user [^\s/&|>]\S* ([^\s/&|>2]|2[^>]))|useraccount .*\b(rename|set)\b'}]}
  - {name: unix_account_discovery, says: read the list of accounts, attack: T1087.001, grade: weak, example: cat /etc/passwd,
     when: [{command: '\bcat /etc/(passwd|group)\b|\bgetent (passwd|group)$'}]}
  - {name: domain_discovery, says: 'listed the domain''s accounts, groups or computers', attack: T1087.002, grade: medium, example: net user /domain,
     when: [{command: '\bnet1? (users?|groups?|accounts|view|time)\b.*/do|\bdsquery\b|\bdsget\b|\bget-ad(user|group|computer|object|domain|forest|trust|defaultdomain|principal)|adsisearcher|directoryservices\.|\[adsi\]|\b(ldifde|csvde|ldapsearch)\b|\bnltest\b.*/(dclist|dsgetdc|parentdomain|server:|user:)|\bdnscmd\b.*/(enum|zoneprint)|\bget-dnsserver(zone|resourcerecord)|_ldap\._tcp|win32_ntdomain|\bgpresult\b.* /[zv]\b|root/directory/ldap|\bget-gpo\b'}]}
  - {name: domain_reconnaissance, says: mapped the domain's admins or trusts, attack: T1482, grade: strong, example: nltest /domain_trusts,
     when: [{command: '\bnltest\b.*/(domain_trusts|trusted_domains|all_trusts)|\bnet1? group\b.*(domain (admins|computers|controllers)|enterprise admins)|\badfind\b|\badrecon\b|\bget-(net|domain|forest)(user|group|computer|domain|trust|session|share|loggedon|localgroup|gpo|controller|policy|ou|spnticket)\w*|\bfind-(localadminaccess|domainshare|domainuserlocation)|objectclass=trusteddomain|trustdmp'}]}
  - {name: system_discovery, says: asked about the system, attack: T1082, grade: weak, example: systeminfo,
     when: [{command: '\b(systeminfo|get-computerinfo|driverquery|get-hotfix|gpresult|msinfo32)\b|\bwmic (os|cpu|bios|qfe|computersystem|baseboard|diskdrive|memphysical|path win32_)|\buname -a|\bcat /(etc/(\S+-release|issue)|proc/(version|cpuinfo))'}, {program: 'hostname|lsmod|dmidecode|lspci'}]}
  - {name: network_discovery, says: asked about network settings, attack: T1016, grade: weak, example: ipconfig /all,
     when: [{command: '\b(ipconfig( /all| /displaydns|$| ?[&|>])|ifconfig|arp -a|route print|nbtstat|getmac|net1? config)|\bnetsh\b.* show\b|\bip (a|addr|r|route|neigh)( show)?$|\bget-net(ipconfig|neighbor|route|firewallrule)'}]}
  - {name: connection_discovery, says: listed network connections or sessions, attack: T1049, grade: weak, example: netstat -ano,
     when: [{command: '\b(netstat|get-nettcpconnection)\b|\bnet1? (sessions?|use$)|\bss -\w*[tlp]|\blsof -i'}]}
  - {name: share_discovery, says: listed computers or shares, attack: T1135, grade: medium, example: net view,
     when: [{command: '\bnet1? (view|share$)|\bget-smbshare\b|\bshowmount\b|\bsmbclient -l|\bdir //\S+/\w\$'}]}
  - {name: process_discovery, says: listed processes, attack: T1057, grade: weak, example: tasklist,
     when: [{command: '\b(tasklist|get-process|qprocess)\b|\bwmic process (get|list)|\bps (aux|-ef|ax)'}]}
  - {name: service_discovery, says: listed services or tasks, attack: T1007, grade: weak, example: sc query,
     when: [{command: '\bsc( //\S+)? query(ex)?( state| type|$)|\bnet1? start( ?[>&|]|$)|\bget-service$|\bwmic (service|startup)|\bschtasks /query|\bcrontab -l|\btasklist /svc'}]}
  - {name: registry_discovery, says: queried the registry from the command line, attack: T1012, grade: weak, example: reg query HKLM\Software,
     when: [{command: '\breg query\b'}]}
  - {name: software_discovery, says: listed installed software, attack: T1518, grade: weak, example: wmic product get name,
     when: [{command: '\bwmic product\b|win32_product\b|currentversion/uninstall/?\*|svcversion'}]}
  - {name: security_software_discovery, says: looked for security software, attack: T1518.001, grade: medium, example: 'wmic /namespace:\\root\SecurityCenter2 path AntiVirusProduct get',
     when: [{command: 'antivirusproduct|securitycenter2|\b(findstr|grep|egrep|-like|-match)\b.*\b(virus|defender|sysmon|cylance|carbonblack|falcon\w*|sentinel\w*|385201)\b|\bget-mp(computerstatus|threat|preference)|\bauditpol /get|\bfltmc( instances| filters)?($| ?\|)|\bget-applockerpolicy|\bnetsh\b.*firewall (firewall )?show (rule|config|state|allprofiles|currentprofile)'}]}
  - {name: file_discovery, says: listed files or drives in bulk, attack: T1083, grade: weak, example: cmd /c dir /s C:\Users,
     when: [{command: '\bdir .*/s\b|\btree /f|\b(get-childitem|gci|ls) .*-rec|\bfsutil fsinfo drives|\bwmic (logicaldisk|volume)|\bfind / '}]}
  - {name: escalation_search, says: searched for ways to gain privileges, attack: T1083, grade: medium, example: find / -perm -4000,
     when: [{command: '\bfind /\S* .*-perm [-/+]?(0?[246]000|[ug]=s)|\bgetcap -r /|\baccesschk\w*\b.* -\w*w|alwaysinstallelevated'}]}
  - {name: network_scan, says: scanned the network, attack: T1046, grade: medium, example: nmap -sS 192.0.2.0/24,
     when: [{command: '\b(nmap|masscan|zmap|nbtscan|netscan|fscan|rustscan|advanced_(ip|port)_scanner)\b'},
            {line: '\bfor /l .*\b(ping|nslookup)\b|\d\.\.\d+.*(test-connection|ping |tcpclient)|\bfor \w+ in .*(\bping -c|\bnc -\w*z|/dev/tcp/)'}]}
  - {name: public_address_lookup, says: looked up its public address, attack: T1016.001, grade: medium, example: curl ifconfig.me,
     when: [{command: 'ifconfig\.(me|co)|ipinfo\.io|icanhazip|ipify\.org|ip-api\.com|myip\.opendns'}]}
  - {name: activity_discovery, says: 'read what users have been doing, from logs, browsers or windows', attack: T1654, grade: medium, example: wevtutil qe Security,
     when: [{command: '\b(wevtutil (qe|epl|query-events)|get-(eventlog|winevent)|wmic ntevent)\b.*\b(security|terminalservices)|places\.sqlite|/default/(bookmarks|history)\b|mainwindowtitle|\b(quser|qwinsta|query (user|session)) .*/server:'}]}
  - {name: locale_discovery, says: asked for the time zone or language, attack: T1614, grade: weak, example: w32tm /tz,
     when: [{command: '\bw32tm /tz|\bnet1? time\b|/nls/language|\btzutil /g|\bget-(winsystemlocale|winuserlanguagelist|timezone)'}]}
