"""Whether the word after a password's option is the password, or the next option. A password may begin with a dash."""

import re

_END = r"""(?![^\s=:"';&|)])"""
# Digits belong to a password, but for those of a well-known name.
_NAME = r"(?:(?:ipv|http|sha-?|md|oauth|s|ec|tlsv?|sslv?|utf-?|base|x|pkcs|aes-?|krb)\d{1,3}(?![a-z\d])|[a-z])++"
_LONG = rf"--(?![=:])(?:{_NAME}(?:(?:[-_.]|[A-Z](?=[a-z])){_NAME})*+)?{_END}"
_SHORT = rf"-(?![=:])(?:[a-zA-Z]{{0,3}}|[\d?]){_END}"
_PROPERTY = r"-[DP][a-z][\w.-]{0,128}="
_OPERATOR = r"[&|<>;()](?![&|<>;()]?(?=[a-zA-Z!@#%*+=]{0,64}\d)[a-zA-Z\d!@#%*+=]{6,64}(?!\S))|\d>|[*\\^`](?!\S)"

# A word that mixes capitals and digits is no option.
_MIXED = re.compile(r"-[^-\s](?=\S{0,64}\d)\S{0,64}[A-Z]")
_ALWAYS = re.compile(rf"""{_LONG}|{_SHORT}|{_PROPERTY}|/[a-zA-Z?]{{1,2}}{_END}|{_OPERATOR}""")
_ONE_DASH_NAME = re.compile(
    rf"-(?:[a-zA-Z][a-z]++|[A-Z]{{1,3}}[a-z]++)(?:[A-Z-][A-Z]?[a-z]++)*+(?:[A-Z]{{1,3}}|32|64)?{_END}"
)
_SLASH_NAME = re.compile(rf"/[a-zA-Z?]{{1,32}}{_END}")
# These ask for the password if their option has none, and the next option may then have its value attached.
_ASKS = re.compile(r"\b(?:mysql|mariadb|psql|pg_|mongo|clickhouse)[^;&|]*$", re.IGNORECASE)
_WITH_VALUE = re.compile(rf"-(?:[hUudDS][a-z\d_./-]++|[pP]\d++){_END}")
_LOOKED_BACK = 256


def is_option_or_operator(text: str, start: int) -> bool:
    """A program writes its options in one style, so the word before says what the next one would look like."""
    if _MIXED.match(text, start):
        return False
    if _ALWAYS.match(text, start):
        return True
    if not text.startswith(("-", "/"), start):
        return False
    before = text[max(0, start - _LOOKED_BACK) : start]
    last = "".join(before.split()[-1:]).strip("\"'")
    if _SLASH_NAME.match(text, start):
        return not last.startswith("--")
    if _ONE_DASH_NAME.match(text, start) and _is_of_one_dash_style(last):
        return True
    return bool(_WITH_VALUE.match(text, start) and _ASKS.search(before))


def _is_of_one_dash_style(word: str) -> bool:
    """As PowerShell's commands and parameters are, and the options of Java's and Go's programs."""
    return word.lower().endswith("-securestring") or (word.startswith("-") and word[1:2].isalpha() and len(word) > 3)
