"""Lists and threat feeds, each in its publisher's layout."""

import ipaddress
import json
import time

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.rules.documents import parse_file
from agent.rules.faults import contents_of
from agent.rules.feeds import intake
from agent.triage.samples.allow_list import read_allow_lists
from tests.agent.rules.test_last_good import Site
from tests.support.rules import load, matched, sigma, start, sysmon
from tests.support.running import command, json_lines

MD5, SHA1, SHA256, IMPORTS = "a1" * 16, "b2" * 20, "c3" * 32, "d4" * 16
BAD, WORSE, IP, NET = "bad.example", "worse.example", "203.0.113.7", "203.0.113.0/24"


def read(content, name="feed.txt"):
    return parse_file(name, (content if isinstance(content, str) else json.dumps(content)).encode())


def entries(content):
    parsed = read(content)
    assert not parsed.broken
    return contents_of(parsed.rules)


TABLES = {
    f"domain,ip,sha256\n{BAD},{IP},{SHA256}\n": {BAD, IP, SHA256},
    f"June's case;;\n\nC2 Domain;IP Address;File Hash (SHA-256)\n;{IP};\n;;\n{BAD};n/a;{SHA256}\n": {BAD, IP, SHA256},
    f"#,dst.ip,url.domain,Reference\n1,{IP},{BAD},vendor.example\n": {IP, BAD},
    f'####\n# Samples, newest first\n# "sha256_hash","md5_hash","reporter","file_name","imphash"\n#\n'
    f'"{SHA256}", "{MD5}", "lab.example", "a.zip", "{IMPORTS}"\n# Number of entries: 1\n': {SHA256, MD5},
    f"imphash,family\n{IMPORTS},x\n": {IMPORTS},
    f'# "ioc_id","ioc_value","ioc_type","threat_type","reference"\n"1", "{IP}:443", "ip:port", "c2", "a.example"\n'
    f'"2", "{MD5}", "md5_hash", "payload", "None"\n"3", "http://shared.example/a", "url", "payload", ""\n': {IP, MD5},
    f'# id,url,url_status,urlhaus_link\n"1","http://{BAD}/","online","https://feed.example/"\n': {BAD},
    f"# Listingdate,SHA1,Listingreason\n2026-01-01 10:00:00,{SHA1},C&C\n": set(),
    f"# ja3_md5,Firstseen\n{MD5},2026-01-01\n": set(),
    f"uuid,type,value,comment,to_ids\n1,domain|ip,{BAD}|{IP},,1\n2,filename|md5,a.zip|{MD5},,1\n3,domain,good.example,,0.0\n"
    f"4,filename,b.zip,,1\n5,x509-fingerprint-sha1,{SHA1},,1\n": {BAD, IP, MD5},
    f"Indicator type,Indicator,Description\nFileHash-SHA1,{SHA1},\nemail,a@good.example,\nCIDR,{NET},\n"
    f'hostname,{BAD},"seen at\ngood.example, twice"\ndomain,none,\nIPv4,192.0.2.1,\n': {SHA1, NET, BAD, "192.0.2.1"},
    f"IndicatorType,IndicatorValue,Action\nDomainName,{BAD},Block\nDomainName,good.example,Allowed\n": {BAD},
    f"#fields\tindicator\tindicator_type\tmeta.source\n{IP}\tIntel::ADDR\ta.example\n{SHA1}\tIntel::CERT_HASH\t-\n": {
        IP
    },
    f"src_ip,dst_ip,victim_host\n192.0.2.1,{IP},desk.corp.example\n": {IP},
    f'sha256,domains\n{SHA256},"{BAD}, {WORSE}"\n': {SHA256, BAD, WORSE},
    f'domain,note\n{BAD},"no end\n{WORSE},"none either\n': {BAD, WORSE},
    f"domain,source\n{BAD},a.example\nsource,md5\nb.example,{MD5}\n": {BAD, MD5},
    "# Start\tEnd\tNetmask\tName\n203.000.113.000\t203.000.113.255\t24\thoster.example\n": {NET},
    "first_ip,last_ip\n192.0.2.2,192.0.2.5\n": {"192.0.2.2/31", "192.0.2.4/31"},
    f"start,end,ip\n2026-01-01,2026-02-01,{IP}\n": {IP},
    f"sample,c2,imphash\n{SHA256},{BAD},{IMPORTS}\nupdate.zip,{IP},\n": {SHA256, BAD, IP},
    f"Summe;imphash;Domain\n{SHA256};{IMPORTS};{BAD}\n": {BAD},
    f'cidr,note\n"{NET},192.0.2.0/24",\n': {NET, "192.0.2.0/24"},
    "network,prefix\n203.0.113.0,24\n": {NET},
    f"Type | Value\n---|---\nDomain | `{BAD}`\nFile name | a.zip\n\nSee good.example, which found it, for more.\n": {
        BAD
    },
    f"SHA256  Imphash\n{SHA256}  {IMPORTS}\n": {SHA256},
    "ip_from,ip_to,name\n3405803776,3405804031,x\n": {NET},
    f"start,end,ip\n1700000000,1700000255,{IP}\n": {IP},
    **{
        f"{names}\n192.0.2.2,192.0.2.3\n": {"192.0.2.2/31"}
        for names in ("min_ip,max_ip", "Starting Address,Ending Address", "ip_range_start,ip_range_end")
    },
    f"dst_ip,hostname\n{IP},{BAD}\n": {IP, BAD},
    f"ip_address,port,hostname,as_number\n{IP},443,node.hoster.example,64500\n": {IP},
    f"asn,ip,hostname\n64500,{IP},node.hoster.example\n": {IP},
    f"ip,domain,asn\n{IP},{BAD},64500\n": {IP, BAD},
    f"isp,ipAddress,domain\nA hoster,{IP},hoster.example\n": {IP},
    f"name,pattern\n{WORSE},\"[domain-name:value IN ('{BAD}', 'b.example')]\"\n": {BAD, "b.example"},
    f'note,domain,to_ids\n"Seen\nin June",{BAD},1\n"Only\nused",good.example,0\n': {BAD},
    f"itype,value\nmal_domain,{BAD}\nmal_file_name,a.zip\n": {BAD},
    f"domain,classification\n{BAD},malicious\ngood.example,Legitimate\n": {BAD},
    f"type,value,object_name\nmd5,{MD5},file\nsha1,{SHA1},pe-section\n": {MD5},
}
LINES = {
    f"{BAD},{IP},{SHA256}": {BAD, IP, SHA256},
    f"{SHA256},dropper.exe,{BAD}\n{MD5}  setup.com\n{SHA1};update.zip": {SHA256, BAD, MD5, SHA1},
    f'"2026-01-01", "{SHA256}", "{MD5}", "ann", "{IMPORTS}"': {SHA256, MD5},
    f"imphash:{IMPORTS}\n{SHA256}": {IMPORTS, SHA256},
    f"File name: a.zip\nSHA256: {SHA256}\nImphash: {IMPORTS}\nJA3: {MD5}\nC2: {BAD}": {SHA256, BAD},
    f"Domains\n- {BAD}\n\nReferences:\nhttps://vendor.example/\n\nAddresses\n1. {IP}": {BAD, IP},
    "It calls bad[.]example, and then (hxxps://worse [.] example/).\nshared.example is where it was first put up.\n"
    "It uses a shell, good.example, and many other such things.": {BAD, WORSE},
    f"{IP}\n" + "hxxps[://]shared[.]example/d/1\n" * 9 + "ann[@]good[.]example\n" + "e5" * 64: {IP},
    ",".join(f"h{number}.example" for number in range(900)): {f"h{number}.example" for number in range(900)},
    "127.0.0.1 localhost\n127.0.0.1 localhost.localdomain\n127.0.0.1 local\n255.255.255.255 broadcasthost\n"
    "fe80::1%lo0 localhost\nff02::1 ip6-allnodes\n127.0.1.1 desk.corp.example\n192.168.1.5 nas.corp.example\n"
    f"0.0.0.0 0.0.0.0\n0.0.0.0\t{BAD} {WORSE} # ours": {BAD, WORSE},
    f"[Adblock Plus]\n! A title\n||{BAD}^\n@@||good.example^\n||shared.example/ads\nother.example##.banner": {BAD},
    f'address=/{BAD}/0.0.0.0\nlocal-zone: "{WORSE}" always_nxdomain\nserver=/corp.example/10.0.0.1': {BAD, WORSE},
    f"0.0.0.0/8\n10.0.0.0/8\n100.64.0.0/10\n127.0.0.1\n192.168.0.0-192.168.255.255\n224.0.0.0/3\nfc00::/7\nfd00::/8\n"
    f"::1\nfe80::/10\n0.0.0.0/0\n{NET} ; SBL1": {NET},
    f"{BAD},2026-01-01,n/a,{IP}": {BAD, IP},
    f"bad.de - {IP}\n192.0.2.1 - c2: seen 12.05.2026": {"bad.de", "192.0.2.1"},
    "It went from 192[.]0[.]2[.]1 to 203[.]0[.]113[.]7 that day.": {"192.0.2.1", IP},
    f"File name: a.zip {SHA256}\nReferences: a.example, b.example\nC2: {BAD}, {WORSE}": {SHA256, BAD, WORSE},
    "10.0.0.0/7": {"11.0.0.0/8"},
    "10.1.2.3\n192.168.7.0/24": {"10.1.2.3", "192.168.7.0/24"},
    f"d41d8cd98f00b204e9800998ecf8427e\nf34d5f2d4577ed6d9ceec516c1f5a744\n{MD5}": {MD5},
    "192.0.2.1 192.0.2.200": {"192.0.2.1", "192.0.2.200"},
    "2001:db8::-2001:db8::ff": {"2001:db8::/120"},
    "192.0.2.2 192.0.2.3\n198.51.100.4 198.51.100.7": {"192.0.2.2/31", "198.51.100.4/30"},
    f"192.0.2.2 192.0.2.3\n192.0.2.9 {IP}": {"192.0.2.2", "192.0.2.3", "192.0.2.9", IP},
    f"10.0.0.0/8\n192.168.1.1\n{IP}": {IP},
    "100::/8\n4000::/2\n2001:db8::1": {"2001:db8::1"},
    f"{IP}#4#2#Malicious Host#US": {IP},
    f"deny {IP};\nDeny from 192.0.2.1\nadd blocked {NET} timeout 0\n-A INPUT -s 192.0.2.2/32 -j DROP\n"
    "-A INPUT -s 192.0.2.3/32 -j ACCEPT\nallow 192.0.2.4;": {IP, NET, "192.0.2.1", "192.0.2.2"},
    f"/ip firewall address-list\nadd list=blocked address={NET} comment=x": {NET},
    f"ja3_md5\n{MD5}\n\nHASSH: {IMPORTS}\nSHA-256 or ssdeep\n{SHA256}": {SHA256},
    f"{MD5}:1024:Win.Trojan.Agent": {MD5},
    f"192.0.2.9 git.corp.example\n127.0.0.1 desk.corp.example desk\n127.0.0.1 app.local\n127.0.0.1 {BAD}": {BAD},
    f"## Domains\n\n{BAD}\n\n## References\n\nvendor.example\n\n## Addresses\n{IP}": {BAD, IP},
}
RANGES = (
    *("203.0.113.0-203.0.113.255", "203.0.113.0 - 203.0.113.255", "203.0.113.0\u2013203.0.113.255", "203.0.113.0-255"),
    *("203.0.113.0 to 203.0.113.255", "203.0.113.0 203.0.113.255 24 312 NAME", "203.0.113.0,203.0.113.255"),
    *("203.0.113.0 255.255.255.0", "203.0.113.9/255.255.255.0", "203.0.113.*", "Some name:203.0.113.0-203.0.113.255"),
    *("203.000.113.000 - 203.000.113.255 , 000 , Name", "203[.]0[.]113[.]0/24"),
    *("203.0.113.0..203.0.113.255", "203.0.113.0 ~ 203.0.113.255", "203.0.113.x", "203.0.113.0 / 24"),
    *("inetnum: 203.0.113.0 - 203.0.113.255", "203.0.113.0 203.0.113.255 hoster.example"),
)
TEXTS = TABLES | LINES | {text: {NET} for text in RANGES}


