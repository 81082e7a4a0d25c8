"""Fuzzes the readers. Needs atheris: python -m tests.fuzz_readers CORPUS_FOLDER -max_total_time=300"""

import io
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["feature_spec"]):
    from feature_spec.formats.reading import read_file
    from feature_spec.table import ProcessTable
    from tests.support.other_shapes import FORMATS, WINDOWS_FORMATS
    from tests.support.stories import Story


def read(data):
    table = ProcessTable(["ransomware", "intrusion", "provenance"])
    for _, batch in read_file(io.BytesIO(data)):
        table.observe(batch.all_events())


if __name__ == "__main__":
    for name, write in FORMATS.items():
        Path(sys.argv[1], name).write_bytes(write(Story(windows=name in WINDOWS_FORMATS).encrypt(1).events))
        read(Path(sys.argv[1], name).read_bytes())
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
