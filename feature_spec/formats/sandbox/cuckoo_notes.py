"""The parts of a Cuckoo or CAPE report that are no process's doing: its errors, findings, files and traffic."""

import re
from typing import Any

from feature_spec.formats.sandbox.configurations import CONFIGURATION_PARTS, configuration_of
from feature_spec.formats.sandbox.report_parts import ANY_KEY, Parts, values
from feature_spec.formats.sandbox.report_values import hashes_in, score_in, texts_at
from feature_spec.overview import MAX_ERRORS, Configuration, SecondOpinion
from feature_spec.reading.bounds import bound_field
from feature_spec.reading.values import dig, objects_at, text_of
from feature_spec.sandbox.run import DroppedFile, Run, Traffic
from feature_spec.sandbox.signatures import second_opinion_in

# Where CAPE draws its lines. Cuckoo has the same scale, and names no verdict.
_MALICIOUS_FROM, _SUSPICIOUS_FROM = 7, 4
_LOGGED_ERROR = re.compile(r"\[([\w.]{1,80})\] (?:ERROR|CRITICAL): (.{1,500})")
_LOGGED_LAUNCH = re.compile(
    r"""Successfully executed process from path u?['"](.{1,300}?)['"] with arguments (.{0,1000}?) \w+ pid (\d{1,10})"""
)
# Cuckoo logs the arguments as Python prints a text or a list, and CAPE puts them in quotes.
_AROUND_ARGUMENTS = re.compile(r"""^\[?u?['"]|['"]\]?$|', u?'""")
# Their errors come in runs that went well too.
_SIDE_MODULES = ("modules.auxiliary", "lib.core.pipe", "cuckoo.processing", "cuckoo.reporting", "cuckoo.auxiliary")
# What CAPE calls a file that one of its YARA rules knows.
_KNOWN_TYPE = re.compile(r"(\S{1,64}) (?:payload|config|loader)\b", re.IGNORECASE)

_REQUEST = values("uri host protocol")
NOTE_PARTS: dict[str, Parts] = values("malscore malstatus malfamily") | {
    "detections": values("family"),
    "CAPE": {"configs": {ANY_KEY: CONFIGURATION_PARTS}, "payloads": values("cape_type")}
    | values("cape_name cape_type")
    | {"cape_config": CONFIGURATION_PARTS},
    "metadata": {"cfgextr": CONFIGURATION_PARTS},
    "debug": values("errors log cuckoo"),
    "dropped": values("filepath guest_paths type md5 sha1 sha256"),
    "network": values("dns_servers dead_hosts")
    | {
        "hosts": values("ip"),
        "domains": values("domain ip"),
        "dns": values("request") | {"answers": values("type data")},
    }
    | {"http": _REQUEST, "http_ex": _REQUEST, "https_ex": _REQUEST, "udp": values("dst dport")},
}


def errors_in(record: dict[str, Any], with_log: bool) -> list[str]:
    """The errors that the sandbox lists. Where it lists none, its logs may still say why a run came to nothing."""
    found = [" ".join(error.split()) for error in texts_at(record, "debug", "errors")]
    if with_log and not found:
        for text in (*texts_at(record, "debug", "log"), *texts_at(record, "debug", "cuckoo")):
            found += [
                said.strip() for module, said in _LOGGED_ERROR.findall(text) if not module.startswith(_SIDE_MODULES)
            ]
    return list(dict.fromkeys(filter(None, found)))[:MAX_ERRORS]


def launches_in(record: dict[str, Any]) -> dict[int, tuple[str, str]]:
    """By PID, the program and the arguments of what the guest's log says that the sandbox started."""
    return {
        int(pid): (path.replace("\\\\", "\\"), _AROUND_ARGUMENTS.sub(" ", arguments).replace("\\\\", "\\").strip())
        for text in texts_at(record, "debug", "log")
        for path, arguments, pid in _LOGGED_LAUNCH.findall(text)
    }


