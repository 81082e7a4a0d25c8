# What only a sandbox shows. `did` is a behaviour that feature_spec/sandbox/ works out from several calls.
# Installers, uninstallers and updaters show the ones of grade `context` all the time, and often several together.
tactic: defense_evasion
indicators:
  - {name: process_hollowing, says: replaced the code of a process that it had started, attack: T1055.012, grade: strong,
     example: {did: hollowed svchost.exe}, when: [{did: '^hollowed '}]}
  - {name: code_injection, says: made another process run its code, attack: T1055, grade: strong,
     example: {did: injected code into explorer.exe}, when: [{did: '^injected code into '}]}
  - {name: foreign_memory_written, says: changed another process's memory, attack: T1055, grade: medium,
     example: {did: wrote into explorer.exe}, when: [{did: '^wrote into '}]}
  - {name: hidden_copy_of_itself, says: kept a copy of itself under another name, attack: T1036.005, grade: medium,
     example: {did: 'hid a copy of itself as C:\ProgramData\a.exe'}, when: [{did: '^hid a copy of itself '}]}
  - {name: planted_program_run, says: ran a program that it had put where no product belongs, attack: T1036.005, grade: medium,
     example: {did: 'planted and ran C:\ProgramData\a.exe'}, when: [{did: '^planted and ran '}]}
  - {name: copy_of_itself, says: made a copy of its own file, grade: context,
     example: {did: 'copied itself to C:\Temp\a.exe'}, when: [{did: '^copied itself to '}]}
  - {name: own_file_deleted, says: removed the file that it was run from, attack: T1070.004, grade: weak,
     example: {did: 'deleted itself: C:\Temp\a.exe'}, when: [{did: '^deleted itself: '}]}
  - {name: replaced_by_dropped_program, says: deleted a sample that had dropped and run a program, attack: T1070.004,
     grade: medium, example: {did: 'gave way to C:\Temp\a.exe'}, when: [{did: '^gave way to '}]}
  - {name: left_after_sandbox_check, says: checked for a sandbox and then ended without doing anything, attack: T1497.001,
     grade: medium, example: {did: left after looking for vmware}, when: [{did: '^left after looking for '}]}
  - {name: sandbox_sweep, says: checked for many kinds of sandbox and analysis tool, attack: T1497.001, grade: medium,
     example: {did: 'searched the machine for qemu, vmware, wine, xen'}, when: [{did: '^searched the machine for '}]}
  - {name: sandbox_probe, says: checked for a virtual machine or an analysis tool, attack: T1497.001, grade: weak,
     example: {did: looked for vmware}, when: [{did: '^looked for '}]}
  - {name: left_after_unpacking, says: unpacked code and then ended without doing anything, attack: T1027.002, grade: medium,
     example: {did: left after unpacking 200 KiB of code}, when: [{did: '^left after unpacking '}]}
  - {name: security_service_stopped_by_call, says: tried to stop a security or logging service, attack: T1685, grade: medium,
     example: {did: stopped the security service WinDefend}, when: [{did: '^stopped the security service '}]}

  - {name: document_ran_payload, says: is a document that brought in a program, tactic: execution, attack: T1204.002,
     grade: strong, example: {did: 'ran from a document: C:\Temp\a.exe'}, when: [{did: '^(ran|fetched) from a document: '}]}
  - {name: document_dropped_code, says: is a document that wrote a program or a script, tactic: execution, attack: T1204.002,
     grade: medium, example: {did: 'dropped from a document: C:\Temp\a.js'}, when: [{did: '^dropped from a document: '}]}
  - {name: script_brought_payload, says: is a script that went online or ran a program that it wrote, tactic: command_and_control,
     attack: T1105, grade: medium, example: {did: 'fetched from a script: a.example'}, when: [{did: '^(ran|fetched) from a script: '}]}
  - {name: dropped_file_run, says: ran a file that it had written, tactic: execution, grade: context,
     example: {did: 'dropped and ran C:\Temp\a.exe'}, when: [{did: '^dropped and ran '}]}
  - {name: wmi_start_by_call, says: started a process out of its own tree, tactic: execution, attack: T1047, grade: medium,
     example: {did: had WMI start a process}, when: [{did: '^had wmi start a process'}]}
  - {name: shellcode_on_network, says: went online from code that no file backs, tactic: execution, attack: T1620, grade: medium,
     example: {did: called out from bare memory to 192.0.2.1}, when: [{did: '^called out from bare memory '}]}

  - {name: own_autostart, says: arranged to be run again, tactic: persistence, attack: T1547, grade: medium,
     example: {did: 'made itself start through HKCU\Run\a'}, when: [{did: '^made (itself|its file) start through '}]}
  - {name: odd_service_by_call, says: installed a service that runs from a folder that any user can write to,
     tactic: persistence, attack: T1543.003, grade: medium, example: {did: 'made an odd service: a'}, when: [{did: '^made an odd service: '}]}
  - {name: driver_without_product, says: installed a driver and no product, tactic: persistence, attack: T1543.003, grade: medium,
     example: {did: left behind the driver a}, when: [{did: '^left behind the driver '}]}
  - {name: service_without_product, says: installed a service and no product, tactic: persistence, attack: T1543.003,
     grade: medium, example: {did: left behind the service a}, when: [{did: '^left behind the service '}]}
  - {name: task_without_product, says: made a scheduled task and installed no product, tactic: persistence, attack: T1053.005,
     grade: medium, example: {did: left behind the task a}, when: [{did: '^left behind the task '}]}
  - {name: service_by_call, says: installed a service, tactic: persistence, attack: T1543.003, grade: context,
     example: {did: made the service a}, when: [{did: '^made the service '}]}
  - {name: task_by_call, says: made a scheduled task, tactic: persistence, attack: T1053.005, grade: weak,
     example: {did: scheduled a}, when: [{did: '^scheduled '}]}

  - {name: browser_passwords_read, says: took a browser's saved passwords, tactic: credential_access, attack: T1555.003,
     grade: strong, example: {did: read the passwords in Login Data}, when: [{did: '^read the passwords in '}]}
  - {name: secret_stores_swept, says: went through many programs' logins and wallets, tactic: credential_access,
     attack: T1555, grade: strong, example: {did: 'swept the secrets of chrome, filezilla, wallet, winscp'},
     when: [{did: '^swept the secrets of '}]}
  - {name: secret_stores_sought, says: looked for other programs' logins, tactic: credential_access, attack: T1555,
     grade: medium, example: {did: 'sought the secrets of chrome, filezilla'}, when: [{did: '^sought the secrets of '}]}
  - {name: keystrokes_logged, says: watched what is typed in other programs, tactic: collection, attack: T1056.001,
     grade: medium, example: {did: logged keys with a keyboard hook}, when: [{did: '^logged keys '}]}

  - {name: beaconing, says: called a bare address or an odd port at steady intervals, tactic: command_and_control,
     attack: T1071, grade: medium, example: {did: 'beaconed to 192.0.2.1:8080'}, when: [{did: '^beaconed to '}]}
  - {name: odd_port_called, says: connected to a port that is not the web's, tactic: command_and_control, attack: T1571,
     grade: medium, example: {did: 'called the odd port a.example:5552'}, when: [{did: '^called the odd port '}]}
  - {name: steady_polling, says: called one server at steady intervals, tactic: command_and_control, attack: T1071,
     grade: weak, example: {did: 'polled a.example:443'}, when: [{did: '^polled '}]}
  - {name: request_to_bare_address, says: made a web request without a server's name, tactic: command_and_control,
     attack: T1071.001, grade: medium, example: {did: 'asked a bare address for http://192.0.2.1/a'},
     when: [{did: '^asked a bare address for '}]}
  - {name: generated_domains, says: looked up many domains that do not exist, tactic: command_and_control, attack: T1568.002,
     grade: medium, example: {did: 'tried made-up names: 40'}, when: [{did: '^tried made-up names: '}]}
  - {name: address_sweep, says: tried one port on many addresses, tactic: discovery, attack: T1046, grade: medium,
     example: {did: scanned port 445}, when: [{did: '^scanned port '}]}
  - {name: own_address_by_call, says: looked up its public address, tactic: discovery, attack: T1016.001, grade: weak,
     example: {did: asked for its address at ipinfo.io}, when: [{did: '^asked for its address at '}]}
  - {name: antivirus_query, says: asked which security software is installed, tactic: discovery, attack: T1518.001, grade: weak,
     example: {did: asked for the antivirus with a query}, when: [{did: '^asked for the antivirus '}]}

  - {name: key_and_document_walk, says: prepared to encrypt documents, tactic: impact, attack: T1486, grade: medium,
     example: {did: made a key and walked over 12 folders and 0 documents}, when: [{did: '^made a key and walked over '}]}
  - {name: documents_overwritten, says: rewrote many of the user's documents in place, tactic: impact, attack: T1486,
     grade: strong, example: {did: 'overwrote documents: 30 of 4 types'}, when: [{did: '^overwrote documents: '}]}
  - {name: raw_disk_written, says: wrote to a disk past its file system, tactic: impact, attack: T1561.002, grade: strong,
     example: {did: wrote to the raw disk /dev/sda}, when: [{did: '^wrote to the raw disk '}]}
  - {name: shadow_copies_by_call, says: went for the volume shadow copies, tactic: impact, attack: T1490, grade: medium,
     example: {did: reached for shadow copies with a query}, when: [{did: '^reached for shadow copies '}]}
  - {name: data_services_by_call, says: went through database and backup services to stop them, tactic: impact, attack: T1489,
     grade: medium, example: {did: stopped data services such as vss}, when: [{did: '^stopped data services '}]}
