"""The lightning study as `metrics.csv`, and a report with the paper's Tables 2 to 5 and Figures 1, 3 and 4."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fire_ops.lightning.mci import LOWEST_MCI, categories
from fire_ops.lightning.model import Card
from fire_ops.lightning.records import Split
from fire_ops.lightning.study import Study
from fire_ops.lightning.variables import SECTOR

PAPERS, OURS = "po_stcnf_cm", "default"
BASELINES = ["gaussian", "gmm", "kde", PAPERS, "gmm_increments", OURS]
ABLATION = ["nsf", "st_nsf", PAPERS, "ordinary_days", OURS]
HEADINGS = {
    "mean_nll": "Mean NLL",
    "median_nll": "Median NLL",
    "weighted_nll": "Weighted NLL",
    "mean_mci": "Mean MCI",
    "median_mci": "Median MCI",
    "coverage_error_80": "80% coverage error",
}
SEASONS = {"Mar-May": (3, 4, 5), "Jun-Aug": (6, 7, 8), "Sep-Nov": (9, 10, 11), "Dec-Feb": (12, 1, 2)}


def write_report(study: Study, folder: Path) -> Path:
    """Write everything into `folder`, and return the report's path."""
    folder.mkdir(parents=True, exist_ok=True)
    study.metrics.to_csv(folder / "metrics.csv", float_format="%.4f")
    figures = {number: Figure(figsize=(12, 4.4), layout="constrained") for number in (1, 3, 4)}
    draw_records(study.split, figures[1])
    _fit_figure(study, figures[3])
    _mci_map(study, figures[4])
    for number, figure in figures.items():
        figure.savefig(folder / f"figure_{number}.png", dpi=130)
    path = folder / "report.md"
    path.write_text("\n\n".join(_sections(study)) + "\n", encoding="utf-8")
    return path


def _sections(study: Study) -> list[str]:
    card = study.model.card
    steps = card.weather.steps
    tuned = "; ".join(f"{name} {setting}" for name, setting in study.baseline_settings.items())
    against_default = {"nll_above_default": "Mean NLL above default", "coverage_80": "80% coverage"}
    return [
        "# Lightning-fire study",
        f"Weather is from {card.weather_source}, with {len(card.weather.variables)} variables, dequantised at "
        f"{steps.temperature_c:.2f} °C and {steps.rain_mm:g} mm by one draw for all models. NLL is in nats, in "
        f"physical units, and lower is better. Cells are the mean ± the standard deviation over "
        f"{card.settings.seeds} seeds (the 95% interval from resampling whole dates).",
        "## Table 2. Records",
        _markdown(composition(study.split)),
        "![Figure 1. The records by place, year and month](figure_1.png)",
        "## Table 3. Against statistical baselines",
        _markdown(_estimates(study, BASELINES, HEADINGS)),
        f"Tuning chose (components, ridge) or the bandwidth: {tuned}.",
        "## Table 4. Ablation",
        _markdown(_estimates(study, ABLATION, HEADINGS | {"context_margin": "Context margin"})),
        "![Figure 3. Density fit and mean MCI](figure_3.png)",
        "## Paired differences and coverage",
        _markdown(_estimates(study, list(study.metrics.index), against_default)),
        "## Table 5. Test records by MCI category",
        _markdown(_category_counts(study)),
        "MCI says how typical the weather is of past lightning fires, not how dangerous it is.",
        "![Figure 4. MCI of the test records, the mean over seeds](figure_4.png)",
        "## Fire days against ordinary days",
        "AUC against other days at the same place, within 7 days of the same date.",
        _markdown(study.discrimination.set_axis(["AUC", "95% from", "to"], axis=1).map("{:.3f}".format)),
        lift_verdict(card),
    ]


def lift_verdict(card: Card) -> str:
    """Say whether lift is published, and why."""
    skill = ", where its AUC is {:.3f} ({:.3f} to {:.3f})".format(*card.lift_auc) if card.lift_auc else ""
    return (
        f"Lift {'is' if card.published_lift else 'is not'} published: that needs an interval wholly above 0.5 "
        f"against ordinary days of the calibration years{skill}."
    )


