"""Both papers' metrics, computed one way for every model."""

from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, ndcg_score, roc_auc_score

from agent.detection.model import Array

MISS_COST = 4


def decision_metrics(labels: Array, alerts: Array) -> dict[str, float]:
    """The metrics that need only each case's decision."""
    attacks, alerts = labels == 1, alerts.astype(bool)
    caught, false_alarms = int((alerts & attacks).sum()), int((alerts & ~attacks).sum())
    misses, cleared = int(attacks.sum()) - caught, int((~attacks).sum()) - false_alarms
    return {name: np.asarray(one).item() for name, one in from_counts(caught, false_alarms, misses, cleared).items()}


def from_counts(caught: Any, false_alarms: Any, misses: Any, cleared: Any) -> dict[str, Any]:
    """The metrics of decisions. Each count is a number, or an array of them."""
    return {
        "f1": 2 * caught / np.maximum(2 * caught + false_alarms + misses, 1),
        "fnr": misses / np.maximum(caught + misses, 1),
        "fpr": false_alarms / np.maximum(false_alarms + cleared, 1),
        "accuracy": (caught + cleared) / (caught + false_alarms + misses + cleared),
        "precision": caught / np.maximum(caught + false_alarms, 1),
        "recall": caught / np.maximum(caught + misses, 1),
        "misses": misses,
        "false_alarms": false_alarms,
        "cost": MISS_COST * misses + false_alarms,
    }


def all_metrics(labels: Array, scores: Array, alerts: Array) -> dict[str, float]:
    """The metrics of the decisions, and of the ranking by score."""
    return {
        "auc": float(roc_auc_score(labels, scores)),
        **decision_metrics(labels, alerts),
        "average_precision": float(average_precision_score(labels, scores)),
        "ndcg": float(ndcg_score(np.asarray(labels)[None], np.asarray(scores)[None])),
    }
