"""Gives a report of format 2 what a reader now would, as far as its stored parts hold that."""

from collections.abc import Iterator

from agent.detection.case import Case
from agent.detection.evidence import hashes_of
from agent.store import reports
from agent.store.database import Database
from feature_spec.event import base_name
from feature_spec.overview import Observable, Overview
from feature_spec.sandbox.commands import servers_in
from feature_spec.sandbox.network import is_foreign
from feature_spec.sandbox.publishing import fit_to_publish
from feature_spec.text.addresses import is_address


def complete_reports(database: Database) -> None:
    """Add each sample's MD5 and SHA-1, and the servers that its commands name."""
    for record in filter(None, (reports.find(database, task) for task in reports.all_tasks(database))):
        overview, tree = reports.overview(database, record.task), reports.tree(database, record.task)
        copies = [one for one in _hashed_files(overview, tree) if record.sha256 and one.get("sha256") == record.sha256]
        listed = {one.value for one in overview.observables}
        servers = {one.value: one for one in _named_servers(overview) if one.value not in listed}
        if copies or servers:
            overview.sha1 = max((one.get("sha1", "") for one in copies), default="")
            overview.md5 = max((one.get("md5", "") for one in copies), default="")
            overview.observables += servers.values()
            reports.save(database, record, tree, fit_to_publish(overview), reports.grounds(database, record.task))


def _hashed_files(overview: Overview, tree: list[Case]) -> Iterator[dict[str, str]]:
    """The sample may be among these: as a copy that it dropped, or as a process's program."""
    yield from ({"sha256": one.sha256, "sha1": one.sha1, "md5": one.md5} for one in overview.observables)
    yield from (hashes_of(case.snapshot.who) for case in tree)


def _named_servers(overview: Overview) -> Iterator[Observable]:
    for process in (one for one in overview.processes if one.role in ("child", "started_for")):
        for host, port in servers_in(process.command_line):
            if is_foreign(host):
                name = base_name(process.image)
                yield Observable("address" if is_address(host) else "domain", host, f"port {port}", name)
