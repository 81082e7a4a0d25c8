"""One event as XML, to its names and values."""

import re
from xml.etree import ElementTree

from feature_spec.cache import cached
from feature_spec.reading.batch import BadRecord

_HEADER_TAGS = frozenset(
    {"EventID", "Channel", "Computer", "Level", "Keywords", "Binary", "Task", "Opcode", "Version", "EventRecordID"}
)
# By tag: each attribute that is read, and its key.
_HEADER_ATTRIBUTES = {
    "Provider": {"Name": "Provider", "Guid": "Provider.Guid"},
    "TimeCreated": {"SystemTime": "TimeCreated"},
    "Execution": {"ProcessID": "Execution.ProcessID", "ThreadID": "Execution.ThreadID"},
    "Security": {"UserID": "Security.UserID"},
    "Correlation": {"ActivityID": "Correlation.ActivityID"},
}
_NOT_XML_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x0*1?[0-8bcef]|0*[0-8]);", re.IGNORECASE)


def parse_element(text: str) -> dict[str, str]:
    """The names and values in an <Event> or <EventData> element."""
    if "<!DOCTYPE" in text and not text.startswith("<Event"):
        raise BadRecord("broken_record", "XML with a DTD is not read")
    values: dict[str, str] = {}
    unnamed: list[str] = []
    for element in _parsed(text).iter():
        tag = _without_namespace(element.tag)
        if tag == "Data":
            if name := element.get("Name"):
                values[f"EventData.{name}"] = element.text or ""
            else:
                unnamed.append(element.text or "")
        elif tag in _HEADER_TAGS:
            values.setdefault(tag, (element.text or "").strip())
        elif tag == "DataItem":
            # Sentinel's wrapper. Its time is in ISO's spelling, where that of the table's column may be ambiguous.
            values.setdefault("TimeCreated", element.get("time") or "")
        elif tag in _HEADER_ATTRIBUTES:
            for attribute, key in _HEADER_ATTRIBUTES[tag].items():
                if value := element.get(attribute):
                    values.setdefault(key, value)
        elif tag == "UserData":
            values |= {
                f"UserData.Data.{_without_namespace(one.tag)}": one.text or "" for one in element.iterfind("*/*")
            }
    if unnamed:
        values["EventData.Data"] = "\n".join(unnamed)
    return values


@cached(256)
def _without_namespace(tag: str) -> str:
    return tag.rpartition("}")[2]


def _parsed(text: str) -> ElementTree.Element:
    """Windows writes characters that XML forbids. They are rare, so they are only looked for after a refusal."""
    try:
        try:
            return ElementTree.fromstring(text)
        except ElementTree.ParseError:
            return ElementTree.fromstring(_NOT_XML_CHARACTERS.sub("\ufffd", text))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise BadRecord("broken_record", f"not valid XML ({error})") from error