@pytest.mark.parametrize("text", TEXTS, ids=lambda text: text[:30])
def test_a_text_gives_its_entries_and_no_other_in_any_case_and_with_any_line_end(text):
    assert entries(text) == TEXTS[text]
    assert entries("\ufeff" + text.upper().replace("\n", "\r\n")) == TEXTS[text]


@given(st.integers(0, 600), st.integers(0, 600))
def test_a_range_is_the_networks_that_the_standard_library_makes_of_it(one, other):
    first, last = sorted(ipaddress.ip_address("203.0.112.0") + number for number in (one, other))
    networks = set(map(str, ipaddress.summarize_address_range(first, last)))
    assert entries(f"{first}-{last}") == (networks if first != last else {str(first)})


def test_a_private_address_is_left_from_a_long_public_list():
    public = {f"203.0.113.{number}" for number in range(100)}
    assert entries("\n".join(["192.168.1.1", *public])) == public
    assert "give it a list of its own" in read("\n".join(["192.168.1.1", *public])).notes[0].reason


def test_rules_in_other_languages_are_refused_by_name():
    snort = f'alert tcp $HOME_NET any -> {IP} any (msg:"C2"; reference:url,vendor.example; sid:1;)'
    assert "Snort" in read(snort).broken[0].reason
    assert "YARA" in read(f'rule Dropper : loader\n{{\n meta:\n  hash = "{MD5}"\n}}').broken[0].reason


