"""The lightning model's part of its card."""

import pandas as pd
from matplotlib.figure import Figure

from fire_ops.lightning.intervals import Estimate
from fire_ops.lightning.model import LightningModel
from fire_ops.lightning.records import Split
from fire_ops.lightning.support import blurred
from fire_ops.reports.document import INK, Section
from fire_ops.reports.lightning_study import as_map, composition, draw_records, lift_verdict


def summary(model: LightningModel, split: Split, coverage: Estimate | None) -> str:
    """Say in a few sentences what the model was trained on, and how well it holds."""
    trained, calibrated = (
        f"{len(fires):,} fires of {fires['date'].min():%Y-%m} to {fires['date'].max():%Y-%m}"
        for fires in split[:2]
    )
    covered = (
        f"The 80% region of the earlier calibration years holds {coverage.value:.0%} of the newest one's fires "
        f"({coverage.low:.0%} to {coverage.high:.0%})."
        if coverage
        else "MCI's calibration is unchecked, since that takes two calibration years."
    )
    return (
        f"Trained on {trained} and calibrated on {calibrated}, with weather from {model.card.weather_source}. "
        f"{covered} {lift_verdict(model.card)}"
    )


def card_sections(model: LightningModel, split: Split) -> list[Section]:
    """Return the lightning model's own sections of its card, with the records' places blurred."""
    records, scores = (Figure(figsize=(11, 4), layout="constrained") for _ in range(2))
    draw_records(Split(*map(blurred, split)), records)
    _draw_mci(blurred(split.calibration).assign(mci=model.mci(split.calibration)), scores)
    return [
        Section(
            "Records",
            f"They support {len(model.card.support.days_of_year)} days of the year. Other days are masked.",
            composition(split),
            records,
        ),
        Section(
            "MCI of the calibration fires",
            "MCI says how typical the weather is of past lightning fires, not how dangerous it is. A place or a "
            "period with only low values is one that the model knows poorly.",
            figure=scores,
        ),
    ]


def _draw_mci(fires: pd.DataFrame, figure: Figure) -> None:
    places, dates = figure.subplots(1, 2)
    dots = places.scatter(fires["longitude"], fires["latitude"], 14, fires["mci"], vmin=0, vmax=100)
    as_map(places, fires, "By place")
    figure.colorbar(dots, ax=places, label="MCI")
    dates.scatter(fires["date"], fires["mci"], 14, INK)
    dates.set(title="By date", ylabel="MCI")
    dates.tick_params("x", rotation=30)
