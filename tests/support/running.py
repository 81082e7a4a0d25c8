"""Real parts on loopback: the commands, the daemon and Mosquitto."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import closing, suppress
from pathlib import Path

import msgspec
import paho.mqtt.client as paho
import yaml

from agent.health import read_status
from agent.store.database import Database
from agent.triage.cases.findings import current_findings
from tests.support.in_process import run_in_process

BIN = Path(sys.executable).parent
CHECKOUT = Path(__file__).parents[2]
# How many seconds any wait may take. Only a test that fails comes near it, however busy the machine is.
PATIENCE = 180


def command(*arguments, expect=0, program="vedette", **options):
    """A command, called in this process. Where the process is the point, use `installed`."""
    return _checked(run_in_process(program, [*map(str, arguments)], **options), expect)


def installed(*arguments, expect=0, program="vedette", **options):
    """A command as a process of its own: for a terminal, a daemon, workers, or a fresh interpreter."""
    is_text = isinstance(options.get("input", ""), str)
    done = subprocess.run([BIN / program, *map(str, arguments)], capture_output=True, text=is_text, **options)
    return _checked(done, expect)


def _checked(done, status):
    assert done.returncode == status, done.stderr
    assert "Traceback" not in str(done.stderr)
    return done


def train(*arguments, **options):
    return command(*arguments, program="vedette-train", **options)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def wait_for(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def free_port():
    """It lies below those that the kernel hands out, so no connection takes it while its server starts."""
    while True:
        port = random.SystemRandom().randrange(12_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def get(port, path):
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}") as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


class Process:
    process = None

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
        return self.process and self.process.wait(PATIENCE)

    def kill(self):
        self.stop(signal.SIGKILL)


class Mosquitto(Process):
    def __init__(self, folder, settings="allow_anonymous true\nmax_queued_messages 2000000000\npersistence true"):
        self.folder, self.port, self.clients = folder, free_port(), []
        folder.mkdir(exist_ok=True)
        self.url, self.ca_file = f"mqtt://127.0.0.1:{self.port}", None
        self.configure(settings)

    def configure(self, settings):
        user = "user root\n" if os.geteuid() == 0 else ""
        head = f"{user}persistence_location {self.folder}/\nset_tcp_nodelay true\nlistener {self.port} 127.0.0.1\n"
        (self.folder / "mosquitto.conf").write_text(f"{head}{settings}\n")

    def start(self):
        program = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
        self.process = subprocess.Popen([program, "-c", self.folder / "mosquitto.conf"], stderr=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port))
        return self

    def client(self, *topics, user=None):
        self.clients.append(Client(self.port, topics, user, f"test-{len(self.clients)}", self.ca_file))
        return self.clients[-1]

    def close(self):
        for client in self.clients:
            client.close()
        self.stop()


class Client:
    """It keeps its session, so it misses nothing while the broker restarts. A user's password is their name."""

    def __init__(self, port, topics, user, name, ca_file=None):
        self.messages, self.refusals = [], []
        self.paho = paho.Client(paho.CallbackAPIVersion.VERSION2, name, protocol=paho.MQTTv5)
        if user:
            self.paho.username_pw_set(user, user)
        if ca_file:
            self.paho.tls_set(ca_file)
        ready = threading.Event()
        self.paho.on_message = lambda client, data, message: self.messages.append(message)
        self.paho.on_publish = lambda client, data, number, reason, rest: (
            reason.is_failure and self.refusals.append(str(reason))
        )
        self.paho.on_connect = lambda *_: (
            self.paho.subscribe([(topic, 1) for topic in topics]) if topics else ready.set()
        )
        self.paho.on_subscribe = lambda *_: ready.set()
        self.paho.reconnect_delay_set(1, 1)
        properties = paho.Properties(paho.PacketTypes.CONNECT)
        properties.SessionExpiryInterval = 3600
        self.paho.connect("127.0.0.1", port, keepalive=PATIENCE, clean_start=False, properties=properties)
        self.paho.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.paho.loop_start()
        assert ready.wait(PATIENCE)

    def publish(self, topic, *payloads, retain=False):
        for sent in [self.paho.publish(topic, payload, 1, retain) for payload in payloads]:
            sent.wait_for_publish(PATIENCE)
            assert sent.is_published()

    def on(self, prefix):
        return [json.loads(message.payload) for message in list(self.messages) if message.topic.startswith(prefix)]

    def latest(self, prefix):
        """Empty until a message has come."""
        return next(reversed(self.on(prefix)), {})

    def close(self):
        self.paho.disconnect()
        self.paho.loop_stop()


class Agent(Process):
    """`vedette run` on a folder of its own."""

    def __init__(self, folder, **config):
        self.inbox, self.state, self.config_file, self.log_file = (
            folder / name for name in ("inbox", "state", "config.yaml", "log")
        )
        self.inbox.mkdir(parents=True)
        self.program = [BIN / "vedette"]
        self.configure(**config)

    def configure(self, **config):
        self.config = {"state": str(self.state), "watch": [str(self.inbox)], **config}
        self.config_file.write_text(yaml.safe_dump(self.config))

    def with_limits(self, limits):
        """The daemon runs with these time limits, by their full names, so that a slow machine does not trip them."""
        self.program = [sys.executable, Path(__file__).with_name("with_limits.py"), json.dumps(limits)]
        return self

    def launch(self, **options):
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen([*self.program, "run", "--config", self.config_file], stderr=log, **options)
        return self

    def start(self, connected=True, **options):
        """With a broker, waits until the agent has subscribed."""
        sign = "connected to the broker" if connected and "broker" in self.config else "running; reading"
        before = self.log.count(sign)
        self.launch(**options)
        wait_for(lambda: self.log.count(sign) > before or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    @property
    def log(self):
        return self.log_file.read_text() if self.log_file.exists() else ""

    def _ask(self, question):
        with closing(Database(self.state, create=False)) as database:
            return question(database)

    @property
    def status(self):
        return msgspec.to_builtins(self._ask(read_status))

    @property
    def findings(self):
        return self._ask(lambda database: list(current_findings(database)))

    @property
    def journal(self):
        """Its whole lines. It is written just after the database, so wait for what it should hold."""
        path = self.state / "findings.jsonl"
        return json_lines(path.read_bytes().rpartition(b"\n")[0]) if path.exists() else []

    def wait_for_events(self, count, seconds=PATIENCE):
        wait_for(lambda: self.status["events"] >= count, seconds)
        assert self.status["events"] == count

    def command(self, *arguments, **options):
        return command(*arguments, "--state", self.state, **options)
