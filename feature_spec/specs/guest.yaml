# What the readers of sandbox reports know of a guest. Each pattern gives its tag to the text that it is found in.
# Patterns are RE2, and see lower-case text with forward slashes, with each path in its one spelling.

paths:
  # Where the guest's own programs are.
  windows: '^.:/windows/([^/]+$|system32/|winsxs/|servicing/|microsoft\.net/|systemapps/|immersivecontrolpanel/|uus/|softwaredistribution/|ehome/|winstore/)'
  installed:
    - '^.:/(program files[^/]*|python\d*|programdata/microsoft/windows defender)/'
    - '/appdata/local/(microsoft/(onedrive|teams|edgeupdate|windowsapps)|google/(update|chrome)|programs/python)/'
    - '^/(usr|bin|sbin|lib\w*|snap)/'
  product: '^.:/program files[^/]*/[^/]+/'
  # Where sandboxes put a sample, or unpack its archive.
  staging: '/(temp|tmp|desktop|downloads)/|^.:/([^/]+/)?[^/]+$|^/(root|home/[^/]+)/[^/]+$'
  temporary: '/(temp|tmp)/'
  profile: '^.:/(users|documents and settings)/'
  writable: '^.:/(users|documents and settings|programdata|perflogs|\$recycle\.bin|windows/(temp|tasks))/|^/(tmp|var/tmp|dev/shm|home|root)/'
  # Where malware keeps the copy that is to last.
  hideout: '/(appdata|application data)/|^.:/(programdata|windows|users/public|perflogs|\$recycle\.bin|recycler)/|^.:/users/[^/]+/[^/]+$|^/(usr/)?s?bin/|^/(etc|boot|lib|dev/shm)/|^/.*/\.[^/]+'
  # Where no product keeps its programs: loose in a folder of settings, or among Windows' own files.
  squat: '(/appdata/(roaming|local|locallow)|/application data|^.:/programdata)/([^/]+$|microsoft/)|^.:/(users/public/|users/[^/]+/[^/]+$|windows/([^/]+$|system32/|fonts/))'
  # What installers call the copy of themselves that repairs or removes the product.
  maintenance: '/[^/]*(unins|setup|install|updat|maint|remov|helper|bootstrap|launcher)[^/]*$|/(package cache|installer|installshield[^/]*|downloaded installations|uninstall[^/]*)/'
  # The copy from which an uninstaller removes its own folder.
  uninstaller: '/(~nsu\w*\.tmp/[^/]+|_iu\w+\.tmp|[^/]*unins[^/]*)$'
  # Where people keep documents.
  personal: '^.:/(users|documents and settings)/[^/]+/((my )?(documents|pictures|music|videos)|desktop|downloads|onedrive[^/]*|contacts|favorites)(/|$)|^[d-z]:/|^/(home/[^/]+|root|srv|mnt|media)/[^.]'
  program: '\.(exe|dll|scr|com|pif|cpl|ocx|sys|msi|jar|so|elf)$'
  script: '\.(bat|cmd|ps1|vbs|vbe|js|jse|wsf|hta|sct|lnk|sh|py|pl)$'
  autostart: '/start menu/programs/startup/[^/]+$|/(word/startup|xlstart)/[^/~]+$'
  unix_autostart: '^/(etc/(cron|rc\.local|rc\d?\.d/|init\.d/|init/|profile|ld\.so\.preload|(xdg/autostart|systemd/system)/)|(usr/)?lib/systemd/system/|var/spool/cron/)|^/.*/\.(bashrc|bash_profile|profile|ssh/authorized_keys|config/(autostart|systemd)/.+)$'
  task: '^.:/windows/(system32/tasks/.+|tasks/.+\.job)$'
  windows_task: '/tasks/(microsoft|onedrive|google|mozilla|adobe)'
  disk: '^(/\?\?|//[.?])/physicaldrive\d+$|^/device/harddisk\d+/(dr\d+|partition0)$|^/dev/([shv]d[a-z]|xvd[a-z]|nvme\d+n\d+|mmcblk\d+|mtdblock\d+)$'
  # Not files at all.
  device: '^/(\?\?|device|dev|proc|sys)/|^//[.?]/|^(con(in|out)\$|nul|std(in|out|err))$|^.:/?$'
  shared_memory: '^/dev/shm/|^/device/harddiskvolumeshadowcopy\d+/'
  # What Windows and the programs that open a sample write in any run.
  noise:
    - '/microsoft/windows/(cookies|inetcookies|history|recent|explorer|caches|webcache|wer|ietldcache|iecompat\w*|iedownloadhistory|privacie|powershell|themes|notifications|actioncentercache|schcache)/'
    - '/microsoft/(cryptneturlcache|clr_v[^/]*|crypto|protect|systemcertificates|office|uproof|proof|forms|templates|fontcache|feeds[^/]*|internet explorer|edge|edgeupdate|onedrive|tokenbroker|penworkspace|identitycrl|windows defender)/'
    - '/(google/chrome/user data|mozilla/firefox|adobe/(acrobat|color|arm|acrocef)|acrocef|sun/java|\.oracle_jre_usage|hsperfdata_[^/]*|d3dscache|crashdumps|ebwebview|appdata/local/packages)/'
    - '^.:/windows/(prefetch|logs|softwaredistribution|serviceprofiles|appcompat|rescache|inf|system32/(winevt|logfiles|config|wbem/(repository|logs)|catroot2|sru|spp))/'
    - '/(__psscriptpolicytest_[^/]*|powershell_transcript[^/]*|~\$[^/]*|~(df|wr)[^/]*\.tmp|(cvr|cab|tar|wer|mso)[0-9a-f]{1,8}\.tmp[^/]*|[^/]*\.(exd|etl|cvr)|desktop\.ini|thumbs\.db|index\.dat|counters\.dat|gdipfontcachev1\.dat|ntuser\.dat[^/]*|usrclass\.dat[^/]*|windows powershell\.lnk)$|:zone\.identifier$'
    - '/(temporary internet files|inetcache)/'

