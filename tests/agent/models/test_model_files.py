import json
import shutil

import pytest

from agent.models.files import MANIFEST, SHIPPED, WEIGHTS, load_model, require_runnable
from feature_spec.errors import InputError
from feature_spec.spec import load_spec


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "ransomware", tmp_path / "model")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 4}, "model format 4"),
        ({"features": ["files_created"]}, "damaged"),
        ({"version": "../../elsewhere"}, "plain name"),
        ({"thresholds": {"alert": 7}}, "out of range"),
        ({"spec": ""}, "no feature spec"),
        ({"spec": "intrusion"}, "lacks"),
    ],
)
def test_a_wrong_manifest_is_refused_with_its_cause(folder, change, words):
    (folder / MANIFEST).write_text(json.dumps(json.loads((folder / MANIFEST).read_text()) | change))
    with pytest.raises(InputError, match=words):
        require_runnable(load_model(folder))


def test_one_changed_byte_of_the_weights_is_noticed(folder):
    data = bytearray((folder / WEIGHTS).read_bytes())
    data[-5] ^= 1
    (folder / WEIGHTS).write_bytes(data)
    with pytest.raises(InputError, match="checksum"):
        load_model(folder)


@pytest.mark.parametrize("name", ["intrusion", "ransomware"])
def test_a_shipped_model_has_a_column_for_every_strong_sign(name):
    assert load_spec(name).strong_features <= set(load_model(SHIPPED / name).manifest.features)
