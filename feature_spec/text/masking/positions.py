"""Secrets that only their place among a program's arguments gives away, as in `net user NAME PASSWORD`."""

from functools import partial

from feature_spec.text.masking.command_words import GAP, WORD, hide_argument, named, short_option
from feature_spec.text.masking.draft import Draft, Finder, compiled

_SWITCHES = rf"(?>(?:{GAP}/[a-z]{{1,32}}(?::{WORD})?(?!\S)){{0,16}})"
_SYSINTERNALS_FLAGS = "[-/]accepteula|[-/]nobanner"
# Start-Process takes a program's arguments as one string, or as a list of them.
_ARGUMENT_LIST = rf"(?:{GAP}-(?:wait|nonewwindow|passthru)){{0,3}}{GAP}-arg[a-z]{{0,9}}{GAP}(?:@?\()?"
_ITEM = r"""["']?+(?![-/])[^\s,"']{1,128}+"""
_NEXT_ITEM = r"""(?:["']?[ ]?,[ ]?|[ ]{1,8})"""


def _after(*words: str | int, flags: str = "", valued: str = "") -> str:
    """The words before a secret, each a pattern or a count of any words. Between them may stand options.

    `flags` take no value, and `valued` take one. After any other option, nothing says which word is the secret.
    """
    kinds = (flags, valued and rf"(?:{valued}){GAP}{WORD}", rf"--[a-z][\w-]{{0,32}}={WORD}")
    options = rf"(?>(?:{GAP}(?:{'|'.join(filter(None, kinds))})(?!\S)){{0,8}})"
    any_word = rf"(?!-|/[a-z?]{{1,32}}(?![^\s:])|\d>){WORD}"
    patterns = [f"(?:{one})" for word in words for one in ([word] if isinstance(word, str) else [any_word] * word)]
    return "".join(options + GAP + pattern for pattern in patterns) + options + GAP


def _as_command(name: str) -> str:
    """For a name that is a word too: it is no program where it follows another word, as in `install autologon`."""
    starters = "|".join(rf"(?<=\b{starter} {name})" for starter in ("start", "call", "wait", "sudo", "exec"))
    return rf"(?:(?<![a-z]{{2}} {name})|{starters})"


_DSCL = partial(_after, valued="-u|-P")
_SAMBA = partial(_after, flags="-[NLk]|--[a-z-]{1,32}", valued="-[HUSIWd]")
_OPENSSL_HASHES = "-[156]|-apr1|-aixmd5|-crypt|-quiet|-table|-reverse|-noverify"

