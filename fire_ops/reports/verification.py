"""Score the published days and the issued outlooks against the fires that followed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fire_ops.config.duty import Thresholds
from fire_ops.config.patrols import PatrolSettings
from fire_ops.errors import FireOpsError
from fire_ops.line_fires.skill import compare
from fire_ops.lines.patrols import Budget, listed
from fire_ops.lines.risk import chance_per_km
from fire_ops.lines.verification import NEW_FIRE_DAYS, ScoreCounts, Tally, nearest_spans, new_fires
from fire_ops.products.catalog import Pipeline
from fire_ops.products.line_models import LearnedRisk
from fire_ops.products.outlook import Outlook
from fire_ops.products.patrols import PatrolRule
from fire_ops.reports.new_fire_share import new_fire_share
from fire_ops.schema.classes import HIGH, MODERATE, UNKNOWN
from fire_ops.schema.days import DAY, between, describe
from fire_ops.store import Record

PUBLISHED = "published"
RANKINGS = {"chance_per_km": "chance", "fwi": "FWI", "line_risk_per_km": "learned risk"}
CELL_RANKINGS = {
    "line_risk_per_km": "learned risk",
    "line_ignition_per_km": "ignitions",
    "probability": "chance",
    "fwi": "FWI",
}
SCORED = ("corridor_probability", "line_risk_per_km", "fwi", "line_class", "wind_rule_class", "danger_class")
SAMPLED_SPAN_DAYS = 5_000_000
"""Enough to place the top share's threshold, in a memory that does not grow with the period."""


class Choices(NamedTuple):
    """The rules to score."""

    thresholds: Thresholds
    distance_m: float
    top_share: float
    min_chance: float | None
    patrols: PatrolSettings

    @property
    def limits(self) -> Thresholds:
        """Both rules are scored, whichever of them is the region's class."""
        return self.thresholds.model_copy(update={"line_class": "learned"})


class LineScores(NamedTuple):
    """How each rule did, and what a budget of kilometres comes to as a threshold."""

    table: pd.DataFrame
    budget: Budget
    threshold: float | None
    """The score that listed the budget's kilometres on an average published day. Stale days give none."""


