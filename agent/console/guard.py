"""Stands before every page and file: token, Host, Origin, CSRF and the response's security headers."""

import hashlib
import hmac
import re

from starlette.datastructures import QueryParams
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp

from agent.console.rendering import refused

MAX_FORM_BYTES = 64 << 10
# Allowed Host headers. Any port is allowed, so that an SSH tunnel works. Another name may be a DNS rebinding.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_RESTARTED = "the console was started again after that page was drawn"
_PAGE_WITHOUT_TOKEN = "Open the link that `vedette console` printed."
_FORM_WITHOUT_TOKEN = f"Not done: {_RESTARTED}. Open its new link in another tab, then go back and send it once more."


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


class Guard(BaseHTTPMiddleware):
    """Refuses a request that does not come from the analyst's own page."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        super().__init__(app)
        self._token, self._cookie = token, f"vedette-{port}"
        self._csrf = hmac.new(token.encode(), b"csrf", hashlib.sha256).hexdigest()

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        """What Starlette calls for each request."""
        response = await self._refusal(request) or await call_next(request)
        if _same(request.query_params.get("token", ""), self._token) and response.status_code < 400:
            response.set_cookie(self._cookie, self._token, httponly=True, samesite="strict")
        response.headers.update(_HEADERS)
        return response

    async def _refusal(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not _LOOPBACK.fullmatch(host):
            return PlainTextResponse("The console answers on loopback only.", 403)
        if origin not in (None, f"http://{host}"):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        offered = (request.query_params.get("token", ""), request.cookies.get(self._cookie, ""))
        only_reads = request.method in ("GET", "HEAD")
        if not any(_same(token, self._token) for token in offered):
            return PlainTextResponse(_PAGE_WITHOUT_TOKEN if only_reads else _FORM_WITHOUT_TOKEN, 401)
        request.state.csrf, request.state.form = self._csrf, QueryParams()
        if only_reads:
            return None
        body = b""
        async for piece in request.stream():
            body += piece
            if len(body) > MAX_FORM_BYTES:
                # Keep the first fields, which say which page to go back to. Drop the field that the limit cuts.
                request.state.form = QueryParams(body[:MAX_FORM_BYTES].rpartition(b"&")[0].decode(errors="replace"))
                return refused(request, "what was typed is too long", 413)
        request.state.form = QueryParams(body.decode(errors="replace"))
        if not _same(request.state.form.get("csrf", ""), self._csrf):
            return refused(request, f"{_RESTARTED}; look again, and send it once more", 403)
        return None
