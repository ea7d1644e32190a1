"""The report's plots: epoch time and accuracy against survival probability, and training loss."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sentiment_tf.config.schema import RunConfig
from sentiment_tf.experiments.results import RunGroups, RunResult
from sentiment_tf.io.files import open_atomic

_MAX_LOSS_CURVES = 8

type SurvivalSweep = dict[float, list[RunResult]]  # The runs for each survival probability, in ascending order.


def write_figures(groups: RunGroups, output_directory: Path) -> dict[str, str]:
    """Write each plot for which `groups` has runs, and return the title for each file name."""
    sweeps = _find_survival_sweeps(groups)
    figures = {}
    if sweeps:
        figures["Training time against survival probability"] = _plot_epoch_time(sweeps)
        figures["Accuracy against survival probability"] = _plot_accuracy(sweeps)
    figures["Training loss"] = _plot_training_loss(groups, sweeps)
    titles = {}
    for title, figure in figures.items():
        file_name = f"{title.lower().replace(' ', '_')}.png"
        with open_atomic(output_directory / file_name) as file:
            figure.savefig(file, format="png", dpi=90)
        titles[file_name] = title
    return titles


def _find_survival_sweeps(groups: RunGroups) -> dict[str, SurvivalSweep]:
    """Return, by legend label, each set of two or more groups that differ only in `survival_prob`."""
    groups_by_base_config: dict[RunConfig, list[list[RunResult]]] = {}
    for runs in groups.values():
        if runs[0].metrics["best_dev_score"] is not None:
            base_config = runs[0].config.replace_values(seed=0, survival_prob=1.0, drop_leaves_only=False)
            groups_by_base_config.setdefault(base_config, []).append(runs)
    sweeps: dict[str, SurvivalSweep] = {}
    for base_config, related_groups in groups_by_base_config.items():
        for leaves_only in (False, True):
            sweep = {
                model_config.survival_prob: runs
                for runs in related_groups
                if (model_config := runs[0].config.model_config).drop_leaves_only == leaves_only
                or model_config.survival_prob == 1
            }
            if len(sweep) > 1:
                label = base_config.model_config.model + (", leaves only" if leaves_only else "")
                if label in sweeps:
                    label += f" ({len(sweeps) + 1})"
                sweeps[label] = dict(sorted(sweep.items()))
    return sweeps


def _plot_epoch_time(sweeps: Mapping[str, SurvivalSweep]) -> Figure:
    figure = _create_figure(1)
    [axes] = figure.axes
    for label, sweep in sweeps.items():
        seconds = np.array([np.mean([run.epoch_seconds for run in runs]) for runs in sweep.values()])
        axes.plot(list(sweep), seconds / seconds[-1], "o-", label=label)
    _label_axes(axes, "Survival probability", "Epoch time, relative to the highest probability")
    axes.set_ylim(0)
    return figure


def _plot_accuracy(sweeps: Mapping[str, SurvivalSweep]) -> Figure:
    figure = _create_figure(1)
    [axes] = figure.axes
    for label, sweep in sweeps.items():
        scores = [[100 * run.metrics["best_dev_score"] for run in runs] for runs in sweep.values()]
        deviations = [np.std(seed_scores, ddof=1) if len(seed_scores) > 1 else 0 for seed_scores in scores]
        axes.errorbar(list(sweep), list(map(np.mean, scores)), deviations, fmt="o-", capsize=3, label=label)
    _label_axes(axes, "Survival probability", "Dev root accuracy, %")
    return figure


def _plot_training_loss(groups: RunGroups, sweeps: Mapping[str, SurvivalSweep]) -> Figure:
    """Plot each group's first run, in one panel for each sweep, or in a single panel if there is no sweep."""
    panels = {
        title: {f"p = {probability:g}": runs[0] for probability, runs in sweep.items()}
        for title, sweep in sweeps.items()
    } or {"": {name: runs[0] for name, runs in list(groups.items())[:_MAX_LOSS_CURVES]}}
    figure = _create_figure(len(panels))
    for axes, (title, runs_by_label) in zip(figure.axes, panels.items(), strict=True):
        for label, run in runs_by_label.items():
            entries = [entry for entry in run.metrics["history"] if "train/loss" in entry]
            axes.plot([entry["epoch"] for entry in entries], [entry["train/loss"] for entry in entries], label=label)
        _label_axes(axes, "Epoch", "Training loss per text")
        axes.set_title(title)
    return figure


def _create_figure(panel_count: int) -> Figure:
    figure = Figure((1.5 + 4 * panel_count, 4), layout="constrained")
    figure.subplots(1, panel_count)
    return figure


def _label_axes(axes: Axes, x_label: str, y_label: str) -> None:
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.3)
    axes.legend()
