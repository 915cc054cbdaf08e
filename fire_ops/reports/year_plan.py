"""The year's plan: what a typical year holds for each span and line, and where work and patrols do most."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from fire_ops.errors import FireOpsError
from fire_ops.lines.patrols import into_places
from fire_ops.lines.works import best_spans, joins_previous, stretch_numbers
from fire_ops.lines.yearly import days_a_year, mean_along
from fire_ops.products.catalog import Pipeline
from fire_ops.products.places import Places
from fire_ops.reports.exports import provenance_of
from fire_ops.reports.year_tally import YearTally
from fire_ops.schema.days import by_year, describe

WORK_SHARE, STRETCH_KM = 0.05, 5.0
WORKS = {"clear": "fires_per_km_year", "harden": "weighted_risk_year"}
"""Each kind of work, and the column by which its stretches are chosen."""
RATES = ("fires_per_km_year", "ignitions_per_km_year", "weighted_risk_year")
ALERT_DAYS = {"patrol": "patrol_days_year", "high": "high_days_year", "extreme": "danger_i_days_year"}
CURVE_SHARES = np.arange(1, 51) / 100
DAYS_IN_MONTH = np.array([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
NAMES = ["line_id", "name", "voltage_kv"]


class YearPlan:
    """The plan's tables. A column that ends in `_year` sums those of a year's dates that the period has."""

    def __init__(
        self,
        pipeline: Pipeline,
        days: Sequence[date],
        work_km: float | None = None,
        stretch_km: float | None = None,
    ) -> None:
        pipeline.line_spans.settings  # noqa: B018 - refuses a region without lines
        self.pipeline, self.region, self.days = pipeline, pipeline.region, days
        self.provenance = pd.DataFrame(
            provenance_of(pipeline, pipeline.line_risk, days).values(), dtype=object
        )
        """A row for each day."""
        self.tally = tally = YearTally(pipeline, days)
        self.network_km = tally.rule.network_km
        self.work_km, self.stretch_km = work_km or WORK_SHARE * self.network_km, stretch_km or STRETCH_KM
        self.dates = float(days_a_year(days).sum())
        """How many dates of a year the period has."""
        self.known_km = tally.assessed_km * ~np.isnan(tally.spans.per_year("fires"))
        """Each span's length, or 0 if its fires are unknown."""
        if not self.known_km.any():
            raise FireOpsError(
                f"No span is known on enough of the days {describe(days)}, or none lies in the region: choose a "
                "longer period, or mend the weather and the lines."
            )

    @property
    def is_whole_year(self) -> bool:
        return self.dates >= 365

    @property
    def unknown_km(self) -> float:
        """The line in the region that a work cannot be chosen for, since too few of its days are known."""
        return float(self.tally.assessed_km[self._is_unknown].sum())

    @property
    def _is_unknown(self) -> np.ndarray:
        return self._figures[list(RATES)].isna().any(axis=1).to_numpy()

    @cached_property
    def places(self) -> Places:
        return Places.of(self.region, self.pipeline.grid)

    @cached_property
    def spans(self) -> gpd.GeoDataFrame:
        """A row for each span, with the rank of the stretch to clear or to harden that it is in."""
        spans = self._figures.copy()
        for work, rows in self._chosen.items():
            spans[f"{work}_rank"] = rows["rank"].reindex(spans.index).astype("Int64")
        return spans

    @cached_property
    def lines(self) -> gpd.GeoDataFrame:
        """A row for each line, by its expected fires per km. The unknown ones come first: they could be the worst."""
        spans, tally = self._figures, self.tally
        lines = self._summed(spans, tally.line).assign(
            **{column: tally.lines.per_year(name) for name, column in ALERT_DAYS.items()},
            unknown_km=np.bincount(tally.line, tally.assessed_km * self._is_unknown),
            outside_km=np.bincount(tally.line, tally.length_km - tally.assessed_km),
            **{
                f"{work}_km": np.bincount(tally.line, self.spans[f"{work}_rank"].notna() * tally.length_km)
                for work in WORKS
            },
        )
        order = lines["fires_per_km_year"].fillna(np.inf).where(lines["outside_km"] < lines["length_km"], -1)
        return lines.iloc[np.argsort(-order.to_numpy(), kind="stable")].reset_index(drop=True)

    @cached_property
    def stretches(self) -> gpd.GeoDataFrame:
        """A row for each stretch of each work, the best first."""
        return pd.concat([self._stretches(work) for work in WORKS], ignore_index=True)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """By work and by share of the network: what the best stretches hold, of the expected and of the observed."""
        spans, tables = self._figures, []
        for work, column in WORKS.items():
            if len(
                order := self._best(work, CURVE_SHARES[-1] * self.network_km + self.tally.length_km.max())
            ):
                bought_km = np.append(0, np.cumsum(self.tally.length_km[order]))
                amounts = {
                    "expected_share": spans[column] * spans["length_km"],
                    "observed_share": spans["observed_fires"],
                }
                shares = {
                    name: np.interp(
                        CURVE_SHARES * self.network_km, bought_km, [0, *_share(each)[order].cumsum()]
                    )
                    for name, each in amounts.items()
                }
                axes = {
                    "work": work,
                    "network_share": CURVE_SHARES,
                    "length_km": CURVE_SHARES * self.network_km,
                }
                tables.append(pd.DataFrame(axes | shares))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def budgets(self) -> pd.DataFrame:
        """What each daily budget would have listed, by the rule of the bulletin, and what that held and caught."""
        tally = self.tally
        km, fires, ignitions = (tally.listed.per_year(name) for name in ("km", "fires", "ignitions"))
        observed = len(tally.fires) if tally.fire_days else np.nan
        caught = tally.caught if tally.fire_days else np.nan
        table = pd.DataFrame(
            {
                "budget_km": [np.nan if budget.threshold else budget.km for budget in tally.budgets],
                "is_the_regions": np.arange(len(tally.budgets)) == 0,
                "km_per_day": km[:-1] / self.dates,
                "network_share": km[:-1] / self.dates / self.network_km,
                "expected_fires_share": fires[:-1] / (fires[-1] or np.nan),
                "expected_ignitions_share": ignitions[:-1] / (ignitions[-1] or np.nan),
                "observed_fires": observed,
                "caught": caught,
                "caught_share": caught / (observed or np.nan),
            }
        )
        return table.sort_values("km_per_day", ignore_index=True)

    @cached_property
    def months(self) -> pd.DataFrame:
        """What each month of the period adds to a year, on the known network."""
        sums, dates = self.tally.spans, days_a_year(self.days)
        table = pd.DataFrame({"month": np.arange(1, 13), "days": dates, "is_whole": dates >= DAYS_IN_MONTH})
        for name in ("fires", "ignitions"):
            table[name] = [self._total(per_km) for per_km in sums.by_month(name)]
        return table[dates > 0]

    @cached_property
    def years(self) -> pd.DataFrame:
        """Each calendar year over its own days in the period, on the known network."""
        tally, rows = self.tally, []
        for days in by_year(self.days):
            year = days[0].year
            fire_days = sum(day.year == year for day in tally.fire_days)
            rows.append(
                {
                    "year": year,
                    "days": len(days),
                    "is_whole": (days[0], days[-1]) == (date(year, 1, 1), date(year, 12, 31)),
                    **{name: self._total(per_km) for name, per_km in tally.years[year].items()},
                    "days_with_fire_records": fire_days,
                    "observed_fires": sum(day.year == year for day in tally.fires["date"])
                    if fire_days
                    else np.nan,
                }
            )
        return pd.DataFrame(rows)

    @cached_property
    def totals(self) -> dict[str, float]:
        """The known network's expected `fires` and `ignitions` in a year."""
        return {name: self._total(self.tally.spans.per_year(name)) for name in ("fires", "ignitions")}

    def _total(self, per_km: np.ndarray) -> float:
        return mean_along(per_km, self.known_km, np.zeros(len(per_km), int)).item() * self.known_km.sum()

    @cached_property
    def _figures(self) -> gpd.GeoDataFrame:
        lines, tally = self.pipeline.line_spans, self.tally
        spans, sums = lines.spans, tally.spans
        observed = np.bincount(tally.fires["span"], minlength=len(spans)) if tally.fire_days else np.nan
        figures = spans[["span_id", *NAMES, "from_tower", "to_tower"]].assign(
            from_km=spans["start_m"] / 1000,
            length_km=tally.length_km,
            fires_per_km_year=sums.per_year("fires"),
            ignitions_per_km_year=sums.per_year("ignitions"),
            weighted_risk_year=sums.per_year("risk") * spans["consequence"],
            consequence=spans["consequence"],
            **{column: sums.per_year(name) for name, column in ALERT_DAYS.items()},
            unknown_days=np.maximum(sums.unknown_days("fires"), sums.unknown_days("risk")),
            observed_fires=observed,
        )
        return figures.join(self.places.locate(lines.projected)).set_geometry(spans.geometry)

    @cached_property
    def _joins(self) -> np.ndarray:
        return joins_previous(self.pipeline.line_spans.spans)

    def _best(self, work: str, budget_km: float) -> np.ndarray:
        per_km = self._figures[WORKS[work]].to_numpy()
        return best_spans(per_km, self.tally.length_km, self._joins, budget_km, self.stretch_km)

    @cached_property
    def _chosen(self) -> dict[str, gpd.GeoDataFrame]:
        """For each work, its spans in the order of their lines, with the `rank` of their stretch."""
        found = {}
        for work, column in WORKS.items():
            rows = self._figures.iloc[chosen := np.sort(self._best(work, self.work_km))]
            found[work] = rows.assign(rank=_ranks(rows, column, stretch_numbers(chosen, self._joins)))
        return found

    def _stretches(self, work: str) -> gpd.GeoDataFrame:
        spans, column = self._chosen[work].sort_values("rank", kind="stable"), WORKS[work]
        first, last = (
            spans.drop_duplicates("rank", keep=end).reset_index(drop=True) for end in ("first", "last")
        )
        table = self._summed(spans, spans["rank"].to_numpy() - 1)
        held = table[column] * table["length_km"] / (self._figures[column] * self.tally.length_km).sum()
        ends = {
            f"{name}_{axis}": shapely.get_coordinates(shapely.get_point(rows.geometry.to_numpy(), index))[
                :, number
            ].round(5)
            for name, rows, index in (("start", first, 0), ("end", last, -1))
            for number, axis in enumerate(("longitude", "latitude"))
        }
        table = table.assign(
            expected_share=held,
            running_km=table["length_km"].cumsum(),
            running_share=held.cumsum(),
            from_km=first["from_km"],
            to_km=last["from_km"] + last["length_km"],
            from_tower=first["from_tower"],
            to_tower=last["to_tower"],
            first_span_id=first["span_id"],
            last_span_id=last["span_id"],
            **ends,
        ).join(self.places.locate(table.to_crs(self.pipeline.grid.crs)))
        table.insert(0, "place", _place_numbers(table, column))
        table.insert(0, "rank", first["rank"])
        table.insert(0, "work", work)
        return table

    def _summed(self, spans: gpd.GeoDataFrame, groups: np.ndarray) -> gpd.GeoDataFrame:
        """Return a row for each group of one line's spans. Groups are numbered from 0, and each one's rows adjoin."""
        assessed_km = self.tally.assessed_km[spans.index]
        table = (
            pd.DataFrame(spans[NAMES]).iloc[np.unique(groups, return_index=True)[1]].reset_index(drop=True)
        )
        rates = {column: mean_along(spans[column].to_numpy(), assessed_km, groups) for column in RATES}
        group_km = np.bincount(groups, assessed_km)
        shapes = shapely.multilinestrings(spans.geometry.to_numpy(), indices=groups)
        return table.assign(
            length_km=np.bincount(groups, spans["length_km"]),
            **rates,
            fires_year=rates["fires_per_km_year"] * group_km,
            ignitions_year=rates["ignitions_per_km_year"] * group_km,
            observed_fires=np.bincount(groups, spans["observed_fires"]),
        ).set_geometry(shapely.line_merge(shapes, directed=True), crs=4326)


def _place_numbers(stretches: pd.DataFrame, column: str) -> np.ndarray:
    """Number the groups of stretches that one crew reaches together, as at a substation, the best per km first."""
    groups = np.zeros(len(stretches), int)
    for number, rows in enumerate(into_places(*stretches[["longitude", "latitude"]].to_numpy().T)):
        groups[rows] = number
    return _ranks(stretches, column, groups)


def _ranks(rows: pd.DataFrame, column: str, groups: np.ndarray) -> np.ndarray:
    """Return for each row the rank of its group, from 1, by a column's mean along it."""
    means = mean_along(rows[column].to_numpy(), rows["length_km"].to_numpy(), groups)
    return np.argsort(np.argsort(-means, kind="stable"))[groups] + 1


def _share(amounts: pd.Series) -> np.ndarray:
    return (amounts / (amounts.sum() or np.nan)).to_numpy()
