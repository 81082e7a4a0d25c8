"""The rate, the key, TLS, and replies that are wrong, slow or too large."""

import gzip
import json
import select
import socket
from email.utils import formatdate
from itertools import pairwise

import pytest

from agent.config import Sandbox
from agent.sources.sandboxes import client
from feature_spec.reading import limits
from tests.support.certificates import certificate
from tests.support.running import PATIENCE, wait_for
from tests.support.runs import implant
from tests.support.sandboxes import DAY, KEY, KINDS, StandIn, _Handler, ids
from tests.support.stories import Story


def gaps(service):
    return [later[0] - earlier[0] for earlier, later in pairwise(service.requests)]


def test_no_minute_has_more_requests_than_the_rate_even_across_restarts(pull):
    pulling = pull(requests_per_minute=None)
    tasks = [pulling.service.add() for _ in range(8)]
    for _ in range(50):
        pulling.run(5, step=0.5)
        pulling.run(until=lambda: not pulling.turn())
        if len(pulling.judged) == 4:
            pulling.restart()
    assert min(gaps(pulling.service)) > 60 / 5
    assert pulling.run(200) == ids(*tasks)


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured_even_across_a_restart(pull, status, as_date):
    pulling = pull("anyrun")
    service, pulling.service.skew = pulling.service, -DAY
    task = service.add()
    pulling.run(until=lambda: pulling.waiting)
    service.requests.clear()
    wait = formatdate(service.now() + 305, usegmt=True) if as_date else "300"
    service.fault = lambda handler: len(service.requests) == 1 and handler.send(status, Retry_After=wait)
    pulling.run(100)
    pulling.restart()
    assert pulling.run(300) == ids(task)
    assert 300 <= gaps(service)[0] < 310


