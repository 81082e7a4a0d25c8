"""The one place that knows aiomqtt.

aiomqtt 2 acknowledges a message before we have seen it, and calls a refused publish a success. Both are put right
here through its paho client, which is why pyproject.toml holds the two packages to tested versions. So is the cost of
small messages, for each of which paho would make five system calls and build a table of properties.
"""

import asyncio
import logging
import os
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import aiomqtt
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties, VariableByteIntegers
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from agent.config import Broker, parse_broker_url
from feature_spec.day import DAY_SECONDS
from feature_spec.errors import InputError
from feature_spec.text.user_files import read_bytes

RECEIVE_MAXIMUM = 16_384
SESSION_SECONDS = 30 * DAY_SECONDS
PASSWORD_CREDENTIAL = "mqtt-password"
TOO_LARGE = "Packet too large"
NO_RETAINING = "Retain not supported"
# What the broker's reasons for turning us away mean for its owner.
_NEEDS = {
    "Unsupported protocol version": "Vedette needs MQTT 5, which Mosquitto has from version 1.6",
    "QoS not supported": "Vedette needs QoS 1; in Mosquitto, raise `max_qos`",
    "timed out": "if something answers at that port, check that it speaks MQTT 5, and whether it needs mqtts://",
}
# Mosquitto refuses a message over its `message_size_limit` with this code, which MQTT does not allow there.
_TOO_LARGE_CODE = 0x95
_PIECE_BYTES = 64 << 10
# An acknowledgement's type and length. The packet id follows.
_PUBACK = b"\x40\x02"

_quiet = logging.getLogger("vedette.aiomqtt")
_quiet.disabled = True


class BrokerError(InputError):
    """The broker cannot be reached, or refuses us."""


class Message(NamedTuple):
    """A message that has arrived, and is not yet acknowledged."""

    topic: str
    payload: bytes
    packet_id: int
    qos: int
    connection: "Connection"


def client_options(broker: Broker) -> dict[str, Any]:
    """Reads the password and certificates, so that a wrong path is found before anything connects."""
    address = parse_broker_url(broker.url)
    options: dict[str, Any] = {"hostname": address.host, "port": address.port}
    options["username"] = broker.username or address.username or None
    credential = Path(os.environ.get("CREDENTIALS_DIRECTORY", "/nonexistent"), PASSWORD_CREDENTIAL)
    if options["username"] and (broker.password_file or credential.exists()):
        if not address.tls and not address.is_loopback:
            raise InputError("a password is never sent in clear text beyond loopback; use an mqtts:// broker")
        options["password"] = read_bytes(Path(broker.password_file or credential)).rstrip(b"\r\n")
    if address.tls:
        try:
            options["tls_context"] = ssl.create_default_context(cafile=broker.ca_file or None)
            if broker.cert_file:
                options["tls_context"].load_cert_chain(broker.cert_file, broker.key_file or None, password=b"")
        except OSError as error:
            raise InputError(f"`broker.ca_file`, `cert_file` or `key_file` cannot be loaded: {error}") from error
    return options


class _ReadAhead:
    """Has a paho client read its socket in large pieces, and handle all the packets in a piece at once."""

    def __init__(self, paho: Any) -> None:
        self._receive, self._read_packet = paho._sock_recv, paho.loop_read
        paho._sock_recv, paho.loop_read = self._take, self._read_packets
        self._piece: bytes | None = None
        self._place = 0

    def _read_packets(self) -> int:
        """The socket is read only once, so that a flood leaves time for acknowledgements and pings."""
        self._piece, self._place = None, 0
        while not (failure := self._read_packet()) and self._piece and self._place < len(self._piece):
            pass
        return failure

    def _take(self, count: int) -> bytes:
        if self._piece is None:
            self._piece = self._receive(_PIECE_BYTES)
        elif self._place >= len(self._piece):
            raise BlockingIOError
        self._place += count
        return self._piece[self._place - count : self._place]