keys:
  autostart:
    - '/currentversion/(policies/explorer/)?run(once(ex)?|services(once)?)?/'
    - '/(winlogon/(shell|userinit|taskman|notify/.+)|currentversion/windows/(load|run|appinit_dlls)|image file execution options/[^/]+/debugger|silentprocessexit/[^/]+/monitorprocess|userinitmprlogonscript|command processor/autorun|installed components/[^/]+/stubpath|session manager/bootexecute|shell folders/(common )?startup)$'
    - '/services/[^/]+/(imagepath|parameters/servicedll)$|/appcertdlls/|/shellserviceobjectdelayload/'
  once: '/runonce'
  service: '/services/[^/]+/(imagepath|parameters/servicedll)$'
  uninstall: '/currentversion/uninstall/[^/]+/(displayname|uninstallstring)$'
  noise:
    - '/(muicache|internet settings|tracing|systemcertificates|userassist|shell extensions/cached|mountpoints2|bagmru|bags|recentdocs|fileexts|sessioninfo|action center|windows error reporting|restartmanager|notifications|bam/state|edgeupdate|directdraw|direct3d|activemovie|multimedia|cryptography/rng|wbem/cimom)(/|$)'
    - '/software/(wow6432node/)?(microsoft/(office|internet explorer|windows script[^/]*)|adobe)/|/installer/userdata/'

