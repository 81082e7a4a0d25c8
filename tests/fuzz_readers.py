"""Fuzzes the readers. Needs atheris: python -m tests.fuzz_readers CORPUS_FOLDER -max_total_time=300"""

import io
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["feature_spec"]):
    from feature_spec.decoding.files import read_file
    from feature_spec.table import ProcessTable
    from tests.support.other_shapes import FORMATS, WINDOWS_FORMATS
    from tests.support.pipeline import decode
    from tests.support.stories import Story

    SEEDS = {name: write(Story(windows=name in WINDOWS_FORMATS).encrypt(1).events) for name, write in FORMATS.items()}
    # Readers are imported on first use, and only what is imported here is instrumented.
    for seed in SEEDS.values():
        decode(seed)


def read(data):
    table = ProcessTable(["ransomware", "intrusion", "provenance"])
    for _, batch in read_file(io.BytesIO(data)):
        assert "reader_fault" not in batch.rejected, batch.explanations
        table.observe(batch.all_events())


if __name__ == "__main__":
    for name, seed in SEEDS.items():
        Path(sys.argv[1], name).write_bytes(seed)
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
