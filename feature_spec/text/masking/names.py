"""Secrets that a name gives away: `--password X`, `API_TOKEN=X`, `"secret": "X"`, or a registry value's name."""

import re
from collections.abc import Iterator

from feature_spec.event import base_name
from feature_spec.text.masking.draft import Draft, Finder, compiled, group_finder

_KEY = (
    r"(?:access|account|api|app|application|auth|client|encryption|functions|licen[cs]e|master|private|sas|secret"
    r"|shared|signing|storage|subscription)[-_]?key"
)
_LONG_WORD = rf"passw(?:or)?d|passphrase|passcode|pwd|secret|token|credentials?|{_KEY}"
# These count only as words of their own, so that `bypass` does not.
_SHORT_WORD = r"(?:(?<![a-z])|(?-i:(?<=[a-z])(?=P))(?<!by))(?:store|key|ssh|db|pg|bind|root|admin)?(?:pass|pw)|[_-]auth"
_ENDING = r"(?:[-_]?(?:value|string|hash|text|plain|base|b64|base64|data|prod|dev|new|old|confirmation|\d\d?))?"
_NAME_END = rf"(?:{_LONG_WORD}|{_SHORT_WORD}){_ENDING}"
_SECRET_NAME = rf"[\w.:/-]{{0,128}}?{_NAME_END}"
_NAME_HINT = rf"(?:{_LONG_WORD}|pass|pw|[_-]auth){_ENDING}"

_NAME_AND_SEPARATOR = (
    rf"""{_NAME_END}(?:(?P<quote>\\{{0,3}}["']\]?)?[ ]{{0,8}}(?P<sign>=>|:=|=(?!=)|:(?!:|//|\\))(?P<gap>[ \t]{{0,8}})"""
    r"""|["']?[ \t]++)"""
)
_NAME_CORE = rb"""(?:p(?:ass|w)|secret|token|credential|key|auth)(?=[\w-]{0,24}+[\\"' \t=:])"""
_NAME_START = r"[\w.:/$@-]*"
_OPTION = r"--?\w[\w.-]*|/[\w-]+"
# Options that only switch something on: the next word is not theirs.
_SWITCH = (
    r"--?(?:no|ask|use|with|without|show|prompt|skip|reset|generate|list|get|print)(?:-|passw|token|cred)|.*-auth$"
    r"|/setcredentials$"
)
_SETTING = r"""["']?(?:[01]|\$?true|\$?false|yes|no|none|null)(?![^\s"',;)}])"""
_NEXT_FIELD = r";(?=(?:(?:data|initial|user|integrated|persist|connect\w{0,3}) )?[a-z][\w.]{0,32}(?: info)?=(?!=))"
_NEXT_PARAMETER = rf"""{_NEXT_FIELD}|[&,](?=[a-z_][\w.\[\]-]{{0,32}}=(?!=)|\\?["'])"""
# In PowerShell, what is assigned without quotes is a command or an expression.
_EXPRESSION = r"[(\[&{]|@[({]|\$[\w:]{1,64}[.\[(]|[a-z][\w.-]{0,64}(?:\(| (?![;&|)}#]|$))"
_BEFORE_PLACE = r"""\b(?:rclone|rsync|scp)\b|\b[a-z]:\\[^\s"':]*+:$"""
_PART_OF_PATH = r"\w/[\w-]+$"

_SET_BY_NAME = (
    rf"""\b(?:setx(?:\.exe)?"?(?:[ ]/m)?|setenv|(?:config|configure)[ ](?:set|--global)|set[ ]-\w{{1,3}})"""
    rf"""[ ]{{1,8}}"?{_SECRET_NAME}"?[ ]{{1,8}}"""
    rf"""|\b(?:aws_secret_access_key|aws_session_token|requirepass)[ ]{{1,8}}"""
    rf"""|\(\\?["']{_SECRET_NAME}\\?["'],[ ]?(?=\\?["'])"""
)
# `tool <password> …` is a placeholder in a usage line.
_XML_ELEMENT = rf"<{_SECRET_NAME}>(?![ ])([^<>]{{1,1024}}+)(?:</|<?$)"
_NAME_OPTION = r"""[ ](?:[/-]v|-name|--name)[ ]{1,8}["']?([\w.-]{1,128})"""
_VALUE_OPTION = r"[ ](?:[/-]d|-value|--value)[ ]{1,8}"
_COMMAND_BREAK = r"[ ](?:&&?|\|\|?)[ ]|;[ ]|\n"

_REGISTRY_SECRET = rf"passw(?:or)?d|passphrase|secret(?!ar)|{_NAME_END}$"
_REGISTRY_SETTING_NAME = (
    r"[?:/,@]|^(?:disable|enable|allow|use(?!r)|require)"
    r"|(?:length|age|policy|path|file|ur[il]|id|name|type|time|date|filter|hint|enabled)$|expir"
)
# Sysmon's words for numbers and for what it does not log.
_REGISTRY_NON_TEXT = rf"[dq]word \(0x[\da-fx-]+\)$|binary data$|\(empty\)$|{_SETTING}$"
_STARTS_PROGRAMS = r"\\run(?:once|onceex|services)?\\"


def is_secret_registry_value(key: str, value: str) -> bool:
    """Whether the last part of the key's name says that this value is a secret, and not a setting about one."""
    return (
        _names_a_secret(base_name(key))
        and not compiled(_REGISTRY_NON_TEXT).match(value)
        and not compiled(_STARTS_PROGRAMS).search(key)
    )


