"""The Sichuan paper's study as `metrics.csv`, and a report with its Tables 2 and 3 and Figures 1 to 4."""

from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from fire_ops.features.grid import Grid
from fire_ops.occurrence.paper import nested
from fire_ops.occurrence.paper.encoding import DRIVERS
from fire_ops.occurrence.paper.study import Study
from fire_ops.occurrence.skill import classify
from fire_ops.reports.document import Section, page
from fire_ops.reports.explanations import explanation_sections
from fire_ops.reports.maps import class_map
from fire_ops.schema.classes import DANGER

EQUAL_BREAKS = (0.8, 0.6, 0.4, 0.2)


class DayMap(NamedTuple):
    """The study's output for every cell on one day."""

    grid: Grid
    day: date
    output: np.ndarray
    fires: pd.DataFrame


def write_report(study: Study, day: DayMap, region: str, label: str, folder: Path) -> Path:
    """Write everything into `folder`, and return the report's path."""
    trials = nested.all_trials(study.folds)
    tables = {"metrics": study.metrics().reset_index(), "folds": study.fold_metrics(), "trials": trials}
    for name, table in tables.items():
        table.assign(region=region).to_csv(folder / f"{name}.csv", index=False, float_format="%.5g")
    explained = study.explained()
    sections = [
        _data(study, label),
        *_results(study),
        *explanation_sections(explained, study.scorer.contributions(explained)),
        _day(day, region),
    ]
    path = folder / "report.html"
    path.write_text(page(f"{region}: the Sichuan paper's study", sections), encoding="utf-8")
    return path


def _data(study: Study, label: str) -> Section:
    lacking = [name for name in DRIVERS if not {name, f"cems_{name}"} & {*study.drivers}]
    parts = {
        name: {
            "years": f"{points['date'].min():%Y} to {points['date'].max():%Y}",
            "fires": int(points["fire"].sum()),
            "non-fire points": int((~points["fire"]).sum()),
            "of those, off fuel": f"{(points.loc[~points['fire'], 'land_type'] == 0).mean():.0%}",
        }
        for name, points in (("Training", study.train), ("External test", study.test))
    }
    return Section(
        "Data",
        f"The label is {label}. Each fire has one non-fire point on its day, so these figures say nothing of quiet "
        f"days, and a model's output is no probability.\nDrivers: {', '.join(study.drivers)}. "
        f"Lacking here: {', '.join(lacking) or 'none'}.",
        pd.DataFrame(parts).T,
    )


def _results(study: Study) -> list[Section]:
    table, folds = study.metrics(), study.folds[study.winner]
    optima = {
        name: ", ".join(
            f"{key} {round(v, 4) if isinstance(v, float) else v}" for key, v in nested.optimum(own).items()
        )
        for name, own in study.folds.items()
    }
    auc, low, high = study.consistency()
    return [
        Section("Table 2. Optimal hyperparameters", table=pd.DataFrame({"optimum": optima})),
        Section(
            "Table 3. Nested cross-validation",
            f"Means over {len(folds)} outer folds of whole years, each tuned by {len(folds[0].trials)} trials. "
            f"{study.winner} has the highest AUC. A fold with one training year has no search, "
            "and takes the paper's optimum.",
            table.loc["nested"],
        ),
        Section(
            "External test",
            f"The AUC of {study.winner} on later years is {auc:.4f}, {'inside' if low <= auc <= high else 'outside'} "
            f"the nested mean ± one standard deviation, {low:.4f} to {high:.4f}.",
            table.loc["external"].dropna(axis=1),
            _curves(study),
        ),
    ]


def _curves(study: Study) -> Figure:
    figure = Figure(figsize=(12, 4), layout="constrained")
    pooled, external, matrix = figure.subplots(1, 3)
    for name, folds in study.folds.items():
        fire, log_odds = (np.concatenate([getattr(f, part) for f in folds]) for part in ("fire", "log_odds"))
        pooled.plot(*roc_curve(fire, log_odds)[:2], label=name)
    external.plot(*roc_curve(study.test["fire"], study.test_log_odds)[:2], label=study.winner)
    for axes, title in ((pooled, "ROC, outer folds pooled"), (external, "ROC, external test")):
        axes.plot([0, 1], [0, 1], ":", color="grey")
        axes.set(title=title, xlabel="False positive rate", ylabel="True positive rate")
        axes.legend(loc="lower right")
    counts = nested.confusion(study.test["fire"].to_numpy(), study.test_log_odds)
    matrix.imshow(counts, cmap="Blues", vmin=0, vmax=2 * counts.max())
    for (row, column), count in np.ndenumerate(counts):
        matrix.text(column, row, str(count), ha="center", va="center", fontsize=14)
    matrix.set(
        title="External test, at 0.5", xlabel="Predicted", ylabel="Observed", xticks=[0, 1], yticks=[0, 1]
    )
    matrix.set(xticklabels=["No fire", "Fire"], yticklabels=["No fire", "Fire"])
    return figure


def _day(day: DayMap, region: str) -> Section:
    classes = classify(day.output, EQUAL_BREAKS)
    figure = class_map(day.grid, classes, DANGER, f"{region}, {day.day}")
    figure.axes[0].scatter(day.fires["x_m"], day.fires["y_m"], 45, "cyan", marker="^", edgecolors="black")
    counts = {
        level.name: {
            "share of cells": np.mean(classes == code),
            "fires": np.sum(classes[day.fires["cell"]] == code),
        }
        for code, level in DANGER.items()
    }
    text = "Classes are equal fifths of the model's output. Triangles are that day's fires."
    return Section(f"Figure 4. {day.day} against its fires", text, pd.DataFrame(counts).T, figure)
