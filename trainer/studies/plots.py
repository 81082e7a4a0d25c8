"""The study's figures, as images that a page can hold."""

import base64
import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from trainer.studies.selection import Configuration


def _new() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6.0, 4.2), layout="constrained")
    return figure, figure.subplots()


def _inline(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def roc_curves(shown: list[Configuration]) -> str:
    """Each configuration's ROC curve, for its first seed."""
    figure, axes = _new()
    for one in shown:
        runs = [run for run in one.runs if run.seed == one.runs[0].seed]
        labels = np.frombuffer(b"".join(run.labels for run in runs), np.int8)
        false_alarms, caught, _ = roc_curve(labels, np.frombuffer(b"".join(run.scores for run in runs), np.float32))
        axes.plot(false_alarms, caught, "-" if one.reward else ":", label=f"{one.name} ({one.test('auc'):.4f})")
    axes.set_xscale("symlog", linthresh=1e-3, linscale=0.3)
    axes.set(xlim=(0, 1), xlabel="False-alarm rate", ylabel="Attacks caught")
    axes.legend(fontsize=7, title="Model (AUC)", title_fontsize=7, loc="lower right")
    return _inline(figure)


def _grid(axes: Axes, values: np.ndarray, pattern: str, colours: str) -> None:
    shade = np.sqrt(values / max(values.max(), 1e-12))
    axes.imshow(shade, cmap=colours, aspect="auto", vmin=0, vmax=1)
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if shade[row, column] > 0.6 else "black"
        axes.text(column, row, format(value, pattern), ha="center", va="center", color=colour)


def confusion_matrix(winner: Configuration) -> str:
    """The winner's decisions, as a mean over seeds."""
    figure, axes = _new()
    seeds = len({run.seed for run in winner.runs})
    totals = np.bincount(np.frombuffer(b"".join(run.labels for run in winner.runs), np.int8), minlength=2) / seeds
    false_alarms, misses = (sum(run.test[name] for run in winner.runs) / seeds for name in ("false_alarms", "misses"))
    _grid(axes, np.array([[totals[0] - false_alarms, false_alarms], [misses, totals[1] - misses]]), ",.1f", "Blues")
    axes.set_xticks([0, 1], ["Allowed", "Alerted"])
    axes.set_yticks([0, 1], ["Benign", "Attack"])
    return _inline(figure)


def miss_rate_map(policies: list[Configuration]) -> str:
    """The miss rate by algorithm, reward and discount."""
    figure, axes = _new()
    rates = {(one.model, one.reward, one.discount): one.test("fnr") for one in policies}
    rows, discounts = list(dict.fromkeys(key[:2] for key in rates)), list(dict.fromkeys(key[2] for key in rates))
    _grid(axes, np.array([[rates[*row, discount] for discount in discounts] for row in rows]), ".4f", "Reds")
    axes.set_xticks(range(len(discounts)), map(str, discounts))
    axes.set_yticks(range(len(rows)), [f"{model.upper()}, {reward}" for model, reward in rows])
    axes.set_xlabel("Discount")
    return _inline(figure)


def reward_bars(policies: list[Configuration]) -> str:
    """Each algorithm's miss rate under each reward."""
    figure, axes = _new()
    models, rewards = (list(dict.fromkeys(getattr(one, name) for one in policies)) for name in ("model", "reward"))
    for index, reward in enumerate(rewards):
        rates = [
            np.mean([one.test("fnr") for one in policies if (one.model, one.reward) == (model, reward)])
            for model in models
        ]
        places = np.arange(len(models)) + 0.8 * (index + 0.5) / len(rewards) - 0.4
        axes.bar_label(axes.bar(places, rates, 0.8 / len(rewards), label=reward), fmt="%.4f", fontsize=7)
    axes.set_xticks(range(len(models)), [model.upper() for model in models])
    axes.set_ylabel("Miss rate, mean over discounts")
    axes.legend()
    return _inline(figure)


def f1_against_time(shown: list[Configuration]) -> str:
    """Each configuration's F1 against its training time."""
    figure, axes = _new()
    for one in shown:
        axes.scatter(max(one.train_seconds, 1e-3), one.test("f1"), marker="o" if one.reward else "x", label=one.name)
    axes.set(xscale="log", xlabel="CPU seconds to train one run", ylabel="F1")
    axes.legend(fontsize=7)
    return _inline(figure)
