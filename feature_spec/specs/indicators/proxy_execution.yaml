# Defence evasion that has a trusted program run the code.
tactic: defense_evasion
indicators:
  - name: regsvr32_proxy
    says: ran a scriptlet or an odd file through regsvr32
    attack: T1218.010
    grade: strong
    blatant: true
    example: regsvr32 /s /u /i:http://example.test/a.sct scrobj.dll
    when:
      - command: '\bregsvr32\b.*(scrobj|/i:(http|ftp|//)|\.(sct|jpg|png|gif|txt|dat|tmp|bin)\b|/users/public/)'
  - name: mshta_proxy
    says: ran a script through mshta
    attack: T1218.005
    grade: strong
    blatant: true
    example: mshta javascript:close()
    when:
      - {command: '\bmshta\b.*(javascript|vbscript|about:|https?:| //|(/(users|programdata|te?mp|perflogs)/|%\w+%).*\.hta\b| [^/ ]+\.hta\b)', unless_command: 'program files'}
  - name: rundll32_proxy
    says: ran code through a rundll32 trick
    attack: T1218.011
    grade: strong
    example: rundll32 javascript:"\..\mshtml,RunHTMLApplication ";close()
    when:
      - command: '\brundll32\b.*(javascript:|vbscript:|runhtmlapplication|launchinfsection.*(/temp/|/users/|,1,)|registerocx|pcwutl.*launchapplication|zipfldr.*routethecall|(url\.dll|ieframe|shdocvw).*openurl|fileprotocolhandler (file|calc|.:)|shellexec_rundll|setupinfobjectinstallaction|installhinfsection.* 128|installscreensaver|krshowkeymgr|[, ]#-?\d+|\.(jpg|png|gif|txt|dat|bin|log|init) ?,| -sta \{| //\S+/)'
      # Windows Installer unpacks a package's own actions as MSI….tmp.
      - {command: '^rundll32 .*\.(tmp|db|ini|cfg|tlb|pdf|bmp|jpeg|mp[34]|xml|html?|ico|chk|cache) ?, ?\w', unless_command: '/msi\w{1,5}\.tmp ?,'}
      - command: '^rundll32 [^ ,]+\.(tmp|db|dat|ini|cfg|log|txt|pdf|bmp|png|jpe?g|gif|mp[34]|xml|ico|chk|cache)$'
      - command: '^rundll32 .*(dfshim\S*[, ]+shopenverb\w+|(shimgvw|photoviewer)\S*[, ]+imageview_fullscreen) https?:'
      - command: '^rundll32 .*(scrobj\S*[, ]+generatetypelib|mshtml\S*[, ]+printhtml .*\.hta\b)'
      - command: '^rundll32 (\S*/)?\.\./\S+,'
      - command: '^rundll32 \S*(/(users/public|perflogs|\$recycle\.bin|windows/(tasks|debug|help|fonts))/|%public%)'
      - command: '^rundll32 \S*(/(te?mp|programdata|roaming|local)|%(te?mp|appdata|programdata)%)/[^/ ]+[, ]+dllregisterserver'
  - name: stray_library_run
    says: ran a library that lies loose in a temporary or data folder
    attack: T1218.011
    grade: strong
    example: rundll32 C:\ProgramData\a.dll,Start
    when:
      # Products and installers make a folder of their own there.
      - command: '^(rundll32|regsvr32) ([-/]\S+ )*(\S*(/appdata/(local|roaming|local/temp)|:/programdata|:/windows(/temp)?)|%(te?mp|(local)?appdata|programdata|allusersprofile)%|\$env:(te?mp|appdata|programdata))/[^/ ,]+\.(dll|ocx|cpl)\b'
      - command: '^rundll32 (\S*(/appdata/\S+|:/programdata|:/windows|/te?mp)|%\w+%)/[\w-]+, ?\w+( |$)'
        unless_command: 'shell32|user32|/system32/'
        unless_raw: '(?i)\.exe"?,'
      - command: '^(regsvr32 ([-/]s )?\S*/appdata/(local|roaming)/\w+/\w+\.(dll|ocx)$|rundll32 \S*/appdata/\S+[, ]+dllregisterserver)'
      - command: '^regsvr32 ([-/]\S+ )*(//\w|\.\./[^/ ]+$)'
        unless_command: '/(netlogon|sysvol)/'
  - name: host_for_injection
    says: is a system program that a script started with nothing to do, as a place for injected code
    attack: T1055
    grade: strong
    example: {command: werfault, image: 'C:\Windows\System32\werfault.exe', parent: powershell.exe}
    when:
      - line: '^(rundll32|regsvr32|regasm|regsvcs|installutil|dllhost|werfault|svchost|searchprotocolhost|aspnet_compiler|addinprocess32|caspol)$'
        raw: '.'
        program: 'rundll32|regsvr32|regasm|regsvcs|installutil|dllhost|werfault|svchost|searchprotocolhost|aspnet_compiler|addinprocess32|caspol'
        parent: 'powershell|pwsh|[wc]script|mshta|regsvr32|winword|excel|powerpnt|autoit3|wmiprvse'
  - name: empty_proxy
    says: is a proxy program with nothing to run, as injectors start it
    attack: T1055
    grade: medium
    example: {command: rundll32, image: 'C:\Windows\System32\rundll32.exe'}
    when:
      - {line: '^(rundll32|regsvr32|regasm|regsvcs)$', raw: '.', program: 'rundll32|regsvr32|regasm|regsvcs'}
  - name: library_from_writable_folder
    says: ran a library from a folder that any user can write to
    attack: T1218.011
    grade: medium
    example: rundll32 C:\Users\ann\AppData\Local\Temp\a.dll,Start
    when:
      - command: '\b(rundll32|regsvr32|control)\b.*(/(te?mp|public|downloads|desktop|programdata|roaming)/|%te?mp%)\S*\.(dll|cpl|ocx)\b'
  - name: loose_library
    says: ran a library that is not part of Windows or an installed program
    attack: T1218
    grade: medium
    example: regsvr32 /s D:\Data\a.dll
    when:
      - {command: '\b(rundll32|regsvr32|regasm|regsvcs|installutil|odbcconf)\b.* [a-z]:/\S*\.(dll|ocx|cpl)\b|\b(regasm|regsvcs|installutil) [^/ ]+\.dll\b', unless_command: 'program files|progra~| .:/windows/(sys|installer|microsoft\.net|winsxs|assembly)\S*\.(dll|ocx|cpl)\b'}
      - command: '\bmsiexec\b.*[-/][yz] \S*\.dll'
      - {command: '^rundll32 [^/ ,]+\.dll[, ]+(dllregisterserver|dllmain|dllinstall|start\w?|run|main|init|entry\w*|install)( |$)'}
      - command: '^rundll32 %(appdata|localappdata|programdata|allusersprofile|userprofile)%'
      - command: '^rundll32 .*(advpack\S*[, ]+launchinfsection|setupapi\S*[, ]+installhinfsection) .*/(users|programdata|te?mp)/'
  - name: indirect_command
    says: had a system program start another on its behalf
    attack: T1202
    grade: medium
    example: forfiles /p C:\ /m a.txt /c notepad
    when:
      - {command: '\bforfiles\b.*/c \S|\bconhost (\S*/)?(cmd|powershell|calc|notepad)\b|\bexplorer\b.*/root,\S*\.exe|\bssh\b.*-o ?(proxy|local)command=\S*(cmd|powershell)|\b(runexehelper|pcwrun|cdb|dxcap|tttracer|vsiisexelauncher|devtoolslauncher|openconsole|agentexecutor) -?\S.* .:/\S+\.exe\b|\bsettingsynchost\b.*-loadandrundiagscript|\bie4uinit\b.*-basesettings', unless_image: '^/'}
      - {under: wsl, command: '^run /mnt/', unless_image: '^/'}
      - command: '--(gpu-launcher|utility-cmd-prefix|renderer-cmd-prefix|browser-subprocess-path)=\S*(cmd|powershell|/te?mp/|/public/)'
      - {command: '^(scp|sftp) .*(-s \S+\.(bat|cmd)\b|-o ?proxycommand=)', unless_image: '^/'}
      - command: '^(explorer /root,|(runexehelper|pcwrun|tttracer|openconsole|applauncher) |devtoolslauncher launchfor\w+ |vsiisexelauncher -p |remote /s )([a-z]:)?/'
        raw: '(?i)\s.*\\\w+\.exe\b'
        unless_image: '^/'
      - command: '^(logger runw? |procdump\w* -md |presentationhost \S+\.xbap|verclsid /s /c |wuauclt /updatedeploymentprovider [a-z]:/[^w])'
        parent: 'cmd|powershell|[wc]script|mshta'
        unless_image: '^/'
      - command: '^(atbroker /start|iscsicpl|runonce /alternateshellstartup|setres -w|provlaunch \S|wab$|eudcedit$)'
        parent: 'cmd|powershell|[wc]script|mshta'
      - command: '^(update|squirrel) .*--(update|updaterollback|download)[ =]//'
      - command: '^winget install .*(--manifest|-m) '
      - command: '^pnputil .*/(te?mp|public)/\S*\.inf\b|^printbrm .*-d //'
  - name: signed_proxy_execution
    says: ran code through a signed system tool
    attack: T1218
    grade: strong
    example: cmstp /s a.inf
    when:
      - command: '\bcmstp\b.*(/s|/au|\.inf)|\bmavinject\w*\b.*injectrunning|\bodbcconf\b.*(regsvr|[-/]f )|\bmsxsl\b|\bwmic\b.*/format: ?\S*(http|\.xsl|//)|\bpcalua -a|\bsyncappvpublishingserver\S* .*;|\bpubprn\S* .*script:|register-cimprovider.*-path|\binfdefaultinstall\b|\bwuauclt\b.*updatedeploymentprovider .*(/users/|/temp/|/programdata/)|\bmsiexec\b.*( |[-/]i)https?://|(^|[ /])hh [^|]*(-decompile|https?:)|workflow\.compiler\b|\bscriptrunner\b.*-appvscript|\bdiskshadow [-/]s\b|\bmsdt\b.*(it_browseforfile|pcwdiagnostic)|\bttdinject\b|\bwlrmdr\b.*-u |invoke-\w*remotefxvgpudisablement|\bgpscript /(logon|startup)|\bdnscmd\b.*serverlevelplugindll|\bcertoc\b.*-loaddll|\bforfiles\b.*/c \S*(calc|powershell|mshta)|\bverclsid\b.*/s /c \{.*/users/|\bextexport\b|\brasautou\b.*-d '
      - {under: conhost, runs: 'cmd|powershell'}
      - {command: '\b(installutil|regasm|regsvcs)\b.*(/logtoconsole=false|[-/]u\b|/temp/|/users/)', unless_command: 'program files'}
      - {command: '\bcontrol \S*/\S*\.cpl\b', unless_command: '/(system32|syswow64)/\w+\.cpl|program files'}
      - command: '^msiexec .*[-/](i|package) ?\S+\.(png|jpe?g|gif|txt|pdf|dat)\b'
      - command: '^msiexec .*\btransforms=https?:'
      - command: '^(addinutil .*-(addinroot|pipelineroot):\.|appvlp (.* )?(cmd|powershell|//)|runscripthelper surfacecheck|xwizard runwizard .*/z)'
      - command: '^(stordiag|workfolders|iediagcmd|customshellhost|devicecredentialdeployment|offlinescannershell)\b'
        image: '^.:/(users|programdata|windows/temp)/'
      - command: '^(unregmp2 /hidewmp|pester \S* ?;|winrm\S* .*-format:pretty.*/(users|te?mp)/)'
      - command: '^[wc]script .*\b(manage-bde\.wsf|winrm\.vbs .*\bcreate\b.*win32_(process|service))'
        raw: '(?i)comspec|win32_'
      - command: '\b(cl_invocation|cl_mutexverifiers|cl_loadassembly|utilityfunctions)\.ps1\b'
        line: '\b(syncinvoke|runaftercancelprocess|loadassemblyfrompath|regsnapin)\b'
      - command: '^bginfo\w* \S*/(te?mp|public|downloads)/\S*\.bgi\b'
      - command: '^mmc .*-embedding \S*/(users|programdata|te?mp)/\S*\.msc\b'
      - command: '^ftp -s:\S*\.(jpe?g|png|pdf|lnk|docx?)\b'
      - command: ['\breg add', '/provisioning/commands/']
      # A true proxy command passes on the host and the port.
      - {command: '^(ssh|scp|sftp) .*(proxy|local)command=(\S*/)?(cmd|powershell|mshta|msiexec)\b', unless_command: '%[hp]\b'}
      - command: '--(gpu-launcher|utility-cmd-prefix|renderer-cmd-prefix)=(\S*/)?(cmd|powershell|mshta)\b|^ssh .*pkcs11provider=//'
      - command: '^pcwrun \S*/\.\./|^hh \S*(:/programdata|/users/public|:/windows/temp)/[^/ ]+\.chm$'
      - command: '^msbuild (\S+ )*\S*(/(users/public|programdata|windows/(temp|tasks))|%(te?mp|appdata|public)%)/[^/ ]+( |$)'
        unless_command: '\.(sln|log|binlog|rsp)\b'
      - command: '^msbuild [^-/ ]\S*\.(txt|jpe?g|png|dat|tmp)$'
  - name: developer_tool_runs_code
    says: had a signed debugger or development tool run other code
    attack: T1127
    grade: medium
    example: cdb -cf C:\Temp\a.wds -o notepad.exe
    when:
      - command: '^(cdb|ntsd|windbg|kd) .*(-cf |-c .*\.shell\b|-g \S)'
      - command: '^(r?csi|fsi(anycpu)?|dnx) \S*\.(csx|fsx|fsscript)\b'
      - command: '^(tracker .*/d \S+\.dll|coregen .*/l |vsls-agent .*--agentextensionpath|acccheckconsole .*\.dll|te \S+\.(wsc|dll)$)'
      - command: '^(dxcap -c|defaultpack /c:|mftrace|vsjitdebugger|wfc|appcert test|vslaunchbrowser|microsoft\.nodejstools\.pressanykey) ?\S'
      - command: '^(vsdiagnostics start .*/launch:|msdeploy .*runcommand|vshadow .*-exec=|xbootmgr .*-(callback|pretracecmd)|adplus .*-sc |pixtool launch|intellitrace launch)'
      - command: '^(devinit run .*msi-install|aspnet_compiler .*/(te?mp|public)/|sqltoolsps .*-command|launch-vsdevshell\S* .*-vswherepath)'
  - name: builds_code_on_the_spot
    says: built and ran a project file outside a development tool
    attack: T1127.001
    grade: medium
    example: {command: msbuild C:\Temp\a.xml, parent: cmd.exe}
    when:
      - {command: '\bmsbuild\b.*\.(xml|csproj|proj|txt)\b', parent: 'cmd|powershell|wmiprvse|[wc]script|mshta'}
      - {command: '\b(csc|vbc|jsc|ilasm)\b.*\.(cs|vb|js|il)\b', parent: 'cmd|powershell|[wc]script|mshta', unless_command: '\.cmdline'}
      - command: '\bhh \S*\.chm\b'
      - command: '\b(gcc|cc|clang|tcc)\b.* (-shared .*)?-o ?/(dev/shm|(var/)?tmp)/\.\w|\b(gcc|cc|clang)\b.* /dev/shm/'
