"""What to block or hunt for: the traces that the sample left, without the guest's own."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from feature_spec.event import base_name
from feature_spec.knowledge.file_names import note_name, types
from feature_spec.overview import Observable
from feature_spec.sandbox.commands import host_of, servers_in, urls_in
from feature_spec.sandbox.footholds import new_tasks
from feature_spec.sandbox.injection import injections_by
from feature_spec.sandbox.knowledge import (
    Files,
    extension_of,
    file_key,
    host_tags,
    is_guests_file,
    key_tags,
    mutex_tags,
    path_tags,
)
from feature_spec.sandbox.lineage import Lineage
from feature_spec.sandbox.network import is_foreign
from feature_spec.sandbox.run import GuestProcess
from feature_spec.text.addresses import is_address

_FILES_WITH_A_NEW_EXTENSION = 5
_FOLDERS_WITH_A_NOTE = 3
_EMPTY_FILE = "sha256=e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
_OPTION = r"""[-/]{}[ :]+("(?:\\"|[^"])*"|\S+)"""
_TASK_NAME, _TASK_COMMAND = (re.compile(_OPTION.format(name), re.IGNORECASE) for name in ("tn", "tr"))
_PORT = re.compile(r"\w+://[^/:]+:(\d+)")
_NEW_SERVICE = re.compile(r"""\bcreate +("[^"]*"|\S+) .*?binpath= *("[^"]*"|\S+)""", re.IGNORECASE)


def observables_of(lineage: Lineage) -> list[Observable]:
    """Each once, kind by kind, and the most telling of a kind first. Their text is raw."""
    if not lineage.members:
        return _distinct(_configured(lineage))
    ransom = list(_ransom_traces(lineage))
    found = [*ransom, *_files(lineage, ransom), *_configured(lineage), *_network(lineage)]
    for process in lineage.members:
        found += _persistence(process)
        names = (act.target for act in process.did("mutex") if "noise" not in mutex_tags(act.target))
        found += [Observable("mutex", name, process=process.name) for name in names]
    found += [Observable("persistence", path) for path in new_tasks(lineage)]
    return _distinct(found)


def _distinct(found: Iterable[Observable]) -> list[Observable]:
    distinct: dict[tuple[str, str, str], Observable] = {}
    for one in found:
        distinct.setdefault(
            (one.kind, one.value if one.kind in ("url", "mutex") else file_key(one.value), one.sha256), one
        )
    return list(distinct.values())


def _ransom_traces(lineage: Lineage) -> Iterator[Observable]:
    known = types()["known"]
    added: Counter[str] = Counter()
    folders: dict[str, set[str]] = defaultdict(set)
    writers: dict[str, str] = {}
    for process in lineage.members:
        for act, path in process.written():
            name, extension = base_name(path), extension_of(path)
            if extension in types()["notes"] or not extension:
                if "noise" not in path_tags(path):
                    folders[name].add(path)
                    writers.setdefault(name, process.name)
            elif extension not in known and act.kind != "file_write":
                before = name.lower().split(".")[1:-1] + [extension_of(act.target)] * (act.kind == "file_rename")
                if not types()["documents"].isdisjoint(before):
                    added[name[-len(extension) - 1 :]] += 1
                    writers.setdefault(name[-len(extension) - 1 :], process.name)
    new = [(extension, count) for extension, count in added.most_common() if count >= _FILES_WITH_A_NEW_EXTENSION]
    for extension, count in new:
        yield Observable("extension", extension, f"{count:,} files", writers[extension])
    for name, paths in folders.items():
        is_spread = len(paths) >= _FOLDERS_WITH_A_NOTE and name.lower() not in types()["per_folder_names"]
        wording = note_name(name.lower(), extension_of(name))
        is_worded = wording.asks_ransom or wording.is_about_recovery
        among_documents = sum("personal" in path_tags(path) for path in paths) >= 2 * _FOLDERS_WITH_A_NOTE
        if (is_spread and (new or is_worded or among_documents)) or (new and is_worded):
            yield Observable("ransom_note", name, f"{len(paths):,} folders", writers[name])


def _files(lineage: Lineage, ransom: list[Observable]) -> list[Observable]:
    """Those that the sample made. A copy of the guest's own file, or a victim's document, must not be blocked."""
    endings = tuple(one.value.lower() for one in ransom if one.kind == "extension")
    notes = {one.value for one in ransom if one.kind == "ransom_note"}
    writers: dict[str, tuple[str, str]] = {}
    programs, borrowed = Files(), Files()
    made = {file_key(act.target) for process in lineage.members for act in process.did("file_create")}
    for process in lineage.members:
        for act, path in process.written():
            is_victim = act.kind == "file_write" and "personal" in path_tags(path)
            # Ransomware may spare nothing, and may give each file an ending of its own.
            is_victim |= bool(ransom) and act.kind in ("file_write", "file_rename") and file_key(act.target) not in made
            if not (is_victim or path.lower().endswith(endings) or path in lineage.staged):
                writers.setdefault(file_key(path), (path, process.name))
        for act in process.did("wrote_program"):
            programs.add(act.target)
        for act in process.did("copy"):
            if is_guests_file(act.target) and act.target not in lineage.written:
                borrowed.add(act.detail)
    kept = {file_key(one.path): one for one in lineage.run.dropped if _EMPTY_FILE not in one.hashes}
    ranked = []
    for key, (path, writer) in writers.items():
        tags, dropped = path_tags(path), kept.get(key)
        is_program = "program" in tags or path in programs or bool(dropped and dropped.is_program)
        is_noise = "noise" in tags and not is_program
        if is_noise or base_name(path) in notes or not (dropped or is_program or "script" in tags):
            continue
        listed = dropped.hashes.split(",") if dropped and dropped.hashes and path not in borrowed else []
        hashes: dict[str, Any] = dict(entry.split("=") for entry in listed)
        detail = "program" if is_program else "script" if "script" in tags else "data"
        ranked.append((not is_program, "script" not in tags, Observable("file", path, detail, writer, **hashes)))
    return [entry[2] for entry in sorted(ranked, key=lambda entry: entry[:2])]


def _persistence(process: GuestProcess) -> Iterator[Observable]:
    entries = [(act.target, act.detail) for act in process.did("registry_set") if "autostart" in key_tags(act.target)]
    for _, path in process.written():
        tags = path_tags(path)
        if not tags.isdisjoint(("autostart", "unix_autostart")) and "noise" not in tags:
            entries.append((path, ""))
    services = [(act.target, act.detail) for act in process.did("service")]
    command = process.start.command_line[:4096]
    if process.program == "sc" and (service := _NEW_SERVICE.search(command)):
        services.append((service[1].strip('"'), service[2].strip('"')))
    entries += [(f"HKEY_LOCAL_MACHINE\\SYSTEM\\CurrentControlSet\\Services\\{name}", run) for name, run in services]
    if process.program == "schtasks" and "create" in command.lower() and (name := _TASK_NAME.search(command)):
        runs = _TASK_COMMAND.search(command)
        task = name[1].strip('"').lstrip("\\")
        entries.append((f"C:\\Windows\\System32\\Tasks\\{task}", runs[1].strip('"') if runs else ""))
    return (Observable("persistence", place, runs, process.name) for place, runs in entries)


def _network(lineage: Lineage) -> Iterator[Observable]:
    traffic = lineage.run.traffic
    harmless = set(traffic.harmless)
    for name, addresses in traffic.names.items():
        if not is_foreign(name) or name in harmless:
            harmless.update(addresses)
    hosts: dict[str, str] = {}
    ports: dict[str, dict[str, None]] = defaultdict(dict)
    urls: dict[str, str] = {}
    for process in lineage.members:
        command = "" if process.start.staged else process.start.command_line
        for host, port in servers_in(command):
            hosts.setdefault(host, process.name)
            ports[host][port] = None
        for url in (*(act.target for act in process.did("url")), *urls_in(command)):
            urls.setdefault(url, process.name)
            hosts.setdefault(host_of(url), process.name)
        for act in process.did("dns_query", "network_connect"):
            host = act.target.lower().rstrip(".")
            hosts.setdefault(host, process.name)
            if act.kind == "network_connect" and act.detail:
                ports[host][act.detail] = None
    for host in _unowned_hosts(lineage, has_own=any(map(is_foreign, hosts))):
        hosts.setdefault(host, "")
    for host, program in list(hosts.items()):
        for address in traffic.names.get(host, ()):
            hosts.setdefault(address, program)
    for host, program in hosts.items():
        if is_foreign(host) and host not in harmless and (is_address(host) or _is_domain(host)):
            detail = f"port {', '.join(list(ports[host])[:8])}" if ports.get(host) else ""
            names = traffic.names_of.get(host, ())
            yield Observable("address" if is_address(host) else "domain", host, detail, program, domains=names)
    for url in traffic.urls:
        if host_of(url) in hosts:
            urls.setdefault(url, hosts[host_of(url)])
    for url, program in urls.items():
        if is_foreign(host_of(url)) and url not in harmless:
            yield Observable("url", url, process=program)


def _configured(lineage: Lineage) -> Iterator[Observable]:
    """The servers in the configurations that the sandbox extracted, whether or not the sample came to call them."""
    run = lineage.run
    program = lineage.members[0].name if lineage.members else base_name(run.sample.name) or "the sample"
    for configuration in run.overview.configurations:
        source = f"in the configuration of {configuration.family or 'the sample'}"
        for server in configuration.servers:
            url = server if "://" in server else f"tcp://{server}"
            host, port = host_of(url), _PORT.match(url)
            if not is_foreign(host):
                continue
            if url == server and url not in run.traffic.harmless:
                yield Observable("url", url, source, program)
            if host not in run.traffic.harmless:
                detail = f"port {port[1]}, {source}" if port else source
                domains = run.traffic.names_of.get(host, ())
                yield Observable("address" if is_address(host) else "domain", host, detail, program, domains=domains)


def _is_domain(host: str) -> bool:
    return len(host) <= 253 and bool(re.fullmatch(r"[\w-]+(?:\.[\w-]+)+", host))


def _unowned_hosts(lineage: Lineage, has_own: bool) -> list[str]:
    """What the capture shows and no process accounts for. It is the sample's only if that could have gone unseen."""
    run = lineage.run
    has_unseen = run.is_summary or any(
        not process.is_watched
        or any(
            not (other := lineage.with_pid(one.pid, one.began)) or (run.records_calls and not other.calls)
            for one in injections_by(process)
        )
        for process in lineage.members
    )
    if not (has_unseen or has_own):
        return []
    background = (process for process in run.processes if process.role == "background")
    others = {act.target.lower() for process in background for act in process.did("dns_query", "network_connect")}
    others |= {name for name, addresses in run.traffic.names.items() if not others.isdisjoint(addresses)}
    looked_up = {address for addresses in run.traffic.names.values() for address in addresses}
    bare = [one for one in run.traffic.addresses if one not in looked_up and "cloud" not in host_tags(one)]
    return [host for host in (*run.traffic.names, *(bare if has_unseen else ())) if host not in others]
