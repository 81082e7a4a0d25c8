"""`with_limits.py JSON ARGUMENT...` is `vedette ARGUMENT...`, with the constants that JSON names set anew."""

import json
import sys
from importlib import import_module
from importlib.metadata import entry_points

if __name__ == "__main__":
    for full_name, value in json.loads(sys.argv.pop(1)).items():
        module, _, name = full_name.rpartition(".")
        assert hasattr(import_module(module), name), full_name
        setattr(import_module(module), name, value)
    entry_points(group="console_scripts")["vedette"].load()()
