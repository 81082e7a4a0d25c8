"""`vedette console`, and a plain HTTP client for it."""

import http.client
import re
import subprocess
from urllib.parse import urlencode, urlsplit

from tests.support.running import BIN


class Console:
    def __init__(self, agent):
        self.agent = agent
        self.process = subprocess.Popen(
            [BIN / "vedette", "console", "--state", agent.state, "--port", "0"], stdout=subprocess.PIPE, text=True
        )
        self.link = self.process.stdout.readline().strip()
        self.address, self.token = urlsplit(self.link).netloc, self.link.partition("token=")[2]

    def ask(self, path, form=None, signed=True, **headers):
        connection = http.client.HTTPConnection(self.address)
        cookie = {"Cookie": f"vedette-{self.address.partition(':')[2]}={self.token}"} if signed else {}
        connection.request("GET" if form is None else "POST", path, form and urlencode(form), cookie | headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers

    def answer_form(self):
        page = self.ask("/review")[1]
        return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page))

    def close(self):
        self.process.terminate()
        self.process.wait()
