"""What the bulletin says in words: its headline, its cards, what changed, and where its data came from."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fire_ops.bulletin import phrases
from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.phrases import at_least, chance, extent, kilometres, line_name, span_place
from fire_ops.bulletin.situation import Situation, fire_reach_m
from fire_ops.lines.fires import AT_THE_LINE
from fire_ops.lines.ranking import KM_COLUMNS, WATCHED, assessed_m, in_state, span_chance_per_km
from fire_ops.lines.risk import worst_danger
from fire_ops.schema.classes import HIGH, LOW, MODERATE, UNKNOWN

NAMED_LINES = 3


class Card(NamedTuple):
    kind: str
    lead: Message | str
    facts: list[Message]
    span: int | None = None
    """The span that the card's button shows on the map."""
    reasons: tuple[Message, ...] = ()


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


def always_unknown(situation: Situation) -> Message | None:
    """Name the kilometres of line that are never known, and so get no warning."""
    today = situation.today
    if today.spans is None or len(situation.lost_spans(today)) or today.unknown_spans.empty:
        return None
    return Message("headline.unknown_lines", **extent(today.unknown_spans))


def fire_data(situation: Situation) -> Message:
    """Say how recent the fires on the page are."""
    if (until := situation.fires_known_until) is None:
        return Message("page.no_fire_data")
    return Message("page.fire_data", time=until.astimezone(situation.region.timezone))


def ahead(situation: Situation) -> Message | None:
    """Name the outlook's worst day after the first, and the days that could be worse than they seem."""
    if not (later := situation.days[1:]):
        return None
    unsure = sorted([*situation.missing_days, *(risk.day for risk in later if situation.lost_share(risk))])
    known = np.concatenate([risk.cells["danger_class"] for risk in later])
    if not (known := known[known != UNKNOWN]).size:
        return Message("alarm.no_outlook")
    shares = {risk.day: np.mean(risk.cells["danger_class"] == known.min()) for risk in later}
    day = max(shares, key=shares.__getitem__)
    level = Message(f"{situation.danger_scale[0]}.is_{known.min()}")
    worst = Message("headline.ahead", day=day, level=level, share=shares[day])
    return Message("headline.ahead_unsure", days=unsure, worst=worst) if unsure else worst


def cards(situation: Situation) -> list[Card]:
    today, spans = situation.today, situation.spans
    if spans is None:
        return []
    found = [_worst_line(situation, spans)] if today.has_assessed_spans else []
    if found and today.has_model:
        found.append(_starting_a_fire(situation, spans))
    return [*found, _active_fires(situation, spans)]


def changes(situation: Situation) -> list[Message]:
    today, before = situation.today, situation.yesterday
    if before is None:
        return [Message("change.nothing_to_compare")]
    now_share, share_before = (
        at_least(f"{np.mean(risk.cells['danger_class'] == 1):.1%}", bool(situation.lost_share(risk)))
        for risk in (today, before)
    )
    found = [Message("change.area", now=now_share, before=share_before)]
    if today.spans is not None and before.spans is not None:
        for state, (column, _) in WATCHED.items():
            now, then = in_state(today.spans, state), in_state(before.spans, state)
            # A span that became unknown has not eased.
            new, eased = today.spans[now & ~then], today.spans[then & ~now & (today.spans[column] != UNKNOWN)]
            name = Message(f"state.{state}")
            if len(new):
                worst = new.iloc[np.argsort(-span_chance_per_km(new))].drop_duplicates("line_id")
                names = [line_name(span) for _, span in worst.head(NAMED_LINES).iterrows()]
                found.append(Message("change.new", state=name, names=names, **extent(new)))
            else:
                key = "change.none_known_new" if len(situation.lost_spans(today)) else "change.none_new"
                found.append(Message(key, state=name))
            if len(eased):
                found.append(Message("change.eased", state=name, **extent(eased)))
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
        gap = Message("headline.unknown_region", share=max(np.mean(classes == UNKNOWN), 0.01))
        has_lost = bool(situation.lost_share(today))
    else:
        sizes, danger = assessed_m(spans), Message("headline.lines", **what, **extent(spans[worst]))
        gap = Message("headline.unknown_lines", **extent(today.unknown_spans))
        has_lost = bool(len(situation.lost_spans(today)))
        if len(high := spans[in_state(spans, "high")]):
            danger = Message("headline.with_high", danger=danger, **extent(high))
    if has_lost or worst_danger(classes, sizes, np.zeros(len(classes))).item() == UNKNOWN:
        return Message("headline.partly_unknown", unknown=gap, danger=danger)
    return danger


def _worst_line(situation: Situation, spans: pd.DataFrame) -> Card:
    today, before = situation.today, situation.yesterday
    line, kind = today.lines.iloc[0], "reach" if today.has_model else "weather"
    if pd.isna(line["worst_span_id"]):
        return Card(kind, Message("word.unknown"), [])
    span = int(line["worst_span"])
    facts = [Message("card.worst_span", place=span_place(spans.iloc[span]))]
    if today.has_model:
        facts.append(Message("card.chance", chance=chance(line["peak_per_km"])))
    else:
        facts.append(Message("card.fwi", fwi=line["fwi"]))
    if before:
        then = before.lines.loc[line.name]
        peak = at_least(chance(then["peak_per_km"]), then["partly_known"] and pd.notna(then["peak_per_km"]))
        rank = Message("word.unknown") if pd.isna(then["rank"]) else then["rank"]
        facts.append(Message("card.yesterday", chance=peak, rank=rank))
    if len(lost := situation.lost_spans(today)):
        facts.insert(0, Message("card.could_be_worse", **extent(lost)))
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
            facts.append(Message("card.high_ahead", day=risk.day, **extent(high)))
            break
    for code in (HIGH, MODERATE):
        if len(flagged := today.spans[classes == code]):
            span = int(flagged["wind_max_ms"].fillna(0).idxmax())
            windiest = {"line": line_name(spans.iloc[span]), "place": span_place(spans.iloc[span])}
            facts.insert(1, Message("card.windiest", **windiest, wind=flagged["wind_max_ms"][span]))
            lead = Message("card.flagged", level=Message(f"ignition.{code}"), **extent(flagged))
            if len(lost := situation.lost_spans(today)):
                facts.insert(0, Message("card.could_be_worse", **extent(lost)))
            return Card("ignition", lead, facts, span)
    if len(situation.lost_spans(today)):
        return Card(
            "ignition", Message("card.partly_unknown" if LOW in classes.array else "word.unknown"), facts
        )
    return Card("ignition", Message("card.calm_if_known" if UNKNOWN in classes.array else "card.calm"), facts)


def _active_fires(situation: Situation, spans: pd.DataFrame) -> Card:
    near, within_km = situation.near_lines, fire_reach_m(situation.region) / 1000
    notes = [*([Message("card.fires_unknown")] if situation.fire_fault else []), fire_data(situation)]
    if near is None or (near.empty and situation.fire_fault):
        return Card("fires", Message("word.unknown"), notes)
    if near.empty:
        return Card("fires", Message("card.no_fire", km=within_km), [*notes, Message("card.unseen")])
    count = near["fire"].nunique()
    nearest = [
        phrases.fire_near_line(fire, spans.iloc[fire["span"]])
        for _, fire in near.drop_duplicates("fire").head(2).iterrows()
    ]
    lead = Message("card.one_fire" if count == 1 else "card.several_fires", n=count, km=within_km)
    return Card("fires", lead, [*nearest, *notes], int(near["span"].iloc[0]))