def test_only_a_mistyped_entry_is_broken():
    parsed = read(f"{BAD}\nMore of them\n203.0.113.999\n{SHA256[1:]}\nhttps://shared.example/a\n")
    assert [note.reason[:6] for note in parsed.broken] == ["line 3", "line 4"]


def indicator(pattern, number=1, **rest):
    return {"type": "indicator", "id": f"indicator--{number}", "pattern": pattern} | rest


def bundle(*objects):
    return {"type": "bundle", "id": "bundle--1", "objects": list(objects)}


DOMAIN, ADDRESS = f"domain-name:value = '{BAD}'", f"ipv4-addr:value = '{IP}'"
TO_IP = f"network-traffic:dst_ref.type = 'ipv4-addr' AND network-traffic:dst_ref.value = '{IP}'"
PATTERNS = {
    f"[file:hashes.'SHA-256' = '{SHA256.upper()}' OR file:hashes.MD5='{MD5}']": {SHA256, MD5},
    f"[file:hashes.SHA1 = '{SHA1}' AND file:name = 'it\\'s ] OR.zip' AND file:hashes.IMPHASH = '{IMPORTS}']": {SHA1},
    f"[file:name = 'a' AND (file:hashes.MD5 = '{MD5}' OR file:hashes.'SHA-1' = '{SHA1}')]": {MD5, SHA1},
    f"[domain-name:value IN ('{BAD}', '{WORSE}')]": {BAD, WORSE},
    f"([{DOMAIN}] OR [{ADDRESS}]) WITHIN 60 SECONDS": {BAD, IP},
    f"[{DOMAIN}] OR [mutex:name = '{WORSE}']": {BAD},
    f"[({TO_IP}) AND network-traffic:dst_port = 443 AND network-traffic:protocols[*] = 'tcp']": {IP},
    f"[{DOMAIN} AND domain-name:resolves_to_refs[*].value = '{IP}']": {BAD},
    f"[ipv4-addr:value ISSUBSET '{NET}']": {NET},
    f"[url:value = 'https://{BAD}/' OR url:value = 'https://shared.example/a']": {BAD},
    f"[domain-name:value LIKE '%.{BAD}' OR domain-name:value LIKE '{WORSE}']": {BAD, WORSE},
    "[domain-name:value LIKE '%.example' OR domain-name:value LIKE '%bad.example']": set(),
    "[ipv4-addr:value = '192.168.56.1']": set(),
    f"[{TO_IP} AND network-traffic:extensions.'http-request-ext'.request_value = '/a']": set(),
    f"[{TO_IP} AND network-traffic:src_ref.value = '192.0.2.1']": set(),
    f"[file:hashes.MD5 = '{MD5}' AND file:name != 'good.exe']": set(),
    f"[process:image_ref.hashes.MD5 = '{MD5}' AND process:command_line LIKE '%-x%']": set(),
    f"[{DOMAIN}] AND [{ADDRESS}]": set(),
    f"[{DOMAIN}] FOLLOWEDBY [{ADDRESS}]": set(),
    f"[{DOMAIN}] REPEATS 5 TIMES": set(),
    f"[domain-name:value != '{BAD}' OR domain-name:value NOT IN ('{WORSE}')]": set(),
    f"[x509-certificate:hashes.'SHA-1' = '{SHA1}']": set(),
    f"[file:extensions.'windows-pebinary-ext'.sections[*].hashes.MD5 = '{MD5}']": set(),
}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pattern_gives_the_values_that_match_alone(pattern):
    content = bundle(indicator(pattern, description=f"See good.example and {IMPORTS}"))
    assert entries(content) == PATTERNS[pattern]
    assert PATTERNS[pattern] or read(content).notes