# A program's names, and all that lies between its name and the secret.
_WINDOWS = [
    ("autologon(?:64a?)?", _as_command("autologon") + _after(2, flags=_SYSINTERNALS_FLAGS)),
    ("autologon(?:64a?)?", rf"{_ARGUMENT_LIST}(?:.?[-/]accepteula{_NEXT_ITEM})?(?:{_ITEM}{_NEXT_ITEM}){{2}}"),
    (
        "pspasswd(?:64a?)?",
        _after(r"(?![\\@/-])" + WORD, flags=rf"{_SYSINTERNALS_FLAGS}|[\\@]\S{{1,256}}", valued="[-/][up]"),
    ),
    ("runascs", _after(1)),
    (r"net1?(?:\.exe)?\W?\s+users?", rf"{_SWITCHES}{GAP}(?!/){WORD}{_SWITCHES}{GAP}"),
    (
        r"net1?(?:\.exe)?\W?\s+use",
        rf"""{_SWITCHES}(?:{GAP}(?:[a-z]:|lpt\d:?|\*))?{_SWITCHES}{GAP}(?=\\?["']?(?:\\\\|http)){WORD}{_SWITCHES}{GAP}""",
    ),
    ("convertto-securestring", rf"(?:{GAP}-(?:string|asplaintext|force)){{0,3}}{GAP}(?!\$)"),
    ("rasdial", _after(2)),
    ("bitsadmin", _after("/setcredentials", 4, flags="/rawreturn|/(?:no)?wrap")),
    ("nssm(?:64)?", _after("set", 1, "objectname", 1)),
    ("ksetup", _after("/changepassword", 1)),
    ("ldifde|csvde", rf"(?:{GAP}{WORD}){{0,24}}?" + _after("-b", 2)),
    ("ldifde|csvde", rf"(?:{GAP}{WORD}){{0,24}}?" + _after("-a", 1)),
    (r"set\s+creds", _after(r"[^\s\"']{1,256}", r"[^\s\"']{1,256}")),
    (r"bloodyad(?:\.py)?", rf"(?:{GAP}{WORD}){{0,24}}?" + _after("set", "password", 1)),
    (r"kerbrute\w{0,16}", _after("passwordspray", 1, flags="-v|--safe", valued="-[dot]|--dc|--domain|--delay")),
]
_UNIX = [
    ("sshpass", r"(?:\s++-v|\s++(?-i:-P)\s*+\S{1,64}){0,4}" + short_option("p", "v")),
    (r"vault\s+(?:login|operator\s+unseal)", rf"(?<!-vault login)(?:{GAP}-\S{{1,128}}){{0,8}}{GAP}(?!\w{{1,32}}=)"),
    ("rabbitmqctl", _after("add_user|change_password|authenticate_user", 1, flags="-q", valued="-n|--node")),
    ("mysqladmin|mariadb-admin", _after("(?:old-)?password", flags=r"(?-i:-p\S*|-[uhPS]\S+)", valued="(?-i:-[uhPS])")),
    ("wpa_passphrase", _after(1)),
    ("openssl", _after("passwd", flags=_OPENSSL_HASHES, valued="-salt") + r"(?!-(?:stdin|in|help)\b)"),
    ("mkpasswd", _as_command("mkpasswd") + _after(flags="-5", valued="(?-i:-[mSR])|--method|--salt|--rounds")),
    ("ipmitool", _after("user", "set", "password", 1, valued="-[a-z]")),
    ("ipmitool", _after("user", "test", 2, valued="-[a-z]")),
    ("racadm", _after("set", r"idrac\.users\.\d{1,2}\.password", flags="--nocertwarn", valued="-[rup]")),
    ("samba-tool", _SAMBA("user", "create|add", 1)),
    (r"net\s+(?:ads|rpc)", _SAMBA(rf"(?:user{GAP})?password|user{GAP}add", 1)),
    ("smbclient", _SAMBA(rf"""(?=["']?(?://|\\\\)){WORD}""")),
    ("dscl", _DSCL(1, "-?(?:passwd|authonly)", WORD)),
    ("dscl", _DSCL(1, "-?passwd", WORD, WORD)),
    ("networksetup", _after("-setairportnetwork", 2)),
    (
        "iwconfig",
        rf"(?:{GAP}{WORD}){{1,8}}?{GAP}(?:key|enc)(?>(?:{GAP}(?:\[\d\]|restricted|open))*){GAP}(?!o(?:n|ff)\b)",
    ),
    ("radtest", _after(1, flags="-[46x]", valued="-[dtP]")),
    ("radtest", _after(1, WORD, 2, flags="-[46x]", valued="-[dtP]")),
    ("doveadm", _after("auth", "test|login", 1, valued="-[ax]")),
    ("ejabberdctl|prosodyctl", _after("register|change_password|check_password", 2)),
    (r"grafana(?:-|\s+)cli", _after("admin", "reset-admin-password", valued="--homepath|--config|--user-id")),
    ("neo4j-admin", _after(f"(?:dbms{GAP})?set-initial-password")),
    ("drush", _after("upwd|user[:-]password", 1, flags=r"-y|@\S{1,64}")),
    ("mc|mcli", _after(f"alias{GAP}set|config{GAP}host{GAP}add", 3, flags="--insecure")),
    ("mc|mcli", _after("admin", "user", "add", 2, flags="--insecure")),
    ("rclone", _after("obscure|reveal")),
    ("ngrok", _after(f"authtoken|config{GAP}add-(?:authtoken|api-key)")),
    ("isql|iusql", _after(2, flags="-[vb3k]")),
    (r"(?:connect|attach)\s+to", _after(1, "user", 1, "using")),
]


def _hide_position(programs: str, between: str, draft: Draft) -> None:
    for found in compiled(named(programs) + between).finditer(draft.text):
        hide_argument(draft, found.end())


FINDERS = [
    Finder(named(programs) + r"\s", partial(_hide_position, programs, between))
    for programs, between in (*_WINDOWS, *_UNIX)
]
