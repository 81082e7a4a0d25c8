"""Windows and Linux Sysmon events as XML lines or documents."""

import re
from xml.etree import ElementTree

from feature_spec.formats import windows, windows_shapes
from feature_spec.formats.batch import BadRecord, Batch
from feature_spec.formats.checkpoint import Checkpoint
from feature_spec.formats.limits import MAX_LINE_BYTES
from feature_spec.formats.lines import too_long

_OPEN = re.compile(rb"<Event[\s>]")
_CLOSE = b"</Event>"
_NOT_XML_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x0*1?[0-8bcef]|0*[0-8]);", re.IGNORECASE)
_STRAY_LINE = re.compile(rb"^[^<\s\0][^\n]*\n", re.MULTILINE)


def recognises(head: bytes) -> bool:
    found = _OPEN.search(head)
    # In a CSV cell the element follows a separator or a quote.
    return bool(found and head[max(found.start() - 1, 0) : found.start()] not in (b'"', b",", b";"))


def is_export(head: bytes) -> bool:
    return head.lstrip().startswith((b"<?xml", b"<Events", b"<!DOCTYPE"))


def read(data: bytes, ended: bool, state: Checkpoint, out: Batch) -> int:
    """Each <Event> is parsed alone. A DTD is never seen, so no entity can be declared, let alone expanded."""
    position = 0
    while (end := data.find(_CLOSE, position)) >= 0:
        end += len(_CLOSE)
        starts = [match.start() for match in _OPEN.finditer(data, position, end)]
        if not starts or len(starts) > 1 or _has_stray_line(data[position : starts[0]]):
            out.reject("broken_record", "text that is not a whole <Event> element", state.line + 1)
        if starts:
            state.line += data.count(b"\n", position, starts[-1])
            position = starts[-1]
            try:
                if end - position > MAX_LINE_BYTES:
                    raise too_long()
                windows.read(windows_shapes.unwrap(parse_element(data[position:end].decode(errors="replace"))), out)
            except BadRecord as error:
                out.reject(error.reason, str(error), state.line + 1)
        state.line += data.count(b"\n", position, end)
        position = end
    if re.fullmatch(rb"\s*(</\w+>\s*)?", data[position:]) and ended:
        state.line += data.count(b"\n", position)
        return len(data)
    return position


def _has_stray_line(gap: bytes) -> bool:
    """Text before an element on its own line is a syslog prefix; a whole line of it is damage."""
    return bool(_STRAY_LINE.search(gap[: gap.rfind(b"\n") + 1]))


def parse_element(text: str) -> dict[str, str]:
    """The names and values in an <Event> or <EventData> element."""
    if "<!DOCTYPE" in text and not text.startswith("<Event"):
        raise BadRecord("broken_record", "XML with a DTD is not read")
    try:
        root = ElementTree.fromstring(_NOT_XML_CHARACTERS.sub("\ufffd", text))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise BadRecord("broken_record", f"not valid XML ({error})") from error
    values: dict[str, str] = {}
    for element in root.iter():
        tag = element.tag.rpartition("}")[2]
        if tag == "Data":
            values[element.get("Name", "")] = element.text or ""
        elif tag in ("EventID", "Channel", "Computer"):
            values.setdefault(tag, (element.text or "").strip())
        elif tag in ("Provider", "TimeCreated"):
            values.setdefault(tag, element.get("Name") or element.get("SystemTime") or "")
    return values