def test_of_stix_only_the_indicators_in_force_are_taken_however_they_are_wrapped():
    objects = [
        indicator(f"[{DOMAIN}]", 1, modified="2026-01-01T00:00:00.5Z"),
        indicator("[domain-name:value = 'old.example']", 1, modified="2026-01-01T00:00:00Z"),
        indicator(f"[{ADDRESS}]", 2, revoked=True),
        indicator(f"[{ADDRESS}]", 2),
        indicator("[domain-name:value = 'good.example']", 3, indicator_types=["benign"]),
        indicator(f"rule a {{ condition: hash.md5(0, filesize) == '{MD5}' }}", 4, pattern_type="yara"),
        {"type": "domain-name", "id": "domain-name--1", "value": "seen.example"},
        {"type": "report", "id": "report--1", "external_references": [{"url": "https://vendor.example/"}]},
    ]
    one_a_line = "".join(json.dumps(one) + "\n" for one in objects)
    for content in (
        bundle(*objects),
        json.dumps(bundle(*objects), indent=2),
        {"objects": objects},
        objects,
        one_a_line,
    ):
        assert entries(content) == {BAD}


def test_a_bad_pattern_costs_only_itself():
    parsed = read(bundle(indicator(f"[{ADDRESS}", 1), indicator(f"[{DOMAIN}]", 2), indicator("(" * 5000, 3)))
    assert (contents_of(parsed.rules), len(parsed.broken)) == ({BAD}, 2)


