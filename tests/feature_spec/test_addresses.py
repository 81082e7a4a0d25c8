"""One reading of addresses, and one list of the system's accounts, for all who ask."""

import pytest

from agent.triage.incidents.ties import account_name
from feature_spec.reading.logons import other_side
from feature_spec.text.addresses import is_address, usable_address


@pytest.mark.parametrize(
    ("text", "usable"),
    [
        ("10.0.0.9", "10.0.0.9"),
        ("::ffff:10.0.0.9", "10.0.0.9"),
        ("FE80:0::1%12", "fe80::1"),
        ("::ffff:127.0.0.1", ""),
        ("0.0.0.0", ""),
    ],
)
def test_a_logon_and_a_connection_spell_an_address_alike(text, usable):
    assert is_address(text)
    assert usable_address(text) == other_side("desk", text, "")[0] == other_side("desk", f"[{text}]", "")[0] == usable


@pytest.mark.parametrize("text", ["", "desk", "10.0.0", "10.0.0.9%2f", "1" * 9999], ids=len)
def test_other_text_is_no_address(text):
    assert not is_address(text)


def test_the_systems_accounts_belong_to_nobody():
    own = (
        "NT AUTHORITY\\SYSTEM",
        "LAB\\desk$",
        "desk$@LAB.TEST",
        "Window Manager\\DWM-2",
        "root",
        "0",
        "S-1-5-21-1-2-3",
    )
    assert list(map(account_name, (*own, "LAB\\Ann", "rooted"))) == [""] * len(own) + ["ann", "rooted"]
