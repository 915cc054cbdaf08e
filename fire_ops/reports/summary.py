"""What the bulletin says in words: its warnings, its headline, what changed, and where its data came from."""

from textwrap import shorten
from typing import NamedTuple

import numpy as np
import pandas as pd

from fire_ops.classes import HIGH, MODERATE, UNKNOWN
from fire_ops.lines.fires import AT_THE_LINE
from fire_ops.lines.ranking import KM_COLUMNS, WATCHED, assessed_m, in_state
from fire_ops.lines.risk import worst_danger
from fire_ops.reports import phrases
from fire_ops.reports.messages import Message
from fire_ops.reports.phrases import chance, kilometres, line_name, span_place
from fire_ops.reports.situation import DayRisk, Situation, fire_reach_m

NOTABLE_UNKNOWN_SHARE = 0.01
"""A coarse coastline always leaves a few cells unknown."""
NAMED_LINES = 3
SHOWN_LINE_WARNINGS, WARNING_CHARACTERS = 3, 300


class Card(NamedTuple):
    kind: str
    lead: Message | str
    facts: list[Message]
    span: int | None = None
    """The span that the card's button shows on the map."""
    reasons: tuple[Message, ...] = ()


def faults(situation: Situation) -> dict[str, list[Message]]:
    """Return all that is wrong with the data, by cause."""
    today, region, found = situation.today, situation.region, {}
    if situation.is_stale:
        found["stale"] = [Message("alarm.stale", day=today.day, issue_day=situation.issue_day)]
    if not today.has_model:
        found["no_model"] = [Message("alarm.no_model")]
    if today.provenance.get("spin_up"):
        found["spin_up"] = [Message("alarm.spin_up")]
    if region.forecast and region.forecast.days_ahead and len(situation.days) == 1:
        found["no_outlook"] = [Message("alarm.no_outlook")]
    shares = {risk.day: np.mean(risk.cells["danger_class"] == UNKNOWN) for risk in situation.days}
    if days := [day for day, share in shares.items() if share >= NOTABLE_UNKNOWN_SHARE]:
        found["unknown"] = [Message("alarm.unknown", share=max(shares.values()), days=days)]
    if unknown := [risk for risk in situation.days if _unknown_line_share(risk) >= NOTABLE_UNKNOWN_SHARE]:
        extent = _extent(_unknown_spans(max(unknown, key=_unknown_line_share)))
        found["unknown_lines"] = [
            Message("alarm.unknown_lines", days=[risk.day for risk in unknown], **extent)
        ]
    if warnings := situation.line_warnings:
        found["line_files"] = [
            Message("alarm.line_file", text=shorten(text, WARNING_CHARACTERS, placeholder=" …"))
            for text in warnings[:SHOWN_LINE_WARNINGS]
        ]
        if more := len(warnings[SHOWN_LINE_WARNINGS:]):
            found["line_files"].append(Message("alarm.more_line_faults", n=more))
    if region.lines and not today.has_assessed_spans:
        found["no_lines"] = [Message("alarm.no_lines")]
    if situation.fires is None:
        found["no_fires"] = [Message("alarm.no_fires")]
    if region.lightning and today.has_model and "lift" not in today.cells:
        found["no_lightning"] = [Message("alarm.no_lightning")]
    for product, texts in situation.notices.items():
        found[product] = [
            Message("alarm.notice", product=product, text=text) for text in dict.fromkeys(texts)
        ]
    return found


def headline(situation: Situation) -> Message:
    """Name the gravest fire that threatens a line, and then the worst danger."""
    danger, threats = _danger(situation), situation.threats
    if threats is None or threats.empty or situation.spans is None:
        return danger
    fire = threats.iloc[0]
    return Message(
        "headline.fire_at_line" if fire["severity"] == AT_THE_LINE else "headline.fire_near_line",
        line=line_name(situation.spans.iloc[fire["span"]]),
        distance=fire["distance_m"] / 1000,
        side=phrases.wind_side(fire),
        danger=danger,
    )


def slightly_unknown(situation: Situation) -> Message | None:
    """Name the unknown kilometres of line that are too few for a warning."""
    if 0 < _unknown_line_share(situation.today) < NOTABLE_UNKNOWN_SHARE:
        return Message("headline.unknown_lines", **_extent(_unknown_spans(situation.today)))
    return None


