"""Secrets that only the program gives away: `-p` is a password to sshpass, and a port to ssh."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from feature_spec.text.masking.command_words import GAP, WORD, hide_argument, long_option, named, short_option
from feature_spec.text.masking.draft import COMMAND, Draft, Finder, compiled
from feature_spec.text.masking.urls import is_token, password_end

_COMMAND_END = rf"\s(?:&&?|\|\|?|&amp;)\s|(?:;|&&|\|)\s?(?={COMMAND})|(?<![\\^`\r])\r?\n|</decoded>"
_USER = r"""(?P<quote>\\?["'])?(?P<user>(?(quote)[^:%"']|[^\s:%"']){0,256}+(?:%40[\w.-]{1,64}+(?=:))?)"""
_PS_TOOLS = r"p[sa]exec\w{0,3}|ps(?:kill|list|info|service|shutdown|loglist|file|getsid|suspend|passwd)(?:64a?)?"
_IMPACKET = (
    r"impacket-\w{1,16}|(?:secretsdump|(?:wmi|smb|at|dcom)exec|mssqlclient|lookupsid|getuserspns|getnpusers|gettgt|getst"
    r"|rpcdump|samrdump)(?:\.py)?|(?:psexec|smbclient|reg|services)\.py"
)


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


def _hide_in_address(draft: Draft, start: int) -> None:
    """The password of a URL that lacks its scheme."""
    address = draft.at(r"""["']?+(?!\w{1,16}://)(\S{1,512})""", start)
    if address and (end := password_end(address[1], is_cut=False)):
        draft.hide(address.start(1) + address[1].index(":") + 1, address.start(1) + end)


def _hide_oracle_password(draft: Draft, start: int) -> None:
    """`USER/PASSWORD`, with or without `@DATABASE`."""
    if password := draft.at(r"""[^\s@"']{1,256}+(?=["']?(?:\s|$))""", start):
        draft.hide(*password.span())
    else:
        _hide_before_host(draft, start)


class _Option(NamedTuple):
    """A program's names, and the pattern of what comes just before a secret in its arguments."""

    programs: str
    before_secret: str
    hide: Callable[[Draft, int], None] = hide_argument
    # For programs that run another, whose options are its own.
    first_only: bool = False


