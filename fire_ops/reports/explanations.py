"""SHAP values as the Sichuan paper's Figures 2 and 3, with dependence plots and single cases."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde

from fire_ops.reports.document import ACCENT, INK, Section

MOST_FEATURES, CASES, REASONS = 20, 3, 6
LAND_TYPES = ("other", "forest", "shrub", "grass")


def explanation_sections(table: pd.DataFrame, contributions: pd.DataFrame) -> list[Section]:
    """Explain rows of `date`, `cell`, `fire` and features by their SHAP values in log-odds."""
    ranked = contributions[contributions.abs().mean().nlargest(MOST_FEATURES).index]
    return [
        Section(
            "What drives the model",
            f"SHAP values of {len(table):,} cell-days, {table['fire'].sum():,} of them with a fire. They say what "
            "the model relies on, not what causes fires: correlated features share their credit.",
            figure=_importance(table, ranked),
        ),
        Section("How the leading features act", figure=_dependence(table, ranked)),
        Section(
            "Single fires",
            "The fires with the highest, the median and the lowest score, and the features that moved it most.",
            _cases(table[table["fire"]], contributions[table["fire"]]),
        ),
    ]


def _importance(table: pd.DataFrame, ranked: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(11, 6))
    bars, swarm = figure.subplots(1, 2, sharey=True, width_ratios=(1, 2), gridspec_kw={"wspace": 0.04})
    bars.barh(ranked.columns, ranked.abs().mean(), color=INK)
    bars.set(xlabel="Mean absolute SHAP value", ylim=(ranked.shape[1] - 0.4, -0.6))
    jitter = np.random.default_rng(0).uniform(-0.4, 0.4, len(table))
    for row, (name, values) in enumerate(ranked.items()):
        crowding = gaussian_kde(values + 1e-6 * jitter)(values)
        height = row + jitter * crowding / crowding.max()
        dots = swarm.scatter(values, height, 5, table[name].rank(pct=True), cmap="coolwarm", vmin=0, vmax=1)
    swarm.axvline(0, color="grey", linewidth=0.6)
    swarm.set_xlabel("SHAP value (log-odds)")
    figure.colorbar(dots, label="Feature value", aspect=40).set_ticks([0, 1], labels=["Low", "High"])
    return figure


def _dependence(table: pd.DataFrame, ranked: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(11, 5.5))
    grid = figure.subplots(2, 3, sharey=True, gridspec_kw={"hspace": 0.3, "wspace": 0.06})
    for axes, name in zip(grid.flat, ranked, strict=False):
        for on_fire, colour, label in ((False, INK, "No fire"), (True, ACCENT, "Fire")):
            rows = table["fire"] == on_fire
            axes.scatter(table.loc[rows, name], ranked.loc[rows, name], 5, colour, alpha=0.5, label=label)
        axes.set_xlabel(name)
        if name == "land_type":
            axes.set_xticks(range(len(LAND_TYPES)), LAND_TYPES)
    grid[0, 0].legend()
    for axes in grid[:, 0]:
        axes.set_ylabel("SHAP value (log-odds)")
    return figure


def _cases(fires: pd.DataFrame, contributions: pd.DataFrame) -> pd.DataFrame:
    order = contributions.sum(axis=1).sort_values(ascending=False).index
    cases = {}
    for row in order[np.linspace(0, len(order) - 1, CASES, dtype=int)]:
        fire, effects = fires.loc[row], contributions.loc[row]
        cases[f"{fire['date']:%Y-%m-%d}, cell {fire['cell']}"] = [
            f"{effects[name]:+.2f}: {name} = {fire[name]:.4g}"
            for name in effects.abs().nlargest(REASONS).index
        ]
    return pd.DataFrame(cases, range(1, REASONS + 1))
