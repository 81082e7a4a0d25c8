"""Secrets in URLs: the part before `@`, signatures and keys in the query, and webhooks' tokens."""

import re

from feature_spec.masking.draft import Draft, Finder, compiled

_AFTER_SCHEME = r"""://((?:(?!://|["'][,;)}\]+])\S)*)"""
_NO_PASSWORD_AFTER_COLON = r"""\d{1,5}(?![\w!@$%^*+=~-])|[$%{<*\\"']|port\b|$"""
_PLAIN_HOST = r"(?:[\w-]+\.[\w.-]+|localhost|[\w-]+:\d+|\[.*)(?::\d+)?"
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
        authority = re.split(r"[/?#]", rest, maxsplit=1)[0]
        userinfo, _, host = authority.rpartition("@")
        scheme = draft.text[max(0, url.start() - 12) : url.start()]
        if scheme.lower().endswith("file") or rest.startswith("arn:"):
            continue
        names_users = compiled(_SCHEME_WITH_USERS).search(scheme) is not None
        is_cut = url.end() == len(draft.text)
        if password_end := _password_end(rest, authority, is_cut):
            user, _, password = rest[:password_end].partition(":")
            draft.hide(start + len(user) + 1, start + password_end)
            if is_token(user) or password == "x-oauth-basic" or not (password or names_users):
                draft.hide(start, start + len(user))
        elif compiled(r"[\w.~%+=!$*-]+").fullmatch(userinfo):
            if is_token(userinfo) or not (names_users or userinfo == "git"):
                draft.hide(start, start + len(userinfo))
        elif is_cut and host == rest and is_token(host) and scheme.lower().endswith(("http", "https")):
            draft.hide(start, url.end())


def _password_end(rest: str, authority: str, is_cut: bool) -> int:
    """Where the password ends in what follows `://`, or 0. People leave `@`, `/`, `?` and `#` in it unescaped."""
    userinfo, _, host = authority.rpartition("@")
    later_at = rest.find("@", len(authority))
    if ":" in userinfo:
        goes_on = later_at > 0 and rest[later_at - 1] not in "/=" and host and not _is_plain_host(host)
        return later_at if goes_on else len(userinfo)
    name, colon, _ = host.partition(":")
    after_colon = len(authority) - len(host) + len(name) + 1
    is_drive = len(name) == 1 and rest[after_colon : after_colon + 1] in ("/", "\\")
    if not colon or is_drive or name.startswith("[") or compiled(_NO_PASSWORD_AFTER_COLON).match(rest, after_colon):
        return 0
    if later_at > 0:
        return later_at
    is_path_on_host = "." in name and "/" in rest and userinfo == "git"  # ssh://git@host.example:team/project
    return len(rest) if is_cut and not is_path_on_host else 0


def _is_plain_host(host: str) -> bool:
    return len(host) > 255 or compiled(_PLAIN_HOST).fullmatch(host) is not None


def _hide_query_secrets(draft: Draft) -> None:
    for name in compiled(_QUERY_SECRET).finditer(draft.text):
        draft.hide_value(name.end(), ends_at="[&#]")


def _hide_escaped_query_secrets(draft: Draft) -> None:
    for parameter in compiled(rf"{_ESCAPED_QUERY_SECRET}((?:[\w.~+-]|%(?!26|23))+)").finditer(draft.text):
        draft.hide(*parameter.span(1))


def _hide_webhook_tokens(draft: Draft) -> None:
    for webhook in compiled(rf"(?:{_BEFORE_WEBHOOK_TOKEN})([\w-]+)").finditer(draft.text):
        draft.hide(*webhook.span(1))


FINDERS = [
    Finder(r"://(?:[^\s/]*(?:@|:\d*[^\d\s/]|:/|:\d{6})|[\w-]{16,}$)", _hide_userinfo),
    Finder(_QUERY_SECRET, _hide_query_secrets),
    Finder(_ESCAPED_QUERY_SECRET, _hide_escaped_query_secrets),
    Finder(r"hooks\.|webhook|telegram\.org|ifttt\.com", _hide_webhook_tokens),
]
