"""One ANY.RUN report as a row of SA-DRL's table. The authors publish no extractor: this mapping is inferred."""

from typing import Any

from feature_spec.formats.sandbox.report_parts import Parts, values
from feature_spec.reading.values import dig, objects_at

_COUNTERS = {
    "reg_ops_total": ("registry", "total"),
    "reg_ops_read": ("registry", "read"),
    "reg_ops_write": ("registry", "write"),
    "reg_ops_delete": ("registry", "delete"),
    "net_http_request_count": ("network", "http"),
    "net_dns_query_count": ("network", "dns"),
    "net_connection_count": ("network", "connections"),
    "proc_runtime_total_count": ("processes", "total"),
    "proc_runtime_monitored_count": ("processes", "monitored"),
    "proc_anomalous_behavior_count": ("processes", "malicious"),
    "proc_irregular_activity_count": ("processes", "suspicious"),
}
_PROCESS_FLAGS = {
    "autostart_behavior": "autoStart",
    "anomalous_pattern_flag": "knownThreat",
    "data_access_behavior": "stealing",
    "file_drop_behavior": "executableDropped",
    "network_activity_flag": "network",
    "debug_output_flag": "debugOutput",
    "privilege_change_behavior": "privEscalation",
}

COUNTER_PARTS: Parts = {
    group: {name: {} for other, name in _COUNTERS.values() if other == group} for group, _ in _COUNTERS.values()
}
SCORE_PARTS: dict[str, Parts] = {
    "specs": values(" ".join(f"{flag} {flag.lower()}" for flag in _PROCESS_FLAGS.values()))
}


def amount(value: object) -> float:
    """A count or size from a report. Anything else is zero."""
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e18 else 0.0


def table_row(body: dict[str, Any]) -> dict[str, float]:
    """The 103 columns of one report."""
    files = objects_at(body, "modified", "files")
    sizes = [amount(entry.get("size")) for entry in files]
    row = {
        "fs_modified_file_count": float(len(files)),
        "fs_modified_file_avg_size_bytes": sum(sizes) / max(len(sizes), 1),
        "fs_modified_file_max_size_bytes": max(sizes, default=0.0),
        # A report has no API trace, and the other three API columns are zero in every published row.
        "api_category_count": 0.0,
        "api_call_total": 0.0,
        "api_dll_load_count": 0.0,
        "api_file_drop_count": float(sum(entry.get("type") == "executable" for entry in files)),
    }
    row |= {name: amount(dig(body, "counters", *path)) for name, path in _COUNTERS.items()}
    for slot, incident in enumerate(_padded(objects_at(body, "incidents"), 20)):
        row[f"runtime_{slot}_event_count"] = amount(incident.get("count"))
        row[f"runtime_{slot}_event_severity"] = amount(incident.get("threatLevel"))
    for slot, request in enumerate(_padded(objects_at(body, "network", "dnsRequests"), 10)):
        row[f"dns_endpoint_risk_profile_{slot}"] = amount(request.get("reputationNumber"))
    for slot, process in enumerate(_padded(objects_at(body, "processes"), 5)):
        for name, flag in _PROCESS_FLAGS.items():
            specs = dig(process, "scores", "specs")
            row[f"proc{slot}_{name}"] = amount(dig(specs, flag) or dig(specs, flag.lower()))
    return row


def _padded(entries: list[dict[str, Any]], length: int) -> list[dict[str, Any]]:
    return entries[:length] + [{}] * (length - len(entries))
