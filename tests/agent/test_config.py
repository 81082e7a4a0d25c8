import pytest

from agent.config import load_config
from agent.mqtt.connection import client_options
from feature_spec.errors import InputError

GOOD = "watch:\n  - données\nbroker:\n  url: mqtts://broker.example\nqueue:\n  daily_budget: 7\n"


def load(tmp_path, text):
    (tmp_path / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(tmp_path / "config.yaml")


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.encode("utf-16"),
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16-be"),
        GOOD.replace("\n", "\r\n"),
        GOOD.replace("daily_budget: 7", 'Daily-Budget: "7"').replace("watch", "WATCH"),
        GOOD + "limits:\n",
    ],
)
def test_a_config_as_people_save_it(tmp_path, saved):
    config = load(tmp_path, saved)
    assert (config.folders, config.queue.daily_budget, config.mqtt.url) == (
        [tmp_path / "données"],
        7,
        "mqtts://broker.example",
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("wach: a", "unknown field `wach`"),
        ("queue: {cap: many}", "`queue.cap`"),
        ("queue: {cap: 0}", "`queue.cap`"),
        ("broker: broker.example", "`broker`"),
        ("broker: {url: 'mqtt://ann:secret@a.example'}", "must not hold a password"),
        ("broker: {url: 'mqtt://a.example', username: a, password_file: p}", "clear text"),
        ("suppressions: [{image: a.exe, reason: x}]", "`expires`"),
        ("suppressions: [{image: '*', reason: x, expires: 2030-01-01}]", "match everything"),
        ("suppressions: [{image: a, reason: x, expires: 01/02/2030}]", "ambiguous"),
        ("watch: a\nwatch: b", "given twice"),
        ("watch: [a\n", "line 2"),
        ("a: &a [x]\nb: [*a, *a]", "alias"),
        ("watch: " + "[" * 100_000, "nest"),
        ("fleet: {role: member}", "needs a `broker`"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_names_the_key_or_the_line(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        load(tmp_path, text)


def test_a_systemd_credential_is_the_password_but_never_in_clear_text(tmp_path, monkeypatch):
    (tmp_path / "mqtt-password").write_text("secret\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert client_options(load(tmp_path, "broker: mqtt://ann@127.0.0.1").mqtt)["password"] == b"secret"
    with pytest.raises(InputError, match="clear text"):
        client_options(load(tmp_path, "broker: mqtt://ann@broker.example").mqtt)
