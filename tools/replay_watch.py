"""Replay the fire watch over whole years, pass by pass, and count the lines that each alert rule warned of in time.

python tools/replay_watch.py 2020 2021   # with fire_ops_tests/real/spain.toml, backfilled and trained to 2019
"""

from datetime import date, timedelta
from itertools import product

import click
import numpy as np
import pandas as pd
import shapely

from fire_ops.config import Region, load_region
from fire_ops.lines.fires import believed
from fire_ops.lines.threats import THREATENED, severity
from fire_ops.products.catalog import Pipeline
from fire_ops.products.past_detections import published
from fire_ops.products.reach import Reach
from fire_ops.schema.days import DAY, between
from fire_ops.spread.incidents import ACTIVE_FOR, LOOK_BACK, fire_numbers, pass_times
from fire_ops.spread.reach import HORIZON, RANGE_M, REACHED_M, runs

HOUR = timedelta(hours=1)
DELAY = 3 * HOUR
"""From a pass until FIRMS delivers it."""
CHANCES = (0.005, 0.01, 0.02, 0.05)
PAIR = ["incident", "line_id"]
NEVER = 2.0
"""A chance that no span has."""


def delivered(pipeline: Pipeline, days: list[date]) -> pd.DataFrame:
    """Return the detections that the watch believes, with the `round_utc` that first has each.

    Their `incident` is the one into which their fire has merged by the end, so that no pair counts twice.
    """
    rows = published(pipeline, sorted(pipeline.detections.records(days)))
    times, least_pct = rows["time_utc"], pipeline.region.bulletin.min_fire_confidence_pct
    ends, counts = (
        times.groupby(pass_times(rows, np.zeros(len(rows)))).transform("max"),
        pd.Series(False, rows.index),
    )
    for end, own in ends.groupby(ends).groups.items():
        known = rows[times.between(end - LOOK_BACK, end)]
        counts[own] = pd.Series(believed(known, pipeline.grid, least_pct), known.index)[own]
    rows = rows.assign(round_utc=ends + DELAY)[counts].reset_index(drop=True)
    return rows.assign(incident=fire_numbers(rows)[0])


def replay(pipeline: Pipeline, detections: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return what `exposed_spans` would in every round, and each detection's distance from the spans in range.

    All rounds are scored at once, which takes seconds where one after the other would take minutes.
    """
    spans, points = pipeline.line_spans.projected, shapely.points(detections[["x_m", "y_m"]].to_numpy())
    point, span = spans.sindex.query(points, "dwithin", distance=RANGE_M)
    ways = shapely.shortest_line(spans.geometry.to_numpy()[span], points[point])
    x_m, y_m = shapely.get_coordinates(ways)[::2].T
    near = detections.iloc[point][["incident", "time_utc", "round_utc"]]
    near = near.assign(span=span, distance_m=shapely.length(ways), x_m=x_m, y_m=y_m).sort_values("distance_m")

    rounds = pd.DatetimeIndex(detections["round_utc"].drop_duplicates().sort_values())
    row, number = runs(
        rounds.searchsorted(near["round_utc"]), rounds.searchsorted(near["time_utc"] + ACTIVE_FOR)
    )
    exposed = near.iloc[row].assign(time_utc=rounds[number])
    exposed = exposed.drop_duplicates(["time_utc", "incident", "span"], ignore_index=True)
    places, reach = exposed.drop_duplicates(["time_utc", "span"]), Reach(pipeline)
    table = reach.table(detections, places[["time_utc", "x_m", "y_m", "span"]], DELAY)
    strongest = detections["incident"].to_numpy()[table["strongest"]]
    main = table[["time_utc", "span"]].assign(
        reach_chance=reach.scored(table),
        main=places.loc[table.index, "incident"].where(table["nearest_m"] <= REACHED_M, strongest),
    )
    exposed = exposed.merge(main)
    exposed["is_main"], line_ids = exposed["incident"] == exposed["main"], spans["line_id"].array
    return exposed.assign(line_id=line_ids[exposed["span"]]), near.assign(line_id=line_ids[near["span"]])


def compared(region: Region, exposed: pd.DataFrame, near_lines: pd.DataFrame) -> pd.DataFrame:
    """Return each rule's `outcome`. Below a rule by chance stands the radius that alerts as many pairs."""
    reached = near_lines[near_lines["distance_m"] <= REACHED_M].groupby(PAIR)["time_utc"].min()
    nearest_m, within_m = (
        exposed.groupby(PAIR)["distance_m"].min().sort_values(),
        region.alerts.fire_distance_m,
    )
    by_night = near_lines[near_lines["distance_m"] <= within_m]

    def watched(chance: float, radius_m: float) -> dict[str, float]:
        return outcome(exposed[severity(exposed, chance, radius_m) >= THREATENED], reached)

    rules = [
        (
            f"nightly, {within_m:g} m",
            outcome(by_night.assign(time_utc=_next_night(region, by_night["round_utc"])), reached),
        ),
        (f"watch, {within_m:g} m", watched(NEVER, within_m)),
        (f"watch, {RANGE_M} m", watched(NEVER, RANGE_M)),
    ]
    for radius_m, chance in product((within_m, 0), sorted({*CHANCES, region.alerts.reach_chance})):
        found = watched(chance, radius_m)
        equal_m = nearest_m.iloc[int(found["pairs"]) - 1]
        rules.append((f"watch, chance {chance:g}" + (f" or {radius_m:g} m" if radius_m else ""), found))
        rules.append((f"  beside {equal_m:.0f} m", watched(NEVER, equal_m)))
    return pd.DataFrame([found for _, found in rules], [name for name, _ in rules])


def outcome(alerts: pd.DataFrame, reached: pd.Series) -> dict[str, float]:
    """Count the alerted pairs of incident and line, and those `reached` that were warned of, with the median notice.

    `warned` takes an alert of the same incident. `by_any_fire` also takes any on that line in the 48 hours before.
    """
    first = alerts.groupby(PAIR)["time_utc"].min()
    hours = (reached - first.reindex(reached.index)) / HOUR
    others = reached.reset_index(name="reached_utc").merge(alerts[["line_id", "time_utc"]].drop_duplicates())
    others["hours"] = (others["reached_utc"] - others["time_utc"]) / HOUR
    of_others = others[others["hours"] <= HORIZON / HOUR].groupby(PAIR)["hours"].max()
    by_any = np.fmax(hours, of_others.reindex(reached.index))
    return {
        "pairs": len(first),
        "reached": len(reached),
        "warned": (hours > 0).sum(),
        "hours": hours[hours > 0].median(),
        "by_any_fire": (by_any > 0).sum(),
        "hours_by_any_fire": by_any[by_any > 0].median(),
    }


def _next_night(region: Region, delivered_utc: pd.Series) -> pd.Series:
    """Return when the first night after each detection's delivery runs."""
    night = timedelta(
        hours=region.nightly_time.hour - region.utc_offset_hours, minutes=region.nightly_time.minute
    )
    return (delivered_utc - night).dt.ceil(DAY) + night


@click.command(help=__doc__)
@click.argument("first_year", type=int)
@click.argument("last_year", type=int)
def main(first_year: int, last_year: int) -> None:
    pipeline = Pipeline(load_region())
    tables = replay(pipeline, delivered(pipeline, between(date(first_year, 1, 1), date(last_year, 12, 31))))
    click.echo(compared(pipeline.region, *tables).to_string(float_format="{:.1f}".format, na_rep=""))


if __name__ == "__main__":
    main()
