"""Secrets that only the program gives away: `-p` is a password to sshpass, and a port to ssh."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from feature_spec.masking.draft import COMMAND, Draft, Finder, compiled
from feature_spec.masking.urls import is_token

_COMMAND_END = rf"\s(?:&&?|\|\|?|&amp;)\s|(?:;|&&|\|)\s?(?={COMMAND})|(?<![\\^`\r])\r?\n|</decoded>"
_GAP = r"[ \t]++"
_WORD = r"""(?>(?:\\?"[^"]{0,256}"|'[^']{0,256}'|[^\s"';&|<>]){1,256})"""
_SWITCHES = rf"(?>(?:{_GAP}/[a-z]{{1,32}}(?::{_WORD})?(?!\S)){{0,16}})"
_USER = r"""(?P<quote>\\?["'])?(?P<user>(?(quote)[^:%"']|[^\s:%"']){0,256}+(?:%40[\w.-]{1,64}+(?=:))?)"""
_IMPACKET = (
    r"impacket-\w{1,16}|(?:secretsdump|(?:wmi|smb|at|dcom)exec|mssqlclient|lookupsid|getuserspns|getnpusers|gettgt|getst"
    r"|rpcdump|samrdump)(?:\.py)?|(?:psexec|smbclient|reg|services)\.py"
)


def _short(letters: str, flags: str = "", gap: str = r"[ \t]*+") -> str:
    """A short option and the gap after it. `flags` are the options without a value that it may be bundled with."""
    bundle = f"[{flags}]{{0,16}}" if flags else ""
    return rf"""\s(?-i:-{bundle}[{letters}]|"-{bundle}[{letters}]"(?=\s)){gap}"""


def _long(names: str) -> str:
    return rf"\s(?:--?|/)(?:{names})(?:[=:]|{_GAP})"


def _hide_argument(draft: Draft, start: int) -> None:
    if draft.text[start - 1].isspace():
        draft.hide_argument(start)
    else:
        draft.hide_value(start)


def _hide_after_user(draft: Draft, start: int) -> None:
    """`USER:PASSWORD`, or Samba's `USER%PASSWORD`. A key may stand in the user's place, with no password."""
    login = draft.at(rf"{_USER}[:%]", start)
    if login is None:
        return
    if is_token(login["user"]) or draft.at(r"""["']?\s""", login.end()):
        draft.hide(*login.span("user"))
    quoted = login["quote"] and draft.at(
        rf"""[^{login["quote"][-1]}]{{1,256}}?(?=\\?{login["quote"][-1]}(?!\w)|$)""", login.end()
    )
    if quoted:
        draft.hide(*quoted.span())
    else:
        draft.hide_value(login.end())


def _hide_before_host(draft: Draft, start: int) -> None:
    """The password of `USER:PASSWORD@HOST`, which may hold an `@` itself, or be cut off before the host."""
    if password := draft.at(r"""'[^']{1,256}'(?=@)|"[^"]{1,256}"(?=@)|\S{1,256}(?=@)|[^\s@]{1,256}$""", start):
        draft.hide(*password.span())


class _Option(NamedTuple):
    """A program's names, and the pattern of what comes just before a secret in its arguments."""

    programs: str
    before_secret: str
    hide: Callable[[Draft, int], None] = _hide_argument
    # For programs that run another, whose options are its own.
    first_only: bool = False


_OPTIONS = [
    _Option(
        "curl", _short("uUE", "aBfgGiIjJklLnNOpqRsSvZ0-46#") + "|" + _long("user|proxy-user|cert"), _hide_after_user
    ),
    _Option("curl|wget", r"""\s(?:-x)?["']?\w[\w.-]{0,64}+:(?![/\\])(?=[^\s/]{1,256}@)""", _hide_before_host),
    _Option("https?|xh", _short("a") + "|" + _long("auth"), _hide_after_user),
    _Option("lftp", _short("u") + r"[^\s,]{1,128},"),
    _Option(
        "smbclient|rpcclient|smbget|smbcacls|winexe|samba-tool|net (?:ads|rpc)",
        _short("U", "LNk") + "|" + _long("user"),
        _hide_after_user,
    ),
    _Option(r"mysql\w{0,8}|mariadb[\w-]{0,8}", _short("p", "ABCfnNqstvX", gap="") + r"(?!(?:rint0?|rune|erm|ath)\b)"),
    _Option("7z[arz]?|(?:win|un)?rar", r"\s(?-i:-h?p)"),
    _Option("(?:un)?zip|zipcloak", _short("P", "0-9ejmoqrtuv")),
    _Option(
        r"p[sa]exec\w{0,2}|ps(?:kill|list|info|service|shutdown|loglist)(?:64)?", rf"\s[-/]p{_GAP}", first_only=True
    ),
    _Option("plink|pscp|psftp|putty", rf"\s-pw{_GAP}"),
    _Option("login", _short("p") + r"(?!assword-|f\s)"),
    _Option(r"az(?:\.cmd)?\s+(?:sql|postgres|mysql|ad)", _short("p", gap=_GAP)),
    _Option(r"sqlcmd|osql|isql|bcp|mosquitto_(?:pub|sub|rr|ctrl)|ipmitool", _short("P") + rf"|\s(?-i:/P){_GAP}"),
    _Option(r"mongo(?:sh|dump|restore|export|import|stat|top|files)?|cqlsh|rabbitmqadmin", _short("p")),
    _Option(r"ldap(?:search|add|modify|delete|whoami|passwd|compare|modrdn)", _short("w", "xvLZcn")),
    _Option("ldappasswd", _short("as")),
    _Option("redis-cli|valkey-cli", _short("a", "c") + rf"|\sauth{_GAP}"),
    _Option("openssl", _short("kK", gap=_GAP)),
    _Option("useradd|usermod|groupadd|groupmod", _short("p", "amMNorU")),
    _Option("ssh-keygen", _short("NP", "q")),
    _Option(r"snmp(?:bulk)?(?:walk|get|getnext|set)", _short("cAX")),
    _Option("crackmapexec|netexec|nxc|cme|evil-winrm", _short("pH", gap=_GAP)),
    _Option("smbmap|hydra|medusa", _short("p", gap=_GAP)),
    _Option("schtasks|taskkill|tasklist|systeminfo|getmac|driverquery|gpresult", rf"\s[-/]r?p{_GAP}"),
    _Option("xfreerdp3?|wfreerdp|winrs", r"\s[-/](?:p|pth):"),
    _Option("certutil|signtool|rdesktop|lsrunase?|cpau", rf"\s[-/]p{_GAP}"),
    _Option("netdom", r"\s/(?:p[dot]|password[dot]):"),
    _Option(
        r"(?:htpasswd|mosquitto_passwd)",
        rf"\s(?-i:-[a-zA-Z]{{0,4}}b[a-zA-Z]{{0,4}})(?>(?:{_GAP}-\w{{1,4}})?)(?:{_GAP}{_WORD}){{1,2}}{_GAP}",
    ),
    _Option("netsh|nmcli", rf"\s(?:key(?:material)?=(?!clear)|(?:password|wifi-sec\.psk){_GAP})"),
    _Option(_IMPACKET, r"""\s["']?[\w./\\$-]{2,256}+:(?![/\\])""", _hide_before_host),
    _Option(r"sqlplus|expdp|impdp|rman", r"""\s["']?\w{1,128}+/""", _hide_before_host, first_only=True),
    _Option(rf"{_IMPACKET}|certipy", _long("hashes|aeskey")),
]
# Secrets known by their position: a program's names, and all that lies between its name and the secret.
_POSITIONS = [
    ("sshpass", r"(?:\s++-v|\s++(?-i:-P)\s*+\S{1,64}){0,4}" + _short("p", "v")),
    (r"vault\s+(?:login|operator\s+unseal)", rf"(?<!-vault login)(?:{_GAP}-\S{{1,128}}){{0,8}}{_GAP}(?!\w{{1,32}}=)"),
    ("runascs|pspasswd(?:64)?", rf"(?>(?:{_GAP}\\\\\S{{1,256}})?){_GAP}{_WORD}{_GAP}"),
    (r"rabbitmqctl\s+(?:add_user|change_password)", rf"{_GAP}{_WORD}{_GAP}"),
    (r"net1?(?:\.exe)?\W?\s+users?", rf"{_SWITCHES}{_GAP}(?!/){_WORD}{_SWITCHES}{_GAP}"),
    (
        r"net1?(?:\.exe)?\W?\s+use",
        rf"""{_SWITCHES}(?:{_GAP}(?:[a-z]:|lpt\d:?|\*))?{_SWITCHES}{_GAP}(?=\\?["']?(?:\\\\|http)){_WORD}{_SWITCHES}{_GAP}""",
    ),
    ("convertto-securestring", rf"(?:{_GAP}-(?:string|asplaintext|force)){{0,3}}{_GAP}(?!\$)"),
    ("rasdial", rf"(?:{_GAP}(?!/){_WORD}){{2}}{_GAP}"),
]


def _hide_options(option: _Option, draft: Draft) -> None:
    for start, end in _arguments(draft, option.programs):
        for found in compiled(option.before_secret).finditer(draft.text, start, end):
            option.hide(draft, found.end())
            if option.first_only:
                break


def _hide_position(programs: str, between: str, draft: Draft) -> None:
    for found in compiled(_named(programs) + between).finditer(draft.text):
        _hide_argument(draft, found.end())


def _arguments(draft: Draft, programs: str) -> Iterator[tuple[int, int]]:
    """The stretch from each of these programs' names to the end of its command."""
    end = 0
    while program := compiled(_named(programs) + r"(?=\s)").search(draft.text, end):
        start, end = program.end(), len(draft.text)
        for operator in compiled(_COMMAND_END).finditer(draft.text, start):
            if draft.open_quote(operator.start()) < start:
                end = operator.start()
                break
        yield start, end


def _named(programs: str) -> str:
    return rf"""\b(?:{programs})(?:\.exe)?["']?"""


FINDERS = [
    *(Finder(_named(option.programs) + r"\s", partial(_hide_options, option)) for option in _OPTIONS),
    *(Finder(_named(programs) + r"\s", partial(_hide_position, programs, between)) for programs, between in _POSITIONS),
]
