"""The worst line by each risk: a fire starting near a line, and a line starting one."""

from typing import NamedTuple

import pandas as pd

from fire_ops.bulletin import phrases
from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.phrases import at_least, chance, extent, kilometres, line_name, span_place
from fire_ops.bulletin.situation import Situation
from fire_ops.bulletin.summary import high_ahead
from fire_ops.lines.ranking import KM_COLUMNS
from fire_ops.schema.classes import HIGH, LOW, MODERATE, UNKNOWN


class Card(NamedTuple):
    """A few facts under one lead."""

    kind: str
    lead: Message | str
    facts: list[Message]
    span: int | None = None
    """The span that the card's button shows on the map."""
    reasons: tuple[Message, ...] = ()
    assets: str = ""


def cards(situation: Situation) -> list[Card]:
    """Return those that the day has anything for."""
    today, spans = situation.today, situation.spans
    if spans is None:
        return []
    found = [_worst_line(situation, spans)] if today.has_assessed_spans else []
    if found and today.has_model:
        found.append((_riskiest_line if today.classed_by == "learned_risk" else _wind_rule)(situation, spans))
    return found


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


def _riskiest_line(situation: Situation, spans: pd.DataFrame) -> Card:
    today, facts = situation.today, _lengths(situation, spans)
    assert today.spans is not None
    if today.riskiest_lines.empty:
        return Card("ignition", Message("word.unknown"), facts)
    span = int(today.riskiest_lines["riskiest_span"].iloc[0])
    worst, lost = today.spans.iloc[span], situation.lost_spans(today)
    level, wind_rule = Message(f"ignition.{worst['line_class']}"), today.spans["wind_rule_class"]
    high, moderate = (
        at_least(kilometres(spans["length_m"][wind_rule == code].sum() / 1000), len(lost) > 0)
        for code in (HIGH, MODERATE)
    )
    facts = [
        *([Message("card.could_be_worse", **extent(lost))] if len(lost) else []),
        Message("card.classed_span", level=level, place=span_place(spans.iloc[span])),
        *phrases.line_fire(worst, today.provenance),
        *facts,
        Message("card.wind_rule", high=high, moderate=moderate),
    ]
    reasons = (phrases.reason(driver, "risk") for driver in today.risk_drivers.get(span, []))
    return Card(
        "ignition",
        line_name(worst),
        facts,
        span,
        tuple(reasons),
        phrases.in_brief(situation.assets.iloc[span]),
    )


def _lengths(situation: Situation, spans: pd.DataFrame) -> list[Message]:
    """Give today's kilometres by class, and the first High day ahead."""
    total_km = situation.today.lines[list(KM_COLUMNS.values())].sum()
    lengths = [
        Message("card.class_km", level=Message(f"ignition.{code}"), km=kilometres(total_km[column]))
        for code, column in KM_COLUMNS.items()
        if total_km[column] or code in (HIGH, MODERATE)
    ]
    return [Message("card.lengths", lengths=lengths), *filter(None, [high_ahead(situation)])]


def _wind_rule(situation: Situation, spans: pd.DataFrame) -> Card:
    today = situation.today
    assert today.spans is not None
    classes, facts = today.spans["line_class"], _lengths(situation, spans)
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
