# How processes.csv is derived. These rules were written by a language model from each recording's process trees,
# its technique and, for OTRF, the attacker's transcript. No person has checked them: the labels are model-labelled.
#
# A rule matches `recording` (its path) and `process`, which is "PARENT>PROGRAM COMMAND LINE" in lower case with
# forward slashes. A process that began before the recording reads "?>PROGRAM pid N". The first rule that matches
# decides. A process that matches none takes the label that its parent hands down (`children`), or else is benign.
# No rule looks at a feature or a score.
- {process: '^powershell>\S+ .*(capattack|/im (ffmpeg|tshark))|^powershell>tshark|^\?>powershell pid 3212$', recording: capattack,
   label: benign, reason: the lab's own capture tools}
- {process: '^cmd>(netsh|net) \S+ trace stop', label: doubtful, children: doubtful,
   reason: the operator ending a packet capture from the attacker's shell}
- {process: '>(conhost|csc|cvtres|werfault|chcp\.com|dismhost|wermgr) ', within: [attack, doubtful], label: doubtful,
   children: doubtful, reason: started by Windows on the attacker's behalf}
- {process: '^powershell>(hostname|whoami) \S+$|^powershell>\S+ \S+ (/c|& \{\}|&amp; \{\})$', recording: 'splunk|eqllib', within: [attack, doubtful],
   label: doubtful, reason: the test harness's bookkeeping}

# Splunk's attack range: Ansible sets the host up and then calls the test harness.
- {process: 'invoke-atomictest|install-atomicredteam', recording: splunk, label: doubtful, children: attack, reason: the test harness}
- {process: '^\?>powershell |>splunkd c:/users/public/', recording: splunk/nxlog, label: doubtful, children: doubtful,
   reason: a Caldera agent that every recording of this range holds}
- {process: '^\?>(powershell|cmd) ', recording: 'splunk/(xml|evtx)|eqllib', label: doubtful, children: attack,
   reason: the console that the tests were run from}
- {process: '^python>cmd .*red_ttp/\w+\.py$|>python .*(red_ttp/\w+|run_all)\.py$', recording: eqllib, label: doubtful, children: attack,
   reason: the test harness}
- {process: '^explorer>(powershell|dcrypt) |>certi(fy|py) |^\?>certipy ', recording: splunk/xml, label: attack, children: attack,
   reason: the technique that the recording is named for}
- {process: '>(curl|wget|busybox wget) (?!.*motd)|\(curl -s ', recording: splunk/linux/T1105, label: attack, reason: the technique that the recording is named for}
- {process: '^bash>', recording: linpeas, label: attack, children: attack, reason: a command of the linPEAS script}

# OTRF: the attacker's session.
- {process: '>(grunthttp\d*|payload|winx64_payload|launcher|happy_image\.jpeg) ', recording: otrf, label: attack, children: attack,
   reason: the attacker's implant}
- {process: '^explorer>(wscript .*launcher|(cmd|powershell) .* -(enc|c) )', recording: otrf, label: attack, children: attack,
   reason: the attacker's stager}
- {process: '^\?>powershell ', recording: 'otrf/.*__(empire|psh|schtask|covenant_(ps|wmi_remote|persist))', label: attack, children: attack,
   reason: the attacker's PowerShell session}
- {process: '^\?>notepad ', recording: 'otrf/.*__empire', label: attack, children: attack, reason: hosts an injected agent}
- {process: '^(\?|explorer)>(cmd|powershell) ', recording: otrf, label: doubtful, children: attack,
   reason: the console that the technique was run from}
- {process: '>taskmgr ', recording: taskmanager_lsass, label: attack, reason: dumps LSASS}

# What the attacker had another process start.
- {process: '^(wmiprvse|services|dllhost|w3wp|tomcat9|iexplore|scrcons)>(cmd|powershell|whoami|net|notepad|calc|certutil|cscript|mshta|odbcconf|ipconfig|psexesvc|windows_service|program|atomicservice) (?!.*splunk)|^services>rundll32 .*/temp/',
   label: attack, children: attack, reason: started through a service or a remote call by the attacker}
- {process: '^svchost>(cmd (\S+$|.*rta-master)|rundll32 .*comsvcs)', recording: 'eqllib|otrf/compound', label: attack, children: attack,
   reason: started through a task or an injected service by the attacker}
- {process: '^svchost>net ', recording: scm_dll_hijack, label: attack, children: attack, reason: the payload of the hijacked library}
- {process: '>(wsmprovhost|scrcons|excel) ', recording: 'otrf/.*lateral_movement', label: attack, children: attack,
   reason: the far end of the lateral movement}

# System processes that carried out the attacker's request.
- {process: '^\?>system ', recording: 'dll_hijack|copy_smb|aptsimulator|registerxll|msbuild|psexec', label: doubtful, reason: wrote the file that the attacker sent}
- {process: '^\?>lsass ', recording: ntdsutil, label: doubtful, reason: wrote the copy that the attacker asked for}
- {process: '^\?>services ', recording: 'disable_eventlog|psexec|smbexec|service_mod|aptsimulator', label: doubtful,
   reason: changed the service as the attacker asked}
- {process: '^\?>svchost pid 1036$', recording: wevtutil_modify, label: doubtful, reason: moved the log as the attacker asked}
- {process: '^\?>(tomcat9|w3wp) ', recording: 'log4shell|proxylogon', label: doubtful, reason: the exploited server}
- {process: '^\?>svchost pid 2924$', recording: metasploit_comsvcs, label: doubtful, reason: hosts the migrated implant}
