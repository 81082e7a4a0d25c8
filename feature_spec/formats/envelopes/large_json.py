"""Streams one JSON value that is too large to parse whole, and keeps only the parts that a reader uses.

Whatever fits in the text at hand goes through the standard parser. Only the few objects and arrays that span
several pieces are walked here. ijson is no substitute: it takes twice as long, holds any string whole, and refuses a
whole report for one byte that is not UTF-8 or one address above 2**63.
"""

import re
import sys
from collections.abc import Callable, Generator, Mapping
from typing import Any, TypeAlias

from feature_spec.formats.envelopes.json_lines import LENIENT_JSON
from feature_spec.formats.envelopes.records import ENTRIES_TRIED, MOST_VALUES_TRIED, has_same_keys
from feature_spec.formats.envelopes.wrappers import HEADINGS, under_heading
from feature_spec.formats.sandbox.report_parts import ANY_KEY, RECORDS, Condensed, Entries, Parts
from feature_spec.reading.limits import MAX_LINE_BYTES

_MAX_DEPTH = 64
# Down to this depth, records are looked for under any key.
_ENVELOPE_DEPTH = 6
# The parser gives up on each object that is open at the end of the text at hand, so that is kept short.
_SLICE_CHARACTERS = 1 << 17
_SPACE = re.compile(r"[ \t\r\n]*")
_COMMA = re.compile(r"[ \t\r\n]*,[ \t\r\n]*")
_STRING_BODY = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)
# What a kept entry comes to cost beside its text: itself, its event, and its place in the lists that hold them.
_OBJECT_BYTES = 660
_CONDENSED_BYTES = 270
_SCALAR_BYTES = 48

# A step of the walk. It yields when it needs more text, and is sent that.
Walk: TypeAlias = Generator[None, str, Any]
# Given what is kept of a document so far, and some values in it: whether those hold records.
HoldsRecords: TypeAlias = Callable[[dict[str, Any], list[Any]], bool]


def looks_cut_off(text: str, error: ValueError) -> bool:
    """Whether more text could mend what the parser refused."""
    position = getattr(error, "pos", 0)
    rest = text[position : position + 16]
    # What a bracket closes is whole, so it is damaged.
    return "Unterminated string" in str(error) or (len(rest) < 16 and "}" not in rest and "]" not in rest)


