"""Where the public data is. docs/training.md says where each set is published."""

import os
from pathlib import Path

from feature_spec.errors import InputError


def data_folder() -> Path:
    """The folder of the public data."""
    folder = Path(os.environ.get("VEDETTE_DATA", "../shared/data"))
    if not (folder / "sysmon" / "radar").is_dir():
        raise InputError(
            f"the public recordings are not in {folder}: set VEDETTE_DATA (see docs/training.md), or name your own data"
        )
    return folder
