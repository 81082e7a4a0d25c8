import base64
import io
import random

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from feature_spec.text import open_text

NOISE = base64.b64encode(random.Random(0).randbytes(600)).decode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@given(words=st.text(st.characters(categories=["L", "N", "S"]), max_size=12))
@example(words="嚎讥接擂")
def test_unicode_text_is_never_taken_for_another_encoding(encoding, words):
    text = f'"id","note","evidence"\r\n"6e220ec6","{words}","{NOISE}"\r\n'
    assert open_text(io.BytesIO(text.encode(encoding))).read() == text
