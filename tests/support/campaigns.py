"""Attacks that go from host to host, as event records."""

from feature_spec.reading.logons import logon_event
from tests.support.stories import BEGAN, Story

SYSTEM, TEMP = "C:\\Windows\\System32\\", "C:\\Users\\Public\\"


class Visit(Story):
    """What one account does on one host, `at` seconds into the story."""

    def __init__(self, host, at=0, account="CORP\\eve", address=""):
        super().__init__(host, began=BEGAN + at)
        self.account, self.address, self.session, self.last = account, address, "", None

    def logs_on(self, address="", computer="", how="over the network", why=None, account=None):
        self.session = hex(int(self._tick() * 100))
        more = {"address": address, "computer": computer, "session": self.session, "why": why}
        self.events.append(logon_event(self.clock, self.host, account or self.account, how, **more))
        return self

    def attacks(self, image=SYSTEM + "reg.exe", arguments="save HKLM\\SAM C:\\out\\sam.hiv", **more):
        self.last = self.start(image, arguments, user=self.account, session=self.session, **more)
        return self.connects("10.0.0.53", 53) if self.address else self

    def uses(self, name, **more):
        return self.attacks(TEMP + name, "sekurlsa::logonpasswords", **more)

    def connects(self, address, port):
        self.act(self.last, "network_connect", address, str(port), address=self.address)
        return self


def chain(count):
    """From an outside address to the first host, and from each host to the next."""
    first = Visit("h0", address="10.0.1.0").logs_on("203.0.113.9", how="by remote desktop").attacks()
    rest = (Visit(f"h{n}", 900 * n, address=f"10.0.1.{n}").logs_on(f"10.0.1.{n - 1}") for n in range(1, count))
    return [first, *(one.attacks() for one in rest)]
