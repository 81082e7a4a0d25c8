"""The one parser for the message text of Windows events, such as Event Viewer shows."""

import re
from functools import cache

from feature_spec.formats.windows.layouts import Layout

_MAY_SPAN_LINES = frozenset(
    {"CommandLine", "ParentCommandLine", "Details", "Contents", "Destination", "Query", "ImagePath", "ServiceFileName"}
    | {"TaskContent", "TaskContentNew", "Properties", "AccessList", "AttributeValue", "UserAccountControl"}
    | {"ServicePrincipalNames", "AllowedToDelegateTo", "SidHistory", "PrivilegeList"}
)
_HEADING_AT_END = re.compile(
    r"\s(?:(?:Creator |Target )?Subject|(?:New|Target|Source) Account|(?:Changed )?Attributes?|Object|Operation|Member"
    r"|Group|New (?:Logon|Right|Computer Account)|Directory Service|Audit Policy Change|Trusted Domain"
    r"|Account For Which Logon Failed|Computer Account That Was Changed"
    r"|(?:Access Request |Detailed Authentication |[A-Z][a-z]+ )Information) ?:\Z"
)
_LONGEST_HEADING = 48
# The prose that follows a new process's command line.
_CLOSING_WORDS = "Token Elevation Type indicates"
_NOT_SET = "<value not set>"
# By their word for "Account Name" or "Service Name".
_LANGUAGES = {
    "Chinese": "帐户名|账户名|帳戶名稱|服务名称|服務名稱",
    "Czech": "Název účtu|Název služby",
    "Dutch": "Accountnaam|Servicenaam",
    "French": "Nom du compte|Nom du service",
    "German": "Kontoname|Dienstname",
    "Italian": "Nome account|Nome servizio",
    "Japanese": "アカウント名|サービス名",
    "Korean": "계정 이름|서비스 이름",
    "Polish": "Nazwa konta|Nazwa usługi",
    "Portuguese": "Nome d[ae] Conta|Nome do Serviço",
    "Russian": "Имя учетной записи|Имя службы",
    "Spanish": "Nombre de (?:la )?cuenta|Nombre del servicio",
    "Swedish": "Kontonamn|Tjänstnamn",
    "Turkish": "Hesap Adı|Hizmet Adı",  # noqa: RUF001
}
_LANGUAGE = re.compile(
    r"^[ \t]*(?:" + "|".join(f"(?P<{name}>{words})" for name, words in _LANGUAGES.items()) + r")\s?[:\uff1a]",
    re.IGNORECASE | re.MULTILINE,
)
# Every layout names an account or a service within this many characters.
_OPENING = 400


def language_of(message: str) -> str:
    """The message's language, if it is one that is known not to be English. Sysmon's always is."""
    found = None if "UtcTime: " in message[:_OPENING] else _LANGUAGE.search(message, 0, _OPENING)
    return (found.lastgroup or "") if found else ""


def fields_in(message: str, layout: Layout) -> dict[str, str]:
    """The fields that an English message gives. Its line breaks may have been turned into spaces."""
    if layout.sentence:
        found = re.match(layout.sentence, message, re.DOTALL)
        return found.groupdict("") if found else {}
    if not layout.labels:
        return {}
    if layout.labels[-1][1] == "CommandLine" and (prose := message.rfind(_CLOSING_WORDS)) > 0:
        message = message[:prose].rstrip("\r\n")
    has_lines = "\n" in message
    marks = list(_label_pattern(layout, has_lines).finditer(message))
    places_of, values = _places_of_labels(layout), dict[str, str]()
    place, number = -1, 0
    while number < len(marks):
        mark, number = marks[number], number + 1
        # Sections repeat labels, so the order decides whose "Account Name" this is.
        places = places_of[mark[1]]
        place = places[0] if places[0] > place else next((later for later in places if later > place), places[0])
        field = layout.labels[place][1]
        if not field or field in values:
            continue
        if field in _MAY_SPAN_LINES:
            number = _end_of_long_value(marks, number, layout, place)
        text = message[mark.end() : marks[number].start() if number < len(marks) else None]
        if has_lines and field not in _MAY_SPAN_LINES:
            text = text.partition("\n")[0].rstrip()
        elif number < len(marks):
            text = _without_heading(text)
        values[field] = "-" if text.startswith(_NOT_SET) else text.strip("\r\n\t" if has_lines else None)
    return values


def _end_of_long_value(marks: list[re.Match[str]], first: int, layout: Layout, place: int) -> int:
    """The mark that ends it. A command can hold lines that look like labels, and must not hide behind them."""
    later = [label for label, _ in layout.labels[place + 1 :]]
    numbers = [number for number in range(first, len(marks)) if marks[number][1] in later]
    true_ends = [number for number in numbers if marks[number][1] == later[0]]
    return true_ends[-1] if true_ends else numbers[0] if numbers else len(marks)


def _without_heading(text: str) -> str:
    trimmed = text.rstrip()
    heading = _HEADING_AT_END.search(trimmed, max(0, len(trimmed) - _LONGEST_HEADING))
    return trimmed[: heading.start()] if heading else text


@cache
def _label_pattern(layout: Layout, has_lines: bool) -> re.Pattern[str]:
    labels = "|".join(map(re.escape, _places_of_labels(layout)))
    before = r"^[ \t]*+" if has_lines else r"(?<!\S)"
    return re.compile(rf"{before}({labels}) ?:[ \t]*", re.MULTILINE)


@cache
def _places_of_labels(layout: Layout) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, (label, _) in enumerate(layout.labels):
        places.setdefault(label, []).append(place)
    return places
