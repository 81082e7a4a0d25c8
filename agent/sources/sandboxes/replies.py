"""Says what a sandbox's reply is: a page of tasks, a report, or one of the ways in which a request can fail."""

import json
import re
from typing import Any, Literal
from urllib.parse import urlsplit

from agent.sources.sandboxes.client import Reply
from agent.sources.sandboxes.services import Page, Service
from feature_spec.decoding.decoder import Decoder
from feature_spec.decoding.files import read_stream
from feature_spec.reading.batch import Batch
from feature_spec.reading.limits import MAX_DOCUMENT_BYTES
from feature_spec.reading.values import dig, text_of
from feature_spec.rules.kept_fields import KeptFields

MAX_LIST_BYTES = 8 << 20
_LONGEST_ERROR_BYTES = 64 << 10
_ERROR_TEXTS = ("error_value", "message", "description", "detail")
# CAPE says these with HTTP 200.
_UNFINISHED = re.compile(r"still being analy[sz]ed", re.IGNORECASE)
_MISSING = re.compile(r"task (does not exist|not found)", re.IGNORECASE)

Kind = Literal["key", "throttled", "unfinished", "missing", "too_large", "error"]


class Failure(Exception):
    """A request gave nothing of use. Its text may hold what the service said."""

    def __init__(self, kind: Kind, why: str) -> None:
        super().__init__(kind, why)
        self.kind, self.why = kind, why


def page_in(reply: Reply, service: Service) -> Page:
    """The page of tasks, or a Failure."""
    _require_success(reply, refusals=(401, 403))
    if reply.is_too_large:
        raise Failure("error", f"its list of tasks is larger than {MAX_LIST_BYTES >> 20} MiB")
    page = service.page_in(_parsed(reply))
    if page is None:
        raise Failure("error", "its answer is no list of tasks; check `kind` and `url`")
    return page


def require_report(reply: Reply) -> None:
    """Raise a Failure unless the reply may be a report. A key that is good may be denied one task, with 403."""
    _require_success(reply, refusals=(401,))
    if reply.is_too_large:
        raise Failure("too_large", f"the report is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB")
    head = reply.body.read(1024).removeprefix(b"\xef\xbb\xbf").lstrip()
    reply.body.seek(0)
    if head.startswith(b"<"):
        raise Failure("error", "it answers with a web page; the key's user may lack the right to download reports")
    if not head.startswith(b"{"):
        raise Failure("error", "its answer is not JSON")


def report_in(reply: Reply, keep: KeptFields | None, may_be_early: bool) -> Batch:
    """The report with its counts, or a Failure. An early one lacks its verdict. Other records are left out."""
    whole = Batch()
    for batch in read_stream(reply.body.read, Decoder(keep=keep)):
        whole.reports += batch.reports
        whole.add_counts(batch)
    is_early = any(report.overview.gap == "unfinished" for report in whole.reports)
    if "unfinished_report" in whole.rejected or (is_early and not may_be_early):
        raise Failure("unfinished", "the task has not finished")
    if not whole.reports:
        raise Failure("error", next(iter(whole.explanations), "its answer holds no report"))
    return whole


def _require_success(reply: Reply, refusals: tuple[int, ...]) -> None:
    if reply.status == 429:
        raise Failure("throttled", "it answers HTTP 429; lower `requests_per_minute`")
    if reply.failure:
        raise Failure("error", reply.failure)
    if 300 <= reply.status < 400:
        raise Failure("error", f"it redirects to {_origin_of(reply.location)}, which is not followed; check `url`")
    error = _parsed(reply) if reply.size <= _LONGEST_ERROR_BYTES and not reply.is_too_large else None
    if reply.status == 200 and not dig(error, "error"):
        return
    said = next(filter(None, (text_of(dig(error, name)) for name in _ERROR_TEXTS)), "")
    why = ": ".join(filter(None, ("an error" if reply.status == 200 else f"HTTP {reply.status}", said)))
    if reply.status in refusals:
        raise Failure("key", f"it refuses the key, with {why}")
    is_missing = reply.status in (404, 410) or _MISSING.search(said)
    kind: Kind = "missing" if is_missing else "unfinished" if _UNFINISHED.search(said) else "error"
    raise Failure(kind, f"it answers with {why}")


def _parsed(reply: Reply) -> Any:
    """Not by orjson, which would refuse a whole page for one sample's odd name."""
    try:
        return json.loads(reply.body.read().decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None
    finally:
        reply.body.seek(0)


def _origin_of(location: str) -> str:
    """The rest of an address may hold a secret."""
    try:
        parts = urlsplit(location)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" if parts.netloc else "another path"
    except ValueError:
        return "another address"
