"""Hides passwords and tokens in text that is kept, stored or published."""

import re

import msgspec

from feature_spec.event import Event, base_name

MASK = "***"

_VALUE = r"""(?:"[^"]{1,512}"|'[^']{1,512}'|[^\s"']+)"""
_WORD = r"""(?:"[^"]{0,512}"|[^\s"]{1,256})"""
_SECRET = (
    r"(?:passw(?:or)?d|passphrase|pwd|(?<![a-z])pass|secret|token|api[-_]?key|access[-_]?key|account[-_]?key"
    r"|secret[-_]?key|private[-_]?key|credentials?)"
)

# Each pattern keeps group 1 and hides the rest. A pattern runs only if the lower-cased text holds one of its hints.
_PATTERNS = [
    (("://",), r"(://[^\s/:@]{0,128}:)[^\s/]{1,256}(?=@)"),
    (
        ("bearer", "basic", "authorization"),
        r"(authorization['\"]?\s?[:=]\s?['\"]?(?:\w{3,12} )?+|\bbearer )[\w.~+/=-]{4,}",
    ),
    (
        ("pass", "pwd", "secret", "token", "key", "credential"),
        rf"""({_SECRET}\\?["']?\s?(?:=|:(?![:\\/]))\s?)(?:\\?"[^"]{{1,512}}"|'[^']{{1,512}}'|[^\s"';&}}]+)""",
    ),
    (
        ("pass", "pwd", "secret", "token", "key"),
        rf"((?<!\S)(?:--?|/)[\w-]{{0,32}}?(?:{_SECRET}|pass)\s+)(?![-/(])(?!pass:){_VALUE}",
    ),
    (("aws_secret", "aws_session"), rf"(\baws_(?:secret_access_key|session_token)\s+){_VALUE}"),
    (
        ("chpasswd", "sudo", "stdin"),
        r"""(\becho (?:-\w )?["']?(?:[\w.-]{1,64}:)?+)[^|]{1,256}?"""
        r"""(?=["']? ?\| ?(?:sudo )?(?:chpasswd|sudo (?-i:-S)|[^|]{1,128}-stdin))""",
    ),
    (("sig=",), r"([?&]sig=)[^\s&\"']+"),
    (("securestring",), rf"(convertto-securestring\s+(?:-(?:string|asplaintext|force)\s+){{0,3}})(?![-$]){_VALUE}"),
    (("securestring",), r"""(\s|^|\()(?:"[^"]{1,256}"|'[^']{1,256}')(?=\s?\|\s?convertto-securestring)"""),
    (("net",), rf"""(\bnet1?(?:\.exe)?"?\s+user\s+(?:/add\s+)?(?![/&|>]){_WORD}\s+)(?![/&|>]|2>){_VALUE}"""),
    (
        ("net",),
        rf"""(\bnet1?(?:\.exe)?"?\s+use\s+(?:[a-z*]:?\s+)?(?:/\S{{1,128}}\s+){{0,3}}"?\\\\\S{{1,256}}\s+(?:/\S{{1,128}}\s+){{0,3}})(?![/&|>]|2>){_VALUE}""",
    ),
    (
        ("mysql", "mariadb", "7z", "rar"),
        rf"(\b(?:mysql\w{{0,8}}|mariadb[\w-]{{0,8}}|7z[ar]?|(?:win|un)?rar)\b.{{0,256}}?\s-h?(?-i:p)){_VALUE}",
    ),
    (
        ("sshpass", "psexec", "paexec", "login", "plink", "pscp"),
        rf"(\b(?:sshpass|p[sa]exec\w{{0,2}}|login|plink|pscp)\b.{{0,256}}?\s[-/]pw?\s+){_VALUE}",
    ),
    (
        ("sqlcmd", "osql", "bcp", "mosquitto_", "zip"),
        rf"(\b(?:sqlcmd|osql|bcp|mosquitto_\w{{2,6}}|(?:un)?zip)\b.{{0,256}}?\s-(?-i:P)\s*){_VALUE}",
    ),
    (("schtasks",), rf"(\bschtasks\b.{{0,1024}}?\s/r?p\s+)(?!/){_VALUE}"),
    (("schtasks",), rf"(\s/r?p\s+)(?!/){_VALUE}"),
    (("redis-cli",), rf"(\bredis-cli\b.{{0,256}}?\s-a\s+){_VALUE}"),
    (("openssl",), rf"(\bopenssl\b.{{0,256}}?\s-k\s+){_VALUE}"),
    (("curl",), r"""(\bcurl\b.{0,512}?\s(?:-u\s?|--user[ =])["']?[^\s:]{1,128}:)[^\s"']+"""),
    (("smbclient", "rpcclient"), r"""(\s-(?-i:U)\s?["']?[^\s%]{1,128}%)[^\s"']+"""),
    (("/ntlm:", "/rc4:", "/aes"), r"(/(?:ntlm|rc4|aes128|aes256):)\w+"),
    (("ghp_", "gho_", "ghs_", "github_pat_", "xox", "glpat-"), r"\b(gh[pos]_|github_pat_|xox[abp]-|glpat-)[\w-]{10,}"),
    (("eyj",), r"(?<![\w-])(eyJ)[\w-]{10,2048}\.[\w-]{10,4096}\.[\w-]*"),
]


def mask_secrets(text: str) -> str:
    """The text with each password, key and token replaced by `***`."""
    lowered = text.lower()
    for hints, pattern in _PATTERNS:
        for hint in hints:
            if hint in lowered:
                text = re.sub(pattern, rf"\1{MASK}", text, flags=re.IGNORECASE)
                break
    return text


def mask_value(key: str, value: str) -> str:
    """A registry value, masked. `key` is the value's full name, which may itself say that it is a secret."""
    if value and not value.startswith(("DWORD (", "QWORD (")) and re.search(rf"(?i){_SECRET}$", base_name(key)):
        return MASK
    return mask_secrets(value)


def mask_event(event: Event) -> Event:
    """A copy of the event with its command lines, target and detail masked."""
    return msgspec.structs.replace(
        event,
        command_line=mask_secrets(event.command_line),
        parent_command_line=mask_secrets(event.parent_command_line),
        target=mask_secrets(event.target),
        detail=mask_value(event.target, event.detail) if event.kind == "registry_set" else mask_secrets(event.detail),
    )
