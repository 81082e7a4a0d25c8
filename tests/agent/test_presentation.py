import json
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from agent.presentation import from_spreadsheet_cell, json_line, printable, spreadsheet_cell, topic_level

HOSTILE = st.text(st.sampled_from("=+-@'; \"a\t\r\n\x1b\x9b\u202e\u2066/#$\0я"))


@given(HOSTILE)
def test_printed_text_holds_no_control_character(text):
    assert not {unicodedata.category(character) for character in printable(text)} & {"Cc", "Cf"}


@given(HOSTILE)
def test_json_keeps_the_text_and_shows_no_control_character(text):
    line = json_line([text])
    assert json.loads(line) == [text]
    assert printable(line.decode()[:-1]) == line.decode()[:-1]


@given(HOSTILE)
def test_a_topic_level_stays_one_level(text):
    assert topic_level(text)
    assert not set(topic_level(text)) & set("/+#$\0")


@given(HOSTILE)
def test_no_cell_is_a_formula_and_each_comes_back(text):
    cell = spreadsheet_cell(text)
    assert not any(part.lstrip(' "').startswith(tuple("=+-@")) for part in cell.split(";")[1:])
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert from_spreadsheet_cell(cell) == printable(text)
