import os
import shutil
import signal
import socket

import pytest

from agent.detection.decision import Thresholds
from agent.models.files import SHIPPED, WEIGHTS, load_model, save_model
from tests.support.faults import run_with_kills
from tests.support.running import PATIENCE, free_port, get, installed, wait_for
from tests.support.stories import Story


@pytest.mark.slow
def test_kills_rotations_and_a_broker_restart_change_neither_counts_nor_findings(tmp_path):
    calm, stormy = (
        run_with_kills(tmp_path / str(kill), rounds=6, seed=1, kill=kill, rotate_every=2) for kill in (False, True)
    )
    sent, counted, findings, journal, delivered = calm
    assert (counted, len(findings), delivered) == (sent, 24, set(journal))
    assert stormy == calm


def test_a_second_daemon_is_refused(new_agent):
    agent = new_agent().start()
    assert "already using" in installed("run", "--config", agent.config_file, expect=1).stderr
    assert agent.status["running"]


def test_sigterm_drains(new_agent):
    agent = new_agent().with_limits({"agent.daemon.service.DRAIN_SECONDS": PATIENCE}).start()
    whole = agent.inbox.with_name("a.jsonl")
    whole.write_bytes(Story().chatter(50_000).dump_hashes().lines())
    whole.rename(agent.inbox / "a.jsonl")
    wait_for(lambda: agent.status["events"])
    assert agent.stop() == 0
    assert (agent.status["events"], agent.status["running"], len(agent.journal)) == (50_003, False, 1)


def test_sighup_takes_a_good_config_and_keeps_the_old_one_over_a_bad(new_agent, tmp_path):
    agent = new_agent().start()
    agent.configure(queue={"cap": "many"})
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "`queue.cap`" in agent.log)
    (agent.inbox / "a.jsonl").write_bytes(Story("a").dump_hashes().lines())
    wait_for(lambda: agent.findings)
    (tmp_path / "second").mkdir()
    (tmp_path / "second" / "b.jsonl").write_bytes(Story("b").dump_hashes().lines())
    agent.configure(
        watch=str(tmp_path / "second"), suppressions=[{"host": "a", "reason": "a drill", "expires": "2999-01-01"}]
    )
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: [finding["device"]["hostname"] for finding in agent.findings] == ["b"])


def test_systemd_hears_of_readiness_progress_and_stopping(new_agent, tmp_path_factory):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        path = str(tmp_path_factory.mktemp("n") / "notify")
        listener.bind(path)
        listener.settimeout(PATIENCE)
        agent = new_agent().start(env=os.environ | {"NOTIFY_SOCKET": path, "JOURNAL_STREAM": "1:1"})
        assert listener.recv(999) == b"READY=1"
        assert listener.recv(999).startswith(b"WATCHDOG=1")
        agent.process.terminate()
        wait_for(lambda: listener.recv(999) == b"STOPPING=1")
        assert agent.process.wait(PATIENCE) == 0
    assert agent.log.startswith("<6>running")


def test_metrics_show_depths_and_losses(new_agent):
    port = free_port()
    agent = new_agent(metrics_port=port).start()
    (agent.inbox / "a.jsonl").write_bytes(Story().doubtful().lines() + b"junk\n")
    wanted = {
        "vedette_events_total 1.0",
        'vedette_rejected_total{kind="broken_record"} 1.0',
        "vedette_queue_depth 1.0",
        "vedette_history_days 1.0",
        "vedette_outbox_depth 0.0",
        "vedette_lag_bytes 0.0",
    }
    wait_for(lambda: wanted <= set(get(port, "/metrics")[1].splitlines()))
    assert "a.jsonl: line 2: not valid JSON" in agent.log


@pytest.fixture
def deaf_model(tmp_path):
    model = load_model(SHIPPED / "intrusion")
    model.manifest.thresholds = Thresholds(alert=1.0)
    save_model(model, tmp_path / "deaf")
    return tmp_path / "deaf", model.manifest.version


def test_a_model_is_taken_up_and_rolled_back_without_a_restart(new_agent, deaf_model):
    agent, (folder, version) = new_agent().start(), deaf_model
    agent.command("models", "install", folder, "--force")
    wait_for(lambda: agent.status["models"].get("intrusion") == version)
    (agent.inbox / "a.jsonl").write_bytes(Story("a").dump_hashes().lines())
    agent.wait_for_events(2)
    agent.command("models", "rollback")
    wait_for(lambda: agent.status["models"]["intrusion"] != version)
    (agent.inbox / "b.jsonl").write_bytes(Story("b").dump_hashes().lines())
    assert [finding["device"]["hostname"] for finding in wait_for(lambda: agent.findings)] == ["b"]
    assert "nothing to roll back" in agent.command("models", "rollback", expect=1).stderr


def test_a_damaged_model_is_refused_and_the_one_before_runs(new_agent, deaf_model, tmp_path):
    agent, (folder, version) = new_agent(), deaf_model
    broken = shutil.copytree(folder, tmp_path / "broken")
    (broken / WEIGHTS).write_bytes(b"junk")
    assert "damaged" in agent.command("models", "install", broken, expect=1).stderr
    agent.command("models", "install", folder, "--force")
    (agent.state / "models" / version / WEIGHTS).write_bytes(b"junk")
    (agent.inbox / "a.jsonl").write_bytes(Story().dump_hashes().lines())
    agent.start()
    wait_for(lambda: agent.findings and "damaged" in str(agent.status["problems"]))
