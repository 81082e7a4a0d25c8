import json
import signal
import subprocess
import sys
from contextlib import closing

from tests.support.certificates import certificate
from tests.support.other_shapes import anyrun_report
from tests.support.running import free_port, get, wait_for
from tests.support.sandboxes import KEY, StandIn
from tests.support.stories import Story


def test_from_a_key_to_a_verdict_on_mqtt_through_a_wrong_key_a_reload_and_a_kill(broker, new_agent, tmp_path):
    certificate(tmp_path, "api", certificate(tmp_path, "ca"))
    with closing(StandIn("anyrun", tls=tmp_path / "api")) as service:
        attack, key_file, port = service.add(age=3600), tmp_path / "anyrun.key", free_port()
        report = anyrun_report(Story().encrypt().events, attack.id)
        report["analysis"]["scores"] = {"verdict": {"threatLevel": 0}}
        attack.body = json.dumps({"error": False, "data": report}).encode()
        key_file.write_text("an-old-key\n")
        entry = {"kind": "anyrun", "url": service.url, "key_file": str(key_file), "ca_file": str(tmp_path / "ca.pem")}
        sandboxes = [entry | {"requests_per_minute": 600}]
        agent = new_agent(watch=[], broker=broker.start().url, sandboxes=sandboxes, metrics_port=port)
        oncall = broker.client("vedette/verdicts/#")
        agent.start()
        wait_for(lambda: any("refuses the key" in problem for problem in agent.status["problems"]))
        assert "has not answered yet" in " ".join(agent.command("status").stdout.split())

        key_file.write_text(f"{KEY}\n")
        agent.process.send_signal(signal.SIGHUP)
        (verdict,) = wait_for(lambda: oncall.on("vedette/verdicts"))
        assert (verdict["verdict"], verdict["sandbox_task"]) == ("alert", attack.id)
        assert verdict["source"] == f"{service.url}/v1/analysis/{attack.id}"
        wait_for(lambda: not agent.status["problems"])
        assert f'vedette_sandbox_waiting{{sandbox="{service.url}"}} 0.0' in get(port, "/metrics")[1]

        agent.kill()
        later = service.add()
        agent.start()
        wait_for(lambda: oncall.on(f"vedette/verdicts/{later.id}"))
        assert (len(service.asked_for(attack)), agent.status["reports"], agent.stop()) == (1, 2, 0)
    kept = b"".join(path.read_bytes() for path in agent.state.rglob("*") if path.is_file()) + agent.log.encode()
    assert [key for key in (KEY, "an-old-key") if key.encode() in kept] == []


def test_a_daemon_without_sandboxes_loads_no_http_client():
    code = "import sys, agent.daemon.service; sys.exit('urllib3' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
