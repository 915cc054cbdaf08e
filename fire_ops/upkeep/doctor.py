"""Examine a region's files, keys, services and models, without publishing anything."""

import traceback
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

import xarray as xr

from fire_ops.bulletin.alerts import ALERT_URLS, HEARTBEAT_URL
from fire_ops.config import Region
from fire_ops.config.services import Downloads, download_path
from fire_ops.errors import FireOpsError, cause_of
from fire_ops.features.cells import CellFeatures
from fire_ops.line_fires import size
from fire_ops.products import first_history
from fire_ops.products.catalog import Pipeline, models_of
from fire_ops.products.periods import CATCH_UP_DAYS
from fire_ops.products.places import Places
from fire_ops.schema.days import DAY, between, describe
from fire_ops.sources.fires.firms_api import FirmsApi
from fire_ops.sources.fires.firms_keyless import FirmsKeyless
from fire_ops.sources.fires.live_fires import LiveFires
from fire_ops.sources.weather.era5 import Era5
from fire_ops.sources.weather.forecast import Forecast
from fire_ops.training.rehearsal import Rehearsal
from fire_ops.upkeep import addresses, ground_files, samples
from fire_ops.upkeep.findings import FAIL, NOTE, OK, Diagnosis, Note

BRIEFLY = {"backfill_deadline_s": 90, "nightly_deadline_s": 90, "timeout_s": 20, "tries": 3, "pause_s": 1}
WIND_THRESHOLDS = {"line_danger_class", "moderate_wind_ms", "high_wind_ms", "high_wind_percentile"}
FORECAST_MB_PER_DAY = 8 * 8 * 0.65
"""Eight steps of eight global fields."""
SAMPLES = {"elevation": samples.elevation, "land_cover": samples.land_cover}
DISPENSABLE = ("fast store", "CEMS")
"""The product goes on by itself without these."""

Tests = Iterator[tuple[str, Callable[[], str]]]


