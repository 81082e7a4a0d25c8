"""The configuration file. docs/configuration.md describes each key."""

import ipaddress
import os
import re
import socket
import time
from pathlib import Path
from typing import Annotated, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec

from agent.patterns import PATTERNS, narrows_hosts, narrows_programs
from agent.severity import parse_severity
from feature_spec.errors import InputError
from feature_spec.sign import LEVELS
from feature_spec.table import MAX_PROCESSES
from feature_spec.text.user_files import read_yaml

Positive = Annotated[int, msgspec.Meta(gt=0)]
SYSTEM_STATE = Path("/var/lib/vedette")
OFF = "off"
ANYRUN_URL = "https://api.any.run"


class Address(NamedTuple):
    """The parts of a broker's URL."""

    host: str
    port: int
    tls: bool
    username: str

    @property
    def is_loopback(self) -> bool:
        """Whether the broker is on this machine."""
        return is_loopback(self.host)


def is_loopback(host: str) -> bool:
    """Whether a host is this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def parse_broker_url(url: str) -> Address:
    """The URL's parts, or a ValueError that says what it should look like."""
    expected = "must look like mqtt://HOST:PORT or mqtts://HOST:PORT"
    try:
        parts = urlsplit(url.strip())
        port = parts.port
        (parts.hostname or "").encode("idna")
    except ValueError as error:
        raise ValueError(f"the broker's URL {expected}") from error
    if parts.password:
        raise ValueError("the broker's URL must not hold a password; put it in a file and set broker.password_file")
    if parts.scheme not in ("mqtt", "mqtts") or not parts.hostname:
        raise ValueError(f"the broker's URL {expected}")
    tls = parts.scheme == "mqtts"
    return Address(parts.hostname, port or (8883 if tls else 1883), tls, unquote(parts.username or ""))


