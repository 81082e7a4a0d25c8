"""ANY.RUN's signatures, which its report calls incidents."""

import re
from typing import Any

from feature_spec.formats.sandbox.anyrun_changes import EVENT_PARTS, subject_of
from feature_spec.formats.sandbox.anyrun_processes import Actors
from feature_spec.formats.sandbox.report_parts import Parts, values
from feature_spec.formats.sandbox.report_values import techniques_in, time_or, word_in
from feature_spec.reading.bounds import bound_field
from feature_spec.reading.values import objects_at, text_of
from feature_spec.sandbox.run import Signature
from feature_spec.sign import Level

INCIDENT_PARTS: Parts = values("count threatLevel title desc process firstSeen") | {
    "mitre": values("tid sid"),
    "events": EVENT_PARTS,
}
# Its pages call these info, warning and danger.
_LEVELS: dict[str, Level] = {"1": "medium", "2": "high"}
# A name has capitals, where "Process hollowing was detected" has none past its first word.
_FAMILY = re.compile(
    r"((?:[A-Z\d][\w.-]*[ /]){1,3}?)"
    r"(?i:(?:rat|stealer|loader|ransomware|trojan|botnet|backdoor|malware|miner|keylogger|mutex|config\w*) )*"
    r"(?:(?:has|have) been |was |were |is )?(?:detected|found)\b"
)
# These are the subjects of such a title too, and no family.
_DEEDS = re.compile(r"inject|hollow|bypass|exploit|persist|autorun|keylog|evasion|escalat|shellcode|beacon", re.I)
_KINDS_OF_THREAT = re.compile(r"(?i)ransomware|malware|trojan|stealer|loader|miner|phishing|threat|virus|rat|adware")


def signatures_in(body: Any, actors: Actors) -> list[Signature]:
    """All of them, whether they describe behaviour or name a threat."""
    found = []
    for incident in objects_at(body, "incidents"):
        if title := bound_field(" ".join(text_of(incident.get("title") or incident.get("desc")).split())):
            level = _LEVELS.get(word_in(incident.get("threatLevel")), "informational")
            signature = Signature(title, title, level, _techniques(incident.get("mitre")))
            signature.process, signature.time = actors.listed(incident), time_or(incident.get("firstSeen"), 0.0)
            signature.mentions = [bound_field(subject_of(incident))]
            named = _FAMILY.match(title)
            family = named[1].strip() if named and not _DEEDS.search(named[1]) else ""
            signature.names_a_threat = bool(family) or word_in(incident.get("desc")) == "known threat"
            signature.families = (family,) if family and not _KINDS_OF_THREAT.fullmatch(family) else ()
            found.append(signature)
    return found


def _techniques(listed: object) -> tuple[str, ...]:
    """Older reports have ids, and newer ones the numbers of the technique and the sub-technique."""
    ids = []
    for one in listed if isinstance(listed, list) else []:
        if isinstance(one, dict):
            main, part = text_of(one.get("tid")).removeprefix("T"), text_of(one.get("sid"))
            one = f"T{main}.{part:0>3}" if part.strip("0") else f"T{main}"
        ids.append(text_of(one))
    return techniques_in(ids)