def test_an_entry_stops_matching_when_it_expires(monkeypatch):
    feed = bundle(
        indicator(f"[{DOMAIN}]", 1, valid_until="2100-01-01T00:00:00Z"),
        indicator(f"[{ADDRESS}]", 2, valid_until="2020-01-01T00:00:00Z"),
        indicator(f"[file:hashes.MD5 = '{MD5}']", 3, valid_until="2020-01-01T00:00:00Z"),
        indicator(f"[file:hashes.MD5 = '{MD5}']", 4),
    )
    rules, look_up = load(json.dumps(feed), name="a.json").rules, sysmon(22, QueryName=BAD)
    assert len(matched(rules, look_up, start(Hashes=f"MD5={MD5}"))) == 2
    assert matched(rules, sysmon(3, DestinationIp=IP)) == []
    monkeypatch.setattr(time, "time", lambda: 5e9)
    assert matched(rules, look_up) == []
    for date in ("2020-01-31", "31/01/2020", "31.01.2020", "43861", "2020-01-31T23:59:59Z"):
        assert read(f"domain,valid_until\n{BAD},{date}\n{WORSE},\n").rules[0].listed.expiry == {BAD: 1580515199}


def attribute(kind, value, to_ids=True, **rest):
    return {"type": kind, "value": value, "to_ids": to_ids} | rest