@pytest.mark.parametrize(("wait", "seconds"), [("9" * 400, DAY), ("inf", DAY), ("nan", 0), ("-5", 0), ("soon", 0)])
def test_an_absurd_retry_after_does_not_end_the_pulling(pull, wait, seconds):
    pulling = pull()
    service, task = pulling.service, pulling.service.add()
    service.fault = lambda handler: len(service.requests) == 1 and handler.send(429, Retry_After=wait)
    pulling.run(3)
    assert ("has asked not to be called" in pulling.problem) == bool(seconds)
    pulling.clock.seconds += seconds
    assert pulling.run(30) == ids(task)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((429,), "lower `requests_per_minute`"),
        ((500, b"<html>"), "HTTP 500"),
        ((200, {"error": True, "error_value": "Task List API is Disabled\x1b[2J"}), "Task List API is Disabled\\"),
        ((200, b"<html>Sign in</html>"), "no list of tasks"),
        ((200, b"[" * 60_000), "no list of tasks"),
        ((200, b" " * (9 << 20)), "larger than 8 MiB"),
        ((404,), "HTTP 404"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failing_service_is_asked_ever_less_and_is_a_problem_until_it_mends(pull, reply, said):
    pulling = pull()
    service, task = pulling.service, pulling.service.add()
    service.fault = lambda handler: handler.send(*reply)
    pulling.run(1000, step=5)
    assert len(service.requests) < 20
    assert said in pulling.problem
    service.fault = lambda handler: False
    assert (pulling.run(1000, step=20), pulling.problem) == (ids(task), "")


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((200, b"\n<!DOCTYPE html>"), "may lack the right to download"),
        ((200, {"error": True, "error_value": "Task Report API is Disabled"}), "API is Disabled"),
        ((200, b"PK\x03\x04"), "not JSON"),
        ((200, Story().encrypt().lines()), "holds no report"),
        ((403,), "HTTP 403"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_reports_that_are_denied_are_a_problem_and_none_is_lost(pull, reply, said):
    pulling = pull()
    tasks = [pulling.service.add() for _ in range(3)]
    pulling.service.fault = lambda handler: handler.is_for_report and handler.send(*reply)
    pulling.run(60)
    assert said in pulling.problem
    assert not pulling.bench.counters.get("events")
    pulling.service.fault = lambda handler: False
    assert (pulling.run(120), pulling.problem) == (ids(*tasks), "")


@pytest.mark.parametrize("kind", KINDS)
def test_a_wrong_key_is_a_problem_at_once_and_is_kept_nowhere(pull, kind, caplog):
    pulling = pull(kind)
    task, pulling.service.key = pulling.service.add(), "the-next-key"
    pulling.run(3)
    assert "refuses the key, with HTTP 401: Wrong key" in pulling.problem
    assert "refuses the key" in caplog.text
    pulling.run(3600, step=30)
    assert len(pulling.service.requests) < 8
    assert KEY not in pulling.problem + caplog.text
    pulling.key_file.write_text("the-next-key")
    pulling.restart()
    assert (pulling.run(10), pulling.problem) == (ids(task), "")


def test_a_key_that_a_failure_repeats_is_not_stored(pull, tmp_path, caplog):
    pulling = pull()
    pulling.service.add()
    error = {"error": True, "error_value": f"{'x' * 160} {KEY}"}
    pulling.service.fault = lambda handler: handler.is_for_report and handler.send(200, error)
    pulling.run(60)
    assert "x ***" in pulling.rejections[0]
    stored = b"".join(path.read_bytes() for path in (tmp_path / "state").iterdir() if path.is_file())
    assert KEY[:6] not in stored.decode("latin-1") + caplog.text + pulling.problem


@pytest.mark.parametrize("status", [301, 302, 307])
@pytest.mark.parametrize("is_elsewhere", [True, False])
def test_no_redirect_is_followed(pull, status, is_elsewhere):
    pulling, other = pull("cuckoo"), StandIn("cuckoo")
    place = f"{other.url if is_elsewhere else ''}/tasks/delete/1?secret=1"
    pulling.service.fault = lambda handler: handler.send(status, Location=place)
    pulling.run(30)
    other.close()
    assert other.requests == []
    assert not any("delete" in path for _, path, _ in pulling.service.requests)
    assert f"redirects to {other.url if is_elsewhere else 'another path'}, which" in pulling.problem


@pytest.mark.parametrize("fault", [None, "no ca_file", "stranger's authority", "another address"])
def test_tls_is_checked_before_the_key_is_sent(pull, tmp_path, fault):
    certificate(tmp_path, "stranger")
    certificate(
        tmp_path, "api", certificate(tmp_path, "ca"), "127.0.0.2" if fault == "another address" else "127.0.0.1"
    )
    trusted = {"no ca_file": "", "stranger's authority": tmp_path / "stranger.pem"}.get(fault, tmp_path / "ca.pem")
    pulling = pull("anyrun", tls=tmp_path / "api", ca_file=str(trusted))
    task = pulling.service.add()
    assert pulling.run(10) == ([] if fault else ids(task))
    assert ("certificate is not trusted" in pulling.problem, not pulling.service.requests) == (bool(fault),) * 2


@pytest.mark.parametrize("way", ["through", "no_proxy", "loopback", "plain"])
def test_the_environments_proxy_tunnels_tls_and_never_sees_the_key(pull, tmp_path, monkeypatch, way):
    certificate(tmp_path, "api", certificate(tmp_path, "ca"))
    pulling = pull() if way == "plain" else pull(tls=tmp_path / "api", ca_file=str(tmp_path / "ca.pem"))
    proxy, task, heard = StandIn("cape"), pulling.service.add(), []

    def tunnel(handler):
        heard.append(f"{handler.path} {handler.headers}".encode())
        with socket.create_connection(pulling.service.server.server_address) as far:
            handler.begin(200)
            other = {far: handler.connection, handler.connection: far}
            while data := (end := select.select(other, [], [])[0][0]).recv(1 << 16):
                heard.append(data)
                other[end].sendall(data)

    monkeypatch.setattr(_Handler, "do_CONNECT", tunnel, raising=False)
    for name in ("HTTPS_PROXY", "http_proxy"):
        monkeypatch.setenv(name, proxy.url.replace("//", "//ann:p%40ss@"))
    monkeypatch.setenv("no_proxy", "127.0.0.1" if way == "no_proxy" else "")
    if way != "loopback":
        monkeypatch.setattr(client, "is_loopback", lambda host: False)
    assert pulling.run(10) == ids(task)
    proxy.close()
    assert (b"Basic YW5uOnBAc3M=" in b"".join(heard), proxy.requests) == (way == "through", [])
    assert KEY.encode() not in b"".join(heard)
    assert not any("Proxy-Authorization" in headers for _, _, headers in pulling.service.requests)


def test_a_service_that_is_away_or_silent_is_a_problem(pull, monkeypatch):
    monkeypatch.setattr(client, "SILENCE_SECONDS", 0.02)
    pulling = pull()
    pulling.service.fault = lambda handler: pulling.service.closing.wait()
    pulling.run(30, until=lambda: pulling.problem)
    assert "it was silent" in pulling.problem
    # It takes no connection, and the port stays ours.
    pulling.service.server.shutdown()
    pulling.service.server.socket.shutdown(socket.SHUT_RDWR)
    pulling.run(30)
    assert "Connection refused" in pulling.problem


@pytest.mark.slow
@pytest.mark.parametrize("part", [b"HTTP/1.0 200 OK\r\nX: ", b"HTTP/1.0 200 OK\r\n\r\n{"], ids=["headers", "body"])
def test_a_reply_that_trickles_holds_up_no_other_and_is_broken_off(pull, part):
    pulling = pull()
    service, broken_off = pulling.service, []
    slow = service.add()

    def trickle(handler):
        if f"report/{slow.id}/" not in handler.path or len(service.asked_for(slow)) > 1:
            return False
        handler.wfile.write(part)
        broken_off.append(handler.rfile.read(1) == b"")
        return True

    service.fault = trickle
    pulling.run(until=lambda: pulling.waiting)
    pulling.waits, other = False, service.add()
    wait_for(lambda: pulling.run(1, step=1) and service.asked_for(slow), PATIENCE)
    assert (pulling.judged, broken_off) == (ids(other), [])
    pulling.waits = True
    pulling.clock.seconds += 1000
    assert pulling.run(500, step=20) == ids(slow, other)
    assert "took more than 900 s" in pulling.rejections[0]
    assert wait_for(lambda: broken_off) == [True]


@pytest.mark.parametrize("way", ["declared", "endless", "compressed"])
def test_a_report_past_the_limit_is_refused_once(pull, monkeypatch, way):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 2 << 20)
    pulling = pull()
    task = pulling.service.add()

    def flood(handler):
        if way == "compressed":
            return handler.send(200, gzip.compress(b"{" + b" " * (8 << 20), 1), Content_Encoding="gzip")
        handler.begin(200, **{"Content_Length": 1 << 40} if way == "declared" else {})
        while True:
            handler.wfile.write(b"{" * 65536)

    pulling.service.fault = lambda handler: handler.is_for_report and flood(handler)
    assert (pulling.run(60), pulling.waiting, len(pulling.service.asked_for(task))) == ([], 0, 1)
    assert pulling.bench.counters["rejected.too_large"] == 1


def test_a_compressed_report_is_read_and_a_cut_one_is_asked_for_again(pull):
    pulling = pull()
    task, packed = pulling.service.add(), gzip.compress(implant().bytes())

    def answer(handler):
        body = packed[:-99] if len(pulling.service.asked_for(task)) == 1 else packed
        return handler.send(200, body, Content_Encoding="gzip", Content_Length=len(packed))

    pulling.service.fault = lambda handler: handler.is_for_report and answer(handler)
    pulling.run(60)
    (verdict,) = pulling.bench.published("vedette/verdicts")
    assert (verdict["verdict"], verdict["source"]) == ("alert", f"{pulling.service.url}/apiv2/tasks/get/report/1/json/")
    assert KEY not in json.dumps(verdict)


@pytest.mark.parametrize(
    "saved", [b"abc-1", b"\xef\xbb\xbfabc-1\r\n", "abc-1\r\n".encode("utf-16"), b"\n  abc-1 \n\n", b"API-Key abc-1"]
)
def test_a_key_file_as_people_save_it(tmp_path, saved):
    (tmp_path / "key").write_bytes(saved)
    sandbox = Sandbox(kind="anyrun", url="http://127.0.0.1:1", key_file=str(tmp_path / "key"))
    assert client.Client(sandbox).headers["Authorization"] == "API-KEY abc-1"


def test_a_service_that_allows_little_still_gives_its_reports(pull):
    pulling = pull()
    service, tasks = pulling.service, [pulling.service.add() for _ in range(3)]
    service.fault = lambda handler: len(service.requests) % 2 and handler.send(429, Retry_After=60)
    assert pulling.run(1500, step=30) == ids(*tasks)