def _names_a_secret(name: str) -> bool:
    return bool(compiled(_REGISTRY_SECRET).search(name)) and not compiled(_REGISTRY_SETTING_NAME).search(name)


def _hide_named_values(draft: Draft) -> None:
    text = draft.text
    for found in _names_and_separators(draft):
        if draft.is_hidden(found.start()) or (found["sign"] and draft.at(_SETTING, found.end())):
            continue
        backwards = text[max(0, found.start() - 64) : found.start()][::-1]
        prefix = compiled(_NAME_START).findall(backwards)[0][::-1]
        name = prefix + compiled(r"[\w-]*").findall(found[0])[0]
        is_option = compiled(_OPTION).fullmatch(name) is not None
        if found["sign"]:
            _hide_assigned(draft, found, name, is_option)
        elif is_option and not compiled(_SWITCH).match(name) and _stands_alone(draft, found, len(prefix)):
            draft.hide_argument(found.end())


def _names_and_separators(draft: Draft) -> Iterator[re.Match[str]]:
    """The full pattern is slow, so it is tried only around the few words that every such name holds."""
    text, pattern, done = draft.text, compiled(_NAME_AND_SEPARATOR), 0
    for core in draft.words(_NAME_CORE):
        near = core.start() >= done and pattern.search(text, max(done, core.start() - 16), core.end() + 48)
        if near and (found := pattern.match(text, near.start())):
            done = found.end()
            yield found


def _stands_alone(draft: Draft, found: re.Match[str], prefix_length: int) -> bool:
    """Whether the option is a word of its own, with its value in the same string."""
    start = found.start() - prefix_length
    before, after = draft.text[max(0, start - 1) : start], found[0].rstrip()[-1]
    if after in "\"'":
        return before == after
    return not before.strip("\"' \t\r\n") and not draft.at("(?:pass|env|file|fd):", found.end())


def _hide_assigned(draft: Draft, found: re.Match[str], name: str, is_option: bool) -> None:
    start, sign = found.end(), found["sign"]
    if name.startswith("$") and sign == "=":
        if not draft.at(_EXPRESSION, start):
            draft.hide_value(start, ends_at=";")
    elif found["gap"]:
        # `TOKEN= make` clears the variable for one command.
        is_cleared = sign == "=" and name.isupper() and " =" not in found[0]
        if not is_cleared and not draft.at(r"[\[{]", start):
            draft.hide_argument(start)
    elif sign == ":" and not found["quote"] and not is_option and _is_host_or_remote(draft, name, start):
        return
    elif is_option:
        draft.hide_value(start)
    elif compiled(_PART_OF_PATH).search(name):
        draft.hide_value(start, ends_at="[/&]")
    elif _follows(draft, 'set "', found.start("sign") - len(name)) and (value := draft.at('[^"]{1,256}', start)):
        draft.hide(*value.span())
    elif not (found["quote"] and draft.at(r"[\[{]", start)):
        is_variable = name.isupper() and not draft.text.endswith(("?", "&"), 0, found.start("sign") - len(name))
        draft.hide_value(start, ends_at=_NEXT_FIELD if is_variable else _NEXT_PARAMETER)


def _follows(draft: Draft, words: str, position: int) -> bool:
    return draft.text[max(0, position - len(words)) : position].lower() == words


def _is_host_or_remote(draft: Draft, name: str, start: int) -> bool:
    """`ann@secret:/backup`, `http://token:8080`, `rclone sync a secret:bucket` and an NTFS stream name places."""
    return "@" in name or "/" in name or bool(compiled(_BEFORE_PLACE).search(draft.text, max(0, start - 256), start))


def _hide_values_set_by_name(draft: Draft) -> None:
    for setter in compiled(_SET_BY_NAME).finditer(draft.text):
        if not draft.at(_SETTING, setter.end()):
            draft.hide_argument(setter.end())


def _hide_name_value_pairs(draft: Draft) -> None:
    """`reg add KEY /v DefaultPassword /d X` and `Set-ItemProperty -Name DefaultPassword -Value X`, in any order."""
    start = 0
    for end in [*(found.start() for found in compiled(_COMMAND_BREAK).finditer(draft.text)), len(draft.text)]:
        names = compiled(_NAME_OPTION).findall(draft.text, start, end)
        if any(map(_names_a_secret, names)) and not compiled("dword").search(draft.text, start, end):
            for option in compiled(_VALUE_OPTION).finditer(draft.text, start, end):
                if not draft.at(_SETTING, option.end()):
                    draft.hide_argument(option.end())
        start = end


FINDERS = [
    Finder(
        rf"""{_NAME_HINT}\\?["'],|(?:set\S*|config\S*) +(?:\S+ +)?\S*{_NAME_HINT}"? |aws_se|requirepass""",
        _hide_values_set_by_name,
    ),
    group_finder(rf"{_NAME_HINT}>", _XML_ELEMENT),
    Finder(rf"""(?:[/-]v|-name) +["']?[\w.-]*{_NAME_HINT}""", _hide_name_value_pairs),
    Finder(rf"""{_NAME_HINT}\\*["']?\]? *[=:]|(?:^|[\s"'])[-/][\w.-]*{_NAME_HINT}["']?\s""", _hide_named_values),
]
