"""The YAML files under `specs/` that come with Vedette."""

from pathlib import Path
from typing import Any

import yaml

SPECS = Path(__file__).parents[1] / "specs"


def load_bundled(name: str) -> Any:
    """The content of `specs/NAME.yaml`."""
    return yaml.load((SPECS / f"{name}.yaml").read_bytes(), yaml.CSafeLoader)
