"""Examine a region's files, keys, services and models, without publishing anything."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from fire_ops.bulletin.alerts import ALERT_URLS, HEARTBEAT_URL
from fire_ops.config import Region
from fire_ops.config.services import Downloads
from fire_ops.config.sources import FirmsService
from fire_ops.errors import FireOpsError, cause_of
from fire_ops.line_fires import size
from fire_ops.products.catalog import Pipeline
from fire_ops.products.periods import CATCH_UP_DAYS, first_settled_day
from fire_ops.readers.extent import WEATHER_STEP_DEG, snapped
from fire_ops.schema.days import DAY, between, describe
from fire_ops.sources import keys
from fire_ops.sources.fires.live_fires import LiveFires
from fire_ops.sources.weather import cds_archive
from fire_ops.sources.weather.forecast import Forecast
from fire_ops.training.rehearsal import Rehearsal
from fire_ops.upkeep import addresses

OK, NOTE, FAIL = "ok", "note", "FAIL"
BRIEFLY = {"backfill_deadline_s": 90, "nightly_deadline_s": 90, "timeout_s": 20, "tries": 2, "pause_s": 1}
WIND_THRESHOLDS = {"line_danger_class", "moderate_wind_ms", "high_wind_ms", "high_wind_percentile"}
BYTES_PER_VALUE = 4
FORECAST_MB_PER_DAY = 8 * 8 * 0.65
"""Eight steps of eight global fields."""


class Diagnosis(NamedTuple):
    """The finding on one subject."""

    subject: str
    verdict: str
    text: str


class Note(str):
    """A finding that an operator should know of, though a night would run."""


class Doctor:
    """Tries each part of a region as a night would use it."""

    def __init__(self, region: Region) -> None:
        limits = {name: min(getattr(region.downloads, name), most) for name, most in BRIEFLY.items()}
        self.region = region.model_copy(update={"downloads": Downloads(**dict(region.downloads) | limits)})
        self.trial = Rehearsal(self.region)

    def examine(self) -> Iterator[Diagnosis]:
        for subject, test in self._tests():
            try:
                finding = test()
                yield Diagnosis(subject, NOTE if isinstance(finding, Note) else OK, finding)
            except Exception as error:  # an unforeseen fault in one subject must not hide the others
                yield Diagnosis(subject, FAIL, cause_of(error))
                if subject == "grid":  # everything else lies on it
                    return

    def next_step(self) -> str:
        region, pipeline = self.region, Pipeline(self.region)
        first = max(first_settled_day(region.dates), region.fires.first_day or region.dates.first_day)
        if isinstance(fires := self.trial.detections.source, LiveFires):
            first = max(first, fires.first_day)
        if not pipeline.store.days(pipeline.feature_grid.name):
            return f"fire-ops backfill {first} {region.last_day}"
        if not pipeline.registry.champion("occurrence"):
            labelled = pipeline.store.days(pipeline.fire_events.name) or [region.last_day]
            return f"fire-ops train --until {(labelled[-1] + DAY).year - 1} --promote"
        return "fire-ops serve, which runs every night"

    def _tests(self) -> Iterator[tuple[str, Callable[[], str]]]:
        region = self.region
        yield "grid", self._grid
        urls = region.downloads
        for layer in sorted({layer if layer in addresses.TILE_SETS else "osm" for layer in urls.layers}):
            yield "static downloads", partial(addresses.check_download, self.trial, layer)
        if not set(urls.layers) - {"lines"}:
            yield "static layers", self._static_layers
        if region.lines and "lines" not in urls.layers:
            yield "lines", self._lines
        yield "weather", self._weather
        yield "recent weather", self._recent_weather
        if region.cems:
            yield "CEMS", lambda: self._copernicus(self.trial.cems_fire_indices.source)
        yield "forecast", self._forecast
        yield "fires", self._fires
        yield "active fires", self._active_fires
        yield "occurrence model", partial(self._model, "occurrence")
        yield "lightning", self._lightning
        if region.lines:
            yield "line class", self._line_class
        if region.line_fires:
            yield "line fires", self._line_fires
        if region.line_fires and region.line_fires.shutoffs:
            yield "shutoffs", self._shutoffs
        if region.fire_sizes:
            yield "fire sizes", self._fire_sizes
        yield "alerts", self._alerts
        yield "heartbeat", self._heartbeat

    def _grid(self) -> str:
        self.trial.region_grid.update(force=True)
        return f"{self.trial.grid.size:,} cells of {self.region.grid.cell_size_m / 1000:g} km"

    def _static_layers(self) -> str:
        self.trial.static_layers.update(force=True)
        return "readable, and they cover the region"

    def _lines(self) -> str:
        self.trial.line_spans.update(force=True)
        spans = self.trial.line_spans.spans
        return f"{spans['line_id'].nunique():,} lines, {spans['length_m'].sum() / 1000:,.0f} km"

    def _weather(self) -> str:
        source, days = self.trial.weather.source, between(self.region.dates.first_day, self.region.last_day)
        if isinstance(source, cds_archive.CdsArchive):
            return self._copernicus(source)
        source.fetch(days)
        needed = self.trial.weather.owed(days)
        self.trial.weather.recipes(needed)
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

    def _copernicus(self, archive: cds_archive.CdsArchive) -> str:
        last_day = archive.check()
        days = between(self.region.dates.first_day, min(last_day, self.region.last_day))
        due = set(days) - archive.origins(days).keys()
        west, south, east, north = snapped(archive.bounds)
        points = ((east - west) / WEATHER_STEP_DEG + 1) * ((north - south) / WEATHER_STEP_DEG + 1)
        size_mb = len(due) * archive.times_a_day * len(archive.variables) * points * BYTES_PER_VALUE / 1e6
        requests = len(cds_archive.plan(due, archive.most_days))
        return (
            f"key and licence accepted, data up to {last_day}; a backfill of all days takes {requests} requests "
            f"and at most {size_mb:,.0f} MB, and each request can queue for hours"
        )

    def _forecast(self) -> str:
        source, settings = self.trial.weather.forecast, self.region.forecast
        if source is None or settings is None:
            return "not configured, so there is no outlook and maps end with the newest weather"
        if isinstance(source, Forecast):
            source.check()
            return f"a mirror answers; a night downloads about {FORECAST_MB_PER_DAY * (settings.days_ahead + 2):.0f} MB"
        today = self.region.last_day
        if days := source.origins(between(today, today + settings.days_ahead * DAY)):
            return f"on file for {describe(days)}"
        raise FireOpsError(f"No forecast file reaches {today}: add today's to the files in [forecast].")

    def _fires(self) -> str:
        source, settings = self.trial.detections.source, self.region.fires
        if not (isinstance(source, LiveFires) and isinstance(settings, FirmsService)):
            return f"known for {describe(source.origins(between(self.region.dates.first_day, self.region.last_day)))}"
        if not (keys.firms_key() or settings.countries):
            raise FireOpsError(
                "FIRMS has no past fires without a key: set FIRMS_MAP_KEY, or name fires.countries."
            )
        for product in source.products:
            product.check()
        return (
            "key accepted" if keys.firms_key() else "no FIRMS_MAP_KEY, so this year's past days stay unknown"
        )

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
