"""pySigma's SQLite backend on flat Windows records, as Zircolite runs it. It shares no code with our matcher."""

import json
import lzma
import re
import sqlite3
import tarfile
from collections import defaultdict
from functools import cache

import orjson
import yaml
from evtx import PyEvtxParser
from sigma.backends.sqlite import sqliteBackend
from sigma.collection import SigmaCollection
from sigma.exceptions import SigmaError

from feature_spec.formats.windows import records as windows_records
from feature_spec.reading.batch import Batch
from feature_spec.reading.checkpoint import ResumeStates
from feature_spec.rules.kept_fields import KeptFields
from feature_spec.rules.log_sources import LOG

SYSMON, POWERSHELL = "microsoft-windows-sysmon/operational", "microsoft-windows-powershell/operational"
SYSMON_IDS = {
    "process_creation": [1],
    "file_change": [2],
    "network_connection": [3],
    "sysmon_status": [4, 16],
    "driver_load": [6],
    "image_load": [7],
    "create_remote_thread": [8],
    "raw_access_thread": [9],
    "process_access": [10],
    "file_event": [11],
    "registry_add": [12],
    "registry_delete": [12],
    "registry_set": [13],
    "registry_event": [12, 13, 14],
    "create_stream_hash": [15],
    "pipe_created": [17, 18],
    "wmi_event": [19, 20, 21],
    "dns_query": [22],
    "file_delete": [23, 26],
    "process_tampering": [25],
    "file_executable_detected": [29],
}
CATEGORIES = {name: (SYSMON, ids) for name, ids in SYSMON_IDS.items()}
CATEGORIES |= {"ps_script": (POWERSHELL, [4104]), "ps_module": (POWERSHELL, [4103])}
SERVICES = {"sysmon": SYSMON, "security": "security", "system": "system", "application": "application"}
SERVICES |= {"windefend": "microsoft-windows-windows defender/operational"}
SERVICES |= {"bits-client": "microsoft-windows-bits-client/operational"}
SERVICES |= {"firewall-as": "microsoft-windows-windows firewall with advanced security/firewall"}
EVENT_TYPES = {"registry_add": "create", "registry_delete": "delete"}


def sigmahq(data):
    """The text of each of SigmaHQ's rules."""
    with tarfile.open(data / "sigma/rules.tar.xz", "r|xz") as archive:
        return [archive.extractfile(one).read().decode() for one in archive if one.name.endswith(".yml")]


def flat_records(path):
    """The records of OTRF's JSON or of an EVTX file."""
    with lzma.open(path) if path.suffix == ".xz" else path.open("rb") as file:
        if ".evtx" not in path.suffixes:
            return [record for record in map(json.loads, file) if "Channel" in record and "EventID" in record]
        events = [json.loads(one["data"])["Event"] for one in PyEvtxParser(file, number_of_threads=1).records_json()]
    return [_flattened(event) for event in events if "Channel" in event["System"]]


def _flattened(event):
    def text(value):
        value = value.get("#text") if isinstance(value, dict) else value
        return "\n".join(value) if isinstance(value, list) else value

    system = event["System"]
    header = {"EventID": int(text(system["EventID"])), "Channel": system["Channel"], "Hostname": system["Computer"]}
    header |= {"Provider_Name": system["Provider"]["#attributes"]["Name"], "Level": system.get("Level")}
    header["TimeCreated"] = system["TimeCreated"]["#attributes"]["SystemTime"]
    data = event.get("EventData") or {}
    return header | {name.replace(" ", ""): text(value) for name, value in data.items() if name != "#attributes"}


class Oracle:
    def __init__(self, texts):
        backend = sqliteBackend(collate_nocase=True, fulltext_field="every_value")
        self.queries, self.columns = defaultdict(list), defaultdict(set)
        for text in texts:
            document = yaml.load(text, yaml.CSafeLoader)
            source = document["logsource"]
            channel, ids = CATEGORIES.get(source.get("category")) or (SERVICES.get(source.get("service")), None)
            if source.get("product") != "windows" or channel is None:
                continue
            try:
                collection = SigmaCollection.from_dicts([document])
                fields, queries = backend.required_fields(collection.rules[0]), backend.convert(collection)
            except SigmaError:
                continue
            where = " OR ".join(f"({query.partition(' WHERE ')[2]})" for query in queries)
            if event_type := EVENT_TYPES.get(source.get("category")):
                where, fields = f"({where}) AND EventType LIKE '{event_type}%'", [*fields, "EventType"]
            for number in ids or [None]:
                self.queries[channel, number].append((document["id"], f"SELECT rowid FROM logs WHERE {where}"))
                self.columns[channel, number].update(map(str.lower, fields))
        self.ids = {rule_id for queries in self.queries.values() for rule_id, _ in queries}

    def matches(self, records):
        """Each match, as the record's place and the rule's id."""
        places = defaultdict(list)
        for place, record in enumerate(records):
            for number in (record["EventID"], None):
                places[record["Channel"].lower(), number].append(place)
        return {match for key in self.queries.keys() & places.keys() for match in self._run(key, records, places[key])}

    def _run(self, key, records, places):
        database, columns = sqlite3.connect(":memory:"), sorted(self.columns[key])
        database.create_function("regexp", 2, lambda pattern, value: _search(pattern, value), deterministic=True)
        database.execute(f"CREATE TABLE logs ({', '.join(f'`{name}` TEXT COLLATE NOCASE' for name in columns)})")
        rows = ([row.get(name) for name in columns] for row in (_row(records[place]) for place in places))
        database.executemany(f"INSERT INTO logs VALUES ({', '.join('?' * len(columns))})", rows)
        return [(places[row - 1], rule) for rule, query in self.queries[key] for (row,) in database.execute(query)]


def _row(record):
    row = {name.lower(): str(value) for name, value in record.items() if value is not None}
    row.setdefault("provider_name", record.get("SourceName"))
    row.setdefault("data", row.get("message"))
    return row | {"every_value": "\n".join(filter(None, row.values()))}


_compiled = cache(re.compile)


def _search(pattern, value):
    return value is not None and _compiled(pattern).search(value) is not None


def our_matches(rules, records):
    """The sure and the undecided matches, from each record alone."""
    sure, undecided, keep = set(), set(), KeptFields(rules)
    for place, record in enumerate(records):
        out = Batch(keep=keep)
        if not windows_records.FlatLines(ResumeStates({})).read(orjson.dumps(record), 0, out):
            windows_records.read(record, ResumeStates({}), out)
        if out.events and (kept := out.events[-1].record):
            matches = rules.index_of[kept[LOG]].match(kept)
            # The oracle takes only Sysmon's record of a start for one.
            is_counted = lambda rule: not (rule.source.category and record["EventID"] == 4688)  # noqa: B023, E731
            sure |= {(place, rule.id) for rule in matches.sure if is_counted(rule)}
            undecided |= {(place, rule.id) for rule in matches.undecided if is_counted(rule)}
    return sure, undecided
