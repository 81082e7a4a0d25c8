"""What the name of a column, a key or a type says of its values."""

import re
from enum import Enum, auto

from feature_spec.cache import cached


class Meaning(Enum):
    """What a name stands for."""

    HASH = auto()
    IMPORT_HASH = auto()
    # Of a certificate, a TLS client or a part of a file, or a file's hash of a kind that no sensor logs.
    OTHER_HASH = auto()
    # A file, by its hash or by its name.
    FILE = auto()
    HOST = auto()
    # Any entry: `indicator`.
    ANY = auto()
    # An entry, unless a better name stands beside it: `value`.
    VALUE = auto()
    OTHER = auto()
    UNKNOWN = auto()


WITH_ENTRIES = (Meaning.HASH, Meaning.IMPORT_HASH, Meaning.HOST, Meaning.ANY)


def _each(meaning: Meaning, words: str) -> dict[str, Meaning]:
    return dict.fromkeys(words.split(), meaning)


# By a name's last word.
_MEANINGS = (
    _each(Meaning.HASH, "md5 sha1 sha2 sha256 hash hashes checksum digest")
    | _each(Meaning.IMPORT_HASH, "imphash imphashes")
    | _each(Meaning.OTHER_HASH, "sha224 sha384 sha512 sha3 ssdeep tlsh authentihash pehash vhash telfhash gimphash")
    | _each(Meaning.OTHER_HASH, "impfuzzy cdhash ja3 ja3s jarm hassh hasshserver thumbprint fingerprint")
    | _each(Meaning.HOST, "domain subdomain fqdn host dns url uri c2 cnc callback sni")
    | _each(Meaning.HOST, "ip ipv4 ipv6 ip4 ip6 ipaddr ipaddress addr address addresses")
    | _each(Meaning.HOST, "cidr network netblock subnet prefix range iprange destination dst")
    | _each(Meaning.ANY, "ioc indicator observable artifact artefact blocklist blacklist denylist")
    | _each(Meaning.VALUE, "value data entry entries")
    | _each(Meaning.FILE, "file sample payload dropper malware")
    | _each(Meaning.OTHER, "filepath path mutex link text comment description note source tag")
    | _each(Meaning.OTHER, "regkey registry key persistence extension yara sigma snort cve process author signature")
)
# They say no more than the word before them.
_ENDINGS = frozenset({"value", "name", "port", "sum", "list", "v4", "v6", "server", "address", "hash", "block", "src"})
# Whatever else a name says, its values are then not the attacker's own, or are no host.
_BYSTANDER = re.compile(
    "reference|ref|reporter|victim|target|sensor|parent|legitimate|benign|allowed|whitelist(?:ed)?|registrar|registrant"
    "|whois|nameserver|ns|mx|ptr|rdns|reverse|resolver|report|analysis|e?mail|mac|wallet|btc"
)
_NO_FILE = re.compile("ja3s?|jarm|hassh(?:server)?|x509|cert(?:ificate)?|ssl|tls|(?:fav)?icon|section|rich")
# Words that run together in one case, as in `indicatorvalue`.
_JOINED = re.compile(
    r"\b(indicator|ioc|observable|file|domain|host|c2|remote|src|source|dst|dest(?:ination)?|victim|target|md5|sha\d+)"
    r"(value|name|hash|sum|md5|sha\d+|ip|addr|ipaddress|address|domain|host|url)(?=s?\b)"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=IP)(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+")
_SPLIT_WORDS = re.compile(r"\b(sha|md|imp|e|ip)(?:ort)?[\W_]?(\d+|hash|mail|v[46])(?![a-z])")


def words_of(name: str) -> list[str]:
    """`FileHash-SHA256`, `file hash (SHA-256)` and `file_hash_sha256` are the same words."""
    spaced = _WORD_START.sub(" ", name[:100]).lower().replace("_", " ").replace("c&c", "c2")
    return _WORD.findall(_JOINED.sub(r"\1 \2", _SPLIT_WORDS.sub(r"\1\2", spaced)))


@cached(1024)
def meaning_of(name: str) -> Meaning:
    """What the values under a name are. A remark in brackets is read only if the rest says nothing."""
    meaning = _meaning_of(words_of(name.partition("(")[0]))
    return _meaning_of(words_of(name)) if meaning is Meaning.UNKNOWN else meaning


def _meaning_of(given: list[str]) -> Meaning:
    words = [word if word in _MEANINGS or _BYSTANDER.fullmatch(word) else word.removesuffix("s") for word in given]
    if any(map(_BYSTANDER.fullmatch, words)):
        return Meaning.OTHER
    meaning = Meaning.UNKNOWN
    for word in reversed(words):
        own = _MEANINGS.get(word, Meaning.UNKNOWN)
        # `file_hash` is a hash, while `imphash_hash` and `domain_name` are what their first word says.
        if own is not Meaning.UNKNOWN and not (own in (Meaning.OTHER, Meaning.FILE) and meaning in WITH_ENTRIES):
            meaning = own
        if word not in _ENDINGS:
            break
    if meaning is Meaning.HASH and any(map(_NO_FILE.fullmatch, words)):
        return Meaning.OTHER_HASH
    return Meaning.OTHER if meaning is Meaning.FILE and "name" in words else meaning
