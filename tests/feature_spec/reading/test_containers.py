"""An archive that is not whole says so, wherever it was cut."""

import gzip
import io
import tarfile

import pytest

from tests.support.pipeline import decode
from tests.support.stories import Story

LOGS = [Story(host).run("whoami").lines() for host in ("one", "two")]


def archive():
    """Its bytes, where its second member begins, and where its closing blocks do."""
    file, ends = io.BytesIO(), []
    with tarfile.open(fileobj=file, mode="w") as tar:
        for number, log in enumerate(LOGS):
            entry = tarfile.TarInfo(f"{number}.jsonl")
            entry.size = len(log)
            tar.addfile(entry, io.BytesIO(log))
            ends.append(file.tell())
    return file.getvalue(), *ends


WHOLE, SECOND, END = archive()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("data", "hosts", "rejected"),
    [
        (WHOLE, {"one", "two"}, {}),
        (WHOLE[: END + 512], {"one", "two"}, {}),
        (WHOLE[:END], {"one", "two"}, {"truncated": 1}),
        (WHOLE[:SECOND], {"one"}, {"truncated": 1}),
        (WHOLE[: SECOND + 100], {"one"}, {"truncated": 1}),
        (WHOLE[:SECOND] + bytes(1 << 20), {"one"}, {"truncated": 1}),
        (WHOLE[:SECOND] + b"?" * 512 + WHOLE[SECOND + 512 :], {"one"}, {"truncated": 1}),
    ],
    ids=["whole", "one closing block", "none", "at a header", "in a header", "room not filled", "a damaged header"],
)
def test_a_tar_gives_its_whole_members_and_names_a_missing_end(pack, data, hosts, rejected):
    found = decode(pack(data))
    assert ({event.host for event in found.events}, found.rejected) == (hosts, rejected)
