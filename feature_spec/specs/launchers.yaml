# The programs that run a command which they are given. Patterns are matched without regard to case.
# Where an option can be read in two ways, repeat it with `*+`, or a hostile command takes for ever to match.
#
#   program         Its names, written as in programs.yaml.
#   takes           The lists in harmless/ that it can run. By default, the system's programs.
#   options         Its own options, where they are to be kept even if no command follows.
#   before          The further arguments that stand before the command.
#   usual           What to put there for one that was given no command, such as a shell that waits for input.
#   encoded_after   The option after which the command is given as base64 of UTF-16.
#   starts          False if the command's program does not start as its child.
launchers:
  - program: cmd
    takes: [cmd, windows]
    before: '(\s*/[a-bd-jl-qs-z](:\w+)?)*\s*/[ckr]'
    usual: /c
  - program: powershell(_ise)?|pwsh
    takes: [powershell, windows]
    # Its options can be shortened, and it takes a command without `-Command` too.
    options: '(\s+[-/](?!(f|file|c|com\w*|e|ec|en\w*)\b)((w|ex|ep|v|inp|o)\w*\s+[\w.]+|\w+))*+'
    before: '(\s+[-/](c|com\w*|e|ec|en\w*)\b|(?=\s+[^-/\s]))'
    usual: -Command
    encoded_after: '[-/](e|ec|en\w*)'
  - program: +unix_shell
    takes: [sh, linux]
    before: '(\s++([-+][a-z]*o\s+\w+|-[a-z-]++))*?\s++-[a-z]*c[a-z]{0,2}\b'
    usual: -c
  - {program: su|runuser, takes: [sh, linux], before: '(\s+\S+){0,4}?\s+(-l?c|--command)\b', usual: -c}
  - {program: +elevator pkexec, before: '(\s+(-[ugp]\s+\S+|--user\s+\S+|-\S+|\w+=\S*))*'}
  # Windows' `timeout /t` and `time /t` run nothing.
  - {program: env|nohup|nice|ionice|setsid|stdbuf|time|timeout|busybox, before: '(?!(\s+\d+)?\s+/(t|nobreak)(?![\w/]))(\s+(-\S+|\w+=\S*|\d\S*))*'}
  # An option such as ProxyCommand holds a command of its own, and so is no wrapping.
  - {program: ssh|plink, takes: [sh, linux], before: '(?!.*-o\s*\W?\w*command)(\s+((?-i:-[46AaCfgNnqTtvXx]*[BbcDEeFIiJLlmOoPpRSWw]|-pw)\s+\S+|-\S+))*+\s+[^-\s]\S*', starts: false}
  - {program: docker|podman, takes: [linux], before: '\s+exec(\s+(-[uew]\s+\S+|-\S+))*+\s+[^-\s]\S*', starts: false}
  - {program: kubectl, takes: [linux], before: '\s+exec(\s+\S+){1,8}?\s+--(?=\s)', starts: false}
  - {program: wsl, takes: [sh, linux], before: '(\s+(-[du]\s+\S+|-e|--exec|--(?=\s)))*', starts: false}
  - {program: runas, before: '(\s+/\S+)*'}
  - {program: winrs, takes: [cmd, windows], before: '(\s+[-/]\S+)*', starts: false}
  - {program: conhost, before: '\s+--headless'}
  - {program: 'python[\d.]*w?|py', takes: [python], before: '', starts: false}
  - {program: 'perl[\d.]*', takes: [perl], before: '', starts: false}
  - {program: node(js)?, takes: [node], before: '', starts: false}
  - {program: '[wc]script', takes: [windows_script], before: '', starts: false}

