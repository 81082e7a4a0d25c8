# Ids and names from MITRE ATT&CK® for Enterprise, © The MITRE Corporation, used under its terms of use. These are the
# techniques that the bundled indicators and SigmaHQ's Windows and Linux rules name. Any other is shown by its id.
version: "19"

# In the order of the matrix.
tactics:
  reconnaissance: TA0043
  resource_development: TA0042
  initial_access: TA0001
  execution: TA0002
  persistence: TA0003
  privilege_escalation: TA0004
  stealth: TA0005
  defense_impairment: TA0112
  credential_access: TA0006
  discovery: TA0007
  lateral_movement: TA0008
  collection: TA0009
  command_and_control: TA0011
  exfiltration: TA0010
  impact: TA0040

# The name, then its tactics with the likeliest first.
techniques:
  T1001: [Data Obfuscation, command_and_control]
  T1003: [OS Credential Dumping, credential_access]
  T1005: [Data from Local System, collection]
  T1006: [Direct Volume Access, stealth]
  T1007: [System Service Discovery, discovery]
  T1008: [Fallback Channels, command_and_control]
  T1010: [Application Window Discovery, discovery]
  T1012: [Query Registry, discovery]
  T1014: [Rootkit, stealth]
  T1016: [System Network Configuration Discovery, discovery]
  T1018: [Remote System Discovery, discovery]
  T1020: [Automated Exfiltration, exfiltration]
  T1021: [Remote Services, lateral_movement]
  T1027: [Obfuscated Files or Information, stealth]
  T1030: [Data Transfer Size Limits, exfiltration]
  T1033: [System Owner/User Discovery, discovery]
  T1036: [Masquerading, stealth]
  T1037: [Boot or Logon Initialization Scripts, persistence, privilege_escalation]
  T1039: [Data from Network Shared Drive, collection]
  T1040: [Network Sniffing, credential_access, discovery]
  T1041: [Exfiltration Over C2 Channel, exfiltration]
  T1046: [Network Service Discovery, discovery]
  T1047: [Windows Management Instrumentation, execution]
  T1048: [Exfiltration Over Alternative Protocol, exfiltration]
  T1049: [System Network Connections Discovery, discovery]
  T1053: [Scheduled Task/Job, persistence, execution, privilege_escalation]
  T1055: [Process Injection, stealth, privilege_escalation]
  T1056: [Input Capture, credential_access, collection]
  T1057: [Process Discovery, discovery]
  T1059: [Command and Scripting Interpreter, execution]
  T1068: [Exploitation for Privilege Escalation, privilege_escalation]
  T1069: [Permission Groups Discovery, discovery]
  T1070: [Indicator Removal, stealth]
  T1071: [Application Layer Protocol, command_and_control]
  T1072: [Software Deployment Tools, execution, lateral_movement]
  T1074: [Data Staged, collection]
  T1078: [Valid Accounts, initial_access, persistence, privilege_escalation, stealth]
  T1080: [Taint Shared Content, lateral_movement]
  T1082: [System Information Discovery, discovery]
  T1083: [File and Directory Discovery, discovery]
  T1087: [Account Discovery, discovery]
  T1090: [Proxy, command_and_control]
  T1091: [Replication Through Removable Media, lateral_movement, initial_access]
  T1095: [Non-Application Layer Protocol, command_and_control]
  T1098: [Account Manipulation, persistence, privilege_escalation]
  T1102: [Web Service, command_and_control]
  T1105: [Ingress Tool Transfer, command_and_control]
  T1106: [Native API, execution]
  T1110: [Brute Force, credential_access]
  T1112: [Modify Registry, defense_impairment, persistence]
  T1113: [Screen Capture, collection]
  T1114: [Email Collection, collection]
  T1115: [Clipboard Data, collection]
  T1119: [Automated Collection, collection]
  T1120: [Peripheral Device Discovery, discovery]
  T1123: [Audio Capture, collection]
  T1124: [System Time Discovery, discovery]
  T1125: [Video Capture, collection]
  T1127: [Trusted Developer Utilities Proxy Execution, stealth, execution]
  T1129: [Shared Modules, execution]
  T1132: [Data Encoding, command_and_control]
  T1133: [External Remote Services, initial_access, persistence]
  T1134: [Access Token Manipulation, privilege_escalation, stealth]
  T1135: [Network Share Discovery, discovery]
  T1136: [Create Account, persistence]
  T1137: [Office Application Startup, persistence]
  T1140: [Deobfuscate/Decode Files or Information, stealth]
  T1176: [Software Extensions, persistence]
  T1185: [Browser Session Hijacking, collection]
  T1187: [Forced Authentication, credential_access]
  T1190: [Exploit Public-Facing Application, initial_access]
  T1195: [Supply Chain Compromise, initial_access]
  T1197: [BITS Jobs, stealth, execution, persistence]
  T1200: [Hardware Additions, initial_access]
  T1201: [Password Policy Discovery, discovery]
  T1202: [Indirect Command Execution, stealth]
  T1203: [Exploitation for Client Execution, execution]
  T1204: [User Execution, execution]
  T1207: [Rogue Domain Controller, defense_impairment]
  T1210: [Exploitation of Remote Services, lateral_movement]
  T1211: [Exploitation for Stealth, stealth]
  T1212: [Exploitation for Credential Access, credential_access]
  T1213: [Data from Information Repositories, collection]
  T1216: [System Script Proxy Execution, stealth]
  T1217: [Browser Information Discovery, discovery]
  T1218: [System Binary Proxy Execution, stealth]
  T1219: [Remote Access Tools, command_and_control]
  T1220: [XSL Script Processing, stealth]
  T1221: [Template Injection, stealth]
  T1222: [File and Directory Permissions Modification, defense_impairment]
  T1482: [Domain Trust Discovery, discovery]
  T1484: [Domain or Tenant Policy Modification, privilege_escalation, defense_impairment]
  T1485: [Data Destruction, impact]
  T1486: [Data Encrypted for Impact, impact]
  T1489: [Service Stop, impact]
  T1490: [Inhibit System Recovery, impact]
  T1491: [Defacement, impact]
  T1496: [Resource Hijacking, impact]
  T1497: [Virtualization/Sandbox Evasion, stealth, discovery]
  T1498: [Network Denial of Service, impact]
  T1499: [Endpoint Denial of Service, impact]
  T1505: [Server Software Component, persistence]
  T1518: [Software Discovery, discovery]
  T1526: [Cloud Service Discovery, discovery]
  T1528: [Steal Application Access Token, credential_access]
  T1529: [System Shutdown/Reboot, impact]
  T1531: [Account Access Removal, impact]
  T1537: [Transfer Data to Cloud Account, exfiltration]
  T1539: [Steal Web Session Cookie, credential_access]
  T1542: [Pre-OS Boot, persistence, stealth]
  T1543: [Create or Modify System Process, persistence, privilege_escalation]
  T1546: [Event Triggered Execution, persistence, privilege_escalation]
  T1547: [Boot or Logon Autostart Execution, persistence, privilege_escalation]
  T1548: [Abuse Elevation Control Mechanism, privilege_escalation]
  T1550: [Use Alternate Authentication Material, lateral_movement]
  T1552: [Unsecured Credentials, credential_access]
  T1553: [Subvert Trust Controls, defense_impairment]
  T1554: [Compromise Host Software Binary, persistence]
  T1555: [Credentials from Password Stores, credential_access]
  T1556: [Modify Authentication Process, credential_access, defense_impairment, persistence]
  T1557: [Adversary-in-the-Middle, credential_access, collection]
  T1558: [Steal or Forge Kerberos Tickets, credential_access]
  T1559: [Inter-Process Communication, execution]
  T1560: [Archive Collected Data, collection]
  T1561: [Disk Wipe, impact]
  T1563: [Remote Service Session Hijacking, lateral_movement]
  T1564: [Hide Artifacts, stealth]
  T1565: [Data Manipulation, impact]
  T1566: [Phishing, initial_access]
  T1567: [Exfiltration Over Web Service, exfiltration]
  T1568: [Dynamic Resolution, command_and_control]
  T1569: [System Services, execution]
  T1570: [Lateral Tool Transfer, lateral_movement]
  T1571: [Non-Standard Port, command_and_control]
  T1572: [Protocol Tunneling, command_and_control]
  T1573: [Encrypted Channel, command_and_control]
  T1574: [Hijack Execution Flow, stealth, execution]
  T1580: [Cloud Infrastructure Discovery, discovery]
  T1584: [Compromise Infrastructure, resource_development]
  T1587: [Develop Capabilities, resource_development]
  T1588: [Obtain Capabilities, resource_development]
  T1589: [Gather Victim Identity Information, reconnaissance]
  T1590: [Gather Victim Network Information, reconnaissance]
  T1592: [Gather Victim Host Information, reconnaissance]
  T1593: [Search Open Websites/Domains, reconnaissance]
  T1595: [Active Scanning, reconnaissance]
  T1598: [Phishing for Information, reconnaissance]
  T1599: [Network Boundary Bridging, defense_impairment]
  T1608: [Stage Capabilities, resource_development]
  T1609: [Container Administration Command, execution]
  T1610: [Deploy Container, execution]
  T1611: [Escape to Host, privilege_escalation]
  T1613: [Container and Resource Discovery, discovery]
  T1614: [System Location Discovery, discovery]
  T1615: [Group Policy Discovery, discovery]
  T1620: [Reflective Code Loading, stealth]
  T1622: [Debugger Evasion, stealth, discovery]
  T1649: [Steal or Forge Authentication Certificates, credential_access]
  T1651: [Cloud Administration Command, execution]
  T1653: [Power Settings, persistence]
  T1654: [Log Enumeration, discovery]
  T1673: [Virtual Machine Discovery, discovery]
  T1674: [Input Injection, execution]
  T1680: [Local Storage Discovery, discovery]
  T1685: [Disable or Modify Tools, defense_impairment]
  T1686: [Disable or Modify System Firewall, defense_impairment]
  T1688: [Safe Mode Boot, defense_impairment]
  T1689: [Downgrade Attack, defense_impairment]
  T1690: [Prevent Command History Logging, defense_impairment]

# Ids that ATT&CK has withdrawn, and that older rules still give.
replaced:
  T1070.001: T1685.005
  T1070.002: T1685.006
  T1562: T1685
  T1562.001: T1685
  T1562.002: T1685.001
  T1562.003: T1690
  T1562.004: T1686
  T1562.006: T1685
  T1562.009: T1688
  T1562.010: T1689
  T1562.012: T1685.004
  T1574.002: T1574.001

# An indicator serves both systems, and names the Windows technique.
on_unix:
  T1685.001: T1685.004
  T1685.005: T1685.006