class Verification:
    """Counts only days with both a risk and a known fire record."""

    def __init__(self, pipeline: Pipeline, days: Sequence[date]) -> None:
        self.pipeline, self.region = pipeline, pipeline.region
        known = pipeline.fire_events.records(between(days[0] - NEW_FIRE_DAYS * DAY, days[-1]))
        self.days = [day for day in days if day in known]
        self.by_lead = self._sources()
        if not self.by_lead:
            raise FireOpsError(
                f"No day of {describe(days)} has both a risk map and known fires: choose other days, or run "
                f"`fire-ops backfill {days[0]} {days[-1]}`."
            )
        self.events = pipeline.fire_events.read(list(known))

    @cached_property
    def days_in_training(self) -> int:
        records = self.pipeline.fire_risk.records(self.days).values()
        return sum(bool(record.provenance["in_training"]) for record in records)

    @cached_property
    def stale_days(self) -> list[date]:
        """The published days that today's champions and settings would map otherwise."""
        days, pipeline = self.by_lead.get(PUBLISHED, []), self.pipeline
        products = [pipeline.fire_risk, pipeline.line_risk] if self.region.lines else [pipeline.fire_risk]
        try:
            return sorted({day for product in products for day in product.stale(days)})
        except FireOpsError:  # the champion was withdrawn, or no longer fits
            return days

    @cached_property
    def days_in_line_training(self) -> int:
        """How many of the published days the ignition or the size model was trained on."""
        days = self.by_lead.get(PUBLISHED, [])
        records = self.pipeline.line_risk.records(days)
        pairs = ((self._named_in(records.get(day)), day) for day in days)
        return sum(pair.ignition.trained_on(day) or pair.size.trained_on(day) for pair, day in pairs)

    def danger(self) -> pd.DataFrame:
        """Return by lead the fires in the whole region: expected, observed, and the share in the top classes.

        `expected_new` and `new_fires` count a large fire once, and the other columns count each of its events.
        """
        cells, rows = self.events.drop_duplicates(["date", "cell"]), []
        fire_days, new_days = cells["date"].dt.date, new_fires(self.events)["date"].dt.date
        new_share = new_fire_share(self.pipeline)
        for lead in self.by_lead:
            expected, classes = 0.0, []
            for source, day in self._each(lead):
                risk = source.fire_risk.read(day)
                expected += float(np.nansum(risk["probability"]))
                classes += risk["danger_class"][cells["cell"][fire_days == day]].tolist()
            found = pd.Series(classes, dtype=float)
            shares = {
                f"in_{name}": found.between(1, worst).mean()
                for name, worst in (("I", 1), ("I_II", 2), ("I_III", 3))
            }
            rows.append(
                {
                    "lead": lead,
                    "days": len(self.by_lead[lead]),
                    "expected": expected,
                    "fires": len(found),
                    **shares,
                    "expected_new": expected * new_share,
                    "new_fires": int(new_days.isin(self.by_lead[lead]).sum()),
                }
            )
        return pd.DataFrame(rows)

    def lines(self, choices: Choices) -> LineScores:
        """Return by lead and rule what was flagged, and the new fires near lines that were caught and missed."""
        spans, fires, tables = self.pipeline.line_spans, new_fires(self.events), []
        nearest = nearest_spans(fires, spans.projected, choices.distance_m)
        rule, fire_days = PatrolRule.of(self.pipeline, choices.patrols), fires["date"].dt.date.to_numpy()
        scores = ScoreCounts(rule.length_km)
        for lead in self.by_lead:
            cuts = self._top_cuts(lead, choices)
            tally = Tally(rule.length_km, spans.overlay.assessed)
            for day, risk in self._span_risks(lead, choices):
                flags = _lists(rule, risk) | _flags(risk)
                for column, name in RANKINGS.items():
                    flags[f"top {100 * choices.top_share:g}% by {name}"] = risk[column] >= cuts[column]
                if choices.min_chance:
                    flags[f"chance from {choices.min_chance:g}"] = (
                        risk["corridor_probability"] >= choices.min_chance
                    )
                tally.add_day(flags, nearest[(fire_days == day) & (nearest >= 0)])
                if lead == PUBLISHED:
                    scores.add_day(rule.scores(risk))
            tables.append(tally.table())
        table = pd.concat(tables, keys=self.by_lead, names=["lead"]).reset_index("lead")
        has_threshold = scores.days and not rule.budget.threshold and not self.stale_days
        return LineScores(table, rule.budget, scores.threshold_for(rule.budget.km) if has_threshold else None)

    def line_fires(self, choices: Choices) -> pd.DataFrame:
        """Return by lead and rule the share of km-days flagged, and of the fires that lines started caught.

        It judges cells, since the lines that start fires need not be in the line files. `auc` is a fire's mean rank.
        """
        inputs, tables = self.pipeline.line_risk.fire_records, {}
        fires, on_record = inputs.ignitions
        for lead, scored in self.by_lead.items():
            days = sorted(set(scored).intersection(on_record))
            if not (days and (rows := inputs.network.sample(fires, days))["fire"].any()):
                continue
            by_day, parts = dict(iter(rows.groupby(rows["date"].dt.date))), []
            for source, day in self._each(lead):
                if (own := by_day.get(day)) is not None:
                    cells = self._cells(source, day, choices)
                    parts.append(own.assign(**{name: values[own["cell"]] for name, values in cells.items()}))
            tables[lead] = _against_line_fires(pd.concat(parts), choices.top_share)
        return pd.concat(tables, names=["lead"]).reset_index("lead") if tables else pd.DataFrame()

    def _sources(self) -> dict[str, list[date]]:
        """Return the days that can be scored, for the published maps and for each lead of the outlooks."""
        leads: dict[int, list[date]] = defaultdict(list)
        if self.region.forecast and self.days:
            for issue_day in between(self.days[0] - self.region.forecast.days_ahead * DAY, self.days[-1]):
                outlook = Outlook(self.region, issue_day)
                for day in set(outlook.issued(outlook.fire_risk)).intersection(self.days):
                    leads[(day - issue_day).days].append(day)
        found = {PUBLISHED: sorted(self.pipeline.fire_risk.records(self.days))}
        found |= {str(lead): leads[lead] for lead in sorted(leads)}
        return {lead: days for lead, days in found.items() if days}

    def _each(self, lead: str) -> Iterator[tuple[Pipeline, date]]:
        for day in self.by_lead[lead]:
            if lead == PUBLISHED:
                yield self.pipeline, day
            else:
                outlook = Outlook(self.region, day - int(lead) * DAY)
                # What has no days is the same for every outlook, and slow to read for each.
                outlook.region_grid, outlook.wind_climate = (
                    self.pipeline.region_grid,
                    self.pipeline.wind_climate,
                )
                outlook.line_spans = self.pipeline.line_spans
                outlook.feature_grid.cell_features = self.pipeline.feature_grid.cell_features
                yield outlook, day

    def _learned(self, source: Pipeline, day: date) -> LearnedRisk:
        """Return the models that made a day's line risk, or else the champions."""
        return self._named_in(source.line_risk.records([day]).get(day))

    def _named_in(self, record: Record | None) -> LearnedRisk:
        models = self.pipeline.line_risk.models
        return models.named_in(record.provenance if record else {}) or models.champions

    def _cells(self, source: Pipeline, day: date, choices: Choices) -> dict[str, np.ndarray]:
        return source.line_risk.cells(day, choices.limits, self._learned(source, day))

    def _span_risks(self, lead: str, choices: Choices) -> Iterator[tuple[date, dict[str, np.ndarray]]]:
        """Read the spans as they were published if that was with these thresholds, and else work them out."""
        length_m = self.pipeline.line_spans.spans["length_m"]
        for source, pairs in groupby(self._each(lead), itemgetter(0)):
            days = [day for _, day in pairs]
            records = source.line_risk.records(days if choices.limits == self.region.thresholds else [])
            as_published = [
                day for day in days if day in records and "ignition_model" in records[day].provenance
            ]
            stored = source.line_risk.read_days(as_published, SCORED)
            for day in days:
                if day in as_published:
                    _, risk = next(stored)
                else:
                    cells, learned = self._cells(source, day, choices), self._learned(source, day)
                    risk = self.pipeline.line_risk.on_spans(cells, choices.limits, learned)
                yield day, risk | {"chance_per_km": chance_per_km(risk["corridor_probability"], length_m)}

    def _top_cuts(self, lead: str, choices: Choices) -> dict[str, float]:
        """Return the value at which each ranking's top share of all span-days begins."""
        step = 1 + len(self.by_lead[lead]) * len(self.pipeline.line_spans.spans) // SAMPLED_SPAN_DAYS
        samples = defaultdict(list)
        for number, (_, risk) in enumerate(self._span_risks(lead, choices)):
            for column in RANKINGS:
                samples[column].append(risk[column][number % step :: step].copy())
        return {
            column: float(np.nanquantile(np.concatenate(values), 1 - choices.top_share))
            for column, values in samples.items()
        }


