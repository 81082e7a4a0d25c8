"""Secrets that their own shape or their surroundings give away, whatever the program."""

from feature_spec.text.masking.draft import Draft, Finder, compiled, group_finder

_TOKEN_PREFIX = (
    r"gh[opsur]_|github_pat_|xox[abeprs]-|xapp-|glpat-|[sr]k_(?:live|test)_|sk-(?:proj|ant)-|dckr_pat_|hv[sb]\.|ya29\."
)
# Prefixes that ordinary names begin with too, so the rest must be long.
_WEAK_PREFIX = r"npm_|hf_|sk-|AIza|pypi-Ag|SG\."
_KEY_LINE_BREAK = r"(?:\s|\\[rn]|`[rn]){1,16}"
_KEY_LINE = (
    r"(?:Proc-Type: \S{1,32}|DEK-Info: \S{1,64}|[a-z0-9+/=]{16,}+|[a-z0-9+/=]++(?=(?:\s|\\[rn]){0,4}(?:-----|-*$)))"
)
_READS_PASSWORD = (
    r"""(?:sudo[ ])?(?:chpasswd|passwd|smbpasswd|kinit|cryptsetup|su\b|sudo(?:[ ]-\w{1,4}){0,3}[ ](?-i:-\w{0,3}S)"""
    r"""|(?=[^|]{0,128}(?:pass|token|secret|key|login))[^|]{1,128}(?:-stdin|--with-token|--passphrase-fd))"""
)

# Each is a hint, and a pattern whose one group is the secret.
_SHAPES = {
    "vendor's token": (_TOKEN_PREFIX, rf"\b(?-i:{_TOKEN_PREFIX})([\w-]{{10,}}+|[\w-]++$)"),
    "vendor's long token": (
        rf"\b(?:{_WEAK_PREFIX})[\w-]{{20}}",
        rf"(?<![\w+/-])(?-i:{_WEAK_PREFIX})(?=[\w-]{{0,40}}\d)(?=[\w-]{{0,40}}(?-i:[A-Z]))"
        r"([\w-]{20,}+(?:\.[\w-]{40,}+)?)",
    ),
    "JSON web token": ("(?-i:eyJ)", r"(?<![\w-])(?-i:eyJ)([\w-]{10,}+\.(?:[\w-]{10,}+(?:\.[\w-]*+)?|[\w-]*+$))"),
    "private key": (
        "private key",
        rf"BEGIN [a-z ]{{0,16}}PRIVATE KEY(?: BLOCK)?-----"
        rf"(?:{_KEY_LINE_BREAK})?({_KEY_LINE}(?:{_KEY_LINE_BREAK}{_KEY_LINE})*)",
    ),
    "hash or Kerberos key": (
        r"/(?:ntlm|rc4|aes128|aes256|krbtgt|ticket):",
        r"/(?:(?:ntlm|rc4|aes128|aes256|krbtgt):|ticket:(?=doI))([\w+/=]++)",
    ),
    "password in SQL": (
        r"(?:identified .*by|password) +\\?['\"]",
        r"""(?:\bidentified(?: with \w{1,32})? by|\b(?:with|encrypted|login|(?:user|role) \S{1,64}) password)"""
        r""" {1,8}\\?["']"""
        r"""((?:[^'"\\]|\\(?!["'])){1,256})""",
    ),
    "password piped to a program": (
        r"(?:echo|printf) .*\|.*(?:passwd|kinit|cryptsetup|su|-stdin|--with-token|-fd)",
        r"""\b(?:echo|printf)[ ](?>(?:-\w{1,2}[ ]|'?%s(?:\\n)?'?[ ])?["']?(?:[\w.-]{1,64}:)?)"""
        rf"""((?:(?![ ]&&?[ ]|;[ ]|echo[ ])[^|\n]){{1,256}}?)["']?[ ]?\|[ ]?(?={_READS_PASSWORD})""",
    ),
    "password in a here-string": (
        "<<<",
        r"""(?:chpasswd|-stdin|sudo[ ](?-i:-S))[^<|;&]{0,64}<<<[ ]?(?>["']?(?:[\w.-]{1,64}:)?)([^\s"']{1,256})""",
    ),
    "string piped to ConvertTo-SecureString": (
        r"\| ?convertto-securestring",
        r"""(?<![^\s(=;{"])("[^"]{1,256}+"|'[^']{1,256}+')(?=\s?\|\s?convertto-securestring)""",
    ),
    "password of a .NET credential": (
        r"networkcredential",
        r"""networkcredential(?:\]::new)?[ ]?\([^,()]{1,128},[ ]?\\?["']((?:[^'"\\]|\\(?!["'])){1,256})""",
    ),
    "password that a script sets or checks": (
        r"\.(?:setpassword|validatecredentials)|directoryentry",
        r"""(?:\.setpassword[ ]?\(|(?:\.validatecredentials[ ]?\("""
        r"""|directoryentry(?:\]::new)?[ ]?\((?:\\?"[^"]{1,256}"|'[^']{1,256}'|\$\w{1,64}),)"""
        r"""[^,()]{1,128},)[ ]?\\?["']((?:[^'"\\]|\\(?!["'])){1,256})""",
    ),
    "password in Oracle's JDBC address": ("jdbc:oracle:", r"jdbc:oracle:\w{1,8}:\w{1,128}/([^\s@]{1,128})"),
    "password in a Go data source name": (r"@(?:tcp|unix)\(", r"(?<![\w.-])[\w.-]{1,64}+:(\S{1,128})@(?:tcp|unix)\("),
}

_USER_THEN_PASSWORD = (
    r"""\s(?:-u|--user(?:name)?)[ ]{1,8}[^\s-]\S{0,128}[ ]{1,8}(?-i:-p)[ ]{1,8}(?![\d.:,-]{1,32}(?:/\w{3})?(?!\S))"""
)
# To these, `-p` after a user is a port, a priority, a property or a prompt.
_OTHER_USE_OF_P = r"\b(?:mysql|mariadb|journalctl|systemctl|systemd-run|sudo -u|docker (?:run|create)|diff|ps|httpx)"


def _hide_password_after_user(draft: Draft) -> None:
    for found in compiled(_USER_THEN_PASSWORD).finditer(draft.text):
        if not compiled(_OTHER_USE_OF_P).search(draft.text, max(0, found.start() - 128), found.end()):
            draft.hide_argument(found.end())


FINDERS = [
    *(group_finder(hint, pattern) for hint, pattern in _SHAPES.values()),
    Finder(r"\s(?:-u|--user(?:name)?) +\S+ +-p ", _hide_password_after_user),
]
