"""Gather a day's situation from the store. Any part may fail, and then becomes a notice."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from datetime import date, datetime

import numpy as np
import pandas as pd
import shapely

from fire_ops.bulletin.archive import latest_day
from fire_ops.bulletin.patrols import patrols_of
from fire_ops.bulletin.reasons import explain_chances, explain_line_risks, explain_places
from fire_ops.bulletin.situation import NO_MAPS, DayRisk, Situation
from fire_ops.errors import FireOpsError, going_on
from fire_ops.features.cells import MAX_SHARE_WITHOUT_WEATHER
from fire_ops.features.plausibility import Doubt
from fire_ops.lines.risk import LEARNED, PEAKS, fire_weather_class, span_risk
from fire_ops.products.catalog import Pipeline
from fire_ops.products.hours import forecast_steps
from fire_ops.products.outlook import Outlook, unbroken
from fire_ops.products.periods import SPIN_UP_DAYS, look_back, nightly_days
from fire_ops.products.places import Places
from fire_ops.products.threats import burning_at
from fire_ops.schema.classes import UNKNOWN
from fire_ops.schema.days import DAY, between
from fire_ops.schema.variables import WEATHER
from fire_ops.spread.incidents import LOOK_BACK

HOLES_FELT = 10 * DAY


def gather(
    pipeline: Pipeline, issue_day: date, replay: bool = False, notices: Mapping[str, list[str]] = {}
) -> Situation:
    """Return what is known now or, for a replay, what was known when that day's night was due.

    `notices` are the faults that the night went on after, by part.
    """
    return _Gathering(pipeline, issue_day, replay, notices).situation()


class _Gathering:
    def __init__(
        self, pipeline: Pipeline, issue_day: date, replay: bool, notices: Mapping[str, list[str]]
    ) -> None:
        self.pipeline, self.region, self.issue_day, self.replay = pipeline, pipeline.region, issue_day, replay
        self.outlook = Outlook(self.region, issue_day, replay=replay)
        self.notices = {name: list(causes) for name, causes in notices.items() if causes}
        self.has_lines, self.line_warnings, self.assets = False, list[str](), pd.DataFrame()
        self.vanished = pd.DataFrame()
        if self.region.lines and pipeline.store.records(pipeline.line_spans.name, [None]):
            with self._part("line_spans"):
                self.line_warnings, _ = pipeline.line_spans.warnings, pipeline.line_spans.projected
                self.assets, self.has_lines = pipeline.line_spans.assets, True
                if not replay:
                    self.vanished = pipeline.line_spans.vanished(issue_day)

    def situation(self) -> Situation:
        pipeline, grid, yesterday = self.pipeline, self.pipeline.grid, None
        issued_at = (
            self.region.night_of(self.issue_day) if self.replay else datetime.now(self.region.timezone)
        )
        source, days = self._days()
        if days[0].has_model:
            with self._part("changes"):
                yesterday = self._as_known_on(days[0].day - DAY)
            assessed = [risk for risk in days if risk.has_assessed_spans]
            with self._part("drivers"):
                explain_chances(pipeline, source, assessed)
            with self._part("drivers"):
                explain_line_risks(source, assessed)
        doubts, newest_observed_day = dict[date, Doubt](), None
        with self._part("weather"):
            doubts, newest_observed_day = self._doubts(source, days)

        places, spans = Places(grid), None
        with self._part("places"):
            places = Places.of(self.region, grid)
        if self.has_lines:
            spans = pipeline.line_spans.projected.join(places.locate(pipeline.line_spans.projected))
        unmapped, unmapped_spans = self._unmapped(days)

        fires_since = self._fires_since()
        burning = burning_at(pipeline, issued_at, self.replay, fires_since, places=places)
        with self._part("models"):
            self.notices |= {"models": list(said)} if (said := pipeline.registry.notices) else {}
        situation = Situation(
            region=self.region,
            grid=grid,
            outline=pipeline.region_grid.outline.to_crs(grid.crs),
            issue_day=self.issue_day,
            issued_at=issued_at,
            is_replay=self.replay,
            days=days,
            yesterday=yesterday,
            notices=self.notices,
            doubts=doubts,
            days_with_holes=self._days_with_holes(days[0].day),
            newest_observed_day=newest_observed_day,
            unmapped=unmapped,
            unmapped_spans=unmapped_spans,
            spans=spans,
            assets=self.assets,
            line_warnings=self.line_warnings,
            districts=places.districts,
            cell_districts=places.district_of(shapely.points(*grid.centres_m)),
            towns=places.towns,
            burning=burning,
            fires_since=fires_since,
            vanished=self.vanished,
        )
        for risk in days if self.has_lines else []:
            with self._part("hours"):
                risk.steps = forecast_steps(source.weather, risk.day)
        with self._part("drivers"):
            explain_places(pipeline, source, days, patrols_of(situation))
        return situation

    def _part(self, name: str) -> AbstractContextManager[None]:
        return going_on(lambda cause: self.notices.setdefault(name, []).append(cause))

    def _days(self) -> tuple[Pipeline, list[DayRisk]]:
        """Give the model's maps, or else fire weather, or else a day that is unknown, on which fires still show."""
        with self._part(NO_MAPS):
            if self.pipeline.registry.champion("occurrence"):
                source, valid_days = self._risk_days()
                return source, [self._risk(source, day) for day in valid_days]
        with self._part(NO_MAPS):
            return self._fire_weather()
        spans = None
        if self.has_lines:
            numbers = dict.fromkeys(("corridor_probability", *PEAKS, *LEARNED), np.nan)
            classes = dict.fromkeys(("line_class", "wind_rule_class", "danger_class"), UNKNOWN)
            spans = self.pipeline.line_spans.spans.assign(**classes, **numbers)
        cells = {"danger_class": np.full(self.pipeline.grid.size, UNKNOWN, np.int8)}
        return self.pipeline, [DayRisk(self.issue_day, {"source": "–", "status": "missing"}, cells, spans)]

    def _doubts(self, source: Pipeline, days: list[DayRisk]) -> tuple[dict[date, Doubt], date | None]:
        """Return the doubts on the weather up to the last day shown, and the newest day before that is no forecast."""
        recent = between(nightly_days(self.region, days[0].day)[0], days[-1].day)
        earlier = source.weather.records(day for day in recent if day < days[0].day)
        observed = [day for day, record in earlier.items() if record.provenance["status"] != "forecast"]
        return source.weather.doubts(recent), max(observed, default=None)

    def _days_with_holes(self, first_shown: date) -> list[date]:
        """Return the days just before that lack weather in part of the region, which the drought codes carry on."""
        weather, found = self.pipeline.weather, list[date]()
        with going_on(lambda _: None):  # without normals on this grid, a hole looks like the sea
            land = self.pipeline.weather_normals.dataset["annual_rain_mm"].notnull().values
            days = list(weather.records(between(first_shown - HOLES_FELT, first_shown - DAY)))
            for day, fields in weather.fields_of(days):
                required = np.sum(
                    [fields[name][0] for name, each in WEATHER.items() if each.required], axis=0
                )
                if (
                    required.shape == land.shape
                    and np.isnan(required)[land].mean() > MAX_SHARE_WITHOUT_WEATHER
                ):
                    found.append(day)
        return found

    def _unmapped(self, days: list[DayRisk]) -> tuple[np.ndarray, np.ndarray]:
        """Return the cells and the spans that no day can map, so that they are not taken for a night's fault."""
        cells = np.all([risk.cells["danger_class"] == UNKNOWN for risk in days], axis=0)
        try:
            ground = self.pipeline.feature_grid.cell_features
            cells &= ground.regrid.unreached | np.isnan(sum(ground.static.values()))
        except (
            FireOpsError,
            ValueError,
            IndexError,
        ):  # before the first backfill, or after a change of the grid
            cells &= cells.mean() <= MAX_SHARE_WITHOUT_WEATHER
        if not (self.has_lines and cells.any()):
            return cells, np.array([], int)
        return cells, np.flatnonzero(self.pipeline.line_spans.overlay.highest(cells) == 1)

    def _issued(self, outlook: Outlook) -> list[date]:
        return outlook.issued(outlook.line_risk if self.has_lines else outlook.fire_risk)

    def _risk_days(self) -> tuple[Pipeline, list[date]]:
        """Prefer the outlook, and else take the newest day with weather, which must have its risk."""
        _ = self.pipeline.fire_risk.model  # refuses another grid, on which an earlier edition would lie
        if ahead := self._issued(self.outlook):
            return self.outlook, ahead
        pipeline = self.pipeline
        with_weather = (day for day in pipeline.store.days(pipeline.weather.name) if day <= self.issue_day)
        newest = max(with_weather, default=self.issue_day)
        pipeline.fire_risk.require_current([newest])
        if self.has_lines:
            with self._part("line_risk"):
                pipeline.line_risk.require_current([newest])
        return pipeline, [newest]

    def _risk(self, source: Pipeline, day: date) -> DayRisk:
        provenance = source.fire_risk.require([day])[day].provenance
        cells, spans = {"danger_class": source.fire_risk.read(day)["danger_class"]}, None
        if self.region.lightning:
            with self._part("lightning"):
                if record := source.lightning_index.records([day]).get(day):
                    cells["lift"] = source.lightning_index.read(day)["lift"]
                    provenance = provenance | {
                        f"lightning_{key}": record.provenance[key] for key in ("model", "model_version")
                    }
        if self.has_lines:
            cells |= {
                name: source.line_risk.read_cells(day, name) for name in ("line_class", "wind_rule_class")
            }
            spans, provenance = source.line_risk.read(day), provenance | source.line_risk.made_by(day)
            if "lift" in cells:
                spans["lift"] = source.line_spans.overlay.highest_known(cells["lift"])
        return DayRisk(day, provenance, cells, spans)

    def _as_known_on(self, day: date) -> DayRisk | None:
        """Prefer what that day's bulletin showed, since that is what its readers remember."""
        outlook = Outlook(self.region, day, replay=self.replay)
        if day in self._issued(outlook):
            return self._risk(outlook, day)
        product = self.pipeline.line_risk if self.has_lines else self.pipeline.fire_risk
        return self._risk(self.pipeline, day) if product.records([day]) else None

    def _fire_weather(self) -> tuple[Pipeline, list[DayRisk]]:
        outlook, days = self.outlook, []
        source = outlook if outlook.issued(outlook.weather) else self.pipeline
        by_day = outlook.fire_weather()
        records = source.weather.records(look_back(self.region.dates, list(by_day)))
        for day, fwi in by_day.items():
            cells, spans = {"danger_class": fire_weather_class(fwi)}, None
            if self.has_lines:
                unknown = np.full(len(fwi), UNKNOWN)
                values = span_risk(
                    self.pipeline.line_spans.overlay, cells | {"fwi": fwi, "line_class": unknown}
                )
                spans = self.pipeline.line_spans.spans.assign(**values)
            spin_up = (day - unbroken(records)[0]).days < SPIN_UP_DAYS
            days.append(DayRisk(day, records[day].provenance | {"spin_up": int(spin_up)}, cells, spans))
        return source, days

    def _fires_since(self) -> date:
        """Go back to the last bulletin, so that a missed night loses no fire."""
        yesterday, last = self.issue_day - DAY, None
        if not self.replay:
            with self._part("bulletin"):
                last = latest_day(self.pipeline.store)
        return max(min(last or yesterday, yesterday), self.issue_day - LOOK_BACK + DAY)
