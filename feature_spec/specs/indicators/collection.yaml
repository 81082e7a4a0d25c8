tactic: collection
indicators:
  - name: archive_with_password
    says: packed files into an archive with a password
    attack: T1560.001
    grade: medium
    example: 7z a -psecret out.7z C:\data
    when:
      - command: '\b(win)?rar a .*-hp|\bzip\b.* --password'
      - {command: '\b(7z[arz]?|(win)?rar)\b.* (a|u|mf?|-a) (.* )?-h?p\S', unless_command: &cmdlet_option ' -pa(th|ssthru)\b'}
      - {command: '\bzip\b.* -[qrmjy\d]*p \S', raw: '\s-[qrmjy\d]*P\s'}
      - command: '^zip (.* )?(-[qrmjy\d]*e[qrmjy\d]*|--encrypt) '
      # An archiver under another name is known by its options.
      - command: ['^\S+ a (.* )?-h?p\S', ' -(sdel|mhe(=on)?|d[fw])( |$)']
  - name: archive_for_theft
    says: packed files under a password, in the way of intruders who mean to carry them off
    attack: T1560.001
    grade: strong
    example: rar a -hpsecret -v500m -ta20240101 C:\ProgramData\a.rar \\files\finance
    when:
      - command: [&packs '^\S+ [au] (.* )?-h?p\S', &staging ' \S*(/(users/public|perflogs|\$recycle\.bin|recycler|windows/(temp|tasks|debug|help))/|%public%|:/programdata/[^/ ]+( |$))']
        unless_command: *cmdlet_option
      - {command: [*packs, ' -t[an]\d'], unless_command: *cmdlet_option}
      - {command: [*packs, ' //[^/ ]+/[a-z]\$'], unless_command: *cmdlet_option}
      - {command: [*packs, ' (-n)?\S*\*\.(docx?|xlsx?|pdf|pst)\b.*\*\.\w'], unless_command: *cmdlet_option}
      # An archiver under another name.
      - {command: ['^\S+ a (.* )?-hp\S', ' -(r|m[0-5]|v\d\w*|inul|ep1?) '], unless_runs: '(win)?rar\w*'}
  - name: staged_in_odd_folder
    says: packed, dumped or sent off data that lies loose in a folder where nobody keeps files
    attack: T1074.001
    grade: strong
    example: 7z a C:\ProgramData\a.zip \\files\finance
    when:
      - command:
          - '^((7z[ar]?|(win)?rar) a|compress-archive|makecab|tar -?\w*c\w*f|procdump\w*|pscp|curl\b.*( -t|--upload-file|=@\w)|mega\S+ put)\b'
          - '(:/(users/public(/(music|videos|pictures|libraries))?|programdata|perflogs|\$recycle\.bin|windows/(tasks|debug|help|fonts))|%(public|programdata)%)/[^/ ]+\.(zip|7z|rar|cab|t?gz|tar|dmp|tmp|dat)\b'
      - command: ['^(xcopy|robocopy|copy|copy-item) .*\*\.(docx?|xlsx?|pdf|pst)\b', ' [a-z]:/(programdata|perflogs|\$recycle\.bin|windows/temp)(/[^/ ]*)?( |$)']
  - name: archive_disguised
    says: packed files into an archive that is named as something else
    attack: T1036.008
    grade: strong
    example: tar czf /var/www/html/logo.png /etc
    when:
      - command: '^(tar -?[a-z]*c[a-z]*f|zip( -\w+)*|(7z[ar]?|(win)?rar) a( -\S+)*) \S+\.(jpe?g|png|gif|ico|css|pdf|mp[34]|woff2?) \S'
      - command: '^makecab (/\S+ )*\S+ \S+\.(jpe?g|png|gif|ico|css|pdf)$'
  - name: archive_staged
    says: packed files into an archive in a temporary folder
    attack: T1074.001
    grade: medium
    example: powershell Compress-Archive C:\data C:\Users\Public\a.zip
    when:
      - command: ['compress-archive|\b(7z[ar]?|(win)?rar) a |\bmakecab\b|\btar -?\w*c\w*f|\bzip -r|createfromdirectory', '/(te?mp|public|programdata)/|%te?mp%|env:(te?mp|userprofile)|%userprofile%']
        unless_command: 'cbspersist'
        unless_image: '^/'
      - command: '\b(tar -?\w*c\w*f|zip( -\w+)*) /(var/)?tmp/\S+ .*/(etc|home|root)(/?( |$)|/\S*\.ssh)'
      - command: ['^(7z[ar]?|(win)?rar) a |^(compress-archive|makecab|diantz) ', '/(perflogs|\$recycle\.bin|inetpub/wwwroot)/| //[^/ ]+/[a-z]\$']
  - name: archive_made
    says: packed files with a Windows tool, or cut a file into parts
    attack: T1560.001
    grade: weak
    example: makecab a.txt a.cab
    when:
      - {command: '^(7z[ar]?|(win)?rar) a |^(compress-archive|makecab|diantz) ', unless_image: '^/', unless_command: 'cbspersist'}
  - name: file_split
    says: cut a file into parts of one size
    attack: T1030
    grade: weak
    example: split -b 50m a.tgz
    when:
      - command: '(^|\| )split .*(-b|--bytes)'
  - name: survey_saved
    says: saved what it learnt of the host to a file in a temporary or public folder
    attack: T1074.001
    grade: medium
    example: cmd /c ipconfig /all >> C:\Windows\Temp\a.tmp
    when:
      - command:
          - '^(whoami|systeminfo|ipconfig|tasklist|netstat|arp|route|nltest|quser|query|dsquery|gpresult|dir|tree|net1? (user|view|group|localgroup|share|use|start|accounts))\b'
          - '>>? \S*(/(te?mp|public|programdata|perflogs)/|%(te?mp|appdata|public|programdata)%)'
      - command:
          - '^(csvde|ldifde|adfind|dnscmd|get-ad\w+|wevtutil (qe|epl) security|get-(eventlog|winevent) .*\bsecurity)\b'
          - '(>|-f|out-file|export-csv|security)( -\w+)* (\S*(/(users/public|perflogs|programdata|windows/temp))|%(public|programdata)%)/[^/ ]+( |$)'
  - name: files_staged
    says: copied files from a share or from users' folders into a temporary or public folder
    attack: T1039
    grade: medium
    example: robocopy \\files\finance C:\Users\Public\a /e
    when:
      - command: '^(xcopy|robocopy|copy|copy-item) (/\S+ )*(//\S+|\S*/users/\S+/(documents|desktop)\S*) \S*/(users/public|perflogs|\$recycle\.bin)\b'
      - command: '^(xcopy|robocopy|copy|copy-item|esentutl) .*\.(pst|ost)\b'
  - name: archive_hidden
    says: packed files into a hidden archive in a temporary folder
    attack: T1074.001
    grade: strong
    example: tar czf /tmp/.a/b.tgz /srv
    when:
      - command: '\b(tar -?\w*c\w*f|zip( -\w+| -p \S+)*|7z[ar]? a( -\S+)*) /(dev/shm/|(var/)?tmp/(\S*/)?\.\w)'
  - name: documents_gathered
    says: searched for documents by type
    attack: T1119
    grade: medium
    example: cmd /c for /R C:\ %f in (*.docx) do copy %f C:\a
    when:
      - command: ['\bfor /r|\bdir .*/s\b|-recurse|\b(xcopy|robocopy)\b|\bfindstr\b', '[* ]\.(docx?|xlsx?|pdf|pst|ost)\b']
      - command: '\bfind /.*\*\.(docx?|xlsx?|pdf)\b.*(-exec|\|) (cp|tar|zip|scp|curl)\b'
      - command: ['^(forfiles|where /r|7z[ar]? a|(win)?rar a) ', '\*\.(docx?|xlsx?|pdf|pst)\b']
  - name: database_dumped
    says: exported a database
    attack: T1213.006
    grade: weak
    example: mysqldump --all-databases
    when:
      - runs: 'mysqldump|mariadb-dump|pg_dump(all)?|mongo(dump|export)|expdp'
      - command: '^bcp .* (query)?out |^(sqlcmd|osql) .*\b(backup database|select \* from)\b'
  - name: screen_or_clipboard_captured
    says: captured the screen, the clipboard or the microphone
    attack: T1113
    grade: medium
    example: powershell Get-Clipboard
    when:
      - command: 'copyfromscreen|\bpsr\b.*/start|get-clipboard|clipboard\]::get|\| ?clip\b|\bxclip .*-o|\bxwd -root|\bimport -window root|soundrecorder /file|windowsaudiodevice|consentstore/(webcam|microphone)|\bffmpeg\b.*-f (gdigrab|dshow|x11grab)|\barecord\b'
      - command: '^(nircmd\w* .*savescreenshot|fswebcam\b|parec(ord)?\b)'
      - command: '^ffmpeg .*-f (v4l2|video4linux2|alsa|pulse) '
  - name: mail_redirected
    says: searched mailboxes, or had their mail forwarded
    attack: T1114.003
    grade: medium
    example: powershell Set-Mailbox ann -ForwardingSmtpAddress a@example.test
    when:
      - command: '\b(new|set)-(inboxrule|transportrule|mailbox) .*-(forward\w+|redirect\w+|blindcopyto)\b'
      - command: '\b(search-mailbox|new-compliancesearch|export-mailbox)\b'
      - command: '\bnew-managementroleassignment .*(mailbox import export|applicationimpersonation)'
  - name: mailbox_exported
    says: exported a mailbox
    attack: T1114
    grade: strong
    example: powershell New-MailboxExportRequest -Mailbox a
    when:
      - command: 'new-mailboxexportrequest|get-inbox\b|getnamespace\(mapi\)'
