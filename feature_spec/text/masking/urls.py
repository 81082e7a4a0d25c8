"""Secrets in URLs: the part before `@`, signatures and keys in the query, and webhooks' tokens."""

import re
from collections.abc import Iterator
from itertools import islice

from feature_spec.text.masking.draft import Draft, Finder, compiled, group_finder

_AFTER_SCHEME = r"""://((?:(?!://|["'][,;)}\]+])\S)*)"""
# A number, or what stands for one in a script.
_PORT = r"""\d{1,5}(?![\w!@$%^*+=~-])|[$%{<*\\"']|port\b|$"""
_USUAL_PORT = (
    r"""(?:2[125]|8[018]|443|[3-9]\d{3}|\$\{?\w*port\w*\}?|%\w+%|%[sd]|\{+[\w.]*\}+|<\w+>|port|\*)[\\"']*[/?#]"""
)
_ANY_PORT = rf"[1-9]\d\d[/?#]|[1-5]?\d{{4}}[/?#]|6[0-5]\d{{3}}[/?#]|{_USUAL_PORT}"
_PLAIN_HOST = r"(?:[\w-]+\.[\w.-]+|localhost|[\w-]+:\d+|\[.*)(?::\d+)?"
_NO_USER = r"localhost|[\d.]+|\[.*|[$%{].*"
# What a path has after an `@`: a version, a branch, a digest, or the scale of a picture.
_NO_HOST = r"(?:[v^~]?\d+(?:\.[\dx]+){0,2}(?:-[\w.]+)?|latest|main|master|head|sha\d+:\w+|\dx\.\w+|[\da-f]{7,40})"
_HOST = r"""(?:\[[\da-f:.]{2,45}\]|[\w$%{}.*-]{1,255}+)(?::[\w$%{}]{1,128}+)?(?=[/?#\\"'`;&|,)<>]|$)"""
# What a path or a query has before an `@`: a mail address as a parameter, or the name of a repository.
_PATH_BEFORE_AT = r"(?:[?&][a-z_][\w.\[\]-]{0,32}=[\w.+%-]{0,64}|\.git|/[a-z\d._-]{1,64}/)$"
_WORDS_OF_A_PATH = r"(?-i:(?:/(?:[a-z._+~-]*|v?\d+)){2,})"
_MIXED_WORD = r"(?-i:(?=[^/]{0,64}[A-Z])(?=[^/]{0,64}\d)[^/]{6})"
_LONGEST_PASSWORD_AND_HOST = 512
_MOST_ATS = 8
# With these schemes, a lone word before the `@` is a user's name. With others it is often a token.
_SCHEME_WITH_USERS = r"(?:ssh|s?ftps?|scp|rsync|git|smb|docker|postgres(?:ql)?|mysql|mongodb(?:\+srv)?|abfss?|wasbs?)$"
_TOKEN = r"(?=[\w-]*\d)(?=[\w-]*[a-z])(?:[\w-]*_)?[a-z0-9]{16,}[\w-]*"
_QUERY_SECRET = (
    r"[?&;#](?:(?:x-amz-|x-goog-|oauth_)?signature|sig|hmac|key|code|auth|jwt|otp|ticket"
    r"|(?:j|php)?sess(?:ion)?_?(?:id)?)="
)
# A redirect's target is a URL within a URL.
_ESCAPED_QUERY_SECRET = r"%(?:3f|26)(?:[\w-]{0,32}(?:token|secret|password|key|signature)|sig|code|pwd?)%3d"
# The account or channel before the token says where the data goes, so it stays.
_BEFORE_WEBHOOK_TOKEN = (
    r"hooks\.slack\.com/(?:services|workflows|triggers)/\w{1,32}/\w{1,32}/(?:\d{1,32}/)?"
    r"|discord(?:app)?\.com/api/(?:v\d\d?/)?webhooks/\d{1,32}/|api\.telegram\.org/(?:file/)?bot\d{1,32}:"
    r"|/incomingwebhook/|hooks\.zapier\.com/hooks/catch/\d{1,32}/|maker\.ifttt\.com/trigger/[\w/-]{1,64}/key/"
)


def is_token(word: str) -> bool:
    """Whether a word in a user name's place is long and mixed enough to be a key instead."""
    return len(word) <= 256 and compiled(_TOKEN).fullmatch(word) is not None


