import pytest

from tests.support.sandboxes import Pulling


@pytest.fixture
def pull(tmp_path, monkeypatch):
    """Makes a stand-in on loopback, and a puller whose `url` is the stand-in's."""
    made = []
    for name in ("https_proxy", "http_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)

    def make(kind="cape", **options):
        made.append(Pulling(tmp_path, monkeypatch, kind, **{"requests_per_minute": 30} | options))
        return made[-1]

    yield make
    for pulling in made:
        pulling.close()
