"""These only read a config. Nothing is called."""

import pytest
import yaml

from agent.config import load_config
from agent.daemon.checks import require_usable
from feature_spec.errors import InputError

LOCAL = "http://127.0.0.1:1"


def loaded(folder, *entries):
    (folder / "key").write_text("s3cret")
    (folder / "two-lines").write_text("s3cret\nX-Other: s3cret")
    (folder / "config.yaml").write_text(yaml.safe_dump({"state": "state", "sandboxes": list(entries)}))
    return load_config(folder / "config.yaml")


@pytest.mark.parametrize(
    ("entry", "wanted"),
    [
        ({"kind": "ANY.RUN", "key_file": "key"}, ("anyrun", "https://api.any.run", 30)),
        ({"kind": "CAPEv2", "url": "HTTP://Cape.example:8000/apiv2/"}, ("cape", "http://cape.example:8000", 30)),
        ({"kind": "cape", "url": "https://a.example/lab/", "key_file": "key"}, ("cape", "https://a.example/lab", 5)),
        ({"kind": "cuckoo", "url": "http://[::1]:1/v1", "key_file": "key"}, ("cuckoo", "http://[::1]:1", 30)),
        ({"kind": "cuckoo", "url": LOCAL, "requests_per_minute": "90"}, ("cuckoo", LOCAL, 90)),
    ],
)
def test_an_entry_as_people_write_it(tmp_path, entry, wanted):
    (sandbox,) = loaded(tmp_path, entry).sandboxes
    assert (sandbox.kind, sandbox.url, sandbox.rate, sandbox.days) == (*wanted, 7)
    assert sandbox.key_file in ("", str(tmp_path / "key"))


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"kind": "joe"}, "anyrun, cape or cuckoo"),
        ({"kind": "anyrun"}, "needs a `key_file`"),
        ({"url": ""}, "`url` must look like"),
        ({"url": "cape.example:8000"}, "`url` must look like"),
        ({"url": "https://ann:s3cret@cape.example"}, "no login"),
        ({"url": "https://cape.example?key=s3cret"}, "no login or query"),
        ({"url": "https://cape.example:s3cret"}, "`url` must look like"),
        ({"url": "http://cape.example", "key_file": "key"}, "clear text"),
        ({"url": "http://127.0.0.1.example", "key_file": "key"}, "clear text"),
        ({"ca_file": "key"}, "needs an https://"),
        ({"url": "https://127.0.0.1:1", "ca_file": "key"}, "`ca_file` cannot be loaded"),
        ({"key_file": "s3cret"}, "`key_file` cannot be read"),
        ({"key_file": "two-lines"}, "on one line"),
        ({"key": "s3cret"}, "unknown field `key`"),
        ({"requests_per_minute": 0}, "requests_per_minute"),
        ({"team": True}, "only ANY.RUN"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is(tmp_path, entry, said):
    with pytest.raises(InputError, match=said) as raised:
        require_usable(loaded(tmp_path, {"kind": "cape", "url": LOCAL} | entry))
    assert "s3cret" not in str(raised.value)


def test_one_sandbox_is_not_pulled_twice(tmp_path):
    with pytest.raises(InputError, match="the same `url`"):
        loaded(tmp_path, {"kind": "cape", "url": LOCAL}, {"kind": "cape", "url": f"{LOCAL}/apiv2"})
