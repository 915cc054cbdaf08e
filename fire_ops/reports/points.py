"""The risks at given places and times, by the present champions from the published features."""

import logging
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from fire_ops.config import Region
from fire_ops.disk import replacing
from fire_ops.errors import FireOpsError
from fire_ops.lines.risk import LEARNED
from fire_ops.occurrence.sampling import with_features
from fire_ops.products import plan
from fire_ops.products.catalog import Pipeline
from fire_ops.products.lines import wind_rule
from fire_ops.products.past_detections import known_at
from fire_ops.products.reach import BUILT_IN, Reach
from fire_ops.readers.tables.questions import questions_of, read_questions
from fire_ops.reports.outputs import require_free
from fire_ops.reports.spreadsheets import spreadsheet_safe_csv
from fire_ops.schema.classes import DANGER, LINE, UNKNOWN
from fire_ops.schema.days import by_year, describe
from fire_ops.schema.table_format import TableFormat
from fire_ops.spread.model import DAILY, GROUND

log = logging.getLogger(__name__)

COLUMNS = ("probability", "danger_class", "line_class", *LEARNED, "reach_chance")
CLASSES = {"danger_class": DANGER, "line_class": LINE}
ROWS_AT_ONCE = 200_000


def answer_table(region: Region, points: pd.DataFrame, format: TableFormat) -> pd.DataFrame:
    """Return the points with `COLUMNS` added."""
    return _joined(points, _answers(Pipeline(region), questions_of(points, format, region.utc_offset_hours)))


def answer_file(region: Region, path: Path, format: TableFormat, out: Path) -> None:
    """Write a file's rows with `COLUMNS` added, as CSV."""
    if out.suffix.lower() != ".csv":
        raise FireOpsError(f"{out} would hold CSV: end its name in .csv.")
    require_free([out], region, [path])
    if not out.parent.is_dir():
        raise FireOpsError(f"There is no folder {out.parent}: choose another place.")
    written, questions = read_questions(path, format, region.utc_offset_hours)
    rows = _joined(written, _answers(Pipeline(region), questions))
    try:
        with replacing(out) as draft:
            draft.write_text(spreadsheet_safe_csv(rows), encoding="utf-8", newline="")
    except OSError as error:
        raise FireOpsError(f"Cannot write {out} ({error.strerror}): choose another place.") from None


