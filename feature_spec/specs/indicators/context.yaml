# What kind of process this is. None of these is a sign of attack; they let a model weigh the signs.
tactic: context
indicators:
  - {name: is_command_shell, says: is a command shell, grade: context, example: cmd /c dir,
     when: [{program: 'cmd|(ba|da|z|k|c|tc)?sh|busybox'}]}
  - {name: is_powershell, says: is PowerShell, grade: context, example: powershell,
     when: [{program: 'powershell(_ise)?|pwsh'}]}
  - {name: is_script_host, says: is a script interpreter, grade: context, example: cscript job.vbs,
     when: [{program: '[wc]script|mshta|python[0-9.w]*|perl|ruby|php[0-9.]*|node|lua'}]}
  - {name: is_system_program, says: runs from a system folder, grade: context, example: 'C:\Windows\System32\tasklist.exe',
     when: [{image: '^(.:|/device/harddiskvolume\d+)/windows/(system32|syswow64|winsxs|microsoft\.net|servicing)/|^/(usr/)?(s?bin|lib\w*)/'}]}
  - {name: is_installed_program, says: runs from a folder of installed programs, grade: context,
     example: {command: app, image: 'C:\Program Files\App\app.exe'},
     when: [{image: '^.:/program files|^/(opt|snap|usr/local)/'}]}
  - {name: runs_as_system, says: runs as a service account or root, grade: context, example: {command: id, user: root},
     when: [{user: '^root$|(system|service|\$)$'}]}
  - {name: started_by_shell, says: was started by a shell or script, grade: context, example: {command: x, parent: cmd.exe},
     when: [{parent: 'cmd|powershell(_ise)?|pwsh|[wc]script|mshta|(ba|da|z|k)?sh|python[0-9.w]*|perl|sudo'}]}
  - {name: started_by_desktop, says: was started from the desktop, grade: context, example: {command: x, parent: explorer.exe},
     when: [{parent: 'explorer|gnome-shell|userinit'}]}
  - {name: started_by_service, says: was started by a service or a schedule, grade: context, example: {command: x, parent: svchost.exe},
     when: [{parent: 'services|svchost|taskhostw?|taskeng|systemd|init|crond?|anacron|run-parts'}]}
  - {name: started_by_management, says: was started by an installer or a management agent, grade: context,
     example: {command: x, parent: msiexec.exe},
     when: [{parent: 'msiexec|trustedinstaller|tiworker|compattelrunner|ccmexec|monitoringhost|agentexecutor|.*guestagent|waappagent|gc_worker|amazon-ssm-agent|ssm-\w+-worker|ec2\w+|splunkd|vmtoolsd|msmpeng|mssense|sense(ir|cm)|.*update.*|.*setup.*|.*install.*|dpkg|apt.*|rpm|dnf|yum'}]}