_OPTIONS = [
    _Option(
        "curl",
        short_option("uUE", "aBfgGiIjJklLnNOpqRsSvZ0-46#") + "|" + long_option("user|proxy-user|cert"),
        _hide_after_user,
    ),
    _Option("curl|wget", r"""\s(?:-x)?["']?\w[\w.-]{0,64}+:(?![/\\])(?=[^\s/]{1,256}@)""", _hide_before_host),
    _Option("curl", short_option("x") + "|" + long_option("proxy|preproxy|socks5|socks5-hostname"), _hide_in_address),
    _Option("mount_(?:smbfs|afp)|mount", r"""\s["']?//""", _hide_in_address),
    _Option("https?|xh", short_option("a") + "|" + long_option("auth"), _hide_after_user),
    _Option("lftp", short_option("u") + r"[^\s,]{1,128},"),
    _Option(
        "smbclient|rpcclient|smbget|smbcacls|winexe|samba-tool|net (?:ads|rpc)",
        short_option("U", "LNk") + "|" + long_option("user"),
        _hide_after_user,
    ),
    _Option(
        r"mysql\w{0,8}|mariadb[\w-]{0,8}", short_option("p", "ABCfnNqstvX", gap="") + r"(?!(?:rint0?|rune|erm|ath)\b)"
    ),
    _Option("7z[arz]?|(?:win|un)?rar", r"\s(?-i:-h?p)"),
    _Option("(?:un)?zip|zipcloak", short_option("P", "0-9ejmoqrtuv")),
    _Option(_PS_TOOLS, rf"\s[-/]p{GAP}", first_only=True),
    _Option("plink|pscp|psftp|putty", rf"\s-pw{GAP}"),
    _Option("login", short_option("p") + r"(?!assword-|f\s)"),
    _Option(r"az(?:\.cmd)?\s+(?:sql|postgres|mysql|ad)", short_option("p", gap=GAP)),
    _Option(r"sqlcmd|osql|isql|bcp|mosquitto_(?:pub|sub|rr|ctrl)|ipmitool", short_option("P") + rf"|\s(?-i:/P){GAP}"),
    _Option(r"mongo(?:sh|dump|restore|export|import|stat|top|files)?|cqlsh|rabbitmqadmin", short_option("p")),
    _Option(r"ldap(?:search|add|modify|delete|whoami|passwd|compare|modrdn)", short_option("w", "xvLZcn")),
    _Option("ldappasswd", short_option("as")),
    _Option("slappasswd", short_option("s")),
    _Option("kadmin", short_option("w", gap=GAP)),
    _Option(r"doveadm\s+pw|security\s+(?:unlock|create)-keychain", short_option("p")),
    _Option(r"security\s+add-(?:generic|internet)-password", short_option("w")),
    _Option("dscl", short_option("P", gap=GAP)),
    _Option("redis-cli|valkey-cli", short_option("a", "c") + rf"|\sauth{GAP}"),
    _Option("openssl", short_option("kK", gap=GAP)),
    _Option("useradd|usermod|groupadd|groupmod", short_option("p", "amMNorU")),
    _Option("ssh-keygen", short_option("NP", "q")),
    _Option(r"snmp(?:bulk)?(?:walk|get|getnext|set)", short_option("cAX")),
    _Option("crackmapexec|netexec|nxc|cme|evil-winrm", short_option("pH", gap=GAP)),
    _Option("smbmap|hydra|medusa", short_option("p", gap=GAP)),
    _Option("schtasks|taskkill|tasklist|systeminfo|getmac|driverquery|gpresult", rf"\s[-/]r?p{GAP}"),
    _Option("xfreerdp3?|wfreerdp|winrs", r"\s[-/](?:p|pth):"),
    _Option("certutil|signtool|rdesktop|lsrunase?|cpau", rf"\s[-/]p{GAP}"),
    _Option("netdom", r"\s/(?:p[dot]|password[dot]):"),
    _Option(
        r"(?:htpasswd|mosquitto_passwd)",
        rf"\s(?-i:-[a-zA-Z]{{0,4}}b[a-zA-Z]{{0,4}})(?>(?:{GAP}-\w{{1,4}})?)(?:{GAP}{WORD}){{1,2}}{GAP}",
    ),
    _Option("netsh|nmcli", rf"\s(?:key(?:material)?=(?!clear)|(?:password|wifi-sec\.psk){GAP})"),
    _Option(_IMPACKET, r"""\s["']?[\w./\\$-]{2,256}+:(?![/\\])""", _hide_before_host),
    _Option(
        r"sqlplus|expdp|impdp|rman",
        r"""\s(?:userid=|target )?["']?\w{1,128}+/(?![\w/-]{1,128}\.sql\b)""",
        _hide_oracle_password,
        first_only=True,
    ),
    _Option(rf"{_IMPACKET}|certipy", long_option("hashes|aeskey")),
]


def _hide_options(option: _Option, draft: Draft) -> None:
    for start, end in _arguments(draft, option.programs):
        for found in compiled(option.before_secret).finditer(draft.text, start, end):
            option.hide(draft, found.end())
            if option.first_only:
                break


def _arguments(draft: Draft, programs: str) -> Iterator[tuple[int, int]]:
    """The stretch from each of these programs' names to the end of its command."""
    end = 0
    while program := compiled(named(programs) + r"(?=\s)").search(draft.text, end):
        start, end = program.end(), len(draft.text)
        for operator in compiled(_COMMAND_END).finditer(draft.text, start):
            if draft.open_quote(operator.start()) < start:
                end = operator.start()
                break
        yield start, end


FINDERS = [Finder(named(option.programs) + r"\s", partial(_hide_options, option)) for option in _OPTIONS]
