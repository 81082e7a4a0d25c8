"""Ed25519 signatures on what the central Vedette sends to its members."""

import base64
import os
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from feature_spec.errors import InputError
from feature_spec.text.user_files import read_bytes

_SIGNATURE_BYTES = 64


def generate_key(path: Path) -> str:
    """Write a new private key, and return its public key as a member's config wants it."""
    key = Ed25519PrivateKey.generate()
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    try:
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(pem)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return public_text(key)


def public_text(key: Ed25519PrivateKey) -> str:
    """The public key as a config has it."""
    return base64.b64encode(key.public_key().public_bytes_raw()).decode()


def load_signing_key(path: Path) -> Ed25519PrivateKey:
    try:
        key = serialization.load_pem_private_key(read_bytes(path), password=None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(f"`fleet.signing_key_file`: {path} is not an Ed25519 private key in PEM")
    return key


def parse_trusted_keys(texts: list[str]) -> list[Ed25519PublicKey]:
    try:
        return [Ed25519PublicKey.from_public_bytes(base64.b64decode(text.strip(), validate=True)) for text in texts]
    except ValueError as error:
        raise InputError("`fleet.trusted_keys` must hold public keys as `vedette fleet keygen` prints them") from error


def sign(key: Ed25519PrivateKey, topic: str, body: bytes) -> bytes:
    """The topic is signed too, so that a message cannot be passed off as one of another kind."""
    return key.sign(topic.encode() + b"\0" + body) + body


def body_of(payload: bytes) -> bytes:
    """Of a message whose signature was checked before it was stored."""
    return payload[_SIGNATURE_BYTES:]


def verify(keys: list[Ed25519PublicKey], topic: str, payload: bytes) -> bytes:
    signature, body = payload[:_SIGNATURE_BYTES], body_of(payload)
    for key in keys:
        try:
            key.verify(signature, topic.encode() + b"\0" + body)
        except InvalidSignature:
            continue
        return body
    raise InputError("its signature matches no key in `fleet.trusted_keys`")
