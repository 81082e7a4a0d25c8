"""What the daemon has been asked to do."""

import signal
from dataclasses import dataclass


@dataclass
class Signals:
    stop: bool = False
    reload: bool = False

    @classmethod
    def installed(cls) -> "Signals":
        # The handlers only set a flag: they may interrupt the loop anywhere, even while it holds a lock.
        signals = cls()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(signals, "stop", True))
        signal.signal(signal.SIGHUP, lambda *_: setattr(signals, "reload", True))
        return signals
