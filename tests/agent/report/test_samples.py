"""A sample's report speaks of a sample."""

import re

import pytest

from tests.support.running import command
from tests.support.runs import SHA256, harmless, implant
from tests.support.stories import Story


def report_on(tmp_path, ending, *contents):
    for number, content in enumerate(contents):
        (tmp_path / f"{number}.json").write_bytes(content)
    command("replay", *sorted(tmp_path.glob("*.json")), "--report", tmp_path / f"report.{ending}")
    text = (tmp_path / f"report.{ending}").read_text()
    return re.sub(r"<style>.*</style>|<[^>]*>", " ", text, flags=re.DOTALL)


@pytest.mark.parametrize("ending", ["html", "md"])
def test_it_names_no_host_or_owner_and_lists_only_what_is_safe_to_block(tmp_path, ending):
    run = implant()
    run.processes[1].request("api.ipify.org", "/")
    text = report_on(tmp_path, ending, run.bytes())
    assert not re.search(r"\b(hosts?|owner)\b", text, re.IGNORECASE)
    assert "1 sample acted as malware in a sandbox." in text and SHA256 in text
    to_block, _, withheld = text.partition("To block or hunt for")[2].partition("Not safe to block")
    assert ("vq7-once" in to_block, "ipify" in to_block, "ipify" in withheld) == (True, False, True)


def test_beside_a_host_each_is_counted_and_advised_on_apart(tmp_path):
    text = report_on(tmp_path, "md", implant().bytes(), Story().dump_hashes().lines())
    assert "Vedette found 1 incident on 1 host: 1 critical. 1 sample acted as malware in a sandbox." in text
    assert "used on these hosts" in text and "remove the accounts" not in text


def test_quiet_samples_are_counted(tmp_path):
    assert "It judged 1 sample: 1 quiet." in report_on(tmp_path, "md", harmless(1).bytes())
