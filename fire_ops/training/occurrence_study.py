"""Run the Sichuan paper's study on a region's stored days."""

import time
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import cpu_count
from scipy.special import expit

from fire_ops.errors import FireOpsError
from fire_ops.occurrence.paper import nested
from fire_ops.occurrence.paper.encoding import drivers_among
from fire_ops.occurrence.paper.study import Study
from fire_ops.occurrence.sampling import usable_features
from fire_ops.processes import workers
from fire_ops.products.catalog import Pipeline
from fire_ops.reports.occurrence_study import DayMap, write_report
from fire_ops.training import labelled

TEST_SHARE = 0.2
"""The paper tests on the last 4 of its 20 years."""


def study_points(pipeline: Pipeline, until_year: int | None) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Return the training points, the later test points, and the drivers that they have."""
    region = pipeline.region
    days = labelled.labelled_days(pipeline, region.dates.first_day, region.last_day.year)
    years = sorted({day.year for day in days})
    until_year = until_year or max(
        years[-1] - max(1, int(TEST_SHARE * len(years))), region.dates.reference_years[1]
    )
    last_trained = labelled.labelled_days(pipeline, days[0], until_year)[-1]
    fires = labelled.fire_events(pipeline, days)
    later = fires["date"] > pd.Timestamp(last_trained)
    if fires.loc[~later, "date"].dt.year.nunique() < 2 or not later.any():
        raise FireOpsError(
            f"The study needs fires in two years up to {until_year} and in a later one, and has "
            f"{years[0]} to {years[-1]}: choose another --train-until."
        )
    train = labelled.matched(pipeline, fires[~later])
    test = labelled.matched(pipeline, fires[later], train)
    drivers = drivers_among(usable_features(train))
    return train.dropna(subset=drivers), test.dropna(subset=drivers), drivers


def run_study(
    pipeline: Pipeline,
    folder: Path,
    until_year: int | None,
    learners: Sequence[str],
    trials: int,
    map_day: date | None,
    say: Callable[[str], None],
) -> Path:
    """Return the report's path. Folds that an interrupted run left in `folder` are not run again."""
    started = time.monotonic()
    train, test, drivers = study_points(pipeline, until_year)
    fires = test[test["fire"]]
    map_day = map_day or fires["date"].mode()[0].date()
    if pd.Timestamp(map_day) not in set(fires["date"]):
        raise FireOpsError(
            f"{map_day} is no test day with a fire: choose one, such as {fires['date'].max().date()}."
        )
    folds: dict[str, list[nested.OuterFold]] = {name: [] for name in learners}
    # Processes and not threads, since the network draws from torch's one random generator.
    with workers(cpu_count()) as pool:
        for name, done in folds.items():
            for fold in nested.outer_folds(name, train, drivers, trials, folder / "folds", pool.map):
                done.append(fold)
                elapsed_s = time.monotonic() - started
                say(f"{name}, fold {len(done)}: AUC {fold.metrics['auc']:.3f} ({elapsed_s:.0f} s)")
    study = Study(folds, train, test, drivers)
    cells = pd.DataFrame(pipeline.feature_grid.at_cells(map_day)).reindex(columns=drivers).dropna()
    output = np.full(pipeline.grid.size, np.nan)
    if len(cells):
        output[cells.index] = expit(study.scorer(cells))
    day = DayMap(pipeline.grid, map_day, output, fires[fires["date"] == pd.Timestamp(map_day)])
    return write_report(study, day, pipeline.region.display_name, pipeline.region.label_name, folder)
