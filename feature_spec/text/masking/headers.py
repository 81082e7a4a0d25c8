"""Secrets in HTTP's headers, apart from those that `names` knows by a word such as `token`."""

import re

from feature_spec.text.masking.draft import Draft, Finder, compiled, group_finder

# As a header, or as a key in JSON or a hash table.
_ASSIGNED = r"""\\?["']?\]?[ ]?(?:[:=]|(?<=["']),)[ ]{0,8}"""
_KNOWN_SCHEME = r"(?:bearer|basic|digest|negotiate|ntlm|token|oauth|api-?key|aws4-hmac-sha256)[ ]{1,8}"
# auditd drops the quotes, so the word after an unknown one may be curl's next argument. The mask is there because
# Vedette 0.1 hid some schemes in place of their keys.
_OTHER_SCHEME = (
    r"(?:[a-z][a-z_-]{1,31}|\*\*\*)[ ]{1,8}(?![-/&|;<>\"']|\w{1,16}://|localhost\b"
    r"|(?-i:[a-z0-9.-]{1,255}\.(?:[a-z]{2,12}|\d{1,3}))(?![\w.+=-]))(?=\S)"
)
_SCHEME = rf"""(?:\\?["'])?(?:{_KNOWN_SCHEME}|{_OTHER_SCHEME})"""
# Where quotes enclose the header, all that follows the scheme is its value.
_SCHEME_IN_QUOTES = r"""(?:[a-z][a-z_-]{1,31}|\*\*\*)[ ]{1,8}(?=[^\s"'&|;]{1,4096}+["'])"""
_SCHEME_PARAMETER = r"""(?:,[ ]?)?([\w-]{1,32})=(?![=\s]|["'](?!\w)|$)(\\?"[^"]{0,1024}"|[^\s,"']++)"""
_PUBLIC_PARAMETERS = frozenset({"username", "realm", "uri", "algorithm", "qop", "signedheaders"})
_COOKIE_LIST = (
    rf"""(?:\bcookie{_ASSIGNED}|(?<=\s--)cookies?[ =]|(?<=\s)(?-i:-b)[ ]?)(?:\\?["'])?(?=[\w.%-]{{1,128}}=)"""
)
_COOKIE = r"""(?:;[ ]?)?[\w.%-]{1,128}=((?:\\?"[^\s";]{1,1024}"|(?!&&|\\")[^\s;|"'])*)"""
_OTHER_HEADER = r"\b(?:x-[\w-]{0,32}(?:key|signature|signature-256|session|session-?id)|authentication)"
_LONE_BEARER = r"\bbearer[ ](?!-)([\w.~+/=-]{4,}+)(?!:)"


def _hide_authorization(draft: Draft) -> None:
    for header in compiled(rf"(?:authorization|{_OTHER_HEADER}(?!=)){_ASSIGNED}(?!:)").finditer(draft.text):
        if draft.is_hidden(header.start()):
            continue
        scheme = _scheme_after(draft, header)
        position = scheme.end() if scheme else header.end()
        if scheme and (masked_before := draft.at(rf"\*\*\*(?={_SCHEME_PARAMETER})", position)):
            position = masked_before.end()
        if not (scheme and draft.at(_SCHEME_PARAMETER, position)):
            draft.hide_value(position)
            continue
        while parameter := draft.at(_SCHEME_PARAMETER, position):
            position = parameter.end()
            if parameter[1].lower() not in _PUBLIC_PARAMETERS or "authorization" in parameter[2].lower():
                draft.hide(*parameter.span(2))
            if not draft.at(",", position):
                break


def _scheme_after(draft: Draft, header: re.Match[str]) -> re.Match[str] | None:
    if header[0].lower().startswith("x-"):
        return None
    quote = draft.open_quote(header.start())
    is_quoted = quote >= 0 and header.start() - quote in (1, len('"Proxy-'))
    return draft.at(_SCHEME, header.end()) or (draft.at(_SCHEME_IN_QUOTES, header.end()) if is_quoted else None)


def _hide_cookies(draft: Draft) -> None:
    position = 0
    for word in draft.words(b"cookie|-b"):
        if word.start() < position or not (cookies := draft.at(_COOKIE_LIST, word.start())):
            continue
        position = cookies.end()
        if word[0] == b"-b" and "curl" not in draft.text[max(0, position - 1024) : position].lower():
            continue
        while cookie := draft.at(_COOKIE, position):
            draft.hide(*cookie.span(1))
            position = cookie.end()


FINDERS = [
    Finder(f"authorization|{_OTHER_HEADER}", _hide_authorization),
    Finder(r"""cookie|\s-b ?["']?[\w.%-]+=""", _hide_cookies),
    group_finder("bearer ", _LONE_BEARER),
]
