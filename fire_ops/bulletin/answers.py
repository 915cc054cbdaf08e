"""The three questions of the first screen, each answered in a few words, and the table of the days to come."""

from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from fire_ops.bulletin import summary
from fire_ops.bulletin.messages import Message, ShortDay
from fire_ops.bulletin.patrol_places import name_and_age
from fire_ops.bulletin.patrols import DayPatrols
from fire_ops.bulletin.phrases import at_least, extent, kilometres
from fire_ops.bulletin.situation import DayRisk, Situation
from fire_ops.lines.ranking import assessed_m, in_state
from fire_ops.lines.risk import worst_danger
from fire_ops.reports.threat_marks import lists_only_starts, may_lack_threats
from fire_ops.schema.classes import UNKNOWN


class Answer(NamedTuple):
    """A lead and a few facts, which link to a section of the page."""

    section: str
    lead: Message
    facts: list[Message]
    tone: str = ""
    """`alarming` if a fire threatens a line, or `doubtful` if the answer is wholly or partly unknown."""


class DayAhead(NamedTuple):
    """A row of the outlook."""

    day: date
    number: int | None
    """Its place among the days shown, if it was issued."""
    shares: dict[int, float]
    """Of the region, by danger class."""
    worst: int
    """The worst danger on the lines, or else in the region."""
    extent: object
    high: object
    """The kilometres at High risk of starting a fire."""

    @property
    def name(self) -> ShortDay:
        return ShortDay(self.day)


def answers(situation: Situation, patrols: list[DayPatrols]) -> list[Answer]:
    """Say what burns now, where to go today if there are lines, and what is coming."""
    return [_burning(situation), *([_go(situation, patrols[0])] if patrols else []), _coming(situation)]


def outlook(situation: Situation) -> list[DayAhead]:
    """Return the days shown, and as unknown those that the outlook lacks."""
    unknown = Message("word.unknown")
    return sorted(
        [
            *(_day_ahead(situation, risk, number) for number, risk in enumerate(situation.days)),
            *(DayAhead(day, None, {UNKNOWN: 1}, UNKNOWN, "", unknown) for day in situation.missing_days),
        ],
        key=lambda row: row.day,
    )


def _burning(situation: Situation) -> Answer:
    burning = situation.burning
    facts = _notable_fires(burning.leading)
    if burning.fault:
        facts.append(Message("answer.fires_missing"))
    elif lists_only_starts(situation.region):
        facts.append(summary.unseen(situation))
    if count := burning.threats["incident"].nunique():
        key = "answer.one_threat" if count == 1 else "answer.threats"
        return Answer("fires", Message(key, n=count, **extent(burning.threatened_spans)), facts, "alarming")
    if may_lack_threats(burning.region, burning):
        return Answer(
            "fires", Message("word.unknown" if burning.fault else "answer.only_starts"), facts, "doubtful"
        )
    if situation.spans is None:
        lead = Message("answer.seen" if len(burning.incidents) else "answer.none", n=len(burning.incidents))
    else:
        lead = Message("answer.no_threat")
    if near := burning.lines["incident"].nunique():
        facts.append(Message("answer.near", n=near))
    return Answer("fires", lead, facts or [summary.unseen(situation)])


def _notable_fires(fires: pd.DataFrame) -> list[Message]:
    """Name the most important, and of the others the largest, however far it is from a line."""
    named = pd.concat([fires[:1], fires[1:].sort_values("area_ha", ascending=False, kind="stable")[:1]])
    facts = [name_and_age(fire) for _, fire in named.iterrows()]
    if unnamed := len(fires) - len(named):
        facts[-1] = Message("answer.and_more", words=facts[-1], n=unnamed)
    return facts


def _go(situation: Situation, patrols: DayPatrols) -> Answer:
    if situation.is_stale:
        return Answer(
            "patrols", Message("word.unknown"), [Message("answer.stale", day=patrols.day)], "doubtful"
        )
    facts = []
    if patrols.places:
        first = patrols.places[0]
        key = "answer.first_threatened" if first.reason == "threatened" else "answer.first"
        facts.append(Message(key, where=first.where()))
        facts += [Message("answer.fact", words=hours)] if (hours := first.when()) else []
    if len(lost := situation.lost_spans(situation.today)):
        facts.append(Message("card.could_be_worse", **extent(lost)))
    is_doubtful = len(lost) or (patrols.unknown_km and not patrols.places)
    return Answer("patrols", patrols.summary(), facts, "doubtful" if is_doubtful else "")


def _coming(situation: Situation) -> Answer:
    if (worst := summary.worst_ahead(situation)) is None:
        why = "alarm.no_outlook" if situation.region.forecast else "answer.no_forecast"
        return Answer("coming", Message("word.unknown"), [Message(why)], "doubtful")
    (day, danger), unsure = worst, summary.unsure_days(situation)
    lead = Message("answer.worst_known" if unsure else "answer.worst", day=day)
    facts = [Message("answer.unsure", days=list(map(ShortDay, unsure)))] if unsure else []
    facts.append(danger)
    if high := summary.high_ahead(situation):
        facts.append(Message("answer.high", **high.values | {"day": ShortDay(high.values["day"])}))
    return Answer("coming", lead, facts, "doubtful" if unsure else "")


def _day_ahead(situation: Situation, risk: DayRisk, number: int) -> DayAhead:
    cells, spans = risk.cells["danger_class"], risk.spans if risk.has_assessed_spans else None
    shares = {code: share for code in situation.danger_scale[1] if (share := float(np.mean(cells == code)))}
    if spans is None:
        worst = _worst(cells, np.ones(len(cells)))
        area = at_least(f"{shares.get(worst, 0):.1%}", bool(situation.lost_share(risk)) and worst != UNKNOWN)
        return DayAhead(risk.day, number, shares, worst, area, "")
    classes, length_m = spans["danger_class"].to_numpy(), assessed_m(spans)
    worst, is_partly_known = _worst(classes, length_m), len(situation.lost_spans(risk)) > 0

    def length(rows: np.ndarray, is_least: bool) -> object:
        return at_least(Message("ui.km", n=kilometres(length_m[rows].sum() / 1000)), is_least)

    reach = length(classes == worst, False)
    if is_partly_known and worst != UNKNOWN:
        reach = Message("coming.partly", extent=reach)
    high = length(in_state(spans, "high"), is_partly_known) if risk.has_model else ""
    return DayAhead(risk.day, number, shares, worst, reach, high)


def _worst(classes: np.ndarray, sizes: np.ndarray) -> int:
    return int(worst_danger(classes, sizes, np.zeros(len(classes))).item())
