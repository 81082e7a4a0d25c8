"""A webhook, a mail server and a syslog server on loopback."""

import email
import email.policy
import json
import socketserver
import threading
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
    """It keeps only what it has accepted. A redirect leads back to itself."""

    def __init__(self):
        self.status, self.paths, self.headers = 200, [], []
        super().__init__(ThreadingHTTPServer, _Hook)


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        listener, body = self.server.listener, self.rfile.read(int(self.headers["Content-Length"]))
        status = listener.status
        listener.paths.append(self.path)
        listener.headers.append(self.headers)
        if status == 200:
            listener.messages.append(json.loads(body))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Mail(_Listener):
    def __init__(self):
        super().__init__(socketserver.ThreadingTCPServer, _Smtp)


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 loopback\r\n")
        for line in self.rfile:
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