# The same, for the words of a shell and for programs that are only met in scripts. No harmless command is wrapped in these.
within_scripts:
  - {program: exec|command|builtin, before: '(?!\s+-v)(\s+(-a\s+\S+|-\w+))*+'}
  - {program: xargs, before: '(\s+((?-i:-[adEILnPs])\s+\S+|-\S+))*+'}
  - {program: eval, takes: [sh], before: '\s'}
  - {program: call, takes: [cmd], before: '\s'}
  - {program: start, before: '(\s+(/d\s+\S+|/\w+(?!\S)|"[^"\\]*"(?=\s+[^-\s])))*+'}
  - {program: if, before: '(\s+(/i|not))*+\s+((exist|defined|errorlevel)\s+("[^"]*"|\S+)|[^\s=(]++\s*(==|equ|neq|[lg]eq|lss|gtr)\s*\S+)'}
  - {program: for, before: '[^(]*+\(.*?\)\s*do\b'}
  - {program: iex|invoke-expression, takes: [powershell], before: '(\s+-c\w*)?\s*(?="[^$(]|[a-z][\w.-]*$)'}

# The programs that only print, seek or store some of their arguments. `text` finds those, as its group of that name.
# `prints` marks the ones whose text can be piped into a shell or written to a script.
take_text:
  - {program: 'echo\.? printf write-output', prints: true, text: '(?P<text>.+)'}
  - {program: '# rem :: title logger write-(host|verbose|warning|error|debug) man whatis apropos get-help', text: '(?P<text>.+)'}
  - program: '[efz]?grep rg ag ack pgrep select-string sls'
    text: '(\s++((?-i:-[ABCm])\s+\d+|-(literal)?path\s+("[^"]*"|\S+)|(?!-f\b)-\S++))*+\s++(?P<text>("[^"]*"|\x27[^\x27]*\x27|[^-\s]\S*)(\s+-e\s+("[^"]*"|\S+))*+)'
  - {program: findstr, text: '(\s++/(?!c:)\S++)*+\s++(?P<text>(/c:)?("[^"]*"|\S+)(\s+/c:("[^"]*"|\S+))*+)'}
  - {program: git, text: '(\s++-C\s+\S+)?\s++(commit|tag|log|grep|notes|stash)\b(?P<text>.+)'}

# A pipeline, in plain form, that only reads. It shows no indicator that has `changes: true`. These make one RE2 pattern.
only_reads:
  - '^((if|while) )?(-not |[!(])*'
  - '(reg (query|export|compare)|get-\w+|test-path|gp|gpv|gi|gci|gwmi|dir|ls|cat|type|stat|[ef]?grep|findstr|winrm (get|e\w*)'
  - '|wmic [^|>]* (get|list)|powercfg [-/]q\w*|schtasks /query|bcdedit /enum)\b[^|>()]*'
  - '(\)+(\.\w+)?( -\w+ [^|>()]*)?\)*( ?\{\}| else)*)?( 2> ?\S+)?'
  - '( \| ((select|where|sort|measure)(-object|-string)?|\?|format-\w+|f[lt]|out-(string|null)|convertto-\w+|find(str)?|grep|more|head|tail)\b[^|>(]*)*$'

# What tools put around each command that they hand to a shell.
leading: '(\s*(cd(\s+/d)?\s+("[^"]*"|[^\s&;]+)|chcp\s+\d+(\s*>\s*nul)?)\s*(&&?|;))+'
trailing: '(\s*(2>&1|[12&]?>\s?(nul|/dev/null|\$null)|\|\s?out-(string|null))){1,4}'

# The files and keys that a shell writes by itself, whatever it runs.
routine: '__psscriptpolicytest|startupprofiledata|moduleanalysiscache|\\usagelogs\\|\\customdestinations\\|\\services\\bam\\|_history$'

# For a model that was made elsewhere, from answers that are not known: a user, then a line of processes, oldest first.
common:
  - ['CORP\pat', 'C:\Windows\explorer.exe', 'C:\Windows\System32\cmd.exe /c x']
  - ['CORP\pat', 'C:\Windows\explorer.exe', 'C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe -Command x']
  - ['NT AUTHORITY\SYSTEM', 'C:\Windows\System32\svchost.exe', 'C:\Windows\System32\cmd.exe /c x']
  - [pat, /usr/sbin/sshd, /usr/bin/bash, /usr/bin/sudo x]
  - [pat, /usr/sbin/sshd, /usr/bin/bash, /usr/bin/x]
  - [root, /usr/sbin/cron, /usr/bin/sh -c x]