def _hide_userinfo(draft: Draft) -> None:
    for url in compiled(_AFTER_SCHEME).finditer(draft.text):
        start, rest = url.start(1), url[1]
        userinfo, _, host = _authority_of(rest).rpartition("@")
        scheme = draft.text[max(0, url.start() - 12) : url.start()]
        if scheme.lower().endswith("file") or rest.startswith("arn:"):
            continue
        names_users = compiled(_SCHEME_WITH_USERS).search(scheme) is not None
        is_cut = url.end() == len(draft.text)
        if end := password_end(rest, is_cut):
            user, _, password = rest[:end].partition(":")
            draft.hide(start + len(user) + 1, start + end)
            if is_token(user) or password == "x-oauth-basic" or not (password or names_users):
                draft.hide(start, start + len(user))
        elif compiled(r"[\w.~%+=!$*-]+").fullmatch(userinfo):
            if is_token(userinfo) or not (names_users or userinfo == "git"):
                draft.hide(start, start + len(userinfo))
        elif is_cut and host == rest and is_token(host) and scheme.lower().endswith(("http", "https")):
            draft.hide(start, url.end())


def password_end(rest: str, is_cut: bool) -> int:
    """Where the password ends in what follows `://`, or 0. People leave `@`, `/`, `?` and `#` in it unescaped."""
    authority = _authority_of(rest)
    userinfo, _, host = authority.rpartition("@")
    if ":" in userinfo:
        return _end_after(rest, len(userinfo))
    name, colon, _ = host.partition(":")
    after_colon = len(authority) - len(host) + len(name) + 1
    is_drive = len(name) == 1 and rest[after_colon : after_colon + 1] in ("/", "\\")
    if not colon or is_drive or name.startswith("["):
        return 0
    if compiled(_PORT).match(rest, after_colon):
        ends = (at for at, host in _hosts_after(rest, len(authority)) if _is_login(name, rest[after_colon:at], host))
        return _end_after(rest, end) if (end := next(ends, 0)) else 0
    if (later_at := rest.find("@", len(authority))) > 0:
        return _end_after(rest, later_at)
    is_path_on_host = "." in name and "/" in rest and userinfo == "git"  # ssh://git@host.example:team/project
    return len(rest) if is_cut and not is_path_on_host else 0


def _authority_of(rest: str) -> str:
    return re.split(r"[/?#]", rest, maxsplit=1)[0]


def _hosts_after(rest: str, start: int) -> Iterator[tuple[int, str]]:
    """Each `@` that a host follows, with that host."""
    near = compiled(rf"@(?=({_HOST}))").finditer(rest, start, start + _LONGEST_PASSWORD_AND_HOST)
    for found in islice(near, _MOST_ATS):
        if not compiled(_NO_HOST).fullmatch(found[1]):
            yield found.start(), found[1]


def _is_login(name: str, middle: str, host: str) -> bool:
    """Whether `NAME:MIDDLE@HOST` is a login, though it could be a host, a port and a path that holds an `@`."""
    if compiled(_NO_USER).fullmatch(name):
        return False
    port = compiled(_ANY_PORT).match(middle)
    if port is None:
        return not middle.endswith("/") or _is_plain_host(host)
    path = middle[port.end() - 1 :]
    if compiled(_PATH_BEFORE_AT).search(path) or (path == "/" and not _is_plain_host(host)):
        return False
    if "." in name:
        return _is_plain_host(host) and compiled(rf"[/?#]{_MIXED_WORD}").search(path) is not None
    return not (compiled(_USUAL_PORT).match(middle) and compiled(_WORDS_OF_A_PATH).fullmatch(path))


def _end_after(rest: str, end: int) -> int:
    """The password reaches the `@` at `end`. It goes on to a later one if what lies between is no host and path."""
    for at, host in _hosts_after(rest, end + 1):
        between = rest[end + 1 : at]
        passed_host = _authority_of(between)
        if passed_host == between or not passed_host:
            goes_on = True
        elif _is_plain_host(passed_host):
            is_mixed = compiled(_MIXED_WORD).match(between, max(between.rfind("/"), len(passed_host)) + 1) is not None
            goes_on = is_mixed and _is_plain_host(host) and not compiled(_PATH_BEFORE_AT).search(between)
        else:
            is_path = compiled(_PATH_BEFORE_AT).search(between) or (between.endswith("/") and not _is_plain_host(host))
            goes_on = not is_path
        if goes_on:
            end = at
    return end


def _is_plain_host(host: str) -> bool:
    return len(host) > 255 or compiled(_PLAIN_HOST).fullmatch(host) is not None


def _hide_query_secrets(draft: Draft) -> None:
    for name in compiled(_QUERY_SECRET).finditer(draft.text):
        draft.hide_value(name.end(), ends_at="[&#]")


FINDERS = [
    Finder(r"://(?:[^\s/]*(?:@|:\d*[^\d\s/]|:/|:\d{6}|:\d+/\S*@)|[\w-]{16,}$)", _hide_userinfo),
    Finder(_QUERY_SECRET, _hide_query_secrets),
    group_finder(_ESCAPED_QUERY_SECRET, rf"{_ESCAPED_QUERY_SECRET}((?:[\w.~+-]|%(?!26|23))+)"),
    group_finder(r"hooks\.|webhook|telegram\.org|ifttt\.com", rf"(?:{_BEFORE_WEBHOOK_TOKEN})([\w-]+)"),
]
