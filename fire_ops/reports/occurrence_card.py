"""The occurrence model's held-out skill, beside its baselines, for its model card."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import chi2
from sklearn.metrics import precision_recall_curve

from fire_ops.occurrence import skill, totals
from fire_ops.occurrence.baselines import MODEL, PROBABILITIES
from fire_ops.occurrence.model import OccurrenceModel
from fire_ops.occurrence.outbreaks import OUTBREAK_DAYS, OUTBREAK_M
from fire_ops.reports.document import ACCENT, Section
from fire_ops.schema.classes import DANGER, UNKNOWN

SEASONS = np.array(["Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov"])
ZONES = np.array(["South-west", "South-east", "North-west", "North-east"])
RELIABILITY_EDGES = (0, 0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.997, 1)
BASELINE_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#000000", "#56b4e9", "#999999")
"""None is red, which is the model's own."""


def skill_sections(table: pd.DataFrame, scores: pd.DataFrame, model: OccurrenceModel) -> list[Section]:
    """Take a `Trainer`'s table, and its scores from `cross_validate`."""
    table = table[["date", "cell", "fire", "new_fire", "weight"]]
    overall = {
        name: skill.measures(table, score.to_numpy())
        | (
            {"expected_over_observed": skill.expected_over_observed(table, score.to_numpy())}
            if name in PROBABILITIES
            else {}
        )
        for name, score in scores.items()
    }
    groups, classes = _groups(table, model), model.classify(scores[MODEL].to_numpy())
    return [
        Section(
            "Skill beside the baselines",
            "Every cell-day, quiet days included, is scored by a model that saw no fire of its year. Same-day AUC "
            "asks where a fire starts, and same-cell AUC when. Ranks count new fires, and expected over observed "
            "counts all events. Parameters were tuned on these years, the newest apart.",
            pd.DataFrame(overall).T,
            _curves(table, scores),
        ),
        _totals_section(totals.yearly_totals(table, scores[MODEL].to_numpy())),
        Section(
            "By year, season and zone",
            "Zones are the region's quarters. The top 5% is that of all cell-days. The last columns are AUCs within "
            "the row, for this model and each baseline.",
            _by_group(table, scores, groups),
        ),
        Section(
            "Observed fires per million cell-days in each class",
            table=pd.DataFrame(
                {name: _class_rates(table[rows], classes[rows]) for name, rows in groups.items()}
            ).T,
        ),
    ]


def _totals_section(yearly: dict[str, pd.DataFrame]) -> Section:
    columns = {
        f"{count}, {name}": values
        for count, years in yearly.items()
        for name, values in {**years, "expected / observed": years["expected"] / years["observed"]}.items()
    }
    return Section(
        "Yearly totals",
        "The maps add up to all events. A large fire makes many of those, and a new fire is one without another "
        f"within {OUTBREAK_M / 1000:g} km in the {OUTBREAK_DAYS} days before. {totals_in_words(yearly)}",
        pd.DataFrame(columns).replace(np.inf, np.nan),
    )


def totals_in_words(yearly: dict[str, pd.DataFrame]) -> str:
    """Say how far a year's total may lie from what is expected, given `totals.yearly_totals`."""
    factors = {count: totals.error_factor(years) for count, years in yearly.items()}
    ranges = " and ".join(
        f"{1 / factor:.2g} to {factor:,.1f} times the expected for {count}"
        for count, factor in factors.items()
    )
    return (
        f"Judged by {len(yearly['all events'])} years, the {totals.CONFIDENCE:.0%} range of a year's total is "
        f"{ranges}. A year unlike any of those can lie outside it."
    )


def _groups(table: pd.DataFrame, model: OccurrenceModel) -> dict[str, np.ndarray]:
    east, north = ((axis > np.median(axis))[table["cell"]] for axis in model.history.grid.centres_m)
    years, seasons = table["date"].dt.year.to_numpy(), table["date"].dt.month.to_numpy() % 12 // 3
    groups = {
        "All": np.ones(len(table), bool),
        **{str(year): years == year for year in np.unique(years)},
        **{name: seasons == code for code, name in enumerate(SEASONS)},
        **{name: east + 2 * north == code for code, name in enumerate(ZONES)},
    }
    return {name: rows for name, rows in groups.items() if rows.any()}


def _by_group(table: pd.DataFrame, scores: pd.DataFrame, groups: dict[str, np.ndarray]) -> pd.DataFrame:
    probability, new = scores[MODEL].to_numpy(), table["new_fire"].to_numpy()
    caught, lines = skill.ranks(table, probability) > 0.95, {}
    for group, rows in groups.items():
        part, line = table[rows], dict[str, float]()
        if part["new_fire"].any():
            line = {
                "caught in top 5%": caught[rows[new]].mean(),
                "events, expected / observed": skill.expected_over_observed(part, probability[rows]),
                **{name: skill.ranks(part, score.to_numpy()[rows]).mean() for name, score in scores.items()},
            }
        lines[group] = {"new fires": int(part["new_fire"].sum()), **line}
    return pd.DataFrame(lines.values(), list(lines))


def _class_rates(table: pd.DataFrame, classes: np.ndarray) -> pd.Series:
    totals = (
        table[["fire", "weight"]].groupby(classes).sum().reindex([code for code in DANGER if code != UNKNOWN])
    )
    return (1e6 * totals["fire"] / totals["weight"]).rename(lambda code: DANGER[code].name)


def _curves(table: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(12, 3.6))
    caught, precise, reliable = figure.subplots(1, 3, gridspec_kw={"wspace": 0.3})
    flagged = np.geomspace(1e-3, 1, 200)
    baselines = zip(scores.columns.drop(MODEL), BASELINE_COLOURS, strict=False)
    styles = {name: {"color": colour, "linewidth": 1.2} for name, colour in baselines}
    styles[MODEL] = {"color": ACCENT, "linewidth": 2.5}
    for name, column in scores.items():
        score, style = column.to_numpy(), styles[name]
        caught.plot(
            flagged, (1 - skill.ranks(table, score) < flagged[:, None]).mean(axis=1), label=name, **style
        )
        precision, recall, _ = precision_recall_curve(
            table["fire"], score, sample_weight=table["weight"], drop_intermediate=True
        )
        settled = (recall > 0.05) & (precision < 1)  # above this, too few background rows were sampled
        precise.plot(recall[settled], precision[settled], **style)
    caught.set(xscale="log", xlabel="Share of cell-days flagged", ylabel="Share of new fires caught")
    precise.set(yscale="log", xlabel="Recall", ylabel="Precision")
    _reliability(reliable, table, scores[MODEL])
    figure.legend(loc="upper center", ncols=len(scores.columns), frameon=False)
    return figure


def _reliability(axes: Axes, table: pd.DataFrame, probability: pd.Series) -> None:
    edges = np.quantile(probability[skill.is_background(table)], RELIABILITY_EDGES[1:-1])
    sums = table[["fire", "weight"]].assign(expected=probability * table["weight"])
    bins = sums.groupby(np.searchsorted(edges, probability)).sum()
    expected, observed = bins["expected"] / bins["weight"], bins["fire"] / bins["weight"]
    low, high = (
        chi2.ppf(q, 2 * bins["fire"] + more) / 2 / bins["weight"] for q, more in ((0.025, 0), (0.975, 2))
    )
    axes.vlines(expected, low.fillna(0), high, color=ACCENT)
    axes.plot(expected, observed, "o", color=ACCENT)
    axes.plot(expected, expected, ":", color="grey")
    axes.set(
        xscale="log", yscale="log", xlabel="Predicted chance", ylabel="Observed rate, Poisson 95% interval"
    )
