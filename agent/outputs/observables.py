"""Observables as cells of a CSV and as STIX 2.1 objects, whether a sample or an incident left them."""

import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import orjson

from feature_spec.event import base_name
from feature_spec.knowledge.attack import technique_link
from feature_spec.overview import Observable
from feature_spec.sandbox.publishing import CUT_MARK
from feature_spec.text.masking import MASK

StixObject = dict[str, Any]

OBSERVABLE_COLUMNS = ("kind", "value", "detail", "process", "sha256", "sha1", "md5")

# STIX fixes this namespace for observables, so that two producers give one file or address one id.
_OBSERVABLES = uuid.UUID("00abedb4-aa42-466c-9c01-fed23315a9b7")
_OURS = uuid.uuid5(uuid.NAMESPACE_OID, "vedette")
_HIVES = {
    "HKLM": "HKEY_LOCAL_MACHINE",
    "HKCU": "HKEY_CURRENT_USER",
    "HKU": "HKEY_USERS",
    "HKCR": "HKEY_CLASSES_ROOT",
    "\\REGISTRY\\MACHINE": "HKEY_LOCAL_MACHINE",
    "\\REGISTRY\\USER": "HKEY_USERS",
}


def cells_of(one: Observable) -> list[str]:
    """Its `OBSERVABLE_COLUMNS`."""
    return [getattr(one, name) for name in OBSERVABLE_COLUMNS]


def bundle_of(objects: Iterable[StixObject]) -> StixObject:
    """A bundle that holds each object once."""
    distinct = list({one["id"]: one for one in objects}.values())
    bundle: StixObject = {"type": "bundle", "id": f"bundle--{uuid.uuid4()}"}
    return bundle | {"objects": distinct} if distinct else bundle


class StixWriter:
    """Makes the objects of one task or incident. Their ids stay the same, so that a later export updates an earlier."""

    def __init__(self, owner: str, began: float, now: float) -> None:
        self._owner, self.began, self._now = owner, _stamp(min(began, now)), _stamp(now)

    def object(self, kind: str, key: str, **properties: Any) -> StixObject:
        """`key` tells it from the owner's other objects of its kind."""
        name = uuid.uuid5(_OURS, f"{self._owner} {kind} {key}")
        common = {"type": kind, "spec_version": "2.1", "id": f"{kind}--{name}", "created": self.began}
        # STIX allows no empty list.
        return common | {"modified": self._now} | {key: value for key, value in properties.items() if value != []}

    def link(self, source: StixObject, how: str, target: StixObject) -> StixObject:
        """A relationship."""
        ends = {"source_ref": source["id"], "target_ref": target["id"]}
        return self.object("relationship", f"{source['id']} {target['id']}", relationship_type=how, **ends)

    def accusation(
        self, threat: StixObject, techniques: Iterable[str], to_block: Iterable[Observable]
    ) -> Iterator[StixObject]:
        """The techniques that a threat uses, and the indicators of it."""
        for technique in techniques:
            reference = {"source_name": "mitre-attack", "external_id": technique, "url": technique_link(technique)}
            pattern = self.object("attack-pattern", technique, name=technique, external_references=[reference])
            yield from (pattern, self.link(threat, "uses", pattern))
        for one in to_block:
            if comparison := comparison_for(one):
                indicator = self.object(
                    "indicator",
                    comparison,
                    name=one.value,
                    description=" ".join(filter(None, (one.kind.replace("_", " "), one.detail and f"({one.detail})"))),
                    indicator_types=["malicious-activity"],
                    pattern=f"[{comparison}]",
                    pattern_type="stix",
                    valid_from=self.began,
                )
                yield from (indicator, self.link(indicator, "indicates", threat))


def _stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _registry_key(one: Observable) -> tuple[str, str] | None:
    """The key and the value's name, if it is in the registry. A service's entry is a whole key."""
    path = one.value
    for short, hive in _HIVES.items():
        if path.upper().startswith(short + "\\"):
            path = hive + path[len(short) :]
    if one.kind not in ("persistence", "registry_key") or not path.upper().startswith("HKEY_"):
        return None
    key, _, name = path.rpartition("\\")
    return (path, "") if key.lower().endswith("\\services") or not key else (key, name)


def observed(one: Observable) -> StixObject | None:
    """The cyber-observable object. `identity` holds the properties that its id is made from."""
    more: StixObject = {}
    if one.kind == "extension":
        return None
    if entry := _registry_key(one):
        kind, identity = "windows-registry-key", dict[str, Any](key=entry[0])
        identity |= {"values": [{"name": entry[1]} | ({"data": one.detail} if one.detail else {})]} if entry[1] else {}
    elif one.kind == "registry_key":
        kind, identity = "windows-registry-key", {"key": one.value}
    elif one.kind in ("file", "ransom_note", "persistence"):
        kind, identity = "file", {"name": base_name(one.value) or one.value}
        if hashes := _hashes(one):
            identity["hashes"], more = dict([next(iter(hashes.items()))]), {"hashes": hashes}
    else:
        kind, identity = _network_type(one), {"name" if one.kind == "mutex" else "value": one.value}
    name = uuid.uuid5(_OBSERVABLES, orjson.dumps(identity, option=orjson.OPT_SORT_KEYS).decode())
    return {"type": kind, "spec_version": "2.1", "id": f"{kind}--{name}"} | identity | more


def _hashes(one: Observable) -> dict[str, str]:
    """By STIX's names, the weakest first."""
    return {name: digest for name, digest in (("MD5", one.md5), ("SHA-1", one.sha1), ("SHA-256", one.sha256)) if digest}


def _network_type(one: Observable) -> str:
    if one.kind == "address":
        return "ipv6-addr" if ":" in one.value else "ipv4-addr"
    return "domain-name" if one.kind == "domain" else one.kind


def comparison_for(one: Observable) -> str:
    """The inside of a STIX pattern, or nothing where one would match nothing or far too much."""
    if one.kind == "file":
        return next((f"file:hashes.'{name}' = '{digest}'" for name, digest in reversed(_hashes(one).items())), "")
    if MASK in one.value or one.value.endswith(CUT_MARK):
        return ""
    if entry := _registry_key(one):
        name = f" AND windows-registry-key:values[*].name = {_quoted(entry[1])}" if entry[1] else ""
        # Windows has keys such as Winlogon\Shell too. It is the data that is the sample's.
        data = f" AND windows-registry-key:values[*].data = {_quoted(one.detail)}" if entry[1] and one.detail else ""
        return f"windows-registry-key:key = {_quoted(entry[0])}{name}{data}"
    if one.kind == "extension":
        return f"file:name LIKE {_quoted('%' + one.value)}" if "%" not in one.value else ""
    if one.kind == "ransom_note":
        return f"file:name = {_quoted(one.value)}"
    if one.kind in ("persistence", "registry_key"):
        return ""
    return f"{_network_type(one)}:{'name' if one.kind == 'mutex' else 'value'} = {_quoted(one.value)}"


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