def ahead(situation: Situation) -> Message | None:
    """Name the outlook's worst day after the first."""
    if not (later := situation.days[1:]):
        return None
    known = np.concatenate([risk.cells["danger_class"] for risk in later])
    if not (known := known[known != UNKNOWN]).size:
        return None
    shares = {risk.day: np.mean(risk.cells["danger_class"] == known.min()) for risk in later}
    day = max(shares, key=shares.__getitem__)
    level = Message(f"{situation.danger_scale[0]}.is_{known.min()}")
    return Message("headline.ahead", day=day, level=level, share=shares[day])


def cards(situation: Situation) -> list[Card]:
    today = situation.today
    if situation.spans is None or not today.has_assessed_spans:
        return []
    ignition = [_starting_a_fire(situation, situation.spans)] if today.has_model else []
    return [_worst_line(situation, situation.spans), *ignition, _active_fires(situation, situation.spans)]


def changes(situation: Situation) -> list[Message]:
    today, before = situation.today, situation.yesterday
    if before is None:
        return [Message("change.nothing_to_compare")]
    shares = [np.mean(risk.cells["danger_class"] == 1) for risk in (today, before)]
    found = [Message("change.area", now=shares[0], before=shares[1])]
    if today.spans is not None and before.spans is not None:
        for state, (column, _) in WATCHED.items():
            now, then = in_state(today.spans, state), in_state(before.spans, state)
            # A span that became unknown has not eased.
            new, eased = today.spans[now & ~then], today.spans[then & ~now & (today.spans[column] != UNKNOWN)]
            name = Message(f"state.{state}")
            if len(new):
                worst = new.sort_values("corridor_probability", ascending=False).drop_duplicates("line_id")
                names = [line_name(span) for _, span in worst.head(NAMED_LINES).iterrows()]
                found.append(Message("change.new", state=name, names=names, **_extent(new)))
            else:
                found.append(Message("change.none_new", state=name))
            if len(eased):
                found.append(Message("change.eased", state=name, **_extent(eased)))
    if (old := before.provenance["model_version"]) != (version := today.provenance["model_version"]):
        found.append(Message("change.model", before=old, now=version))
    return found


def about(situation: Situation) -> list[Message]:
    region, provenance = situation.region, situation.today.provenance
    weather = dict.fromkeys((risk.provenance["source"], risk.provenance["status"]) for risk in situation.days)
    found = [
        Message("about.weather", source=source, status=Message(f"status.{status}"))
        for source, status in weather
    ]
    if situation.today.has_model:
        found.append(Message("about.model", name=provenance["model"], version=provenance["model_version"]))
        if provenance.get("in_training"):
            found.append(Message("about.in_training"))
        if region.lines:
            limits = region.thresholds
            found.append(Message("about.rule", **limits.model_dump()))
            if limits.high_wind_percentile:
                found.append(Message("about.percentile_rule", percentile=limits.high_wind_percentile))
            found.append(Message("about.wind", years=region.dates.reference_years))
    else:
        found.append(Message("about.fire_weather"))
    if "lightning_model" in provenance:
        name, version = provenance["lightning_model"], provenance["lightning_model_version"]
        found.append(Message("about.lightning", name=name, version=version))
    return [*found, Message("about.fires"), Message("about.translation")]


def meaning_of_chance(situation: Situation) -> Message | None:
    region, provenance = situation.region, situation.today.provenance
    if not situation.today.has_model:
        return None
    label = phrases.label(region, str(provenance["label"]))
    if region.lines:
        return Message("about.chance", label=label, width=region.lines.corridor_width_m / 1000)
    return Message("about.danger", label=label)


def _danger(situation: Situation) -> Message:
    """Name the worst danger on the lines, or else in the region. Where that is Unknown, say so first."""
    today, (scale, _) = situation.today, situation.danger_scale
    spans = today.spans if today.has_assessed_spans else None
    classes = today.cells["danger_class"] if spans is None else spans["danger_class"].to_numpy()
    if not (known := classes[classes != UNKNOWN]).size:
        return Message("headline.unknown")
    worst = classes == known.min()
    what = {"measure": Message(f"{scale}.title"), "level": Message(f"{scale}.is_{known.min()}")}
    if spans is None:
        sizes, danger = np.ones(len(classes)), Message("headline.region", **what, share=worst.mean())
        gap = Message("headline.unknown_region", share=np.mean(classes == UNKNOWN))
    else:
        sizes, danger = assessed_m(spans), Message("headline.lines", **what, **_extent(spans[worst]))
        gap = Message("headline.unknown_lines", **_extent(_unknown_spans(today)))
        if len(high := spans[in_state(spans, "high")]):
            danger = Message("headline.with_high", danger=danger, **_extent(high))
    if worst_danger(classes, sizes, np.zeros(len(classes))).item() == UNKNOWN:
        return Message("headline.partly_unknown", unknown=gap, danger=danger)
    return danger