searches:
  # Traces that only a virtual machine or an analyst's tools leave.
  machine:virtualbox: 'vbox(guest|mouse|sf|video|service|tray|hook|mrxnp|minirdr|disp|ogl|control|__)|virtualbox guest additions|ven_80ee'
  machine:vmware: 'vmware tools|/(vmmouse|vmhgfs|vmci|vmmemctl|vm3dmp|vmusbmouse|vmtools|vmdebug|hgfs)(\.sys|\.dll)?$|vmguestlib|ven_15ad'
  machine:qemu: 'qemu-ga|/(vioscsi|viostor|vioser|netkvm|balloon)(\.sys)?$|ven_1af4'
  machine:xen: '/(xenevtchn|xennet6?|xensvc|xenvdb)(\.sys)?$|/acpi/\w+/xen'
  machine:parallels: '/prl_?(eth|fs|mouse|time|video|pv32|tg)(\.sys)?$'
  machine:hyperv: '/virtual machine/guest/parameters'
  machine:wine: '/software/wine$'
  machine:sandboxie: '(^|/)sbiedll(\.dll)?$|sandboxie_singleinstance'
  machine:sandbox: '(^|/)(api_log|dir_watch|vmcheck|wpespy|cmdvrt(32|64)|snxhk(64)?|sxin|cuckoomon)(\.dll)?$|/pipe/cuckoo$|^.:/(cuckoo|sandbox|analysis|idefense)(/|$)'
  machine:debugger: '^(ollydbg|windbgframeclass|immunity debugger|x(32|64)dbg|zeta debugger|gbdyllo|pediy06)|/(sice|ntice|siwvid|syser\w*)$'
  machine:monitor: '^(procmon_window_class|procexpl|regmonclass|filemonclass|wireshark|the wireshark)'
  # What tells a virtual machine too, but that ordinary programs also read.
  hardware:bios: '/hardware/description/system/((system|video)biosversion|bios/system(manufacturer|productname))$|^/sys/(class|devices/virtual)/dmi/id/'
  hardware:disk: '/services/disk/enum|/devicemap/scsi/|/enum/(ide|scsi)$'
  hardware:wmi: 'from win32_(computersystem|bios|baseboard|diskdrive|videocontroller|fan|cachememory|portconnector)\b|msacpi_thermalzone'
  # Saved passwords, in the profile of a real browser. Programs with a browser inside them keep their own elsewhere.
  passwords:
    - '/(google/chrome[^/]*|microsoft/edge|chromium|bravesoftware/[^/]+|vivaldi|yandexbrowser|opera software|google-chrome)/(.+/)?(login data|ya passman data)$'
    - '/(firefox|thunderbird)/(.+/)?(logins\.json|key[34]\.db|signons\d?\.(sqlite|txt))$'
  password_file: '/(login data|logins\.json|key[34]\.db)$'
  # Where each product keeps what is worth stealing.
  browser:chrome: '/(google/chrome|google-chrome)/(.+/)?(login data|cookies|web data|local state)$'
  browser:edge: '/microsoft/edge/user data/(.+/)?(login data|cookies|web data|local state)$'
  browser:firefox: '/firefox/(.+/)?(logins\.json|key[34]\.db|signons\.sqlite|cookies\.sqlite|profiles\.ini)$'
  browser:opera: '/opera software/|/opera/wand\.dat$'
  browser:brave: '/bravesoftware/[^/]+/user data'
  browser:yandex: '/yandexbrowser/user data'
  browser:rare: '/(comodo/dragon|torch|kometa|orbitum|centbrowser|7star|amigo|sputnik|coccoc/browser|epic privacy browser|iridium|chedot|elements browser|qip surf|uran|coowon|liebao|citrio|chromeplus)/user data'
  secrets:filezilla: '/filezilla/(recentservers|sitemanager)\.xml$'
  secrets:winscp: '/martin prikryl/winscp 2/sessions'
  secrets:ftp: '/(smartftp|flashfxp|ftpware|coreftp|ipswitch/ws_ftp|globalscape/cuteftp[^/]*|ftp navigator|ftpgetter)(/|$)|/wcx_ftp\.ini$'
  secrets:outlook: '/9375cff0413111d3b88a00104b2a6676'
  secrets:mail: '/thunderbird/(.+/)?(logins\.json|key[34]\.db|profiles\.ini)$|/(aerofox/foxmail\w*|incredimail/identities|the bat!|pocomail|claws-mail)(/|$)'
  secrets:chat: '/telegram desktop/tdata|/discord\w*/local storage/leveldb|/\.purple/accounts\.xml$'
  secrets:wallet: '/wallet\.dat$|/(electrum/wallets|exodus\.wallet|ethereum/keystore|atomic/local storage|coinomi/wallets|com\.liberty\.jaxx)(/|$)|/nkbihfbeogaeaoehlefnkodbefgpgknn'
  secrets:keys: '/\.ssh/id_\w+$|/\.aws/credentials$'