def configurations_in(record: dict[str, Any]) -> list[Configuration]:
    """CAPE keeps each under its family's name, and older releases beside its payload. Cuckoo has a list of its own."""
    by_family = (pair for entry in objects_at(record, "CAPE", "configs") for pair in entry.items())
    found: list[tuple[object, object]]
    found = [(family, settings) for family, settings in by_family if not family.startswith("_")]
    found += [(entry.get("cape_name"), entry.get("cape_config")) for entry in objects_at(record, "CAPE")]
    found += [(entry.get("family"), entry) for entry in objects_at(record, "metadata", "cfgextr")]
    return list(dict.fromkeys(configuration_of(family, settings) for family, settings in found if settings))


def opinion_in(record: dict[str, Any], run: Run) -> SecondOpinion | None:
    """CAPE's own status where it gives one, and otherwise what the score and any named family come to."""
    score = score_in(record.get("malscore", dig(record, "info", "score")))
    named = [text_of(entry.get("family")) for entry in objects_at(record, "detections")]
    named += (*texts_at(record, "detections"), *texts_at(record, "malfamily"))
    named += [one.family for one in run.overview.configurations]
    # lite.json leaves the detections out.
    files = (dig(record, "target", "file"), *objects_at(record, "CAPE", "payloads"), *objects_at(record, "CAPE"))
    named += [known[1] for one in files if (known := _KNOWN_TYPE.match(text_of(dig(one, "cape_type"))))]
    families, detections = second_opinion_in(run.signatures, named)
    status = text_of(record.get("malstatus")).lower()
    if families or run.overview.configurations or status == "malicious":
        return SecondOpinion("malicious", score, families, detections)
    if status in ("suspicious", "clean", "undetected"):
        return SecondOpinion("suspicious" if status == "suspicious" else "clean", score, (), detections)
    if score is None or status == "failed":
        return None
    if score >= _MALICIOUS_FROM:
        return SecondOpinion("malicious", score, (), detections)
    return SecondOpinion("suspicious" if score >= _SUSPICIOUS_FROM else "clean", score, (), detections)


def dropped_files_in(record: dict[str, Any]) -> list[DroppedFile]:
    """One for each place in the guest where a kept file was."""
    return [
        DroppedFile(
            bound_field(path), hashes_in(entry), text_of(entry.get("type")).startswith(("PE32", "ELF", "MS-DOS exe"))
        )
        for entry in objects_at(record, "dropped")
        for path in (*texts_at(entry, "filepath"), *texts_at(entry, "guest_paths"))
    ]


def traffic_in(record: dict[str, Any]) -> Traffic:
    """What the capture shows."""
    network, traffic = record.get("network"), Traffic()
    for entry in objects_at(network, "domains"):
        traffic.names.setdefault(text_of(entry.get("domain")).lower(), []).extend(texts_at(entry, "ip"))
    for entry in objects_at(network, "dns"):
        answers = [text_of(one.get("data")) for one in objects_at(entry, "answers") if one.get("type") in ("A", "AAAA")]
        traffic.names.setdefault(text_of(entry.get("request")).lower(), []).extend(answers)
    dead = dig(network, "dead_hosts")
    traffic.addresses = [
        *texts_at(network, "hosts"),
        *(text_of(entry.get("ip")) for entry in objects_at(network, "hosts")),
        *(text_of(pair[0]) for pair in (dead if isinstance(dead, list) else []) if isinstance(pair, list) and pair),
    ]
    for name in ("http", "http_ex", "https_ex"):
        for entry in objects_at(network, name):
            path, scheme = text_of(entry.get("uri")), text_of(entry.get("protocol")) or "http"
            traffic.urls.append(path if "://" in path[:10] else f"{scheme}://{text_of(entry.get('host'))}{path}")
    servers = (text_of(entry.get("dst")) for entry in objects_at(network, "udp") if entry.get("dport") == 53)
    traffic.harmless = {*texts_at(network, "dns_servers"), *servers}
    return traffic
