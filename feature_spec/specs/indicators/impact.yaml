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
  - name: backup_deletion
    says: deleted backups or snapshots
    attack: T1490
    grade: strong
    blatant: true
    example: wbadmin delete catalog -quiet
    when:
      - command: '\bwbadmin\b.*\bdelete (catalog|systemstatebackup|backup)|\bvim-cmd .*snapshot\.removeall|\btmutil (disable|delete)'
      - command: '\bdel\b.* /s .*\*\.(vhd|bac|bak|wbcat|bkf)\b'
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
  - name: boot_changed
    says: changed how Windows boots
    attack: T1688
    grade: strong
    changes: true
    example: bcdedit /set safeboot network
    when:
      - command: '\bbcdedit\b.*(safeboot|testsigning on|nointegritychecks on)|\breg add .*/control/safeboot/'
  - name: data_service_stopped
    says: stopped a database, mail or backup service
    attack: T1489
    grade: medium
    example: net stop MSSQLSERVER /y
    when:
      - command: '\b(net1? stop|sc (stop|delete)|stop-service|taskkill|pkill|killall)\b.*(sql|oracle|veeam|backup|\bvss\b|exchange|acronis|postgres|mongod)|\besxcli vm process kill'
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
  - name: wallpaper_replaced
    says: replaced the desktop wallpaper or the logon notice
    attack: T1491.001
    grade: medium
    changes: true
    example: {registry: 'HKU\S-1-5-21\Control Panel\Desktop\Wallpaper'}
    when:
      - {registry: '/control panel/desktop/wallpaper$|/legalnotice(text|caption)$', unless_program: 'explorer|systemsettings|svchost|.*bginfo.*|services|winlogon'}
      - command: ['\breg add|itemproperty|systemparametersinfo', '\bwallpaper\b|legalnotice(text|caption)']
  - name: ransom_text
    says: wrote a ransom demand from its command line
    attack: T1486
    grade: strong
    blatant: true
    example: cmd /c echo your files have been encrypted > readme.txt
    when:
      - command: 'files (have been|are|were) encrypted|\bransom[ _]?note|how[ _]to[ _](decrypt|recover)'
  - name: forced_shutdown
    says: forced a shutdown, restart or logoff
    attack: T1529
    grade: weak
    example: shutdown /r /t 0
    when:
      - command: '\bshutdown [-/][srlh]\b|\b(restart|stop)-computer\b|sysrq-trigger'
  - name: coin_miner
    says: ran a coin miner
    attack: T1496
    grade: strong
    blatant: true
    example: miner -o stratum+tcp://pool.example:3333
    when:
      - command: 'stratum\+(tcp|ssl)|\bxmrig\b|--donate-level|\bminerd\b|cryptonight'
      # Miners end their rivals.
      - command: '\bp?grep .*(xmrig|minerd|cryptonight).*\| (kill|xargs kill)\b'