hosts:
  local:
    - '\.(local|localdomain|lan|home|internal|arpa)\.?$|^(wpad|isatap)\.'
    - '^(0|10|127|169\.254|192\.168|172\.(1[6-9]|2\d|3[01])|255)(\.\d+){2,3}$|^(::1?$|fe80:|f[cd][0-9a-f]{2}:)'
  # What a guest and its programs contact by themselves. Hosts on which anyone may publish are not among them.
  noise:
    - '(^|\.)(microsoft|windows|windowsupdate|msftncsi|msftconnecttest|msn|bing|office|office365|microsoftonline|skype|xboxlive|msedge|s-microsoft|msocsp|microsoftapp|static\.microsoft)(\.com)?\.?$'
    - '(^|\.)((msedge|office|onenote|msauth|msftauth|akadns|akamaiedge|edgekey|edgesuite|akamai|nelreports)\.net|(login|g|oneclient|config|client\.wns)\.(live\.com|sfx\.ms)|[\w-]*(msn|microsoft)-com\.akamaized\.net|scorecardresearch\.com)\.?$'
    - '(^|\.)(digicert|verisign|symcb|symcd|globalsign|sectigo|usertrust|comodoca|thawte|entrust|identrust|letsencrypt|lencr|amazontrust)\.(com|net|org)\.?$|(^|\.)pki\.goog\.?$'
    - '(^|\.)(adobe\.(com|io)|mozilla\.(com|org|net)|firefox\.com|mozgcp\.net|gvt[12]\.com|gstatic\.com|ntp\.org|ubuntu\.com|canonical\.com|snapcraft\.io|debian\.org|java\.com|(update|clientservices|safebrowsing|optimizationguide-pa)\.googleapis\.com|(clients\d|accounts|www|tools)\.google\.com|javadl[\w-]*\.oracle\.com)\.?$'
    - '^(8\.8\.(8\.8|4\.4)|1\.1\.1\.1|1\.0\.0\.1|9\.9\.9\.9|208\.67\.22[02]\.22[02])$'
  # Windows talks to these ranges all the time. They are rented out too, so only traffic that no process owns is dropped.
  cloud: '^(20|40|52|13\.(6[4-9]|[7-9]\d|10[0-7])|51\.(10[3-5]|11|124|13[27])|204\.79\.197|68\.219|4\.(15\d|17\d|2[0-5]\d))(\.\d+){1,3}$'
  # Where anyone may publish or send, and the ranges of Cloudflare, Fastly and GitHub. Only a page there can be blocked.
  shared:
    - '(^|\.)(github|githubusercontent|powershellgallery|gitlab|pastebin|discord|discordapp|dropbox|dropboxusercontent|google|googleapis|googleusercontent|gmail|youtube|twitter|facebook|steamcommunity|mediafire|imgur|tinyurl|live|outlook|yahoo|zoho|cloudflare|cloudflare-dns)\.com$'
    - '(^|\.)(telegram\.org|t\.me|bitbucket\.org|archive\.org|pypi\.org|npmjs\.org|discord\.gg|discordapp\.net|jsdelivr\.net|sourceforge\.net|mega\.nz|1drv\.ms|bit\.ly|is\.gd|paste\.ee|catbox\.moe|gofile\.io|ipfs\.io|dns\.google|yandex\.(ru|com)|mail\.ru)$|^s3([.-][\w-]+)?\.amazonaws\.com$'
    - '^(104\.(1[6-9]|2[0-7])|172\.(6[4-9]|7[01])|162\.15[89]|151\.101)(\.\d+){2}$|^(188\.114\.(9[6-9]|10\d|11[01])|185\.199\.1(0[89]|1[01])|140\.82\.1(1[2-9]|2[0-7]))\.\d+$|^2606:4700:'
  own_address: '(^|\.)(ipify\.org|ip-api\.com|ipinfo\.io|icanhazip\.com|ifconfig\.(me|co)|checkip\.\w+\.(org|com)|ip-addr\.es|ip-adress\.com|myexternalip\.com|whatismyip\w*\.com|\w*freegeoip\.\w+|ipecho\.net|ident\.me|wtfismyip\.com|ipwho\.is|api\.2ip\.ua|ipapi\.co)\.?$'

mutexes:
  noise:
    - '(^|/)(sm0:|zones\w*mutex|zoneattributecache|msctf\.|ctf\.|cicloadwinsta|_!mshistory!_|_!msfthistory!_|!ietld!|!privacie!|!browseremulation!|wininet\w*mutex|raspbfile|iesqmmutex|dbwinmutex|shimcachemutex|__ddraw|ddraw\w+mutex|directsound|__omadm|_shuassist|amresourcemutex|c:!|_msiexecute|werreportingforprocess|windowsupdatetracing|cor_private|\.net |clr_|netfxeventlog|restartmanager|rstrmgr|msimgsizecache|schannel|shell\.cmrupidllist|thumbcache|iconcache|bfe_notify|ieframe|isoscope|connhashtable|smartscreen)'
    - 'edgeupdate|microsoft[ _]?office|mso_?formal|mso97|552ffa80-3393-423d-8671|10mu_acb|kyimeshare|mutex_msoshared|acrobat|2ac1a572db6944b0a65c38c4140af2f4|chromeprocesssingleton|_perf_library_lock'

services:
  security: '^(windefend|wdnissvc|sense|wscsvc|mpssvc|securityhealthservice|eventlog|sysmon\w*|sophos.*|mcafee.*|mcshield|ekrn|avp.*|sepmasterservice|mbamservice)$'
  data: 'sql|oracle|veeam|backup|^vss$|exchange|acronis|acrsch|^memtas$|^mepocs$|^gx(vss|blr|fwd|cvd|cimgr)$|^qb(fc|idp|cf)'

