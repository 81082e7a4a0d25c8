"""One place that notices go to."""

import re
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

import apprise
from msgspec.structs import replace

from agent.config import NotifyTarget
from agent.outputs import service_call
from agent.outputs.notices import Notice, cut_to, digest_of, ever_shorter
from agent.outputs.refusals import Fault, Refusal
from agent.outputs.verdict_hook import VerdictHook
from agent.presentation import printable
from agent.severity import Severity, parse_severity
from feature_spec.errors import InputError
from feature_spec.text.user_files import read_lines

SEND_SECONDS = 30
_LISTED_IN_DIGEST = 10
_KINDS = {Severity.CRITICAL: apprise.NotifyType.FAILURE, Severity.HIGH: apprise.NotifyType.WARNING}


class Target:
    """It is known by its name in all that is logged, stored or shown."""

    takes_verdicts = False

    def __init__(self, url: str, name: str, severity: Severity) -> None:
        self.url, self.name, self.severity = url, name, severity
        # We call no address that the config does not name, so no redirect is followed. Nor is there a logo to fetch.
        asset = apprise.AppriseAsset(
            app_id="Vedette", app_desc="Vedette", app_url="", image_url_mask="", image_url_logo="", http_redirects=False
        )
        services = apprise.Apprise(asset=asset)
        if not services.add([url]) or len(services) != 1:
            raise ValueError("its URL is not one that Apprise knows; docs/notifications.md has examples")
        service = self._service = services[0]
        # Apprise gives up after 4 s, when a slow server already has the message.
        if "rto=" not in url.lower():
            service.socket_read_timeout = max(service.socket_read_timeout, SEND_SECONDS)
        if "cto=" not in url.lower():
            service.socket_connect_timeout = max(service.socket_connect_timeout, SEND_SECONDS)
        # For a limit that is too small even for our shortest form.
        if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
        self._line_break = " | " if url.lower().startswith(("syslog:", "rsyslog:")) else "\n"
        parts = re.split(r"[/:@?&=#,]+", url.partition("://")[2])
        self._secrets = sorted({one for part in parts for one in (part, unquote(part)) if len(one) > 3}, key=len)[::-1]

    def send(self, notice: Notice, reached: str = "") -> Refusal | None:
        """Send as much of it as the service takes, to the recipients that are not among those `reached`."""
        return self._send(next(filter(self._fits, ever_shorter(notice)), notice), reached)

    def send_digest(self, notices: list[Notice], reached: str, tries: int) -> Refusal | None:
        """Name as many as the service takes. Its limit may be lower than Apprise knows, or one title may offend it."""
        most = min(len(notices), _LISTED_IN_DIGEST)
        fitting = next((listed for listed in range(most, 0, -1) if self._fits(digest_of(notices, listed))), 0)
        for listed in (fitting, *(fewer for fewer in (3, 1, 0) if fewer < fitting)):
            refusal = self._send(digest_of(notices, listed), reached)
            if not refusal or refusal.reached or refusal.rest_seconds:
                break
            if refusal.fault != Fault.MESSAGE and (refusal.fault != Fault.UNCLEAR or tries < refusal.patience):
                break
        return refusal

    def _fits(self, notice: Notice) -> bool:
        is_split = self._service.overflow_mode == apprise.OverflowMode.SPLIT
        return is_split or service_call.fits(self._service, notice.title, self._line_break.join(notice.lines))

    def _send(self, notice: Notice, reached: str) -> Refusal | None:
        kind, room = _KINDS.get(notice.severity, apprise.NotifyType.INFO), self._service.title_maxlen
        title = cut_to(notice.title, room) if room > 0 else notice.title
        refusal = service_call.send(self._service, title, self._line_break.join(notice.lines), kind, reached)
        if refusal is None:
            return None
        why = refusal.why
        for secret in self._secrets:
            why = re.sub(re.escape(secret), "***", why, flags=re.IGNORECASE)
        return replace(refusal, why=printable(why[:200]))


def load_targets(configured: list[NotifyTarget]) -> list[Target | VerdictHook]:
    """Reads each URL, so that a mistake is found before anything is owed. An error never quotes a URL."""
    targets, used = list[Target | VerdictHook](), set[tuple[str, str]]()
    for number, one in enumerate(configured, 1):
        url = one.url.strip() or _secret_in(one.url_file)
        scheme = re.match(r"([a-z0-9]{1,20})://", url.lower())
        name = one.name or (scheme[1] if scheme else "")
        numbered = chain([name], (f"{name} {place}" for place in range(2, number + 1)))
        name = next(candidate for candidate in numbered if (candidate, one.send) not in used)
        used.add((name, one.send))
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
