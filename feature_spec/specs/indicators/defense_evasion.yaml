# Defence evasion that hides or disguises something.
tactic: defense_evasion
indicators:
  - name: encoded_powershell
    says: ran PowerShell with an encoded command
    attack: T1027.010
    grade: medium
    example: powershell -enc ZABpAHIAIABDADoAXAAgAC0ARgBvAHIAYwBlAA==
    when:
      # Management tools spell these switches out. What their commands hold is decoded and inspected all the same.
      - {command: '\b(powershell|pwsh)\b.* [-/](e|ec|en|enc\w*) ([a-z0-9+/=]{12}|<decoded>)', unless_command: ' -noninteractive .*-encodedcommand '}
  - name: stager_switches
    says: ran PowerShell with the clipped switches of a stager
    attack: T1059.001
    grade: strong
    blatant: true
    example: powershell -nop -sta -w 1 -enc ZABpAHIAIABDADoAXAAgAC0ARgBvAHIAYwBlAA==
    when:
      - command: ['\b(powershell|pwsh)\b', ' -(nop|noni|sta)\b', ' -w(in)? (h\w*|1)\b']
  - name: decodes_payload
    says: decoded or unpacked data in its command line
    attack: T1140
    grade: medium
    example: powershell [Convert]::FromBase64String($a)
    when:
      - command: 'frombase64string|compression\.(gzip|deflate)stream| -bxor\b|\b(base(64|32) (-d|--decode)|xxd -r)\b.*> ?/(tmp|var/tmp|dev/shm)/'
  - name: decoding_tool
    says: decoded text with a command-line tool
    attack: T1140
    grade: weak
    example: base64 -d notes.b64
    when:
      - command: '\bbase(64|32) (-d|--decode)|\bxxd -r|openssl (enc -)?base64 -d'
  - name: runs_decoded_payload
    says: decoded data and ran it
    attack: T1140
    grade: strong
    example: sh -c "echo aWQ= | base64 -d | sh"
    when:
      - command: '\b(base64 (-d|--decode)|xxd -r)[^|]*\| ?(sudo )?((ba|da|z)?sh|python[0-9.]*|perl)\b'
      - line: ['frombase64string| -bxor\b', '\biex\b|invoke-expression|scriptblock\]::create']
  - name: certutil_codec
    says: encoded or decoded a file with certutil
    attack: T1140
    grade: strong
    example: certutil -decode a.txt a.exe
    when:
      - command: '\bcertutil\b.*[-/](decode|encode)(hex)?\b'
  - name: obfuscated_command
    says: had an obfuscated command line
    attack: T1027.010
    grade: strong
    example: cmd /c w^h^o^a^m^i
    when:
      - raw: '(\w\^){3}\w|(?i)(\[char\] ?\(?\w+\)? ?[+,] ?){3}|(''\w{1,4}''\+){3}|(%\w+:~-?\d+,\d+%.?){2}|\$(env:comspec|pshome|shellid)\[\d|(\w""){2}\w'
      # Not `r`n and its like, a format whose parts stand in order, or IFS that is only saved.
      - raw: '\w`[^\Wrnt0]\w{0,2}`\w|\w`\w`[^\Wrnt0]'
      - raw: '(?i)(\{[1-9]\d*\}(\{\d+\}){2}|\{0\}\{[2-9]\}\{\d+\}|\{0\}\{1\}\{[3-9]\})["''] ?-f ?\(?["'']'
      - raw: '[^"=\s]\$\{IFS\}|\w\$IFS\$\d'
      - raw: '\xe2\x80\xae'
      # Shells within shells, deeper than they are read.
      - command: '(^| )<unread> '
      # Plain letters need no escapes.
      - {runs: 'echo|printf', raw: '(\\x(4[1-9a-f]|5[0-9a]|6[1-9a-f]|7[0-9a])){5}'}
      - command: '\| rev \| (ba|da)?sh\b'
      - {command: '\b(iex|invoke-expression)\b', raw: '(?i)\[-1\s*\.\.\s*-|\[array\]::reverse|\[char\[\]\]\s*\(\s*\d+\s*,'}
  - name: program_in_command_line
    says: carried an encoded program in its command line
    attack: T1027.009
    grade: strong
    example: powershell $a = 'TVqQAAMAAAAEAAAA'
    when:
      - command: 'tvqqaamaaaae|tvpqaaiaaaae|\bf0vmrg[ei][ab]'
  - name: payload_read_from_odd_place
    says: ran code that it cut out of the registry, a shortcut or a picture
    attack: T1027.011
    grade: strong
    example: powershell iex (gp HKCU:\Software\Acme).a
    when:
      - command: ['\b(iex|invoke-expression)\b', '\b(gp|gpv|get-itemproperty(value)?) (-path )?hk(cu|lm)']
      - command: ['\b(iex|invoke-expression)\b', '\b(gc|get-content|readalltext)\b.*\.(lnk|jpe?g|png|gif|bmp|ico|mp[34]|pdf)\b']
      - command: '\b(findstr|more) .*\.lnk > \S+\.(vbs|js|bat|cmd|hta|ps1|exe)\b'
  - name: program_assembled
    says: joined or unpacked files of another type into a program
    attack: T1140
    grade: medium
    example: cmd /c copy /b a.dat + b.dat C:\Temp\c.exe
    when:
      - command: '\bcopy (/y )?/b .*(\+|\*\S*\.(dat|tmp|txt|bin|log)).* \S+\.(dll|com|scr|pif|a3x)\b'
      - {command: '\bcopy (/y )?/b .*(\+|\*\S*\.(dat|tmp|txt|bin|log))', raw: '(?i)\.exe"?\s*($|[&>])'}
      - command: '\b(expand|extrac32) (\S+ )*\S+\.(jpe?g|png|gif|txt|dat|tmp|log|pdf|docx?) '
      - command: '\b(expand|extrac32|wusa) .*\.cab .*(/users/public|/programdata|/appdata|%(te?mp|appdata|public)%)'
      - {command: '\b(7z[ar]?|(win|un)?rar) [xe] (.* )?-p\S', raw: '(?i)\\(public|programdata|temp)\b|%(te?mp|appdata|public)%'}
  - name: packed_or_compiled_script
    says: packed a program, or compiled a script into one
    attack: T1027.002
    grade: weak
    example: upx a
    when:
      - runs: 'upx|shc|ps2exe|invoke-ps2exe'
  - name: renamed_system_tool
    says: is a system tool under another name
    attack: T1036.003
    grade: strong
    example: {command: update, original_name: PowerShell.EXE}
    when:
      - {renamed: 'cmd|powershell|[wc]script|mshta|rundll32|regsvr32|certutil|wmic|reg|bitsadmin|installutil|msbuild|psexec\.c|procdump|adfind|rclone|mimikatz|schtasks|net1?|whoami|netsh|ftp|vssadmin|wevtutil|nltest|forfiles|cmstp|regasm|esentutl|ntdsutil', unless_program: 'psexec(64)?|procdump(64a?)?'}
  - name: system_name_elsewhere
    says: has a system program's name but runs from another folder
    attack: T1036.005
    grade: strong
    example: {command: svchost, image: 'C:\Users\ann\svchost.exe'}
    when:
      - {program: 'svchost|lsass|lsm|csrss|smss|wininit|winlogon|services|spoolsv|taskhostw?|conhost|dllhost|rundll32|dwm', image: '^.:/', unless_image: '^.:/(windows|\$windows\.~bt/\w+/windows)/(system32|syswow64|winsxs)/'}
      - program: 'svhost|scvhost|svch0st|svchosts|lsasss|lssas|isass|csrs|explore|expl0rer'
      - {program: '\[?(kworker|kthreadd|ksoftirqd|kswapd).*', image: '^/.*/'}
      - {program: 'sshd|systemd(-\w+)?|crond?|rsyslogd|dbus-daemon|auditd', image: '^/((var/)?tmp|dev/shm|home/[^/]+/\.[^/]+)/[^/]+$'}
      - {command: '^\[(kworker|kthreadd|ksoftirqd|kswapd|migration|rcu_)|\bexec -a \[', image: '^/'}
      - command: '\bexec -a (\S*/)?(sshd|crond?|systemd\S*|rsyslogd|httpd|apache2|nginx|dbus-daemon)\b'
  - name: system_name_taken
    says: gave a file, a task or a service the name of a part of the system
    attack: T1036.005
    grade: strong
    example: cmd /c copy a.exe C:\ProgramData\svchost.exe
    when:
      - command: '^(x?copy|copy-item|move|move-item|ren|rename|rename-item) \S.* (\S*/)?(svchost|lsass|csrss|smss|winlogon|wininit|spoolsv|taskhostw?|dllhost|conhost)( /\w)*$'
      - command: '^(cp|mv) \S.* (\S*/)?[.\[]?(kworker|kthreadd|ksoftirqd|kswapd)\S*$'
      - command: '^(cp|mv) \S.* /((var/)?tmp|dev/shm)/(\S*/)?\.?(sshd|crond|systemd|rsyslogd|dbus-daemon)$'
      - command: '^(schtasks|sc) .*(/tr|binpath=) ?\S*/(users|programdata|te?mp)/(\S*/)?(svchost|lsass|csrss|winlogon|dllhost|conhost)\b'
  - name: system_tool_moved_away
    says: renamed or replaced a tool that fetches files or shows what runs
    attack: T1036.003
    grade: strong
    example: mv /usr/bin/wget /usr/bin/wgt
    when:
      - {command: '^mv (-\w+ )*(/usr)?/s?bin/(curl|wget|chattr|ps|top|pstree|netstat|ss|lsof|pkill) ', unless_command: '\.(bak|old|orig|dpkg\S*|distrib)$'}
      - command: '^cp (-\w+ )*(/usr)?/bin/(curl|wget|chattr|nc|python[0-9.]*|perl) /((var/)?tmp|dev/shm)/[^/ ]+$'
      - command: '^(echo|printf) .*>>? (/usr)?/s?bin/(ps|top|pstree|netstat|ss|lsof|chattr)$'
  - name: program_disguised
    says: gave a program or a script the name of a picture or a document, or the reverse
    attack: T1036.008
    grade: strong
    example: cmd /c ren C:\Temp\logo.png logo.dll
    when:
      - {runs: 'x?copy|copy-item|move|move-item|ren|rename|rename-item', raw: '(?i)\.(jpe?g|png|gif|bmp|pdf|docx?|mp[34])"?\s+"?[^\s&|;]+\.(exe|dll|scr|vbs|ps1|bat|hta)"?\s*($|[&;/>])', unless_raw: '\*'}
      - {command: '^copy (/y )?/b \S+\.(dat|tmp|txt|log|jpe?g|png|gif)\b.* (.:/(users/public|programdata|perflogs|windows/temp)|%(public|programdata|te?mp|appdata)%)/', raw: '(?i)\.(exe|dll|scr)"?\s*($|[&>])'}
      - command: '^(x?copy|copy-item|cp|move|mv|ren|rename) .* \S+\.(pdf|docx?|xlsx?|jpe?g|png)\.(scr|com|pif|lnk)$'
      - {runs: 'x?copy|copy-item|move|move-item|ren|rename|rename-item', raw: '(?i)\.(pdf|docx?|xlsx?|jpe?g|png|rtf)\.exe\b'}
      - command: '^cat \S+\.(jpe?g|png|gif) \S+\.(zip|7z|rar|t?gz|sh|elf) > \S+\.(jpe?g|png|gif)$|^copy /b \S+\.(jpe?g|png|gif) ?\+ ?\S+\.(zip|7z|rar|ps1|dll) '
  - name: misleading_extension
    says: has a name that hides that it is a program
    attack: T1036.007
    grade: strong
    example: {command: a, image: 'C:\Users\ann\invoice.pdf.exe'}
    when:
      - image: '\.(pdf|docx?|xlsx?|pptx?|jpe?g|png|txt|rtf) *\.(exe|scr|com|pif)$|^.:/.*\.(pdf|jpe?g|png|gif|txt|docx?)$'
      - command: '\.(pdf|docx?|xlsx?|jpe?g|png|rtf)\.(vbs|js|ps1|hta|bat)\b'
  - name: system_tool_copied
    says: copied a system program elsewhere
    attack: T1036.003
    grade: strong
    example: cmd /c copy C:\Windows\System32\cmd.exe C:\Temp\a.exe
    when:
      - command: '\b(x?copy|copy-item|cp|mklink)\b[^|;&]*(/(system32|syswow64|v1\.0)/(cmd|powershell|[wc]script|rundll32|regsvr32|certutil|mshta|bitsadmin|wmic)\b|env:comspec| (/usr)?/bin/(ba|da)?sh /((var/)?tmp|dev/shm|home)/[^/ ]+( |$))'
  - name: alternate_data_stream
    says: hid data in an alternate data stream
    attack: T1564.004
    grade: strong
    example: cmd /c type a.exe > b.txt:a.exe
    when:
      - {command: '\.\w{3}:\w+\.(exe|dll|ps1|vbs|js|bat|txt|cab|reg)\b|\.(txt|log|jpg):\w+( |$)|(add|set)-content.* -stream |::\$index_allocation', unless_command: 'zone\.identifier|^(grep|rg|code|vim?)\b'}
      - {command: '(^|[ :])([a-z]:|%\w+%)/[^ :]*\w:\w+\.(dll|ps1|vbs|js|bat|cab|reg|zip|ini)\b', unless_image: '^/'}
      - {runs: 'type|findstr|esentutl|extrac32|expand|makecab|print|certutil|wmic', raw: '(?i)\b[a-z]:\\[^\s:]*\w:\w\w+\.exe\b'}
  - name: files_hidden
    says: hid files or made them immutable
    attack: T1564.001
    grade: medium
    example: attrib +h +s a.exe
    when:
      - {command: '\battrib\b.* \+[hs]\b|\bchattr [-+]i|\.attributes ?\+?= ?.*hidden|\bmount\b.*(--bind|-o bind|-b) \S+ /proc/\d', unless_command: 'desktop\.ini'}
      - command: '\bchattr (-\w+ )*[-+=][a-z]*[ia][a-z]* '
      - command: '\b(set-itemproperty|sp) .*\battributes\b.*\bhidden\b'
      - command: ['\breg add|-itemproperty', '/explorer/advanced', '\b(showsuperhidden|hidden)\b.* (/d|-value) (0x0*)?[02]\b']
  - name: program_hidden_as_system_file
    says: hid a program, or marked a folder that any user can write to as a hidden system folder
    attack: T1564.001
    grade: strong
    example: attrib +h +s C:\ProgramData\a.exe
    when:
      - {command: ['^attrib .*\+h\b', ' \+s\b', '/(programdata|appdata|public|te?mp)/|%(appdata|programdata|te?mp|public)%|\.(dll|vbs|bat|ps1|scr)\b'], unless_command: 'desktop\.ini|\.ico\b'}
      - {command: '^attrib .*\+h\b', raw: '(?i)attrib(\.exe)?"?\s[^&|;]*\.(exe|dll|vbs|scr)\b', unless_command: 'program files'}
  - name: hidden_in_temp
    says: made or entered something with a hidden name in a temporary folder
    attack: T1564.001
    grade: medium
    example: mkdir /var/tmp/.a
    when:
      - command: '(^(mkdir|cd|cp|mv|touch|chmod) (.* )?|> )/((var/)?tmp|dev(/shm)?)/\.\w[^ ]*$'
        unless_command: '/\.(x11-unix|ice-unix|font-unix|x\d+-lock|mount_|udev|initramfs|docker|ansible|s\.pgsql)|lock$'
      - line: '(^|; )cd /((var/)?tmp|dev/shm)/? ;(.*;)? mkdir (-p )?\.\w'
  - name: hidden_script_in_temp
    says: ran a script with a hidden name from a temporary folder
    attack: T1564.001
    grade: strong
    example: sh /var/tmp/.a/run
    when:
      - command: '^((ba|da)?sh|perl|python[0-9.]*) /((var/)?tmp|dev/shm)/\.\w'
        unless_command: '/\.(mount_|ansible|tmp\w{6}|venv|cache/)'
  - name: name_of_dots
    says: used a folder whose name is only dots and spaces
    attack: T1564.001
    grade: strong
    example: mkdir /var/tmp/...
    when:
      - command: '^(mkdir|cd) (-p )?/((var/)?tmp|dev|usr|lib|etc|var)/(\S*/)?\.{3,}(/|$)'
      - {runs: 'mkdir|cd', raw: '\b(mkdir|cd) (-p )?[^\s"'']*["''](/[^"'']*/)?(\.{0,3} +\.{0,3})["'']($|[\s;&/])'}
      - image: '/(\.{3,}|\.{0,2} +)/'
  - name: process_hidden
    says: hid a process or a service from the tools that list them
    attack: T1564.013
    grade: strong
    example: mount --bind /tmp/empty /proc/4100
    when:
      - command: '\bmount .*(--bind|-o bind|-b) \S+ /proc/(\d|\$)'
      - command: '\bsc (//\S+ )?sdset \S+ d:\(d;;\w*lc'
      - command: ['\breg delete|remove-itemproperty', '/schedule/taskcache/tree/', ' sd\b']
  - name: rootkit_named
    says: named a known rootkit
    attack: T1014
    grade: strong
    example: insmod diamorphine.ko
    when:
      # A rootkit scanner lists them all.
      - command: '\b(diamorphine|libprocesshider|processhider\.(c|so)|reptile_(cmd|shell|module)|adore-ng|suterusu|r77-x(64|86))\b'
        unless_command: '^\w+='
      - command: '^kill -(31|63|64) [01]$'
  - name: made_executable_in_temp
    says: made a file in a temporary folder executable
    attack: T1222.002
    grade: medium
    example: chmod +x /tmp/a
    when:
      - command: '\bchmod ([ua]?\+x|0?7[1357][1357]) /(tmp|var/tmp|dev/shm)/'
  - name: timestamps_forged
    says: forged a file's timestamps
    attack: T1070.006
    grade: strong
    example: touch -r /bin/ls a
    when:
      - unless_command: &to_now '\.lastwritetime(utc)? ?= ?\(?(get-date|\[datetime\]::(utc)?now)\)?$'
        command: '\.(creationtime|lastwritetime|lastaccesstime)(utc)? ?= ?[^=]|::set(creation|lastwrite)time|\btouch (-[acm]+ )*(-[acm]*r|--reference)[ =]/(usr/)?(s?bin|etc|lib)/|timestomp'
      - command: '\btouch .* (-[acm]*r|--reference)[ =](/usr)?/(s?bin|lib\w*)/'
      - command: '\btouch (-[acm]+ )*-[acm]*[dtr] .* ((/usr)?/s?bin/|/etc/(cron|ld\.so|rc\.local|passwd|shadow)|\S*authorized_keys|\S*\.(jsp|aspx?)$)'
      - command: '\b(set-itemproperty|sp) .* (creation|lastwrite)time(utc)?\b|\bnircmd\w* setfiletime'
  - name: time_set
    says: set a file's time, or the clock, by hand
    attack: T1070.006
    grade: medium
    example: touch -t 200001010000 a
    when:
      - command: '\btouch (-[acm]+ )*-[acm]*t \d|\bset-date\b'
      - command: *to_now
  - name: time_copied
    says: gave a file or the clock a time that was not the present
    attack: T1070.006
    grade: weak
    example: touch -r a b
    when:
      - command: '^touch (-[acm]+ )*-[acm]*[dr] |^(date (-s|--set)|timedatectl set-time\b)'
  - name: deletes_itself
    says: waited and then deleted a program
    attack: T1070.004
    grade: medium
    example: cmd /c ping -n 3 127.0.0.1 & del a.exe
    when:
      - line: '\b(ping|timeout|choice)\b[^&;]*[&;]+ ?del\b'
      - command: '\bshred -\w*[uz]'
      - command: '^(del|erase) (/\w )*%~?\w*0$'
      - command: '^(rm|unlink) (-\S* )*\$\{?0\}?$'
      - command: '\bremove-item .*\$(myinvocation\.(mycommand\.(path|source|definition)|invocationname)|pscommandpath)'
  - name: ping_then_delete
    says: waited with a command meant for something else, and then deleted a program outside the installed folders
    attack: T1070.004
    grade: strong
    example: cmd /c ping 127.0.0.1 -n 3 > nul & del /f C:\Users\ann\a.exe
    when:
      - {line: '(^|; )(ping|choice|timeout) [^;]*; (taskkill [^;]*; )?(del|erase) ', raw: '(?i)\b(del|erase)\s[^&|]*\.exe\b', unless_raw: '(?i)program files|setup|install|unins|update|\.tmp\\'}
  - name: deletes_by_command
    says: deleted files from the command line
    attack: T1070.004
    grade: weak
    example: cmd /c del /f /q a.txt
    when:
      - command: '\b(del|erase) /[fqs]|\b(rmdir|rd) /s|remove-item .*-(force|recurse)'
      - command: '^(del|erase) .*\.(dll|bat|ps1|vbs|dmp|zip|rar|7z|tmp|log)\b'
      - runs: 'srm|wipe'
  - name: traces_removed
    says: removed a record of what was run, opened or connected to
    attack: T1070
    grade: medium
    example: reg delete "HKCU\Software\Microsoft\Terminal Server Client\Default" /va /f
    when:
      - command: ['\breg delete|\bremove-item', 'terminal server client/(default|servers)|/(runmru|typedpaths|userassist|recentdocs|bagmru|muicache|appcompatcache|wordwheelquery)\b|/bam/state']
      - command: '^(del|erase|rd|rmdir|remove-item) .*(default\.rdp|/windows/recent|automaticdestinations|amcache\.hve|\$recycle\.bin)'
      - command: '\bshimflushcache|\bbaseflushappcompatcache'
      - command: '^net1? use \* /d'
      - command: '^kubectl .*\bdelete events?\b'
  - name: schedule_emptied
    says: removed all of an account's cron jobs
    attack: T1070.009
    grade: medium
    example: crontab -r
    when:
      - command: '^crontab (-u \S+ )?-r\b'
      - command: '^rm (-\w+ )*/(var/spool/cron(/crontabs)?|etc/cron\.\w+)(/\*|/root|/)?( |$)'
  - name: file_padded
    says: padded a file to change its hash
    attack: T1027.001
    grade: medium
    example: sh -c "dd if=/dev/zero bs=1 count=1 >> a"
    when:
      - command: '\bdd .*if=/dev/(zero|u?random) .*bs=1 .*>>'
  - name: sandbox_check
    says: checked whether it runs in a virtual machine
    attack: T1497.001
    grade: medium
    example: wmic path MSAcpi_ThermalZoneTemperature get CurrentTemperature
    when:
      - command: 'msacpi_thermalzonetemperature|(findstr|grep|select-string|-like|-match|contains).*\b(vmware|virtualbox|vbox|qemu)\b'
      - command: ['^(tasklist|ps)\b.*\| (findstr|grep|find) |^get-process ', '\b(wireshark|procmon|ollydbg|x(32|64)dbg|ida64|fiddler|vboxservice|vboxtray|sbiesvc)\b']
      - command: '\bgrep .*\btracerpid\b|debugger\]::isattached'
  # An updater waits a few seconds for its program to end.
  - name: long_wait_then_run
    says: waited as long as a sandbox watches, and then ran a program from a temporary or shared folder
    attack: T1497.003
    grade: strong
    example: cmd /c ping 127.0.0.1 -n 90 && %temp%\a.exe
    when:
      - line: '(^|; )(ping [^;]*-n|(timeout|choice[^;]*) /t|timeout|start-sleep( -s\w*)?) ([3-9]\d|\d{3,})\b[^;]*; (start ; )?run '
        starts: '(%(te?mp|public|appdata)%|\$env:(te?mp|public|appdata)|/appdata/(local/temp|roaming)|:/(users/public|programdata|windows/temp))/[^/]+$'
        unless_starts: 'setup|install|unins|update'
  - name: honeypot_probed
    says: tested whether the host's shell and tools are real
    attack: T1497.001
    grade: medium
    example: sh -c "ls -lh $(which ls)"
    when:
      - raw: '\b(ls -l\w*|file|stat) (\$\(|`)(which|command -v) (ls|echo|cat|uname)\b'
      - command: '^echo \w{1,8} \| cat -n$'
      - command: '^(grep|ls|cat|test|find) .*\b(cowrie|kippo|honeypot)\b|\| grep .*\b(cowrie|kippo|honeypot)\b'
  - name: program_header_read
    says: printed a system program's own bytes, as bots do to learn the processor's type
    attack: T1082
    tactic: discovery
    grade: strong
    example: cat /bin/echo
    when:
      - command: '^cat ((/usr)?/bin/(echo|busybox|ls|sh|cat)|/proc/self/exe)( \| head\b.*)?$'
      - command: ['^dd .*\bbs=(20|22|52|64)\b', ' count=1\b', ' if=((/usr)?/bin/|/proc/self/exe|\.\w+( |$))']
  - name: device_shell_sought
    says: tried the commands of a router's console on a host that has a shell
    attack: T1059.008
    tactic: execution
    grade: strong
    example: sh -c "enable; system; shell; sh"
    when:
      - line: '(^|; )(enable|system|linuxshell) ; (system|shell|linuxshell|sh)( ;|$)'
      - line: '(^|; )(shell ; sh|sh ; shell)( ;|$)'
      - raw: '(^|[\s"'';])/(ip cloud print|system (resource|identity|routerboard) print)'
        under: '(ba|da|a)?sh'
        unless_raw: '\b(ssh|plink|sshpass)\b'
  - name: hidden_machine
    says: made a virtual machine, or drove a browser without a window
    attack: T1564.006
    grade: medium
    example: VBoxManage createvm --name a --register
    when:
      - {command: '\bvboxmanage (createvm|startvm .*headless)|\bnew-vm\b|\b(chrome|msedge|brave)\b.* --headless.* (--dump-dom|https?:)', unless_image: '^/'}
      - {command: '^qemu-system\S* .*(-nographic|-display none)', unless_image: '^/'}
      - command: '^vmx -x |^windowssandbox \S*\.wsb|^wsb (start|exec)\b'
  - name: raw_disk_read
    says: opened a disk directly, past the permissions of its files
    attack: T1006
    grade: medium
    example: powershell New-Object IO.FileStream \\.\PhysicalDrive0
    when:
      - command: '(filestream|file\]::open\w*).*//\./([a-z]:|physicaldrive)|\bdebugfs\b.* /dev/(sd|vd|nvme|xvd)'
      - command: '\b(rawcopy(64)?|ntfscopy|ntfsdump|invoke-ninjacopy)\b'
  - name: runs_from_memory_by_command
    says: ran a program that exists only in memory
    attack: T1620
    grade: strong
    example: python3 -c "import os; os.execv('/proc/self/fd/%d' % os.memfd_create(''), ['a'])"
    when:
      - command: ['^(python[0-9.]*|perl|ruby|php) ', 'memfd_create|syscall ?\(319\b', '/proc/\S*/fd/|execve']
      - command: '^dd .*\bof=/proc/\S+/mem\b'
  - name: loader_runs_program
    says: had the dynamic loader start a file from a temporary folder
    attack: T1202
    # ldd does the same.
    grade: weak
    example: /lib64/ld-linux-x86-64.so.2 /dev/shm/a
    when:
      - command: '^ld-(linux|musl)\S* /((var/)?tmp|dev/shm)/'
  - name: remote_thread
    says: started a thread in another process
    attack: T1055
    grade: medium
    example: {injected: 'C:\Windows\notepad.exe', detail: thread}
    when:
      - {injected: '', detail: 'thread|memory', unless_program: 'csrss|wininit|winlogon|services|svchost|dwm|msmpeng|vmtoolsd|werfault|wmiprvse|system|gdb|lldb.*|strace|devenv|msvsmon', unless_injected: 'csrss\.exe$'}
  - name: injected_code
    says: ran code in another process from memory that no file backs
    attack: T1055
    grade: strong
    example: {injected: 'C:\Windows\notepad.exe', detail: thread unbacked}
    when:
      - {injected: '.', detail: unbacked, unless_program: 'csrss|wininit|winlogon|services|svchost|dwm|msmpeng|vmtoolsd|werfault|wmiprvse|system', unless_injected: 'csrss\.exe$', unless_image: '^.:/program files'}
      - {injected: '', program: 'powershell|rundll32|regsvr32|mshta|[wc]script|winword|excel|mavinject\w*|wuauclt', detail: thread, unless_injected: 'csrss\.exe$'}
  - name: image_replaced
    says: had its image replaced after it started
    attack: T1055.012
    grade: weak
    example: {injected: a.exe, detail: image replaced}
    when:
      - {injected: '', detail: replaced, unless_image: '^.:/program files|/wbem/|/microsoft/(edge|teams|onedrive)'}
  - name: unbacked_process_access
    says: opened another process for writing from memory that no file backs
    attack: T1055
    grade: weak
    example: {accessed: 'C:\Windows\notepad.exe', detail: 0x1fffff unbacked}
    when:
      - {accessed: '.', detail: '^0x(1f[0-9a-f]fff|\w*[23][8a]) unbacked'}
  - name: unsigned_library_in_system_program
    says: loaded an unsigned library from a writable folder into a system program
    attack: T1574.001
    grade: medium
    example: {module: 'C:\Users\Public\a.dll', detail: unsigned, image: 'C:\Windows\System32\notepad.exe'}
    when:
      - {module: '^.:/(users|programdata|windows/(temp|tasks))/', detail: unsigned, image: '^.:/windows/(system32|syswow64)/', unless_program: 'msiexec|powershell|wsmprovhost|sdiagnhost|cleanmgr', unless_module: '/assembly/'}
  - name: runs_from_memory
    says: made a file that exists only in memory
    attack: T1620
    grade: weak
    example: {api: memfd_create}
    when:
      - api: '^memfd_create$'
