"""One place that notices go to. This is the only module that knows Apprise."""

import logging
import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import apprise

from agent.config import NotifyTarget
from agent.outputs.notices import Notice
from agent.outputs.verdict_hook import VerdictHook
from agent.presentation import printable
from agent.severity import Severity, parse_severity
from feature_spec.errors import InputError
from feature_spec.text.user_files import read_lines

SEND_SECONDS = 30
_KINDS = {Severity.CRITICAL: apprise.NotifyType.FAILURE, Severity.HIGH: apprise.NotifyType.WARNING}

# Apprise's log quotes URLs.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").addHandler(logging.NullHandler())


class Target:
    """It is known by its name in all that is logged, stored or shown."""

    def __init__(self, url: str, name: str, severity: Severity) -> None:
        self.name, self.severity = name, severity
        # We call no address that the config does not name, so no redirect is followed. Nor is there a logo to fetch.
        asset = apprise.AppriseAsset(
            app_id="Vedette", app_desc="Vedette", app_url="", image_url_mask="", image_url_logo="", http_redirects=False
        )
        self._apprise = apprise.Apprise(asset=asset)
        if not self._apprise.add([url]) or len(self._apprise) != 1:
            raise ValueError("its URL is not one that Apprise knows; docs/notifications.md has examples")
        self._is_one_line = url.lower().startswith(("syslog:", "rsyslog:"))
        parts = re.split(r"[/:@?&=#,]+", url.partition("://")[2])
        self._secrets = sorted({one for part in parts for one in (part, unquote(part)) if len(one) > 3}, key=len)[::-1]

    def send(self, notice: Notice) -> str:
        """Nothing if the notice was accepted, and otherwise why not. It may take `SEND_SECONDS`."""
        result = self._apprise.notify(
            (" | " if self._is_one_line else "\n").join(notice.lines),
            notice.title,
            _KINDS.get(notice.severity, apprise.NotifyType.INFO),
            apprise.NotifyFormat.TEXT,
            timeout=SEND_SECONDS,
        )
        if result:
            return ""
        why = next((entry.message for entry in result.logs()), "") or "it did not answer"
        for secret in self._secrets:
            why = re.sub(re.escape(secret), "***", why, flags=re.IGNORECASE)
        return printable(why[:200])


def load_targets(configured: list[NotifyTarget]) -> list[Target | VerdictHook]:
    """Reads each URL, so that a mistake is found before anything is owed. An error never quotes a URL."""
    targets, used = list[Target | VerdictHook](), Counter[tuple[str, str]]()
    for number, one in enumerate(configured, 1):
        url = one.url.strip() or _secret_in(one.url_file)
        scheme = re.match(r"([a-z0-9]{1,20})://", url.lower())
        name = one.name or (scheme[1] if scheme else "")
        used[name, one.send] += 1
        name += f" {used[name, one.send]}" if used[name, one.send] > 1 else ""
        severity, authorization = parse_severity(one.severity), _secret_in(one.authorization_file)
        try:
            if one.send == "verdicts":
                targets.append(VerdictHook(url, name, severity, authorization, SEND_SECONDS))
            else:
                targets.append(Target(url, name, severity))
        except ValueError as error:
            raise InputError(f"`notify`, entry {number}: {error}") from None
    return targets


def _secret_in(file: str) -> str:
    return "".join(read_lines(Path(file))).strip() if file else ""
