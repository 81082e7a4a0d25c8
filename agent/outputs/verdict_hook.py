"""A webhook that is sent each sandbox verdict as it is published."""

from urllib.parse import unquote

import urllib3

from agent import VERSION
from agent.config import is_loopback
from agent.outputs.refusals import Refusal, of_failure, of_status
from agent.severity import Severity


class VerdictHook:
    """It is known by its name in all that is logged, stored or shown."""

    takes_verdicts = True

    def __init__(self, url: str, name: str, severity: Severity, authorization: str, seconds: float) -> None:
        # The outbox goes by this name, so what waited for people is never taken for a verdict.
        self.url, self.name, self.severity = url, f"{name} (verdicts)", severity
        try:
            parts = urllib3.util.parse_url(url)
        except ValueError:
            parts = urllib3.util.Url()
        if parts.scheme not in ("http", "https") or not parts.host:
            raise ValueError("with `send: verdicts`, its URL must look like https://HOST/PATH")
        if (parts.auth or authorization) and parts.scheme == "http" and not is_loopback(parts.host.strip("[]")):
            raise ValueError("http:// would send its password or token in clear text; use https://")
        if not (authorization.isascii() and authorization.isprintable()):
            raise ValueError("its `authorization_file` must hold one line of ASCII, such as `Bearer TOKEN`")
        headers = urllib3.make_headers(user_agent=f"Vedette/{VERSION}", basic_auth=parts.auth and unquote(parts.auth))
        headers |= {"content-type": "application/json"} | ({"authorization": authorization} if authorization else {})
        self._address = parts._replace(auth=None).url
        # Without retries no redirect is followed either, so we call no address that the config does not name.
        self._pool = urllib3.PoolManager(headers=headers, retries=False, timeout=seconds)

    def send(self, verdict: bytes) -> Refusal | None:
        """Nothing if the verdict was accepted."""
        try:
            reply = self._pool.request("POST", self._address, body=verdict, preload_content=False)
        except urllib3.exceptions.HTTPError as error:
            return of_failure(error)
        # Its body is not read, since it could be of any size.
        reply.close()
        return None if 200 <= reply.status < 300 else of_status(reply.status, reply.headers)
