# The ransomware detector reads these too, and any of them makes evidence of overwritten documents. So what a restore does,
# such as ending a program, is filed under another tactic.
tactic: impact
indicators:
  - name: shadow_copy_deletion
    says: deleted or shrank volume shadow copies
    attack: T1490
    grade: strong
    blatant: true
    example: vssadmin delete shadows /all /quiet
    when:
      - command: '\b(vssadmin|diskshadow)\b.*\b(delete shadows|resize shadowstorage)'
      - line: ['shadowcopy', '\bdelete\b|remove-(wmiobject|ciminstance)|\brwmi\b']
      - command: '^vshadow .*-d[ao]\b'
      - command: '\| diskshadow$'
        line: '\bdelete shadows\b'
      - command: '\bsrremoverestorepoint\b|\bdelete-computerrestorepoint'
  - name: backup_deletion
    says: deleted backups or snapshots
    attack: T1490
    grade: strong
    blatant: true
    example: wbadmin delete catalog -quiet
    when:
      - command: '\bwbadmin\b.*\bdelete (catalog|systemstatebackup|backup)|\bvim-cmd .*snapshot\.removeall|\btmutil (disable|delete)'
      - command: '\bdel\b.* /s .*\*\.(vhd|bac|bak|wbcat|bkf)\b'
      - command: '^wbadmin disable backup|\bremove-wb(backupset|catalog)\b'
      - command: '^del .*/s .*\*\.(vbk|vib|vbm|tibx?)\b'
      - command: '\bget-vbr(backup|restorepoint) \| remove-vbr'
      - command: '^(rd|rmdir|del|remove-item) .*[a-z]:/(windowsimagebackup|system volume information)/?\*?( |$)'
  - name: recovery_disabled
    says: turned off system recovery
    attack: T1490
    grade: strong
    blatant: true
    changes: true
    example: bcdedit /set {default} recoveryenabled no
    when:
      - command: '\bbcdedit\b.*(recoveryenabled (no|off)|bootstatuspolicy ignoreallfailures)|\breagentc /disable|disable-computerrestore'
      - command: ['systemrestore', '/disable\b|disable(sr|config)\b']
      - {registry: '/systemrestore/disable(sr|config)$', detail: '1\)?$'}
      - command: '^(sc (config (vss|wbengine|sdrsvc|swprv) start= ?disabled|delete (vss|wbengine|swprv)$)|set-service .*\b(vss|wbengine)\b.*disabled)'
      - command: '^(del|erase|remove-item) .*/winre\.wim\b'
  - name: boot_changed
    says: changed how Windows boots
    attack: T1688
    grade: strong
    changes: true
    example: bcdedit /set safeboot network
    when:
      - command: '\bbcdedit\b.*(safeboot|testsigning on|nointegritychecks on)|\breg (add|copy) .*/control/safeboot/'
  - name: data_service_stopped
    says: stopped a database, mail or backup service
    attack: T1489
    grade: medium
    example: net stop MSSQLSERVER /y
    when:
      - command: '\b(net1? stop|sc (stop|delete)|stop-service|taskkill|pkill|killall)\b.*(sql|oracle|veeam|backup|\bvss\b|exchange|acronis|postgres|mongod)|\besxcli vm process kill'
      - command: '^(stop-process|pskill|sc config|wmic (service|process) .*\b(delete|terminate|stopservice|changestartmode)\b)'
        line: '\b(ms)?sql|veeam|msexchange|acronis'
  - name: data_services_swept
    says: stopped backup software together with databases or office programs, as ransomware does to free their files
    attack: T1489
    grade: strong
    example: cmd /c net stop VeeamBackupSvc /y & net stop MSExchangeIS /y & taskkill /f /im excel.exe
    when:
      - line:
          - '\b(net1? stop|sc (stop|config)|taskkill|stop-(service|process)) [^;]*(veeam|backupexec|acronis|acrsch|gxvss|gxcvd|sqlwriter|\bvss\b)'
          - '\b(net1? stop|sc (stop|config)|taskkill|stop-(service|process)) [^;]*(msexchange|oracle|mysql|\bqb\w+|winword|excel|outlook|thebat|sophos)'
      - line: ['\btaskkill [^;]*(sqlservr|mysqld|oracle|ocssd|dbsnmp|sqlagent|sql\*)', '\btaskkill [^;]*(winword|excel|outlook|mspub|powerpnt|thunderbird)']
      - command: '^wmic (service|process) where .*\blike %+(sql|veeam|backup|exchange)\w*%.*\b(delete|terminate|stopservice|changestartmode)\b'
  - name: virtual_machines_killed
    says: killed every virtual machine of a host
    attack: T1489
    grade: strong
    example: sh -c "esxcli vm process list | awk '/World ID/ {print $3}' | xargs -n1 esxcli vm process kill -t force -w"
    when:
      - line: ['\bvm process list\b', '\bvm process kill\b']
      # Before a power cut, a script asks the guests to shut down first.
      - {line: ['vmsvc/getallvms', 'vmsvc/power\.off'], unless_line: 'power\.(shutdown|suspend|getstate)|\| grep [^-]'}
      - command: '^(pkill|killall) (-\w+ )*vmx\S*$|^ps .*\| grep vmx .*\bkill\b'
      - command: '^get-vm \| stop-vm .*-(turnoff|kill)\b'
  - name: datastore_handed_to_program
    says: gave ESXi's datastores to a program in a temporary folder
    attack: T1486
    grade: strong
    example: {command: /tmp/a /vmfs/volumes, image: /tmp/a}
    when:
      - {image: '^/(var/)?tmp/', command: '[ =]/vmfs/volumes/?( |$)'}
      - command: ['^find /vmfs/volumes', '\.vm(dk|em|sn|x)\b', '-exec /tmp/|(-exec|\|) openssl ']
  - name: service_disabled
    says: stopped or disabled a service
    attack: T1489
    grade: medium
    example: sc config Spooler start= disabled
    when:
      - {command: '\bsc (stop|config \S+ start= ?disabled)|\bnet1? stop\b|\bset-service\b.*-startuptype disabled|\bstop-service\b|\bschtasks\b.*/(disable|delete)\b.*/microsoft/windows/', unless_image: '^/'}
  - name: disk_wiped
    says: wiped a disk or its free space
    attack: T1485
    grade: strong
    example: cipher /w:C:\
    when:
      - command: '\bcipher /w|\bsdelete(64)?\b|\bfsutil file setzerodata|\bdd .*if=/dev/(zero|u?random) .*of=/(dev/(sd|nvme|vd|xvd)|var/log|etc)|\bformat [a-z]: .*/y|\bclear-disk\b|rm -rf (--no-preserve-root|/ |/$)'
      - command: '^cat /dev/(zero|u?random) > /dev/(sd|vd|xvd|nvme|mtd|mmcblk|root)'
      - command: '^dd .*if=/dev/(zero|u?random) .*of=/(dev/(mtd|mmcblk|hd|root)|vmfs/|boot/)'
      - command: '^rm -(rf|fr) (\S+ )*/(\*|(boot|etc|home|usr|bin|vmfs/volumes)/?\*?)( |$)'
      - command: '^(del|erase|rd|rmdir) (/\w )*/s (/\w )*[a-z]:/(\*(\.\*)?|windows(/system32)?/?|users/?)?( /\w)*$'
      - command: '^(reg delete hk(lm|ey_local_machine)/(system|software|bcd0+) /f|bcdedit /delete \{(current|default|bootmgr)\})'
  - name: encryption_tool
    says: encrypted a file with a command-line tool
    attack: T1486
    grade: weak
    example: openssl enc -aes-256-cbc -in report.pdf -out report.pdf.enc
    when:
      - command: '\bopenssl (enc|aes|des3|rsautl|pkeyutl)|\bgpg2? .*(--symmetric|--encrypt| -[ce] )|\b(ccencrypt|ccrypt|aescrypt|mcrypt)\b'
        unless_command: ' -d\b|decrypt|-verify'
  - name: disk_encryption_tool
    says: ran a disk encryption tool
    attack: T1486
    grade: strong
    example: manage-bde -on C:\ -pw
    when:
      - command: '\b(dcrypt|dccon|dcinst|bestcrypt)\b|\bmanage-bde\b.*(-on .*-(pw|password)|-forcerecovery)|enable-bitlocker.*passwordprotector'
      - command: '\b(remove-bitlockerkeyprotector|manage-bde -protectors -delete)\b'
        line: '\b(shutdown|restart-computer|manage-bde -lock)\b'
  - name: accounts_locked_out
    says: reset, disabled or removed every account at once
    attack: T1531
    grade: strong
    example: powershell Get-ADUser -Filter * | Disable-ADAccount
    when:
      - command: '^get-aduser -filter \* \| (disable-adaccount|remove-aduser|set-adaccountpassword)\b'
      - command: '^get-localuser \| (disable-localuser|remove-localuser|set-localuser .*-password )'
      - command: '^net1? group (domain|enterprise) admins \S+ .*/del'
  - name: wallpaper_replaced
    says: replaced the desktop wallpaper or the logon notice
    attack: T1491.001
    grade: medium
    changes: true
    example: {registry: 'HKU\S-1-5-21\Control Panel\Desktop\Wallpaper'}
    when:
      - {registry: '/control panel/desktop/wallpaper$|/legalnotice(text|caption)$', unless_program: 'explorer|systemsettings|svchost|.*bginfo.*|services|winlogon'}
      - command: ['\breg add|itemproperty|systemparametersinfo', '\bwallpaper\b|legalnotice(text|caption)']
      - command: '^(esx|local)cli system welcomemsg set|^(cp|mv) .*/usr/lib/vmware/hostd/docroot/(ui/)?index\.html'
  - name: ransom_text
    says: wrote a ransom demand from its command line
    attack: T1486
    grade: strong
    blatant: true
    example: cmd /c echo your files have been encrypted > readme.txt
    when:
      - command: 'files (have been|are|were) encrypted|\bransom[ _]?note|how[ _]to[ _](decrypt|recover)'
      - command: '\byour (network|data|company|servers?|documents|files) (has been|have been|is|are|was|were) (encrypted|locked|stolen|breached)'
      - command: '\b(restore|recover|decrypt)[-_](my|your)[-_]files\b|\bdecrypt[-_]instructions?\b'
  - name: forced_shutdown
    says: forced a shutdown, restart or logoff
    attack: T1529
    grade: weak
    example: shutdown /r /t 0
    when:
      - command: '\bshutdown [-/][srlh]\b|\b(restart|stop)-computer\b|sysrq-trigger'
      - command: '^(reboot|halt|poweroff) (-f|--force)|^shutdown (\S+ )*[-/]f\b|^wmic os .*\bcall (reboot|\w*shutdown)'
  - name: coin_miner
    says: ran a coin miner
    attack: T1496
    grade: strong
    blatant: true
    example: miner -o stratum+tcp://pool.example:3333
    when:
      - command: 'stratum\+(tcp|ssl)|\bxmrig\b|--donate-level|\bminerd\b|cryptonight'
      - command: '\b(supportxmr\.com|moneroocean\.stream|c3pool\.(com|org)|minexmr\.com|nanopool\.org|hashvault\.pro|2miners\.com|f2pool\.com|unmineable\.com|herominers\.com|xmrpool\.\w+|nicehash\.com):\d'
      - command: ' --(randomx-\w+|cpu-max-threads-hint|max-cpu-usage|coin[ =](monero|xmr)|nicehash)\b| (-a|--algo)[ =](rx/0|randomx|kawpow|etc?hash|ghostrider|yespower)\b'
      - command: ' -o [a-z0-9-]+(\.[a-z0-9-]+)+:(3333|4444|5555|7777|14444|14433|45700)( |$)'
      - command: ' (-u|--user|-s|--wallet)[ =]4[0-9ab][0-9a-z]{93}\b'
      - command: '\bsetup_\w+_miner\.(sh|bat)\b|^wrmsr .*\b0x(1a4|c001102[0-2b])\b'
      - runs: 'xmr-stak\S*|cnrig|cpuminer\S*|(nb|lol|eth|phoenix|srb|g|cc|nano|teamred)miner\S*'
      - dns: '(^|\.)(supportxmr\.com|moneroocean\.stream|c3pool\.(com|org)|minexmr\.com|nanopool\.org|hashvault\.pro)$'
        unless_program: 'chrome|msedge|firefox|svchost|dns'
  - name: bandwidth_sold
    says: ran a program that sells the host's network connection
    attack: T1496.002
    grade: strong
    example: docker run -d traffmonetizer/cli start accept --token a
    when:
      - command: '\b(traffmonetizer|peer2profit|p2pclient|pawns-cli|honeygain|earnapp|packetstream/psclient|repocket|proxyrack)\b'
  - name: flood_sent
    says: flooded another computer, or its own host
    attack: T1498
    grade: strong
    example: hping3 --flood -S 203.0.113.7
    when:
      - command: '^hping3? .*--(flood|rand-source)\b'
      - runs: '(slowloris|goldeneye|mhddos\w*|torshammer|xerxes)(\.p[ly])?'