class Section(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """A part of the file. A key that it does not know is an error."""


class Shard(Section):
    """This agent's share of the hosts. MQTT's shared subscriptions would split one process's events between agents."""

    index: Annotated[int, msgspec.Meta(ge=0)]
    of: Positive

    def __post_init__(self) -> None:
        if self.index >= self.of:
            raise ValueError("`index` counts from 0 and must be below `of`")


class Broker(Section):
    """The `broker` section."""

    url: str
    username: str = ""
    password_file: str = ""
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""
    # Whose events to read. By default an agent reads every host's, and a central Vedette reads none.
    hosts: list[str] | None = None
    shard: Shard | None = None

    def __post_init__(self) -> None:
        address = parse_broker_url(self.url)
        if self.password_file and not (self.username or address.username):
            raise ValueError("`password_file` needs a `username`")
        if self.password_file and not address.tls and not address.is_loopback:
            raise ValueError("`password_file` with mqtt:// would send the password in clear text; use mqtts://")
        if (self.ca_file or self.cert_file) and not address.tls:
            raise ValueError("`ca_file` and `cert_file` need an mqtts:// `url`")


class Sandbox(Section):
    """An entry of `sandboxes`. No message quotes its `url`, in which a secret may have been put."""

    kind: str
    url: str = ""
    key_file: str = ""
    ca_file: str = ""
    requests_per_minute: Annotated[float, msgspec.Meta(ge=0.1)] | None = None
    # How far back the first pull goes.
    days: Annotated[float, msgspec.Meta(ge=0, le=3650)] = 7
    team: bool = False

    def __post_init__(self) -> None:
        self.kind = re.sub(r"[ ._-]|v?2$", "", self.kind.lower())
        if self.kind not in ("anyrun", "cape", "cuckoo"):
            raise ValueError("`kind` must be anyrun, cape or cuckoo")
        if self.kind == "anyrun" and not self.key_file:
            raise ValueError("ANY.RUN needs a `key_file`")
        if self.team and self.kind != "anyrun":
            raise ValueError("only ANY.RUN has `team`")
        self.url = _api_root(self.url or (ANYRUN_URL if self.kind == "anyrun" else ""))
        address = urlsplit(self.url)
        if address.scheme == "http" and self.key_file and not is_loopback(address.hostname or ""):
            raise ValueError("`key_file` with http:// would send the key in clear text; use https://")
        if address.scheme == "http" and self.ca_file:
            raise ValueError("`ca_file` needs an https:// `url`")

    @property
    def rate(self) -> float:
        """Requests a minute. With tokens on, CAPE allows five unless it is told otherwise."""
        return self.requests_per_minute or (5 if self.kind == "cape" and self.key_file else 30)


def _api_root(url: str) -> str:
    """A sandbox's URL in one spelling, without the part that each request adds."""
    expected = "`url` must look like https://HOST or http://HOST:PORT, with no login or query"
    try:
        parts = urlsplit(url.strip())
        is_sound = parts.scheme in ("http", "https") and (parts.hostname or "").encode("idna") and parts.port != 0
    except ValueError:
        raise ValueError(expected) from None
    if not is_sound or parts.query or re.search(r"[^!-~]|@", parts.netloc + parts.path):
        raise ValueError(expected)
    return f"{parts.scheme}://{parts.netloc.lower()}{re.sub(r'(/v1|/apiv2)?/*$', '', parts.path)}"


class SuppressionRule(Section):
    """A suppression as a user states it."""

    reason: str
    expires: object
    host: str = ""
    image: str = ""
    parent: str = ""
    command: str = ""
    rule: str = ""
    account: str = ""

    def __post_init__(self) -> None:
        programs = (self.image.strip(), self.parent.strip(), self.command.strip())
        if not any(map(narrows_hosts, (self.host, self.rule, self.account))) and not any(
            map(narrows_programs, programs)
        ):
            raise ValueError(
                "this suppression would match everything; "
                "give a `rule`, `account`, `host`, `image`, `parent` or `command` pattern that names something"
            )
        if not self.reason.strip():
            raise ValueError("a suppression needs a `reason`")
        self.expiry_time()

    def require_in_future(self) -> None:
        """A file may hold a suppression that has run out, but nobody means to add one."""
        if self.expiry_time() < time.time():
            raise ValueError("`expires` is in the past")

    def expiry_time(self) -> float:
        """When it ends, in seconds since 1970."""
        from feature_spec.reading.batch import BadRecord
        from feature_spec.reading.values import parse_time

        text = str(self.expires).strip()
        try:
            # A date alone lasts through that day.
            return parse_time(text if ":" in text else f"{text} 23:59:59")
        except BadRecord as error:
            raise ValueError(f"`expires` must be a date such as 2030-01-31: {error}") from error


class RulesPath(Section):
    """An entry of `rules` that says more than its path."""

    path: str
    always_alert: bool = False


class Tuning(Section):
    """Turns the rule with this id or title off, or gives it another level."""

    rule: str
    # YAML reads a bare `off` as false.
    level: str | bool
    reason: str = ""
    author: str = ""

    def __post_init__(self) -> None:
        self.rule, self.level = self.rule.strip(), OFF if self.level is False else str(self.level).strip().lower()
        if not self.rule:
            raise ValueError("a tuning needs a `rule`: its id or title")
        if self.level not in (OFF, *LEVELS):
            raise ValueError(f"`level` must be one of {', '.join((OFF, *LEVELS))}")
        if max(len(self.rule), len(self.reason)) > 2000:
            raise ValueError("a tuning's `rule` and `reason` may have 2,000 characters each")


class NotifyTarget(Section):
    """An entry of `notify`. Its URL is a secret, so no message may quote it."""

    url: str = ""
    url_file: str = ""
    severity: str = ""
    name: str = ""
    send: Literal["notices", "verdicts"] = "notices"
    authorization_file: str = ""

    def __post_init__(self) -> None:
        if bool(self.url) == bool(self.url_file):
            raise ValueError("a notify target needs either `url` or `url_file`")
        if self.authorization_file and self.send != "verdicts":
            raise ValueError("`authorization_file` needs `send: verdicts`")
        self.severity = self.severity or ("informational" if self.send == "verdicts" else "high")
        parse_severity(self.severity)


class Queue(Section):
    """The `queue` section."""

    daily_budget: Positive = 50
    cap: Positive = 2000


class Limits(Section):
    """The `limits` section."""

    processes: Annotated[int, msgspec.Meta(ge=100)] = MAX_PROCESSES
    past_processes: Positive = 100_000
    retention_days: Positive = 90
    findings: Positive = 500_000
    findings_files: Positive = 20
    model_versions: Positive = 20


class Fleet(Section):
    """The `fleet` section."""

    role: Literal["alone", "member", "central"] = "alone"
    trusted_keys: list[str] = []
    signing_key_file: str = ""

    def __post_init__(self) -> None:
        if self.role == "central" and not self.signing_key_file:
            raise ValueError("`role: central` needs a `signing_key_file`; make one with `vedette fleet keygen`")


class Config(Section):
    """The whole file."""

    name: str = msgspec.field(default_factory=socket.gethostname)
    state: str = ""
    watch: list[str] | str = []
    sandboxes: list[Sandbox] = []
    rules: list[str | RulesPath] | str = []
    tuning: list[Tuning] = []
    broker: Broker | str | None = None
    notify: list[str | NotifyTarget] | str | NotifyTarget = []
    allow_list: list[str] | str = []
    metrics_port: Annotated[int, msgspec.Meta(gt=0, lt=65536)] | None = None
    queue: Queue = msgspec.field(default_factory=Queue)
    limits: Limits = msgspec.field(default_factory=Limits)
    false_alarm_budget: Annotated[float, msgspec.Meta(ge=0, le=0.1)] | None = None
    # Under 2, the reward would lower every score by more than the base model is trusted, and hardly any would alert.
    miss_cost: Annotated[float, msgspec.Meta(ge=2, le=100)] | None = None
    suppressions: list[SuppressionRule] = []
    fleet: Fleet = msgspec.field(default_factory=Fleet)

    def __post_init__(self) -> None:
        if len({sandbox.url for sandbox in self.sandboxes}) < len(self.sandboxes):
            raise ValueError("two entries of `sandboxes` have the same `url`")
        if isinstance(self.broker, str):
            try:
                self.broker = Broker(url=self.broker)
            except ValueError as error:
                raise ValueError(f"{error} - at `broker`") from error

    @property
    def folders(self) -> list[Path]:
        """The watched folders and patterns."""
        return [Path(folder) for folder in ([self.watch] if isinstance(self.watch, str) else self.watch)]

    @property
    def rule_paths(self) -> list[RulesPath]:
        """The files, folders and archives that hold rules."""
        given: list[str | RulesPath] = [self.rules] if isinstance(self.rules, str) else self.rules
        return [RulesPath(path=one) if isinstance(one, str) else one for one in given]

    @property
    def allow_lists(self) -> list[Path]:
        """The files that name what must never be blocked."""
        given = [self.allow_list] if isinstance(self.allow_list, str) else self.allow_list
        return [Path(file) for file in given if file]

    @property
    def notify_targets(self) -> list[NotifyTarget]:
        """Where people and programs are told."""
        given = self.notify if isinstance(self.notify, list) else [self.notify]
        return [NotifyTarget(url=one) if isinstance(one, str) else one for one in given if one]

    @property
    def mqtt(self) -> Broker | None:
        """The broker, if there is one."""
        return self.broker if isinstance(self.broker, Broker) else None


def load_config(
    path: Path | None,
    watch: list[Path] | None = None,
    state: Path | None = None,
    broker: str | None = None,
    rules: list[Path] | None = None,
) -> Config:
    """The file, if any, with the command line's options over it. Paths in the file are relative to the file."""
    config = read_yaml(path, Config, narrowing=PATTERNS) if path else Config()

    def beside_file(text: str) -> str:
        return str(path.parent / os.path.expandvars(os.path.expanduser(text))) if path and text else text  # noqa: PTH111

    config.watch = [str(folder) for folder in watch] if watch else [beside_file(str(one)) for one in config.folders]
    in_file = (msgspec.structs.replace(one, path=beside_file(one.path)) for one in config.rule_paths if one.path)
    config.rules = [str(one) for one in rules] if rules else list(in_file)
    config.state = str(state or beside_file(config.state) or default_state_folder())
    config.allow_list = [beside_file(str(file)) for file in config.allow_lists]
    config.fleet.signing_key_file = beside_file(config.fleet.signing_key_file)
    for target in config.notify_targets:
        target.url_file, target.authorization_file = map(beside_file, (target.url_file, target.authorization_file))
    for sandbox in config.sandboxes:
        sandbox.key_file, sandbox.ca_file = beside_file(sandbox.key_file), beside_file(sandbox.ca_file)
    if config.mqtt:
        for key in ("password_file", "ca_file", "cert_file", "key_file"):
            setattr(config.mqtt, key, beside_file(getattr(config.mqtt, key)))
    if broker:
        try:
            config.broker = msgspec.convert(msgspec.to_builtins(config.mqtt or {}) | {"url": broker}, Broker)
        except ValueError as error:
            raise InputError(str(error)) from error
    if config.fleet.role != "alone" and not config.mqtt:
        raise InputError(f"{path}: `fleet.role` needs a `broker`")
    return config


def default_state_folder() -> Path:
    """Where the state is when neither the config nor the command says."""
    if "VEDETTE_STATE" in os.environ:
        return Path(os.environ["VEDETTE_STATE"])
    if os.access(SYSTEM_STATE, os.W_OK):
        return SYSTEM_STATE
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "vedette"