def test_of_misp_only_what_is_meant_for_detection_is_taken():
    own = [
        attribute("ip-dst|port", f"{IP}|443"),
        attribute("ip-src", "192.0.2.1", "1"),
        attribute("domain", BAD, comment="like good.example"),
        attribute("domain", "good.example", False),
        attribute("domain", "gone.example", deleted=True),
        *(attribute(kind, "other.example") for kind in ("link", "filename", "target-machine", "a-new-type")),
        attribute("ja3-fingerprint-md5", "e5" * 16),
    ]
    of_file = [attribute("filename|sha256", f"a|b.zip|{SHA256}"), attribute("malware-sample", f"a.zip|{MD5}")]
    objects = [
        {"name": "file", "Attribute": [*of_file, attribute("imphash", IMPORTS)]},
        {"name": "pe-section", "Attribute": [attribute("sha1", SHA1)]},
        {"name": "domain-ip", "deleted": True, "Attribute": [attribute("domain", WORSE)]},
    ]
    event = {"info": "A case", "Attribute": own, "Object": objects}
    event["RelatedEvent"] = [{"Event": {"Attribute": [attribute("domain", WORSE)]}}]
    for content in (event, {"Event": event}, {"response": [{"Event": event}]}, [{"Event": event}]):
        assert entries(content) == {IP, "192.0.2.1", BAD, SHA256, MD5}
    assert entries({"response": {"Attribute": own}}) == entries(own) == {IP, "192.0.2.1", BAD}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ([BAD, IP], {BAD, IP}),
        ({"status": "ok", "url": "https://feed.example/", "domains": [BAD], "references": ["a.example"]}, {BAD}),
        ({"17": [{"ioc_value": f"{IP}:80", "ioc_type": "ip:port", "reporter": "a.example"}]}, {IP}),
        ({"data": [{"sha256_hash": SHA256, "imphash": IMPORTS, "intel": [{"domain": "a.example"}]}]}, {SHA256}),
        ({"indicators": [{"indicator": BAD, "type": "domain"}, {"indicator": WORSE, "is_active": 0}]}, {BAD}),
        (f'{{"cidr": "{NET}"}}\n{{"type": "metadata", "terms": "https://feed.example/"}}\n', {NET}),
        (f'```json\n// Ours\n["{BAD}"]\n```', {BAD}),
        ({IP: {"score": 9}, BAD: {"score": 5}}, {IP, BAD}),
        ({"event.id": 1, "report.zip": 2}, set()),
        ({"blacklist": [BAD], "whitelist": ["good.example"]}, {BAD}),
        ([{"domain": BAD, "files": [{"sha256": SHA256}]}], {BAD, SHA256}),
        ({"host": "siem.corp.example"}, set()),
        ([sysmon(3, DestinationIp=IP)], set()),
    ],
)
def test_other_json_is_read_by_its_keys(tmp_path, content, expected):
    data = (content if isinstance(content, str) else json.dumps(content)).encode()
    assert Site(tmp_path).read({"feed.json": data}) == expected


