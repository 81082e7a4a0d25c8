<!-- A Sysmon 13.10+ config that logs what Vedette's features need: sysmon64 -accepteula -i sysmon.xml -->
<Sysmon schemaversion="4.60">
  <!-- Lists and Sigma rules name files by any of these. -->
  <HashAlgorithms>MD5,SHA1,SHA256,IMPHASH</HashAlgorithms>
  <EventFiltering>
    <!-- An empty exclude list logs every event of its kind. -->
    <RuleGroup groupRelation="or"><ProcessCreate onmatch="exclude"/></RuleGroup>
    <RuleGroup groupRelation="or"><ProcessTerminate onmatch="exclude"/></RuleGroup>
    <RuleGroup groupRelation="or"><NetworkConnect onmatch="exclude"><Initiated>false</Initiated></NetworkConnect></RuleGroup>
    <RuleGroup groupRelation="or"><DnsQuery onmatch="exclude"/></RuleGroup>
    <RuleGroup groupRelation="or"><CreateRemoteThread onmatch="exclude"/></RuleGroup>
    <RuleGroup groupRelation="or"><ProcessTampering onmatch="exclude"/></RuleGroup>
    <RuleGroup groupRelation="or"><DriverLoad onmatch="exclude"/></RuleGroup>
    <RuleGroup groupRelation="or"><FileCreateStreamHash onmatch="exclude"/></RuleGroup>
    <RuleGroup groupRelation="or"><WmiEvent onmatch="exclude"/></RuleGroup>

    <!-- Windows connects to these pipes all day. -->
    <RuleGroup groupRelation="or">
      <PipeEvent onmatch="exclude">
        <Rule groupRelation="and">
          <EventType>ConnectPipe</EventType>
          <PipeName condition="is any">\lsass;\srvsvc;\wkssvc;\ntsvcs;\MsFteWds;&lt;Anonymous Pipe&gt;</PipeName>
        </Rule>
      </PipeEvent>
    </RuleGroup>

    <!-- Files must not be filtered by extension: ransomware makes its extension up. -->
    <RuleGroup groupRelation="or"><FileCreate onmatch="exclude"/></RuleGroup>
    <RuleGroup groupRelation="or"><FileDeleteDetected onmatch="exclude"/></RuleGroup>

    <RuleGroup groupRelation="or">
      <ProcessAccess onmatch="include">
        <TargetImage condition="image">lsass.exe</TargetImage>
        <CallTrace condition="contains">UNKNOWN</CallTrace>
      </ProcessAccess>
    </RuleGroup>
    <RuleGroup groupRelation="or">
      <ImageLoad onmatch="include">
        <ImageLoaded condition="contains any">System.Management.Automation;\clr.dll;\clrjit.dll;\scrobj.dll;\jscript;\vbscript.dll</ImageLoaded>
        <ImageLoaded condition="contains any">\rstrtmgr.dll;\rsaenh.dll;\ncrypt.dll</ImageLoaded>
        <Signed>false</Signed>
      </ImageLoad>
    </RuleGroup>
    <RuleGroup groupRelation="or">
      <RegistryEvent onmatch="include">
        <TargetObject condition="contains any">\CurrentVersion\Run;\Policies\;\Winlogon\;\Image File Execution Options\;\SilentProcessExit\;AppInit_DLLs;\AppCertDlls\;\Command Processor\;\Environment\;\Office test\</TargetObject>
        <TargetObject condition="contains any">\Windows Defender\;\Control\Lsa;\WDigest\;\Control\MiniNt;\Terminal Server\;\Services\EventLog;\Services\Sysmon;\Services\WinDefend;\SystemRestore\;ETWEnabled;AmsiEnable</TargetObject>
        <TargetObject condition="contains any">Classes\ms-settings;Classes\mscfile;Classes\Folder;Classes\exefile;\Control Panel\Desktop\Wallpaper;VBAWarnings;AccessVBOM</TargetObject>
        <TargetObject condition="contains any">\CryptSIPDll;\Cryptography\Providers\Trust\</TargetObject>
        <TargetObject condition="end with">\ImagePath</TargetObject>
        <TargetObject condition="end with">\ServiceDll</TargetObject>
      </RegistryEvent>
    </RuleGroup>
  </EventFiltering>
</Sysmon>
