"""What the year's plan says in words: its findings, its cautions and its method."""

from collections.abc import Iterator

import numpy as np

from fire_ops.bulletin import phrases
from fire_ops.bulletin.messages import Message
from fire_ops.reports.new_fire_share import new_fire_share
from fire_ops.reports.year_plan import WORKS, YearPlan


def figure(value: float) -> Message | str:
    """Write a number in three digits at most, since a plan knows no more."""
    if np.isnan(value):
        return Message("word.unknown")
    return (
        f"{value:,.0f}"
        if value >= 100
        else np.format_float_positional(value, 2 + (value >= 10), fractional=False, trim="-")
    )


def percent(share: float) -> Message | str:
    """A small share must not round to nothing."""
    return Message("word.unknown") if np.isnan(share) else f"{figure(float(f'{100 * share:.2g}'))}%"


def period(plan: YearPlan) -> Message:
    """Name what the figures are sums over: a year, or only the period's season."""
    return Message("plan.year") if plan.is_whole_year else Message("plan.season", n=round(plan.dates))


def label(plan: YearPlan) -> Message | str:
    """Say which fires are counted."""
    return phrases.label(plan.region, plan.provenance["label"].iloc[-1])


def counts_ignitions(plan: YearPlan) -> bool:
    """The built-in model's rate is that of other lines, so it only ranks the region's."""
    return not phrases.is_built_in(plan.provenance.iloc[-1], "ignition")


def kind_of_line(plan: YearPlan) -> Message:
    """Say for which lines the ignitions are a count."""
    return Message("plan.own_model" if counts_ignitions(plan) else "plan.built_in")


def findings(plan: YearPlan) -> Iterator[Message]:
    """Sum the plan up."""
    totals = {name: figure(total) for name, total in plan.totals.items()}
    new = figure(plan.totals["fires"] * new_fire_share(plan.pipeline))
    km = phrases.kilometres(plan.known_km.sum())
    near_km = plan.pipeline.line_spans.settings.corridor_width_m / 2000
    yield Message("plan.expected", fires=totals["fires"], new=new, per=period(plan), km=km, near=near_km)
    kind = kind_of_line(plan)
    started = Message("plan.started", ignitions=totals["ignitions"], per=period(plan), kind=kind)
    yield started if counts_ignitions(plan) else kind
    yield from (work_finding(plan, work) for work in WORKS)
    yield patrol_finding(plan)


def work_finding(plan: YearPlan, work: str) -> Message:
    """Say what the stretches of one kind of work hold."""
    if (stretches := plan.stretches[plan.stretches["work"] == work]).empty:
        return Message(f"plan.no_{work}")
    length_km = stretches["length_km"].sum()
    return Message(
        f"plan.{work}_holds",
        km=phrases.kilometres(length_km),
        network=percent(length_km / plan.network_km),
        share=percent(stretches["expected_share"].sum()),
    )


def patrol_finding(plan: YearPlan) -> Message:
    """Say what the region's own budget would have listed and caught."""
    own = plan.budgets[plan.budgets["is_the_regions"]].iloc[0]
    held = Message(
        "plan.patrol_holds",
        km=phrases.kilometres(own["km_per_day"]),
        share=percent(own["expected_fires_share"]),
    )
    if not own["observed_fires"] > 0:
        return held
    km = plan.region.alerts.fire_distance_m / 1000
    return Message("plan.patrol_caught", held=held, caught=own["caught"], fires=own["observed_fires"], km=km)


def cautions(plan: YearPlan) -> Iterator[Message]:
    """Say all that makes the figures less than a sound year's."""
    tally, made, days = plan.tally, plan.provenance, len(plan.days)
    if plan.region.simulated:
        yield Message("alarm.simulated")
    if not plan.is_whole_year:
        yield Message("plan.part_year", n=round(plan.dates))
    if unknown_km := plan.unknown_km:
        yield Message("plan.unknown_km", km=phrases.kilometres(unknown_km))
    if unknown_days := plan.spans["unknown_days"][plan.known_km > 0].to_numpy().max():
        yield Message("plan.unknown_days", n=unknown_days, days=days)
    if outside_km := (tally.length_km - tally.assessed_km).sum():
        yield Message("plan.outside_km", km=phrases.kilometres(outside_km))
    for key, marked in (
        ("in_training", made["in_training"] == 1),
        ("spin_up", made["spin_up"] == 1),
        ("forecast", made["status"] == "forecast"),
    ):
        if marked.any():
            yield Message(f"plan.{key}", n=marked.sum(), days=days)
    if missing := days - len(tally.fire_days):
        yield Message("plan.no_fire_records", n=missing, days=days)


def method(plan: YearPlan) -> Iterator[Message]:
    """Say what the figures mean, and where they come from."""
    region, newest = plan.region, plan.provenance.iloc[-1].dropna()
    yield Message("plan.period", region=phrases.region_name(region), first=plan.days[0], last=plan.days[-1])
    width_km = plan.pipeline.line_spans.settings.corridor_width_m / 1000
    yield Message("plan.about_fires", label=label(plan), width=width_km)
    yield Message("plan.about_observed", km=region.alerts.fire_distance_m / 1000)
    yield Message("plan.about_year")
    yield Message("plan.about_stretches", km=plan.stretch_km)
    yield Message("plan.about_harden")
    yield Message("about.model", name=newest["model"], version=newest["model_version"])
    if "ignition_model" in newest:
        origin = "built_in" if phrases.is_built_in(newest, "ignition") else "own"
        yield Message(f"about.{origin}_ignition", version=newest["ignition_model"])