def test_a_sigma_rule_in_json_is_still_a_rule():
    assert entries(yaml.safe_load(sigma({"DestinationIp": [IP]}))) == {"rule"}


def test_json_that_is_cut_off_is_held_back_and_one_that_shrinks_or_is_revoked_is_taken(tmp_path):
    many = [indicator(f"[domain-name:value = 'h{number}.example']", number) for number in range(40)]
    site, whole = Site(tmp_path), json.dumps(bundle(*many), indent=1).encode() + b"\n"
    assert len(site.read({"feed.json": whole})) == 40
    assert (len(site.read({"feed.json": whole[:900]})), site.held) == (40, ["feed.json"])
    assert (len(site.read({"feed.json": json.dumps(bundle(*many[:2])).encode()})), site.held) == (2, [])
    revoked = bundle(*(one | {"revoked": True} for one in many[:2]))
    assert (site.read({"feed.json": json.dumps(revoked).encode()}), site.held) == (set(), [])


def test_stix_1_and_a_list_past_the_limit_are_refused_by_name(monkeypatch):
    assert "STIX 1" in read(f'<?xml version="1.0"?>\n<ioc>\n{MD5}\n</ioc>').broken[0].reason
    assert "STIX 1" in read({"stix_header": {}, "indicators": [{"value": IP}]}).broken[0].reason
    monkeypatch.setattr(intake, "MAX_LIST_ENTRIES", 3)
    assert "limit" in read("192.0.2.1-192.0.2.200").broken[0].reason


def test_an_allow_list_keeps_private_ranges(tmp_path):
    (tmp_path / "allow.txt").write_text("10.0.0.0/8\n127.0.0.1\n")
    assert read_allow_lists([tmp_path / "allow.txt"]) == {"10.0.0.0/8", "127.0.0.1"}


def test_the_check_says_what_was_taken_from_where_and_what_was_left_and_why(tmp_path):
    rows = f"{SHA256},{IMPORTS},{BAD},{WORSE},\n{SHA1},{IMPORTS},,,\n,,old.example,,2020-01-01\n"
    (tmp_path / "feed.csv").write_text(f"hash,imphash,domain,misc,expires\n{rows}")
    (tmp_path / "level1.netset").write_text(f"10.0.0.0/8\n{NET}\n")
    said = command("rules", "check", tmp_path).stdout
    for part in (
        "feed.csv: 2 hashes from the column `hash`; 2 domains from the column `domain`",
        f"line 2: `{IMPORTS}` and 1 more: it is a sample's import hash",
        "the column `misc` is not read",
        "`old.example`: it expired on 2020-01-01",
        "line 1: `10.0.0.0/8`: private",
        "4 left out, 0 broken",
    ):
        assert part in said
    assert json_lines(command("rules", "check", tmp_path, "--json").stdout)[1]["taken"] == "1 network from its lines"


_PIECES = st.sampled_from(
    [
        *"\n\n,;|\t\"# -/:[]{}()'",
        "domain",
        "type",
        "value",
        "start",
        "end",
        "mask",
        "expires",
        "0.0.0.0",
        "::",
        BAD,
        IP,
        MD5,
    ]
)
_KEYS = st.sampled_from(["type", "value", "id", "pattern", "Attribute", "Object", "to_ids", "name", "domain", "labels"])
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["indicator", f"[{DOMAIN}]", "a|b", BAD, "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=5),
    max_leaves=10,
)


@settings(max_examples=200)
@given(st.lists(_PIECES, max_size=25).map("".join), _JSON)
def test_any_text_is_a_list_or_a_note(text, document):
    for content in (text, f"type,value,start,end,mask\n{text}", [document], [indicator(text), attribute(text, text)]):
        parsed = read(content)
        assert (parsed.rules or parsed.notes) and not (parsed.failure and not isinstance(content, str))
