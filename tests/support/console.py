"""`vedette console`, and a plain HTTP client for it."""

import http.client
import re
import subprocess
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect

from agent.store import labels
from tests.support.running import BIN
from tests.support.stories import BEGAN, Story


class Console:
    def __init__(self, agent, port=0):
        self.agent = agent
        self.process = subprocess.Popen(
            [BIN / "vedette", "console", "--state", agent.state, "--port", str(port)], stdout=subprocess.PIPE, text=True
        )
        self.link = self.process.stdout.readline().strip()
        self.address, self.token = urlsplit(self.link).netloc, self.link.partition("token=")[2]

    def ask(self, path, form=None, signed=True, **headers):
        connection = http.client.HTTPConnection(self.address)
        cookie = {"Cookie": f"vedette-{self.address.partition(':')[2]}={self.token}"} if signed else {}
        connection.request(
            "GET" if form is None else "POST", path, form and urlencode(form, doseq=True), cookie | headers
        )
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers

    def answer_form(self):
        page = self.ask("/review")[1]
        return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page))

    def url(self, path):
        return f"http://{self.address}{path}{'&' if '?' in path else '?'}token={self.token}"

    def feed(self, *stories):
        """Returns once the daemon has read them."""
        data = b"".join(story.lines() for story in stories)
        before = self.agent.status["events"]
        (self.agent.inbox / f"{before}.jsonl").write_bytes(data)
        self.agent.wait_for_events(before + sum(len(story.events) for story in stories))

    def close(self):
        self.process.terminate()
        self.process.wait()


def ready(page):
    """Waits out the pause that follows an answer, as a person who reads the page does."""
    page.wait_for_load_state()
    expect(page.locator("html.paused")).to_have_count(0)


def press(page, key, notice):
    ready(page)
    with page.expect_navigation():
        page.keyboard.press(key)
    expect(page.locator(".notice")).to_contain_text(notice)


def click(page, role, name):
    ready(page)
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def questions(count):
    story = Story()
    for number in range(count):
        story.doubtful(f"Task{chr(65 + number)}")
    return story


def dump(host, name="sam", began=BEGAN):
    return Story(host, began=began).run(f"reg save HKLM\\SAM C:\\out\\{name}.hiv")


def in_force(console):
    return console.agent._ask(labels.in_force)