class LargeValue:
    """Call `feed` with each piece of text. Once `budget` bytes are kept, further entries are counted as left out."""

    def __init__(self, parts: Parts, budget: int, holds_records: HoldsRecords | None = None) -> None:
        self.value: Any = None
        self._holds_records = holds_records
        # What is kept so far of the outermost object.
        self._outermost: dict[str, Any] = {}
        # The entries of `RECORDS` lists so far, for the caller to take away.
        self.records: list[Any] = []
        self._handed_over = 0
        # What the open objects have said so far of their lists' entries, such as a table's columns.
        self._heading: dict[str, Any] = {}
        self._last_record: object = None
        self.left_out = 0
        # Whether entries are among what is left out, and not only overlong texts.
        self.is_cut = False
        self._budget = budget
        self._text, self._position, self._unsent = "", 0, 0
        self._texts: dict[str, str] = {}
        self._walk = self._value(parts, 0)
        next(self._walk)

    @property
    def unparsed_length(self) -> int:
        """How much of the text that was fed lies after the place reached."""
        return len(self._text) - self._position + self._unsent

    def feed(self, text: str) -> int | None:
        """None while the value goes on, and then the length of the text after it. Raises ValueError for damage."""
        for start in range(0, len(text), _SLICE_CHARACTERS):
            self._unsent = max(0, len(text) - start - _SLICE_CHARACTERS)
            try:
                self._walk.send(text[start : start + _SLICE_CHARACTERS])
            except StopIteration as finished:
                self.value = finished.value
                self._texts.clear()
                return self.unparsed_length
        return None

    def _more(self) -> Walk:
        self._text, self._position = self._text[self._position :] + (yield), 0

    def _peek(self) -> Walk:
        """The next character that is not white space."""
        while True:
            self._position = _SPACE.match(self._text, self._position).end()  # type: ignore[union-attr]
            if self._position < len(self._text):
                return self._text[self._position]
            yield from self._more()

    def _expect(self, allowed: str) -> Walk:
        found = yield from self._peek()
        if found not in allowed:
            raise ValueError(f"expecting {' or '.join(allowed)}")
        self._position += 1
        return found

    def _value(self, parts: Parts | None, depth: int) -> Walk:
        """The wanted parts of the next value. With no `parts`, it is passed over."""
        first = yield from self._peek()
        if first not in "{[":
            value = yield from (self._string(parts is not None) if first == '"' else self._literal())
            return None if parts is None else self._pruned(value, parts)
        try:
            value, self._position = LENIENT_JSON.raw_decode(self._text, self._position)
        except ValueError as error:
            if not looks_cut_off(self._text, error):
                raise
        else:
            return None if parts is None else self._pruned(value, parts)
        if depth >= _MAX_DEPTH:
            raise ValueError(f"a large value is nested deeper than {_MAX_DEPTH} levels")
        self._position += 1
        if first == "[" and parts is RECORDS:
            return (yield from self._hand_over(depth + 1))
        if first == "[":
            return (yield from self._array(parts, depth + 1))
        if isinstance(parts, Condensed):
            return self._condensed((yield from self._object(parts.parts, depth + 1)), parts.condense)
        return (yield from self._object(parts, depth + 1))

    def _object(self, parts: Mapping[str, Parts] | None, depth: int) -> Walk:
        kept, outer_heading = self._outermost if depth == 1 else {}, self._heading
        closed = (yield from self._peek()) == "}"
        self._position += closed
        known, tried = self._handed_over, 0
        while not closed:
            if (yield from self._peek()) != '"':
                raise ValueError("expecting a name in double quotes")
            key = yield from self._string(wanted=True)
            yield from self._expect(":")
            inner = parts.get(key, parts.get(ANY_KEY)) if parts else None
            may_hold_records = depth <= _ENVELOPE_DEPTH and inner is not RECORDS and (inner is None or depth == 1)
            may_hold_records &= tried <= MOST_VALUES_TRIED or self._handed_over > known
            tried += may_hold_records and (yield from self._peek()) in "{["
            if not (may_hold_records and (yield from self._handed_over_records(depth + 1))):
                if may_hold_records and key in HEADINGS:
                    ahead, _ = yield from self._look_ahead(into_list=False)
                    self._heading = self._heading | {key: ahead[0] if ahead else None}
                value = yield from self._value(inner, depth)
                if inner is not None:
                    kept[key] = value
            closed = (yield from self._expect(",}")) == "}"
        self._heading = outer_heading
        return kept

    def _handed_over_records(self, depth: int) -> Walk:
        """Hand over the next value, if it turns out to be a record or a list of them."""
        first = yield from self._peek()
        if self._holds_records is None or first not in "{[":
            return False
        entries, end = yield from self._look_ahead(first == "[")
        if first == "[" and self._are_records(entries):
            self._position += 1
            yield from self._hand_over(depth)
            return True
        if first == "{" and entries and (has_same_keys(entries[0], self._last_record) or self._are_records(entries)):
            self._give(entries[0])
            self._position = end
            return True
        return False

    def _are_records(self, entries: list[Any]) -> bool:
        tried = [under_heading(self._heading, entry) for entry in entries] if self._heading else entries
        return bool(tried and self._holds_records and self._holds_records(self._outermost, tried))

    def _give(self, record: object) -> None:
        self.records.append(under_heading(self._heading, record) if self._heading else record)
        self._handed_over, self._last_record = self._handed_over + 1, record

    def _look_ahead(self, into_list: bool) -> Walk:
        """The next value, or the first entries of the next list, and where they end. Nothing of a long one."""
        entries, end = self._first_entries(into_list)
        while end is None and len(self._text) - self._position < _SLICE_CHARACTERS:
            yield from self._more()
            entries, end = self._first_entries(into_list)
        return entries, end

    def _first_entries(self, into_list: bool) -> tuple[list[Any], int | None]:
        """Their end is None if more text may tell."""
        text, entries = self._text, list[Any]()
        end = _SPACE.match(text, self._position + into_list).end()  # type: ignore[union-attr]
        while len(entries) < (ENTRIES_TRIED if into_list else 1) and not text.startswith("]", end):
            try:
                entry, end = LENIENT_JSON.raw_decode(text, end)
            except ValueError as error:
                return entries, None if looks_cut_off(text, error) else end
            entries.append(entry)
            if into_list:
                end = (_COMMA.match(text, end) or _SPACE.match(text, end)).end()  # type: ignore[union-attr]
        return entries, end

    def _array(self, parts: Parts | None, depth: int) -> Walk:
        kept, known = Entries(), self._handed_over
        closed = (yield from self._peek()) == "]"
        self._position += closed
        while not closed:
            if parts is None and self._handed_over > known:
                # A long entry has turned out to be an envelope, so the others are too.
                return (yield from self._hand_over(depth))
            self._whole_entries(kept, parts)
            has_room = self._budget > 0
            value = yield from self._value(parts if has_room else None, depth)
            if parts is not None:
                self._add(kept, value, has_room)
            closed = (yield from self._expect(",]")) == "]"
        return kept

    def _hand_over(self, depth: int) -> Walk:
        closed = (yield from self._peek()) == "]"
        self._position += closed
        while not closed:
            yield from self._peek()
            try:
                record, self._position = LENIENT_JSON.raw_decode(self._text, self._position)
            except ValueError as error:
                if not looks_cut_off(self._text, error):
                    raise
                if len(self._text) - self._position <= MAX_LINE_BYTES:
                    yield from self._more()
                    continue
                known = self._handed_over
                yield from self._value(None, depth)
                self.left_out += self._handed_over == known  # Unless it was an envelope itself.
            else:
                self._give(record)
            closed = (yield from self._expect(",]")) == "]"

    def _whole_entries(self, kept: Entries, parts: Parts | None) -> None:
        """The shortcut through an array: take each entry that is at hand with its comma."""
        text = self._text
        self._position = _SPACE.match(text, self._position).end()  # type: ignore[union-attr]
        while True:
            try:
                entry, end = LENIENT_JSON.raw_decode(text, self._position)
            except ValueError:
                return
            comma = _COMMA.match(text, end)
            if comma is None:
                return
            self._position = comma.end()
            if parts is not None:
                self._add_pruned(kept, entry, parts)

    def _string(self, wanted: bool) -> Walk:
        """A string of any length can be passed over. One past the limit on a record is left out."""
        pieces, length = ['"'], 0
        self._position += 1
        while True:
            start = self._position
            self._position = _STRING_BODY.match(self._text, start).end()  # type: ignore[union-attr]
            length += self._position - start
            if wanted and length <= MAX_LINE_BYTES:
                pieces.append(self._text[start : self._position])
            if self._text.startswith('"', self._position):
                break
            yield from self._more()
        self._position += 1
        if wanted and length > MAX_LINE_BYTES:
            self.left_out += 1
            return ""
        return LENIENT_JSON.decode("".join([*pieces, '"']))

    def _literal(self) -> Walk:
        """A number, true, false or null. It is whole once something else follows it."""
        while len(self._text) - self._position < 64 and not re.search(r"[\s,\]}]", self._text[self._position :]):
            yield from self._more()
        value, self._position = LENIENT_JSON.raw_decode(self._text, self._position)
        return value

    def _pruned(self, value: Any, parts: Parts) -> Any:
        if parts is RECORDS and isinstance(value, list):
            for record in value:
                self._give(record)
            return None
        if isinstance(value, dict):
            if isinstance(parts, Condensed):
                return self._condensed(value, parts.condense)
            self._budget -= _OBJECT_BYTES
            if ANY_KEY in parts:
                self._budget -= sum(map(sys.getsizeof, value))
                return {key: self._pruned(inner, parts[ANY_KEY]) for key, inner in value.items()}
            return {key: self._pruned(value[key], inner) for key, inner in parts.items() if key in value}
        if isinstance(value, list):
            kept = Entries()
            for entry in value:
                self._add_pruned(kept, entry, parts)
            return kept
        return self._shared(value) if isinstance(value, str) else value

    def _condensed(self, entry: dict[str, Any], condense: Callable[[dict[str, Any]], tuple[Any, ...] | None]) -> Any:
        fields = condense(entry)
        if fields is None:
            return None
        self._budget -= _CONDENSED_BYTES
        return tuple([self._shared(field) if isinstance(field, str) else field for field in fields])

    def _add_pruned(self, kept: Entries, entry: Any, parts: Parts) -> None:
        has_room = self._budget > 0
        self._add(kept, self._pruned(entry, parts) if has_room else None, has_room)

    def _add(self, kept: Entries, entry: Any, has_room: bool) -> None:
        if not has_room:
            self.left_out, self.is_cut = self.left_out + 1, True
        elif entry is None:
            kept.unused += 1
        else:
            kept.append(entry)
            self._budget -= _SCALAR_BYTES

    def _shared(self, text: str) -> str:
        """A report names the same few files and keys again and again."""
        known = self._texts.get(text)
        if known is None:
            known = self._texts[text] = text
            self._budget -= sys.getsizeof(text) + _SCALAR_BYTES
        return known
