"""Gather a day's situation from the store. What is only an extra may fail, and then becomes a notice."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from fire_ops.classes import UNKNOWN
from fire_ops.days import DAY
from fire_ops.errors import FireOpsError
from fire_ops.features.cells import Regridder
from fire_ops.lines.drivers import main_drivers
from fire_ops.lines.fires import fires_near_lines
from fire_ops.lines.risk import fire_weather_class, span_risk
from fire_ops.occurrence.events import VEGETATION_FIRE
from fire_ops.occurrence.history import DENSITIES
from fire_ops.products.features import SPIN_UP_DAYS, look_back
from fire_ops.products.outlook import Outlook, unbroken
from fire_ops.products.pipeline import Pipeline
from fire_ops.products.places import Places
from fire_ops.reports.situation import DayRisk, Situation, fire_reach_m

EXPLAINED_LINES = 50
NO_MAPS = "risk_maps"
"""The notice of a night that had a champion, but could give only fire weather."""


def gather(pipeline: Pipeline, issue_day: date) -> Situation:
    return _Gathering(pipeline, issue_day).situation()


class _Gathering:
    def __init__(self, pipeline: Pipeline, issue_day: date) -> None:
        self.pipeline, self.region, self.issue_day = pipeline, pipeline.region, issue_day
        self.outlook = Outlook(self.region, issue_day)
        self.notices = pipeline.notices.of(issue_day)
        self.notices.pop("bulletin", None)  # those of an earlier attempt
        self.has_lines = bool(self.region.lines and pipeline.store.records(pipeline.line_spans.name, [None]))

    def situation(self) -> Situation:
        pipeline, grid, yesterday = self.pipeline, self.pipeline.grid, None
        days: list[DayRisk] = []
        with self._extra(NO_MAPS):
            if pipeline.registry.champion("occurrence"):
                source, valid_days = self._risk_days()
                days = [self._risk(source, day) for day in valid_days]
        if days:
            with self._extra("changes"):
                yesterday = self._as_known_on(valid_days[0] - DAY)
            with self._extra("drivers"):
                self._explain(source, [risk for risk in days if risk.has_assessed_spans])
        else:
            source, days = self._fire_weather()

        places, spans = Places(grid), None
        with self._extra("places"):
            places = Places.of(self.region, grid)
        if self.has_lines:
            spans = pipeline.line_spans.projected.join(places.locate(pipeline.line_spans.projected))
        fires = near_lines = None
        with self._extra("active_fires"):
            fires = self._active_fires()
            if fires is not None and spans is not None:
                near_lines = self._near_lines(fires, spans, source, days[0].day)
        return Situation(
            region=self.region,
            grid=grid,
            outline=pipeline.region_grid.outline.to_crs(grid.crs),
            issue_day=self.issue_day,
            issued_at=datetime.now(self.region.timezone),
            days=days,
            yesterday=yesterday,
            notices=self.notices,
            spans=spans,
            line_warnings=pipeline.line_spans.warnings if self.has_lines else [],
            districts=places.districts,
            cell_districts=places.district_of(shapely.points(*grid.centres_m)),
            towns=places.towns,
            fires=fires,
            near_lines=near_lines,
        )

    @contextmanager
    def _extra(self, name: str) -> Iterator[None]:
        try:
            yield
        except FireOpsError as error:
            self.notices.setdefault(name, []).append(str(error))

    def _issued(self, outlook: Outlook) -> list[date]:
        return outlook.issued(outlook.line_risk if self.has_lines else outlook.fire_risk)

    def _risk_days(self) -> tuple[Pipeline, list[date]]:
        """Prefer the outlook, and else take the newest day with weather, which must have its risk."""
        if ahead := self._issued(self.outlook):
            return self.outlook, ahead
        pipeline = self.pipeline
        with_weather = (day for day in pipeline.store.days(pipeline.weather.name) if day <= self.issue_day)
        newest = max(with_weather, default=self.issue_day)
        pipeline.fire_risk.require_current([newest])
        if self.has_lines:
            with self._extra("line_risk"):
                pipeline.line_risk.require_current([newest])
        return pipeline, [newest]

    def _risk(self, source: Pipeline, day: date) -> DayRisk:
        provenance = source.fire_risk.require([day])[day].provenance
        cells, spans = {"danger_class": source.fire_risk.read(day)["danger_class"]}, None
        if self.region.lightning:
            with self._extra("lightning"):
                if record := source.lightning_index.records([day]).get(day):
                    cells["lift"] = source.lightning_index.read(day)["lift"]
                    provenance = provenance | {
                        f"lightning_{key}": record.provenance[key] for key in ("model", "model_version")
                    }
        if self.has_lines:
            cells["line_class"], spans = source.line_risk.read_cells(day), source.line_risk.read(day)
            if "lift" in cells:
                spans["lift"] = source.line_spans.overlay.highest_known(cells["lift"])
        return DayRisk(day, provenance, cells, spans)

    def _as_known_on(self, day: date) -> DayRisk | None:
        """Prefer what that day's bulletin showed, since that is what its readers remember."""
        outlook = Outlook(self.region, day)
        if day in self._issued(outlook):
            return self._risk(outlook, day)
        product = self.pipeline.line_risk if self.has_lines else self.pipeline.fire_risk
        return self._risk(self.pipeline, day) if product.records([day]) else None

    def _explain(self, source: Pipeline, days: list[DayRisk]) -> None:
        """Ask the version that made each day, which after a promotion is no longer the champion."""
        registry, fire_risk, models = self.pipeline.registry, self.pipeline.fire_risk, {}
        for risk in days:
            if (number := int(risk.provenance["model_version"])) not in models:
                # The champion has a local copy, which outlasts the registry's server.
                is_champion = number == fire_risk.champion.number
                models[number] = (
                    fire_risk.model if is_champion else registry.load(registry.version("occurrence", number))
                )
            top = risk.lines.dropna(subset="peak_probability")["worst_span"].to_numpy()[:EXPLAINED_LINES]
            if not len(top):
                continue
            # Each span is explained by the cell that adds most to its chance.
            corridors = self.pipeline.line_spans.overlay.corridor[top]
            cells = corridors.multiply(source.fire_risk.read(risk.day)["probability"]).argmax(axis=1)
            columns, dates = source.feature_grid.at_cells(risk.day, cells), pd.DatetimeIndex([risk.day])
            history = models[number].history.columns(cells, dates)
            ratios = {name: (np.exp(log) - DENSITIES[name].floor).clip(0) for name, log in history.items()}
            values = pd.DataFrame(columns | ratios)
            drivers = main_drivers(models[number].explain(columns, cells, dates), values)
            risk.drivers = dict(zip(top.tolist(), drivers, strict=True))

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

    def _active_fires(self) -> pd.DataFrame | None:
        """Return them with `seen`, the local time, which an agency's records give only to the day."""
        fires = self.pipeline.sources.latest_fires(self.issue_day)
        if fires is None:
            return None
        if "time_utc" not in fires:
            return fires.assign(seen=fires["date"])
        fires = fires[
            (fires["type"].fillna(VEGETATION_FIRE) == VEGETATION_FIRE)
            & (fires["confidence_pct"] >= self.region.bulletin.min_fire_confidence_pct)
        ]
        return fires.assign(seen=fires["time_utc"] + pd.Timedelta(hours=self.region.utc_offset_hours))

    def _near_lines(
        self, fires: pd.DataFrame, spans: gpd.GeoDataFrame, source: Pipeline, day: date
    ) -> pd.DataFrame:
        grid = self.pipeline.grid
        wind_from_deg = np.full(grid.size, np.nan)
        weather = source.weather.read([day]).isel(time=0)
        if "wind_from_deg" in weather and day == self.issue_day:  # an older day's wind says nothing
            field = weather["wind_from_deg"]
            wind_from_deg = Regridder(grid, field.notnull())({"wind_from_deg": field.values})["wind_from_deg"]
        return fires_near_lines(fires, spans, grid, wind_from_deg, fire_reach_m(self.region))