def _joined(points: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """A column of the user's whose name is taken gets an underscore."""
    names: list[object] = []
    for name in points:
        while name in names or name in COLUMNS:
            name = f"{name}_"
        names.append(name)
    return points.set_axis(names, axis=1).assign(**{name: answers[name].array for name in COLUMNS})


def _answers(pipeline: Pipeline, questions: pd.DataFrame) -> pd.DataFrame:
    grid, questions = pipeline.grid, questions.reset_index(drop=True)
    x_m, y_m = grid.project(questions["longitude"], questions["latitude"])
    points = questions.assign(
        x_m=x_m,
        y_m=y_m,
        cell=grid.cell_at(x_m, y_m),
        time_utc=pd.to_datetime(questions["local_time"]) - timedelta(hours=pipeline.region.utc_offset_hours),
    ).dropna()
    if outside := int((points["cell"] < 0).sum()):
        log.warning("%d points lie outside %s, and stay empty", outside, pipeline.region.display_name)
    points = points[points["cell"] >= 0].sort_values("date", kind="stable")
    days = points["date"].dt.date
    is_sound = days.isin(_sound_days(pipeline, sorted(set(days))))
    rows = points.loc[is_sound, ["date", "cell"]]
    has_champion = bool(pipeline.registry.champion("occurrence"))
    if not has_champion:
        log.warning("There is no occurrence champion yet, so probability and danger_class stay empty")
    parts = [
        _scored(pipeline, rows[start : start + ROWS_AT_ONCE], has_champion)
        for start in range(0, len(rows), ROWS_AT_ONCE)
    ]
    answers = (pd.concat(parts) if parts else pd.DataFrame()).reindex(questions.index, columns=list(COLUMNS))
    words = {
        name: answers[name]
        .map({code: level.name for code, level in levels.items() if code != UNKNOWN})
        .astype("str")
        for name, levels in CLASSES.items()
    }
    # Today has no published features, but a forecast.
    may_reach = is_sound | ~days.isin(pipeline.feature_grid.records(set(days)))
    return answers.assign(**words, reach_chance=_reach_chances(pipeline, points[may_reach]))


def _reach_chances(pipeline: Pipeline, points: pd.DataFrame) -> pd.Series:
    """Zero says that no fire burns within range, which takes a source that was not silent."""
    reach, chances = Reach(pipeline), pd.Series(np.nan, points.index)
    unknown, is_scored = points.index, False
    for detections, served in known_at(pipeline, points["time_utc"]):
        table = reach.table(detections, points.loc[served, ["time_utc", "x_m", "y_m"]])
        chances[served], unknown = 0.0, unknown.difference(served)
        chances[table.index] = reach.scored(table).where(table[[*DAILY, *GROUND]].notna().all(axis=1))
        is_scored |= not table.empty
    if len(unknown):
        days = describe(set(points.loc[unknown, "date"].dt.date))
        log.warning("reach_chance stays empty where the fires of the last two days are unknown: %s", days)
    if is_scored and reach.version == BUILT_IN:
        log.warning("reach_chance is by the built-in model, fitted on %s", reach.model.describes)
    return chances


def _sound_days(pipeline: Pipeline, days: Sequence[date]) -> set[date]:
    """Return the days whose features are published, current and beyond doubt, and tell of the others."""
    features, (first, last) = (
        pipeline.feature_grid,
        (pipeline.region.dates.first_day, pipeline.region.last_day),
    )
    records = features.records([day for day in days if first <= day <= last])
    left_out = {
        "has no published features (run `fire-ops backfill FROM TO`)": set(days) - records.keys(),
        "has features that are out of date (run `fire-ops backfill FROM TO`)": {
            *(day for year in by_year(sorted(records)) for day in features.stale(year)),
            *(plan.behind_inputs(pipeline, features.name, sorted(records)) if records else ()),
        },
        "has weather that is in doubt": {
            day for day, record in records.items() if "doubt" in record.provenance
        },
    }
    for reason, own in left_out.items():
        if own:
            log.warning("Points stay empty where their day %s: %s", reason, describe(own))
    return set(days).difference(*left_out.values())


def _scored(pipeline: Pipeline, rows: pd.DataFrame, has_champion: bool) -> pd.DataFrame:
    table, limits = pipeline.feature_grid.at_rows(rows), pipeline.region.thresholds
    cells, dates = rows["cell"].to_numpy(), pd.DatetimeIndex(rows["date"])
    learned = pipeline.line_risk.models.champions
    values = learned.values(table, cells, dates) | {"danger_class": np.full(len(rows), UNKNOWN)}
    if has_champion:
        values["probability"] = pipeline.fire_risk.model.probability(table, cells, dates)
        values["danger_class"] = pipeline.fire_risk.model.classify(values["probability"])
    if limits.line_class == "learned":
        values["line_class"] = learned.classify(values["line_risk_per_km"], limits)
    else:
        wind = {"wind_max_ms": table["wind_max_ms"].to_numpy()}
        if limits.high_wind_percentile:
            wind["wind_percentile"] = _wind_percentile(pipeline, rows)
        values["line_class"] = wind_rule(limits)(values | wind)
    return pd.DataFrame(values, rows.index)


def _wind_percentile(pipeline: Pipeline, rows: pd.DataFrame) -> np.ndarray:
    features = pipeline.feature_grid

    def of_day(day: date, cells: np.ndarray) -> dict[str, np.ndarray]:
        ranked = pipeline.wind_climate.percentile(features.fields(day)["wind_max_ms"][0])
        return features.cell_features.regrid({"wind_percentile": ranked}, cells)

    return with_features(rows, of_day)["wind_percentile"].to_numpy()
