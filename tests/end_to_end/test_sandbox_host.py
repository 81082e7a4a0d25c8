import csv
import io
import json
import os

import stix2

from tests.support.running import command, json_lines, wait_for
from tests.support.runs import SHA256, Run, implant


def test_a_members_verdict_reaches_the_broker_and_the_central_vedette_whole(broker, new_agent, tmp_path):
    url, public_key = broker.start().url, command("fleet", "keygen", tmp_path / "key").stdout.strip()
    central = new_agent(
        name="central", broker=url, fleet={"role": "central", "signing_key_file": str(tmp_path / "key")}
    )
    member = new_agent(name="cape-1", broker=url, fleet={"role": "member", "trusted_keys": [public_key]})
    central.start()
    oncall, disputed = broker.client("vedette/verdicts/#"), Run(malscore=10)
    disputed.start().exit()
    (member.start().inbox / "report.json").write_bytes(disputed.bytes())
    (verdict,) = wait_for(lambda: oncall.on("vedette/verdicts"))
    assert (verdict["verdict"], verdict["processes"][0]["role"]) == ("unsure", "sample")
    assert wait_for(lambda: json_lines(central.command("reports", "--json").stdout)) == [verdict]

    (question,) = wait_for(lambda: json_lines(central.command("queue", "list", "--json").stdout))
    central.command("queue", "label", question["id"], "malicious", "--analyst", "ann")
    (revised,) = wait_for(lambda: oncall.on("vedette/verdicts")[1:])
    assert (revised["verdict"], revised["changed_by"][0]["by"]) == ("alert", "ann")


def test_reports_are_listed_shown_and_exported(tmp_path):
    state = tmp_path / "vedette"
    (tmp_path / "a.json").write_bytes(implant().bytes())
    (tmp_path / "b.json").write_text(json.dumps({"info": {"id": 9}, "debug": {"errors": ["No machine is free"]}}))
    assert "inconclusive" in command("replay", tmp_path / "a.json", tmp_path / "b.json", "--state", state).stdout

    def reports(*arguments, **options):
        return command("reports", *arguments, "--state", state, **options)

    assert "cuckoo-9" in command("reports", env=os.environ | {"XDG_STATE_HOME": str(tmp_path)}).stdout
    (row,) = csv.DictReader(io.StringIO(reports("--csv", "--verdict", "INCONCLUSIVE").stdout))
    assert row["reasons"].endswith("the sandbox says: No machine is free")
    assert all(text in reports("show", "cape-7").stdout for text in ("hollowed svchost.exe", "T1055.012", "vq7-once"))
    assert {row["verdict"] for row in csv.DictReader(io.StringIO(reports("export").stdout))} == {"alert"}
    assert "indicator" in {one.type for one in stix2.parse(reports("export", SHA256, "--stix").stdout).objects}
    assert "no report has" in reports("show", "absent", expect=1).stderr
    reports("--verdict", "bad", expect=2)
