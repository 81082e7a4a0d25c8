"""The one parser for the message text of Windows events, such as Event Viewer shows."""

import re
from functools import cache

from feature_spec.cache import cached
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
    r"\n[ \t]*+(?:" + "|".join(f"(?P<{name}>{words})" for name, words in _LANGUAGES.items()) + r")\s?[:\uff1a]",
    re.IGNORECASE,
)
# Every layout names an account or a service within this many characters.
_OPENING = 400


def language_of(message: str) -> str:
    """The message's language, if it is one that is known not to be English. Sysmon's always is."""
    opening = message[:_OPENING]
    found = None if "UtcTime: " in opening else _LANGUAGE.search("\n" + opening)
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
    # The text before the first mark, and then in turn each mark and the text after it.
    pieces = _mark_pattern(layout, has_lines).split("\n" + message if has_lines else message)
    values = {}
    for field, start, end in _places_of_values(tuple(pieces[1::2]), layout):
        if has_lines and field not in _MAY_SPAN_LINES:
            text = pieces[start].partition("\n")[0].rstrip()
        else:
            text = "".join(pieces[start:end])
            text = (_without_heading(text) if end < len(pieces) else text).strip("\r\n\t" if has_lines else None)
        values[field] = "-" if text.startswith(_NOT_SET) else text
    return values


@cached(512)
def _places_of_values(marks: tuple[str, ...], layout: Layout) -> list[tuple[str, int, int]]:
    """For a message with these marks: each field, and the range of the pieces that hold its value."""
    labels = [mark.strip().removesuffix(":").rstrip() for mark in marks]
    places_of, found = _places_of_labels(layout), dict[str, tuple[str, int, int]]()
    place, number = -1, 0
    while number < len(labels):
        # Sections repeat labels, so the order decides whose "Account Name" this is.
        places, number = places_of[labels[number]], number + 1
        place = next((later for later in places if later > place), places[0])
        field, start = layout.labels[place][1], 2 * number
        if field and field not in found:
            if field in _MAY_SPAN_LINES:
                number = _end_of_long_value(labels, number, layout, place)
            found[field] = (field, start, 2 * number + 1)
    return list(found.values())


def _end_of_long_value(labels: list[str], first: int, layout: Layout, place: int) -> int:
    """The mark that ends it. A command can hold lines that look like labels, and must not hide behind them."""
    later = [label for label, _ in layout.labels[place + 1 :]]
    numbers = [number for number in range(first, len(labels)) if labels[number] in later]
    true_ends = [number for number in numbers if labels[number] == later[0]]
    return true_ends[-1] if true_ends else numbers[0] if numbers else len(labels)


def _without_heading(text: str) -> str:
    trimmed = text.rstrip()
    heading = trimmed.endswith(":") and _HEADING_AT_END.search(trimmed, max(0, len(trimmed) - _LONGEST_HEADING))
    return trimmed[: heading.start()] if heading else text


@cache
def _mark_pattern(layout: Layout, has_lines: bool) -> re.Pattern[str]:
    """A mark is a label with its colon and the space around them."""
    labels = "|".join(map(re.escape, _places_of_labels(layout)))
    before = r"\n[ \t]*+" if has_lines else r"(?<!\S)"
    return re.compile(rf"({before}(?:{labels}) ?:[ \t]*)")


@cache
def _places_of_labels(layout: Layout) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, (label, _) in enumerate(layout.labels):
        places.setdefault(label, []).append(place)
    return places