# By CAPE's and Cuckoo's names for their signatures, and by ANY.RUN's titles.
signatures:
  # They say what the sample is taken for, and not what it did.
  names_a_threat:
    - '^(antivirus_|cape_detected|cape_config|suricata_|snort_|malfamily|family_|clamav|virustotal|procmem_yara|binary_yara|network_(cnc_)?(blacklist|reputation))|_yara$'
    - '\((yara|suricata|mutex)\)|\b(yara|virustotal|clamav)\b|\bknown (threat|malware)|malware family|malware config|detected by (memory|anti)'
    - '(identified|detected|flagged|recogni[sz]ed) (as|by) .*(anti-?virus|malicious|malware|engines)|anti-?virus (engines?|detect|result|verdict|scan result)'
    - '^(ransomware|malware|trojan|stealer|loader|miner|rat|adware|phishing)$'
  # Harmless samples of every kind match these, or the guest does by itself. So do those on the file's make-up.
  routine:
    - '^(packer_|static_|pe_|peid_|origin_|invalid_authenticode|antidebug_setunhandled)'
    - '^(stealth_network|modify_proxy|modifies_proxy_wpad|nolookup_communication|dead_host|dead_connect|network_icmp|recon_fingerprint|recon_programs|antivm_generic_(system|cpu|bios|disk)|antivm_network_adapters|dumped_buffer2?|infostealer_cookies|injection_resumethread|mouse_movement_detect)$'
    - '^(reads|checks|searches for|gets|queries) (the )?(security settings of internet|(settings of )?(internet|system certificates)|microsoft (outlook|office)|date of windows|windows (trust|owner|organi[sz]ation|product|installation)|computer (name|location)|machine guid|environment|supported lang|proxy server|software policy|installed software|cpu info|mouse settings|time zone|product name|default file assoc|hosts file|bios version)'
    - '^(executable content was dropped|application was dropped or rewritten|loads dropped or rewritten|(process |the process )?drops (the executable file immediately|legitimate|a file (with|that was compiled)|c-runtime|python dynamic|7-zip|\S+ \(with )|loads python|the sample compiled with|malware-specific behavior \(creating "system\.dll")'
    - '^(application launched itself|starts itself from another|starts (application with an unusual ext|a microsoft application from unusual|cmd\.exe for commands exec|internet explorer|microsoft office)|executing commands from (a )?"?\.(bat|cmd)|executed (via com|as windows service)|executes as windows service|executes application which crashes)'
    - '^(creates? (a )?(files?|director(y|ies)|folders?)( or folders)? in (the )?(user|program|a temporary)|creates a software uninstall|(the )?process creates files with name similar|creates file in the systems drive root|changes (internet zones|ie settings)|modifies files in chrome ext|there is functionality for|found (regular expressions|strings related)|loads the task scheduler)'
  # Installers match these. In any other sample they are dual-use.
  installers:
    - '^(persistence_(autorun(_tasks)?|service)|creates_service|copies_self|deletes_executed_files|dropper|modifies_certificates|modify_certs|bypass_firewall|driver_load|browser_(addon|helper_object)|suspicious_command_tools|process_martian|network_bind|stealth_file|antisandbox_restart)$'
    - 'autorun value|startup (directory|folder)|start menu file|task scheduler to|scheduled task|windows services?\b|service management|system driver|driver directory|(registers|runs) .*regsvr32|com task schedule|settings of system certificates|modifies (windows )?certificates|untrusted certificate|firewall rule|netsh\.exe (to add|for network)|taskkill\.exe|default file association|open verb|files in the windows directory|files from windows directory|uninstall'
    - '^(actions looks like stealing|downloads executable files|process requests binary or script|starts (sc|net|powershell)\.exe|uses (icacls|reg|timeout)\S*\.exe)'
  # A browser matches these by itself.
  browsers: '^infostealer_browser|^actions looks like stealing|credentials from web browsers|browser cookies|autorun value|system certificates|^downloads executable files|^injection_(write_memory|modifies_memory)$|^allocates_execute_remote'
  # The sandbox's own way of launching a script or a library matches these.
  launches: 'execution policy|executes (powershell|js|vb) ?scripts?|^(uses|starts) (rundll32|regsvr32|powershell|mshta|wscript)\.exe|runs the dll via regsvr32|^unsigned dll|^script_tool_executed$'
