"""A webhook, servers for mail and syslog, and stand-ins for other brokers, on loopback."""

import email
import email.policy
import json
import select
import socket
import socketserver
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Listener:
    def __init__(self, server_kind, handler):
        self.messages = []
        self.server = server_kind(("127.0.0.1", 0), handler)
        self.server.listener, self.port = self, self.server.server_address[1]
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class Webhook(_Listener):
    """It keeps only what it has accepted. A redirect leads back to itself.

    `status` may be a function of the body. With 0 it hangs up.
    """

    def __init__(self):
        self.status, self.reply_headers = 200, {}
        self.paths, self.headers, self.bodies = [], [], []
        super().__init__(ThreadingHTTPServer, _Hook)


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        listener, body = self.server.listener, self.rfile.read(int(self.headers["Content-Length"]))
        listener.paths.append(self.path)
        listener.headers.append(self.headers)
        listener.bodies.append(body)
        status = listener.status(body) if callable(listener.status) else listener.status
        if 200 <= status < 300:
            listener.messages.append(json.loads(body))
        if not status:
            return
        self.send_response(status)
        for name, value in {"Location": "/elsewhere", "Content-Length": "0", **listener.reply_headers}.items():
            self.send_header(name, value)
        with suppress(ConnectionError):
            self.end_headers()

    def log_message(self, *arguments):
        pass


class Mail(_Listener):
    """It knows everyone but `nobody`."""

    def __init__(self):
        super().__init__(socketserver.ThreadingTCPServer, _Smtp)


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 loopback\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"RCPT") and b"nobody@" in line:
                self.wfile.write(b"550 no such user\r\n")
                continue
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.listener.messages.append(email.message_from_bytes(text, policy=email.policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


class Syslog(_Listener):
    def __init__(self):
        super().__init__(socketserver.UDPServer, _Datagram)


class _Datagram(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.listener.messages.append(self.request[0].decode())


class OldBroker(_Listener):
    """Answers as a broker does that knows only MQTT 3.1.1."""

    def __init__(self):
        super().__init__(socketserver.ThreadingTCPServer, _WrongVersion)


class _WrongVersion(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(4096)
        self.request.sendall(b"\x20\x02\x00\x01")


class Gateway(_Listener):
    """Passes connections on to a port, and ends any on which the client sends `forbidden`."""

    def __init__(self, port, forbidden):
        self.onward_port, self.forbidden = port, forbidden
        super().__init__(socketserver.ThreadingTCPServer, _Relay)
        self.server.daemon_threads = True


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        listener, client = self.server.listener, self.request
        with suppress(OSError), socket.create_connection(("127.0.0.1", listener.onward_port)) as server:
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 20)
                if not data or (source is client and listener.forbidden and listener.forbidden in data):
                    return
                (server if source is client else client).sendall(data)
