"""Models that were stored in format 2 read three inputs that a fixed rule worked out. This gives them those inputs."""

from feature_spec.extractor import Facts
from feature_spec.weighing.chains import AFTER_STRONG, TACTICS, WITH_IMPORTED, has_dual_use_act

INPUTS = ("strong_act", "chain_of_acts", "lone_act")

# By who acts, how many tactics made a chain: in one process, and together with its relatives.
_TACTICS_NEEDED = {
    "script": (1, 1),
    "unknown": (2, 2),
    "application": (2, 2),
    "person": (2, 3),
    "installer": (3, 3),
    "installed": (4, 4),
}


def inputs_from(features: Facts) -> dict[str, float]:
    """Those of `INPUTS` that are not zero."""
    actor = next((one for one in _TACTICS_NEEDED if features.get(f"act_by_{one}")), None)
    if actor is None:
        return {}
    is_strong = bool(features.get("strong_signs"))
    is_chain = _is_chain(features, TACTICS, actor, 0) or _is_chain(features, WITH_IMPORTED, actor, 1)
    if has_dual_use_act(features):
        is_lone = not (is_strong or is_chain) and (actor != "installed" or bool(features.get("high_rules")))
    else:
        is_lone = actor == "script"
    return {name: 1.0 for name, is_so in zip(INPUTS, (is_strong, is_chain, is_lone), strict=True) if is_so}


def _is_chain(features: Facts, names: tuple[str, ...], actor: str, more_tactics: int) -> bool:
    own, earlier, joint = (features.get(name, 0) for name in names)
    alone, together = _TACTICS_NEEDED[actor]
    together += more_tactics
    # For a person, only the act that completed a chain counted, and the next took as many new tactics again.
    completed = earlier // together if actor == "person" else 0
    return bool(own and (own >= alone or joint // together > completed or features.get(AFTER_STRONG)))
