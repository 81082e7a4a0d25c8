"""Serves the console on loopback."""

import os
import secrets
import socket
import sys
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from agent.console import (
    answering,
    exports,
    history,
    incidents,
    outbox,
    rule_pages,
    samples,
    suppressions,
    triage,
    upkeep,
)
from agent.console.guard import Guard
from agent.console.rendering import endpoint
from agent.report.templating import STATIC
from agent.store.private_files import open_private
from feature_spec.errors import InputError

LINK_FILE = "console.url"

PAGES = {
    "/": incidents.incident_list,
    "/incidents": incidents.incident_list,
    "/incidents/{incident}": incidents.incident,
    "/incidents/{incident}/report": incidents.incident_report,
    "/review": triage.review,
    "/incidents/{incident}/export": exports.of_incident,
    "/findings": incidents.finding_list,
    "/cases/{case}": triage.case,
    "/trees/{tree}": triage.tree,
    "/covers": answering.covers,
    "/answers/{answer}": answering.answered,
    "/processes": triage.processes,
    "/processes/{process}": triage.case,
    "/samples": samples.samples,
    "/sample": samples.sample,
    "/export": exports.of_sample,
    "/history": history.history,
    "/rules": rule_pages.rules,
    "/rule": rule_pages.rule,
    "/suppressions": suppressions.suppression_list,
    "/suppressions/{id}": suppressions.hidden_cases,
    "/models": upkeep.model_versions,
    "/models/rollback": upkeep.ask_to_roll_back,
    "/rejections": upkeep.rejected_input,
    "/outbox": outbox.messages,
    "/health": upkeep.health,
}
ACTIONS = {
    "/label": answering.label,
    "/skip": answering.skip,
    "/undo": answering.undo,
    "/reopen": answering.reopen,
    "/tune": rule_pages.tune,
    "/untune": rule_pages.untune,
    "/suppress": suppressions.add,
    "/lift": suppressions.lift,
    "/rollback": upkeep.roll_back,
    "/restore": upkeep.restore,
    "/relearn": upkeep.relearn,
    "/send-again": outbox.send_again,
    "/drop": outbox.drop,
    "/analyst": upkeep.set_analyst,
}


def build_app(folder: Path, token: str, port: int) -> Starlette:
    """All the pages and actions, behind the guard."""
    routes = [
        *(Route(path, endpoint(folder, page)) for path, page in PAGES.items()),
        *(Route(path, endpoint(folder, action), methods=["POST"]) for path, action in ACTIONS.items()),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        Mount("/styles", StaticFiles(directory=STATIC)),
    ]
    return Starlette(routes=routes, middleware=[Middleware(Guard, token=token, port=port)])


def serve(folder: Path, port: int) -> None:
    """Print the link, and serve until stopped."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"port {port} cannot be used ({os.strerror(error.errno or 0)}); give another with --port"
        ) from error
    port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
    link = f"http://127.0.0.1:{port}/?token={token}"
    # Under systemd the link must not reach the journal, so analysts read it from the private state folder.
    with os.fdopen(open_private(folder / LINK_FILE), "w") as file:
        file.truncate()
        file.write(link + "\n")
    print("The console is at this link. Ctrl-C stops it.", file=sys.stderr)
    print(link, flush=True)
    config = uvicorn.Config(
        build_app(folder, token, port), log_level="warning", access_log=False, server_header=False, proxy_headers=False
    )
    uvicorn.Server(config).run([listener])