class Connection:
    """One connection, on which we acknowledge messages ourselves and hear of refused publishes."""

    def __init__(
        self, client: aiomqtt.Client, on_message: Callable[[Message], None], on_new_session: Callable[[], None]
    ) -> None:
        self._client, self._paho = client, client._client
        self._replies: dict[int, asyncio.Future[str]] = {}
        self._largest_packet, self.retains = 1 << 28, True
        self._paho.manual_ack_set(True)
        _ReadAhead(self._paho)
        connected = self._paho.on_connect

        def on_connect(paho: Any, data: Any, flags: Any, reason: Any, properties: Any) -> None:
            self._largest_packet = getattr(properties, "MaximumPacketSize", self._largest_packet)
            self.retains = bool(getattr(properties, "RetainAvailable", True))
            paho._max_inflight_messages = getattr(properties, "ReceiveMaximum", paho._max_inflight_messages)
            if not reason.is_failure and not flags.session_present:
                on_new_session()
            connected(paho, data, flags, reason, properties)  # type: ignore[misc,call-arg]

        def watch_if_open(sock: Any) -> None:
            if sock == self._paho.socket():
                loop.add_writer(sock, self._write)

        # aiomqtt defers this too, but then also watches a socket that has closed in between.
        loop = asyncio.get_running_loop()
        self._paho.on_socket_register_write = lambda paho, data, sock: loop.call_soon_threadsafe(watch_if_open, sock)  # type: ignore[assignment]
        self._paho.on_connect, self._paho.on_publish = on_connect, lambda *told: None
        self._forget_sent, self._paho._handle_pubackcomp = self._paho._handle_pubackcomp, self._take_reply  # type: ignore[method-assign]
        self._on_message, self._paho._handle_publish = on_message, self._take_message  # type: ignore[method-assign]

    def _take_message(self) -> MQTTErrorCode:
        """Pass over the message's properties. We use none, and paho spends most of its time on unpacking them."""
        flags, body = self._paho._in_packet["command"], self._paho._in_packet["packet"]
        qos, topic_end = flags >> 1 & 3, 2 + int.from_bytes(body[:2])
        id_end = topic_end + (2 if qos else 0)
        payload_start = id_end + sum(VariableByteIntegers.decode(body[id_end : id_end + 4]))
        topic, packet_id = body[2:topic_end].decode(), int.from_bytes(body[topic_end:id_end])
        self._on_message(Message(topic, bytes(body[payload_start:]), packet_id, qos, self))
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    def _take_reply(self, cmd: Literal["PUBACK", "PUBCOMP"]) -> MQTTErrorCode:
        """Keep the reason from paho, which would end the connection over one that it does not expect."""
        packet = self._paho._in_packet
        packet_id, code = packet["packet"][:2], int.from_bytes(packet["packet"][2:3])
        reply = self._replies.pop(int.from_bytes(packet_id), None)
        if reply is not None and not reply.done():
            reply.set_result(_reason_for(code))
        packet["packet"], packet["remaining_length"] = packet_id, 2
        return self._forget_sent(cmd)

    def _write(self) -> None:
        try:
            self._paho.loop_write()
        except Exception as error:
            if not self._client._disconnected.done():
                self._client._disconnected.set_exception(error)

    async def subscribe(self, topics: list[str], fresh_retained: bool = True) -> None:
        """Without `fresh_retained`, a retained message comes only the first time that the session subscribes."""
        options = SubscribeOptions(qos=1, retainHandling=0 if fresh_retained else 1)
        codes = await self._client.subscribe([(topic, options) for topic in topics]) if topics else []
        for topic, code in zip(topics, codes, strict=True):
            if getattr(code, "is_failure", False):
                raise BrokerError(f"the subscription to {topic} was refused ({code})")

    async def subscribe_if_allowed(self, topic: str) -> None:
        """Like `subscribe`, but a refusal is no error."""
        await self._client.subscribe(topic, qos=1)

    async def unsubscribe(self, topics: list[str]) -> None:
        """End subscriptions."""
        if topics:
            await self._client.unsubscribe(topics)

    def publish(self, topic: str, payload: bytes, retain: bool = False, expires_in: int = 0) -> asyncio.Future[str]:
        """Resolves to the broker's reason for refusing the message, or to an empty string if it took it."""
        reply: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        if len(payload) + len(topic) + 16 > self._largest_packet:
            reply.set_result(TOO_LARGE)  # Sending it would only get us disconnected, again and again.
        elif retain and not self.retains:
            reply.set_result(NO_RETAINING)
        else:
            properties = None
            if expires_in:
                properties = Properties(PacketTypes.PUBLISH)
                properties.MessageExpiryInterval = expires_in
            self._replies[self._paho.publish(topic, payload, 1, retain, properties).mid] = reply
        return reply

    def acknowledge(self, messages: Iterable[Message]) -> None:
        """Tell the broker, in one write, that it need not send these again. We subscribe with a QoS of 1 at most."""
        if packets := b"".join(_PUBACK + message.packet_id.to_bytes(2) for message in messages if message.qos):
            self._paho._packet_queue(_PUBACK[0], packets, mid=0, qos=1)

    async def unless_lost(self, awaited: "asyncio.Future[Any]") -> Any:
        """The awaited result, or BrokerError if the connection ends first."""
        await asyncio.wait([awaited, self._client._disconnected], return_when=asyncio.FIRST_COMPLETED)
        if not awaited.done():
            awaited.cancel()
            raise BrokerError(f"the connection was lost ({self._client._disconnected.exception()})")
        return awaited.result()


def _reason_for(code: int) -> str:
    if code < 0x80:
        return ""
    try:
        return TOO_LARGE if code == _TOO_LARGE_CODE else str(ReasonCode(PacketTypes.PUBACK, identifier=code))
    except (KeyError, ValueError):
        return "Unspecified error"


@asynccontextmanager
async def connect(
    options: dict[str, Any],
    on_message: Callable[[Message], None] = lambda message: None,
    session: str | None = None,
    on_new_session: Callable[[], None] = lambda: None,
    will: tuple[str, bytes] | None = None,
    retain_will: bool = True,
) -> AsyncIterator[Connection]:
    """With `session`, the broker keeps our subscriptions and their messages while we are away."""
    properties = Properties(PacketTypes.CONNECT)
    properties.ReceiveMaximum, properties.SessionExpiryInterval = RECEIVE_MAXIMUM, SESSION_SECONDS if session else 0
    client = aiomqtt.Client(
        **options,
        identifier=session,
        protocol=aiomqtt.ProtocolVersion.V5,
        clean_start=session is None,
        properties=properties,
        will=will and aiomqtt.Will(*will, qos=1, retain=retain_will),
        keepalive=30,
        logger=_quiet,
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
    )
    connection = Connection(client, on_message, on_new_session)
    try:
        async with client:
            yield connection
    except (aiomqtt.MqttError, BrokerError) as error:
        need = "".join(f"; {need}" for reason, need in _NEEDS.items() if reason in str(error))
        raise BrokerError(f"the broker at {options['hostname']}:{options['port']}: {error}{need}") from error
    finally:
        if client._disconnected.done() and not client._disconnected.cancelled():
            client._disconnected.exception()  # Or asyncio logs it as never retrieved.