def _unknown_spans(risk: DayRisk) -> pd.DataFrame:
    assert risk.spans is not None
    return risk.spans[(risk.spans["danger_class"] == UNKNOWN) & (assessed_m(risk.spans) > 0)]


def _unknown_line_share(risk: DayRisk) -> float:
    if not risk.has_assessed_spans:
        return 0
    return _unknown_spans(risk)["length_m"].sum() / assessed_m(risk.spans).sum()


def _extent(spans: pd.DataFrame) -> dict[str, object]:
    count = spans["line_id"].nunique()
    lines = Message("line.one" if count == 1 else "line.several", n=count)
    return {"km": kilometres(spans["length_m"].sum() / 1000), "lines": lines}


def _worst_line(situation: Situation, spans: pd.DataFrame) -> Card:
    today, before = situation.today, situation.yesterday
    line, kind = today.lines.iloc[0], "reach" if today.has_model else "weather"
    if np.isnan(line["peak_probability" if today.has_model else "fwi"]):
        return Card(kind, Message("word.unknown"), [])
    span = int(line["worst_span"])
    facts = [Message("card.worst_span", place=span_place(spans.iloc[span]))]
    if today.has_model:
        facts.append(Message("card.chance", chance=chance(line["peak_probability"])))
    else:
        facts.append(Message("card.fwi", fwi=line["fwi"]))
    if before:
        then = before.lines.loc[line.name]
        facts.append(Message("card.yesterday", chance=chance(then["peak_probability"]), rank=then["rank"]))
    return Card(kind, line_name(line), facts, span, tuple(map(phrases.reason, today.drivers.get(span, []))))


def _starting_a_fire(situation: Situation, spans: pd.DataFrame) -> Card:
    today = situation.today
    assert today.spans is not None
    classes, total_km = today.spans["line_class"], today.lines[list(KM_COLUMNS.values())].sum()
    lengths = [
        Message("card.class_km", level=Message(f"ignition.{code}"), km=kilometres(total_km[column]))
        for code, column in KM_COLUMNS.items()
        if total_km[column] or code in (HIGH, MODERATE)
    ]
    facts = [Message("card.lengths", lengths=lengths)]
    for risk in situation.days[1:]:
        if len(high := spans[in_state(risk.spans, "high")]):
            facts.append(Message("card.high_ahead", day=risk.day, **_extent(high)))
            break
    for code in (HIGH, MODERATE):
        if len(flagged := today.spans[classes == code]):
            span = int(flagged["wind_max_ms"].fillna(0).idxmax())
            windiest = {"line": line_name(spans.iloc[span]), "place": span_place(spans.iloc[span])}
            facts.insert(1, Message("card.windiest", **windiest, wind=flagged["wind_max_ms"][span]))
            lead = Message("card.flagged", level=Message(f"ignition.{code}"), **_extent(flagged))
            return Card("ignition", lead, facts, span)
    return Card(
        "ignition", Message("card.partly_unknown" if (classes == UNKNOWN).any() else "card.calm"), facts
    )


def _active_fires(situation: Situation, spans: pd.DataFrame) -> Card:
    if (near := situation.near_lines) is None:
        return Card("fires", Message("word.unknown"), [Message("alarm.no_fires")])
    within_km = fire_reach_m(situation.region) / 1000
    if near.empty:
        return Card("fires", Message("card.no_fire", km=within_km), [Message("card.unseen")])
    count = near["fire"].nunique()
    nearest = [
        phrases.fire_near_line(fire, spans.iloc[fire["span"]])
        for _, fire in near.drop_duplicates("fire").head(2).iterrows()
    ]
    lead = Message("card.one_fire" if count == 1 else "card.several_fires", n=count, km=within_km)
    return Card("fires", lead, nearest, int(near["span"].iloc[0]))