def composition(split: Split) -> pd.DataFrame:
    """Return a table of the records in each part of the split."""
    parts = {"all": pd.concat(split), **split._asdict()}
    sectors = sorted(parts["all"][SECTOR].unique()) if SECTOR in parts["all"] else []
    rows = {
        name: {
            "Period": f"{fires['date'].min():%Y}-{fires['date'].max():%Y}",
            "Records": len(fires),
            "Dates": fires["date"].nunique(),
            **{sector: (fires[SECTOR] == sector).sum() for sector in sectors},
            **{season: fires["date"].dt.month.isin(months).sum() for season, months in SEASONS.items()},
        }
        for name, fires in parts.items()
        if len(fires)
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Split")


def _estimates(study: Study, models: list[str], headings: dict[str, str]) -> pd.DataFrame:
    def cell(row: pd.Series, name: str) -> str:
        value, spread, low, high = (row[name + suffix] for suffix in ("", "_sd", "_low", "_high"))
        over_seeds = "" if np.isnan(spread) else f" ± {spread:.2f}"
        return "-" if np.isnan(value) else f"{value:.2f}{over_seeds} ({low:.2f} to {high:.2f})"

    rows = study.metrics.loc[models]
    return pd.DataFrame({heading: rows.apply(cell, axis=1, name=name) for name, heading in headings.items()})


def _category_counts(study: Study) -> pd.DataFrame:
    table = pd.DataFrame({"MCI from": LOWEST_MCI})
    for model in (PAPERS, OURS):
        counts = categories(study.test_mci[model].to_numpy()).value_counts()
        table[model] = [f"{count} ({count / counts.sum():.1%})" for count in counts]
    return table.rename_axis("Compatibility").iloc[::-1]


def _markdown(table: pd.DataFrame) -> str:
    table = table.reset_index()
    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def draw_records(split: Split, figure: Figure) -> None:
    """Draw the records by place, year and month."""
    fires = pd.concat(split)
    places, years, months = figure.subplots(1, 3)
    for sector, group in fires.groupby(SECTOR) if SECTOR in fires else [("records", fires)]:
        places.scatter(group["longitude"], group["latitude"], s=5, label=sector)
    as_map(places, fires, "A. Places")
    for name, part in split._asdict().items():
        if len(counts := part["date"].dt.year.value_counts()):
            years.bar(counts.index, counts, label=name)
    years.set(title="B. Years", ylabel="Records")
    years.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    counts = fires["date"].dt.month.value_counts()
    months.bar(counts.index, counts, color="grey")
    months.set(title="C. Months", ylabel="Records", xticks=range(1, 13))
    places.legend(markerscale=2)
    years.legend()


def _fit_figure(study: Study, figure: Figure) -> None:
    baselines, ablation = figure.subplots(1, 2)
    fit, index = -study.metrics["weighted_nll"], study.metrics["mean_mci"]
    for path in (ABLATION[:3], ABLATION[3:]):
        ablation.plot(fit[path], index[path], color="lightgrey", zorder=0)
    for axes, models, title in ((baselines, BASELINES, "A. Baselines"), (ablation, ABLATION, "B. Ablation")):
        for model in models:
            axes.scatter(fit[model], index[model], color={PAPERS: "red", OURS: "tab:blue"}.get(model, "grey"))
            axes.annotate(model, (fit[model], index[model]), (0, 6), textcoords="offset points", ha="center")
        axes.set(title=title, xlabel="Negative weighted mean NLL (higher fits better)", ylabel="Mean MCI")
        axes.margins(0.15)


def _mci_map(study: Study, figure: Figure) -> None:
    test, panels = study.split.test, figure.subplots(1, 2)
    for axes, model in zip(panels, (PAPERS, OURS), strict=True):
        dots = axes.scatter(test["longitude"], test["latitude"], 14, study.test_mci[model], vmin=0, vmax=100)
        as_map(axes, test, model)
    figure.colorbar(dots, ax=panels, label="MCI (typicality, not danger)")


def as_map(axes: Axes, fires: pd.DataFrame, title: str) -> None:
    """Label axes as a map, with true proportions at the fires' latitude."""
    aspect = 1 / np.cos(np.radians(fires["latitude"].mean()))
    axes.set(title=title, xlabel="Longitude", ylabel="Latitude", aspect=aspect)
