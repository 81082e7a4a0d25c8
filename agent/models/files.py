"""A model on disk: a folder with `manifest.json` and safetensors. Nothing in it is ever executed."""

import hashlib
import re
from itertools import count, takewhile
from pathlib import Path

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from agent.detection import format_2
from agent.detection.model import MODEL_FORMAT, Array, Layers, Manifest, Model
from agent.detection.terms import Familiar, SiteWeights
from feature_spec.errors import InputError
from feature_spec.spec import load_spec
from feature_spec.text.user_files import read_bytes

MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
# Rehearsal and validation vectors, for fine-tuning and the gate.
MEMORY = "memory.safetensors"

SHIPPED = Path(__file__).parent
_AUTOENCODER_PARTS = ("attention", "encoder", "decoder")


def save_model(model: Model, folder: Path) -> None:
    """Also gives the model its version, which is a digest of its content."""
    manifest = model.manifest
    tensors = {"centre": model.centre, "scale": model.scale}
    networks = dict(zip(_AUTOENCODER_PARTS, model.autoencoder, strict=False))
    for kind, each in (("policy", model.policies), ("site.policy", model.site.networks if model.site else [])):
        networks |= {f"{kind}{index}": layers for index, layers in enumerate(each)}
    for name, layers in networks.items():
        for depth, (weights, bias) in enumerate(layers):
            tensors |= {f"{name}.{depth}.weights": weights, f"{name}.{depth}.bias": bias}
    keys = {}
    if site := model.site:
        tensors |= {
            "site.raising": site.raising,
            "site.lowering": site.lowering,
            "familiar.counts": site.familiar.counts,
        }
        keys = {"site.keys": site.keys, "familiar.keys": site.familiar.keys}
    data = save(keys | {name: np.ascontiguousarray(tensor, dtype=np.float32) for name, tensor in tensors.items()})
    manifest.format = MODEL_FORMAT
    manifest.weights_sha256, manifest.version = hashlib.sha256(data).hexdigest(), ""
    manifest.version = f"{manifest.slot}-{hashlib.sha256(msgspec.json.encode(manifest)).hexdigest()[:10]}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / WEIGHTS).write_bytes(data)
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def load_model(folder: Path) -> Model:
    """The model in a folder."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a model: it has no {MANIFEST}")
    return parse_model(read_bytes(folder / MANIFEST), read_bytes(folder / WEIGHTS), str(folder))


def parse_model(manifest_json: bytes, weights: bytes, source: str) -> Model:
    """A model from its two files' content, checked for damage. `source` names it in errors."""
    try:
        found = msgspec.json.decode(manifest_json, type=dict).get("format")
        if found not in range(1, MODEL_FORMAT + 1):
            raise InputError(f"{source} has model format {found}; this release reads formats up to {MODEL_FORMAT}")
        manifest = msgspec.json.decode(manifest_json, type=Manifest)
        if hashlib.sha256(weights).hexdigest() != manifest.weights_sha256:
            raise ValueError("its weights do not match their checksum")
        if not re.fullmatch(r"\w[\w.-]{0,79}", manifest.version, re.ASCII):
            raise ValueError("its version is not a plain name")
        tensors = {name: tensor.astype(np.float64) for name, tensor in load(weights).items()}
        policies = [_layers(tensors, f"policy{index}") for index in range(len(manifest.policies))]
        autoencoder = [_layers(tensors, part) for part in _AUTOENCODER_PARTS if f"{part}.0.bias" in tensors]
        model = Model(manifest, tensors["centre"], tensors["scale"], policies, autoencoder, _site(tensors))
        if model.centre.shape != (len(manifest.features),):
            raise ValueError("its scaler does not fit its features")
        with np.errstate(all="ignore"):
            trial = model.assess(np.ones((2, len(manifest.features))))
        if not np.isfinite(trial.scores).all() or not 0 < manifest.thresholds.alert <= 1:
            raise ValueError("its scores or its threshold are out of range")
    except (ValueError, LookupError, SafetensorError, RecursionError) as error:
        raise InputError(f"{source} is a damaged model: {error}") from error
    return model


def _layers(tensors: dict[str, Array], name: str) -> Layers:
    layers: Layers = []
    while f"{name}.{len(layers)}.bias" in tensors:
        layers.append((tensors[f"{name}.{len(layers)}.weights"], tensors[f"{name}.{len(layers)}.bias"]))
    return layers


def _site(tensors: dict[str, Array]) -> SiteWeights | None:
    if "site.keys" not in tensors:
        return None
    familiar = Familiar(tensors["familiar.keys"].astype(np.int64), tensors["familiar.counts"])
    networks = list(takewhile(bool, (_layers(tensors, f"site.policy{index}") for index in count())))
    site = SiteWeights(
        tensors["site.keys"].astype(np.int64), tensors["site.raising"], tensors["site.lowering"], familiar, networks
    )
    amounts = (site.raising, site.lowering, familiar.counts)
    fits = site.raising.shape == site.lowering.shape and site.raising.shape[:1] == site.keys.shape
    if (
        not fits
        or familiar.keys.shape != familiar.counts.shape
        or not all(((one >= 0) & (one < 1e30)).all() for one in amounts)
    ):
        raise ValueError("its site weights are out of shape or out of range")
    return site


def require_runnable(model: Model) -> Model:
    """Refuse a model that wants features which this agent does not compute."""
    manifest = model.manifest
    if not manifest.spec:
        raise InputError(
            f"{manifest.version} was trained on a table whose columns no feature spec computes, so the agent has "
            "nothing to give it (see docs/training.md)"
        )
    spec = load_spec(manifest.spec)
    missing = [name for name in manifest.features if not spec.computes(name) and name not in format_2.INPUTS]
    if missing:
        raise InputError(f"{manifest.version} needs features that the {spec.name} spec lacks: {', '.join(missing[:5])}")
    return model


def shipped_models() -> dict[str, Model]:
    """The models that come with Vedette, by slot."""
    return {folder.parent.name: load_model(folder.parent) for folder in sorted(SHIPPED.glob(f"*/{MANIFEST}"))}