class Doctor:
    """Tries each part of a region as a night would use it."""

    def __init__(self, region: Region) -> None:
        limits = {name: min(getattr(region.downloads, name), most) for name, most in BRIEFLY.items()}
        self.region = region.model_copy(update={"downloads": Downloads(**dict(region.downloads) | limits)})
        self.trial = Rehearsal(self.region)
        # History comes as in a backfill: a night uses no fast store.
        self.backfill = Pipeline(self.region)
        self.backfill.region_grid.store = self.trial.region_grid.store
        self._samples: dict[str, xr.Dataset | None] = {}
        self._faults: dict[str, str] = {}

    def examine(self) -> Iterator[Diagnosis]:
        """Yield a finding on each subject. A fault is told once, however many subjects it spoils."""
        for subject, test in self._tests():
            try:
                finding = test()
                yield Diagnosis(subject, NOTE if isinstance(finding, Note) else OK, finding)
            except Exception as error:  # an unforeseen fault in one subject must not hide the others
                text, is_foreseen = cause_of(error), isinstance(error, FireOpsError)
                trace = "" if is_foreseen else "".join(traceback.format_exception(error))
                if subject in DISPENSABLE:
                    yield Diagnosis(subject, NOTE, f"{text.rstrip('.')}. Runs go on without it.", trace)
                    continue
                first = next((other for other, cause in self._faults.items() if cause == text), None)
                self._faults[subject] = text
                yield Diagnosis(subject, FAIL, f"as for {first}" if first else text, trace)

    def next_step(self) -> str:
        pipeline = Pipeline(self.region)
        if not (pipeline.store.days(pipeline.feature_grid.name) and pipeline.registry.champion("occurrence")):
            return "fire-ops start"
        if self.region.last_day < self.region.today():
            return (
                f"fire-ops serve to look around, or fire-ops nightly --date DAY, up to {self.region.last_day}"
            )
        return "fire-ops serve, which runs every night"

    def _tests(self) -> Tests:
        yield "grid", self._grid
        if "grid" in self._faults:  # on which all the data lies
            yield "files", self._files
        else:
            yield from self._of_ground()
            yield from self._of_days()
            yield from self._of_models()
        yield "alerts", self._alerts
        yield "heartbeat", self._heartbeat

    def _of_ground(self) -> Tests:
        region, region_grid = self.region, self.trial.region_grid
        downloads = set(region.downloads.layers)
        for layer in sorted(downloads & SAMPLES.keys()):
            yield layer.replace("_", " "), partial(SAMPLES[layer], region_grid)
        if downloads - SAMPLES.keys():
            yield "OpenStreetMap", partial(samples.open_street_map, region_grid)
        if is_local := downloads <= {"lines"}:
            yield "static layers", self._static_layers
        if not is_local or "static layers" in self._faults:
            for layer, files in region.static:
                if files and layer not in downloads:
                    yield layer.replace("_", " "), partial(ground_files.read_alone, files, region_grid.grid)
        if region.lines and "lines" not in downloads:
            yield "lines", self._lines
        yield "places", self._places

    def _of_days(self) -> Tests:
        if self.region.weather.is_live:
            yield "history", lambda: str(first_history.estimate(self.backfill))
            yield "weather", lambda: self._copernicus("weather", self.backfill.weather.source)
            yield "fast store", self._fast_store
        else:
            yield "weather", self._weather
        yield "recent weather", self._recent_weather
        if self.region.cems:
            yield "CEMS", lambda: self._copernicus("CEMS", self.backfill.cems_fire_indices.source)
        yield "forecast", self._forecast
        yield "fires", self._fires
        yield "active fires", self._active_fires

    def _of_models(self) -> Tests:
        region = self.region
        yield "occurrence model", partial(self._model, "occurrence")
        if "reach" in models_of(region):
            yield "reach model", partial(self._model, "reach")
        yield "lightning", self._lightning
        if region.lines:
            yield "line class", self._line_class
        if region.line_fires:
            yield "line fires", self._line_fires
        if region.line_fires and region.line_fires.shutoffs:
            yield "shutoffs", self._shutoffs
        if region.fire_sizes:
            yield "fire sizes", self._fire_sizes

    def _files(self) -> str:
        to_come = {download_path(self.region.name, layer) for layer in self.region.downloads.layers}
        if lacking := [
            f"{key} ({path})" for key, path in ground_files.unmatched(self.region) if path not in to_come
        ]:
            raise FireOpsError(f"No file matches {', '.join(lacking)}: correct the paths in the region file.")
        return "every path matches a file; they are read once there is a grid"

    def _grid(self) -> str:
        self.trial.region_grid.update(force=True)
        return f"{self.trial.grid.size:,} cells of {self.region.grid.cell_size_m / 1000:g} km"

    def _static_layers(self) -> str:
        self.trial.static_layers.update(force=True)
        return "readable, and they cover the region"

    def _lines(self) -> str:
        self.trial.line_spans.update(force=True)
        spans = self.trial.line_spans.spans
        own = spans[spans.intersects(self.trial.region_grid.outline.iloc[0])]
        found = f"{own['line_id'].nunique():,} lines, {own['length_m'].sum() / 1000:,.0f} km in the region"
        return (
            found
            if len(own) == len(spans)
            else f"{found}, of {spans['length_m'].sum() / 1000:,.0f} km on file"
        )

    def _places(self) -> str:
        grid = self.trial.grid
        places, outline = (
            Places.of(self.region, grid),
            self.trial.region_grid.outline.to_crs(grid.crs).iloc[0],
        )
        districts = places.districts.representative_point().intersects(outline).sum()
        return (
            f"{districts:,} of {len(places.districts):,} districts and {places.towns.intersects(outline).sum():,} "
            f"of {len(places.towns):,} towns lie in the region"
        )

    def _weather(self) -> str:
        weather, days = self.trial.weather, between(self.region.dates.first_day, self.region.last_day)
        weather.source.fetch(days)
        needed = weather.owed(days)
        weather.recipes(needed)
        observed, ground = sorted(weather.source.origins(needed))[-7:], self.trial.static_layers
        if observed and ground.record and "static layers" not in self._faults:
            has_weather = weather.source.read(observed)["temperature_max_c"].notnull().any("time")
            CellFeatures(
                self.trial.grid, ground.dataset, has_weather
            )  # refuses weather that leaves a part out
        return f"complete for {describe(needed)}"

    def _recent_weather(self) -> str:
        last = self.region.last_day
        days = sorted(self.trial.weather.records(between(last - CATCH_UP_DAYS * DAY, last)))
        if doubts := self.trial.weather.doubts(days):
            return Note(f"in doubt for {describe(doubts)}. {doubts[max(doubts)].reason}")
        return (
            f"nothing speaks against {describe(days)}"
            if days
            else Note("none is published, so none is judged")
        )

    def _copernicus(self, subject: str, archive: Any) -> str:
        self._samples[subject] = sample = archive.sample()
        if sample is None:
            return Note(
                "key and licence accepted, but the sample is still queued: run `fire-ops doctor` again later"
            )
        return f"key and licence accepted; {archive.sample_day} has every variable, hour and point, in the right units"

    def _fast_store(self) -> str:
        era5 = self.backfill.weather.source
        if not (isinstance(era5, Era5) and era5.store_url):
            return "not in use, so all history is queued"
        return era5.sample_store(self._samples.get("weather"))

    def _forecast(self) -> str:
        source, settings = self.trial.weather.forecast, self.region.forecast
        if source is None or settings is None:
            return "not configured, so there is no outlook and maps end with the newest weather"
        if isinstance(source, Forecast):
            found, size_mb = samples.forecast(source), FORECAST_MB_PER_DAY * (settings.days_ahead + 2)
            return type(found)(f"{found}; a night downloads about {size_mb:.0f} MB")
        today = self.region.last_day
        if days := source.origins(between(today, today + settings.days_ahead * DAY)):
            return f"on file for {describe(days)}"
        raise FireOpsError(f"No forecast file reaches {today}: add today's to the files in [forecast].")

    def _fires(self) -> str:
        source = self.trial.detections.source
        if not isinstance(source, LiveFires):
            days = list(source.origins(between(*first_history.labelled_period(self.trial))))
            if not days:
                raise FireOpsError(
                    "No day has both fires and two years of weather before it: check [dates] and [fires]."
                )
            return f"known for {describe(days)}, with {len(source.read(days)):,} in and around the region"
        found = []
        for product in source.products:
            if isinstance(product, FirmsApi):
                found.append(f"key accepted; read the detections around the region, {product.sample()}")
            elif isinstance(product, FirmsKeyless) and product.countries:
                product.check()
                found.append(
                    f"{samples.yearly_fires(product)}; without FIRMS_MAP_KEY, this year's past days stay unknown"
                )
            else:
                raise FireOpsError(
                    "FIRMS has no past fires without a key: set FIRMS_MAP_KEY, or name fires.countries."
                )
        return "; ".join(found)

    def _active_fires(self) -> str:
        active = self.trial.detections.active(datetime.now(UTC))
        return Note(active.fault) if active.fault else f"known up to {active.known_until:%Y-%m-%d %H:%M}"

    def _model(self, kind: str) -> str:
        registry = self.trial.registry
        registry.notices.clear()
        if not (champion := registry.champion(kind)):
            return "no champion yet"
        self.trial.try_out(champion)
        if registry.notices:
            raise FireOpsError(" ".join(registry.notices))
        return f"{champion.name} version {champion.number} is the champion, and fits the region"

    def _lightning(self) -> str:
        if not self.region.lightning:
            return "absent: FIRMS does not know a fire's cause, so it needs your records in [lightning]"
        inputs = self.trial.lightning_index.inputs
        found = f"{len(inputs.fires(*inputs.period)):,} lightning fires"
        return f"{found}; {self._model('lightning')}"

    def _line_class(self) -> str:
        limits = self.region.thresholds
        if limits.line_class == "wind_rule":
            return "the paper's wind rule, with the learned risk beside it"
        if "line_class" not in limits.model_fields_set and (own := WIND_THRESHOLDS & limits.model_fields_set):
            return Note(
                f"the learned risk. The wind thresholds ({', '.join(sorted(own))}) only change wind_rule_class: for "
                'them to decide line_class and the alerts, set thresholds.line_class = "wind_rule"'
            )
        return f"the learned risk: Low is {limits.line_low_share:.0%} of km-days, and High {limits.line_high_share:.0%}"

    def _line_fires(self) -> str:
        inputs = self.trial.line_risk.fire_records
        found = f"{len(inputs.ignitions.fires):,} in {describe(inputs.ignitions.days)}"
        if self.region.line_network:
            found += f", on {inputs.network.km.sum():,.0f} km; {self._model('ignition')}"
        else:
            found += "; without a network they only serve `verify`, and the built-in model stands"
        if gaps := inputs.ignition_gaps:
            return Note(f"{found}; records seem to be missing for {describe(gaps)}, which counts as unknown")
        return found

    def _shutoffs(self) -> str:
        inputs = self.trial.line_risk.fire_records
        rows = inputs.shutoffs
        found = f"{rows['hours'].sum():,.1f} hours in {describe(set(rows['date'].dt.date)) or 'all'}"
        if inputs.unmatched_circuits:
            return Note(f"{found}; the network lacks {inputs.unmatched_circuits}, which are left out")
        return f"{found}; the network has all of their circuits ({rows['circuit'].nunique():,})"

    def _fire_sizes(self) -> str:
        assert self.region.fire_sizes
        fires, days = self.trial.line_risk.fire_records.sizes
        fires = size.labelled(fires, self.region.fire_sizes.least_area_ha)
        return f"{len(fires):,} in {describe(days)}, {fires['fire'].sum():,} of them large; {self._model('size')}"

    def _alerts(self) -> str:
        if count := addresses.count_alert_addresses(self.region.name):
            return f"{count} well-formed {'address' if count == 1 else 'addresses'}; nothing was sent"
        return Note(f"no address is set, so nobody hears of a danger or a failed night: set {ALERT_URLS}")

    def _heartbeat(self) -> str:
        if addresses.has_heartbeat(self.region.name):
            return "the address is well-formed; nothing was sent"
        return Note(f"none is set, so nobody hears if this machine stops: set {HEARTBEAT_URL}")