def _lists(rule: PatrolRule, risk: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the day's patrol list, and those that two plain rankings would give for as many kilometres."""
    [patrols] = rule.listed(risk)
    budget = Budget(rule.length_km[patrols].sum()) if rule.budget.threshold else rule.budget
    return {"patrol list": patrols} | {
        f"list by {RANKINGS[column]}": listed(risk[column], rule.length_km, [budget])[0]
        for column in ("chance_per_km", "fwi")
    }


def _flags(risk: Any) -> dict[str, np.ndarray]:
    """Return what each rule of classes flags, among spans or cells."""
    flags = {}
    for column, rule in (("line_class", "learned"), ("wind_rule_class", "wind rule")):
        flags[f"{rule} High"] = np.isin(risk[column], HIGH)
        flags[f"{rule} Moderate or High"] = np.isin(risk[column], (HIGH, MODERATE))
    return flags | {"danger class I": np.isin(risk["danger_class"], 1)}


def _against_line_fires(rows: pd.DataFrame, top_share: float) -> pd.DataFrame:
    """Score each rule on rows of `Network.sample` with their cells' values."""
    fire, exposure = rows["fire"].to_numpy(), rows["exposure"].to_numpy()
    flags = _flags(rows)
    ranked = {
        f"{rule} {level}": flags[f"{rule} High"] + 1.0 * flags[f"{rule} Moderate or High"]
        for rule in ("learned", "wind rule")
        for level in ("High", "Moderate or High")
    } | {"danger class I": -rows["danger_class"].replace(UNKNOWN, np.nan).to_numpy(float)}
    for column, name in CELL_RANKINGS.items():
        ranked[rule := f"top {100 * top_share:g}% by {name}"] = values = rows[column].to_numpy()
        flags[rule] = values > np.nanquantile(values, 1 - top_share, weights=exposure, method="inverted_cdf")
    auc = compare(rows, ranked, calibrated=()).xs("auc", level="measure")
    return pd.DataFrame(
        {
            "rule": rule,
            "km_day_share": exposure[flagged].sum() / exposure.sum(),
            "caught": int(flagged[fire].sum()),
            "missed": int((~flagged[fire]).sum()),
            "caught_share": flagged[fire].mean(),
            **dict(zip(("auc", "auc_low", "auc_high"), auc.loc[rule], strict=True)),
        }
        for rule, flagged in flags.items()
    )
