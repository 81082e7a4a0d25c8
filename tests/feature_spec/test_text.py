import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from feature_spec.errors import InputError
from feature_spec.text.user_files import read_lines, read_yaml, text_lines

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", UNICODE)
@given(words=st.text(st.characters(categories=["L", "N", "S"]), max_size=12))
@example(words="嚎讥接擂")
def test_unicode_text_is_never_taken_for_another_encoding(encoding, words):
    lines = ['"id","note"\r\n', f'"6e220ec6","{words}"\r\n']
    assert list(text_lines(io.BytesIO("".join(lines).encode(encoding)))) == lines


@pytest.mark.parametrize("before", [0, 3, 5000])
@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "отчёт"), ("cp1252", "données"), ("shift_jis", "報告")])
def test_any_other_encoding_is_refused_with_its_line_and_the_remedy(tmp_path, encoding, word, before):
    path = tmp_path / "saved.txt"
    path.write_bytes(("# plain\r\n" * before + f"name: {word}\r\n").encode(encoding))
    for read in (read_lines, lambda path: read_yaml(path, dict)):
        with pytest.raises(InputError, match=f"saved.txt: line {before + 1}: .*; save it as UTF-8$"):
            read(path)


def test_damaged_utf16_is_refused_with_its_line():
    data = "one\ntwo\n".encode("utf-16") + b"\x00\xd8x\x00"
    with pytest.raises(InputError, match=r"^line 3: "):
        list(text_lines(io.BytesIO(data)))
