"""Each day's patrol list: the threatened spans, and then those that the budget pays for, as places."""

from dataclasses import dataclass
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd

from fire_ops.bulletin import phrases
from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.patrol_places import Place
from fire_ops.bulletin.situation import DayRisk, Situation
from fire_ops.config import Region
from fire_ops.lines.hours import Hours, worst_hours
from fire_ops.lines.patrols import Budget, into_places, worst_first
from fire_ops.lines.ranking import assessed_m
from fire_ops.products.patrols import PatrolRule
from fire_ops.products.threats import Burning
from fire_ops.reports.threat_marks import may_lack_threats
from fire_ops.schema.days import DAY


@dataclass(frozen=True)
class DayPatrols:
    """One day's places, in the order in which to visit them."""

    day: date
    places: list[Place]
    ranked_by: str
    budget: Budget
    unknown_km: float
    """The line that could not be ranked, and so may deserve a place."""
    may_lack_threats: bool
    """The fires that burn are unknown, wholly or in part."""
    utc_offset_hours: float

    @property
    def budget_km(self) -> float | None:
        return None if self.budget.threshold else self.budget.km

    @property
    def length_km(self) -> float:
        return sum(place.length_km for place in self.places)

    @property
    def has_hours(self) -> bool:
        return any(place.hours for place in self.places)

    def summary(self) -> Message:
        """Say in a sentence what there is to do."""
        if not self.places:
            return Message("patrol.none_known" if self.unknown_km or self.may_lack_threats else "patrol.none")
        key = "patrol.one" if len(self.places) == 1 else "patrol.several"
        return Message(key, n=len(self.places), km=phrases.kilometres(self.length_km))

    def notes(self) -> list[Message]:
        """Say what the list leaves unknown, how it was chosen, and what its hours are."""
        found = [Message("patrol.unknown", km=phrases.kilometres(self.unknown_km))] if self.unknown_km else []
        if self.may_lack_threats:
            found.append(Message("patrol.fires_unknown"))
        score = Message(f"patrol.by_{self.ranked_by}")
        if self.budget_km is None:
            found.append(Message("patrol.by_threshold", score=score, threshold=self.budget.threshold))
        else:
            found.append(Message("patrol.by_budget", score=score, km=phrases.kilometres(self.budget_km)))
        if self.places:
            key = "patrol.about_hours" if self.has_hours else "patrol.no_hours"
            found.append(Message(key, offset=self.utc_offset_hours))
        return found


class Lister:
    """Makes the lists of any days on one network."""

    def __init__(self, region: Region, spans: gpd.GeoDataFrame) -> None:
        """Take the projected spans with the columns of `Places.locate`."""
        self.region, self.spans, self._rules = region, spans, dict[str, PatrolRule]()

    def on_day(self, risk: DayRisk, burning: Burning) -> DayPatrols:
        """A fire's threat holds for its own day and the next."""
        assert risk.spans is not None
        fires_count = risk.day <= burning.at.astimezone(self.region.timezone).date() + DAY
        threatened = burning.threatened_spans.iloc[: None if fires_count else 0]
        length_m = assessed_m(risk.spans)
        rule = self._rule(risk, length_m > 0)
        risks, budgeted = rule.risks(risk.spans), np.flatnonzero(rule.listed(risk.spans)[0])
        chosen = pd.unique(np.concatenate([threatened.index, budgeted[worst_first(risks[budgeted])]]))
        rows = located_rows(risk, self.spans, chosen)
        drivers, places = risk.risk_drivers if rule.rank_by == "line_fire" else risk.drivers, []
        incidents = burning.incidents.set_index("incident")
        for rank, members in enumerate(into_places(*rows[["longitude", "latitude"]].to_numpy().T), 1):
            own, pin = rows.iloc[members], chosen[members[0]]
            threat, why = (
                (threatened.loc[pin], []) if pin in threatened.index else (None, drivers.get(pin, []))
            )
            fire = None if threat is None else incidents.loc[threat["incident"]]
            places.append(Place(rank, rule.rank_by, own, threat, fire, why, hours_at(risk, own)))
        unknown_km = float(length_m[np.isnan(risks)].sum() / 1000)
        return DayPatrols(
            risk.day,
            places,
            rule.rank_by,
            rule.budget,
            unknown_km,
            fires_count and may_lack_threats(burning.region, burning),
            self.region.utc_offset_hours,
        )

    def _rule(self, risk: DayRisk, assessed: np.ndarray) -> PatrolRule:
        """Return the region's rule, or on a day without the model that it ranks by, the next best."""
        settings, next_best = self.region.patrols, "new_fire" if risk.has_model else "fire_weather"
        rank_by = settings.rank_by if risk.has_learned_risk else next_best
        if rank_by not in self._rules:
            self._rules[rank_by] = PatrolRule(settings, self.spans, assessed, rank_by)
        return self._rules[rank_by]


def patrols_of(situation: Situation) -> list[DayPatrols]:
    """Return a list for each day shown."""
    if situation.spans is None:
        return []
    lister = Lister(situation.region, situation.spans)
    return [lister.on_day(risk, situation.burning) for risk in situation.days]


def located_rows(risk: DayRisk, spans: gpd.GeoDataFrame, positions: np.ndarray) -> gpd.GeoDataFrame:
    """Return the day's rows of some spans, with the columns of `Places.locate` from the network's `spans`."""
    assert risk.spans is not None
    rows = risk.spans.iloc[positions]
    return rows.join(pd.DataFrame(spans.iloc[positions]).drop(columns=rows.columns, errors="ignore"))


def hours_at(risk: DayRisk, spans: pd.DataFrame) -> Hours | None:
    """Return the worst hours, from the worst at each step of the forecast's points that are nearest to the spans."""
    if (steps := risk.steps) is None:
        return None
    row, column = (
        steps.indexes[axis].get_indexer(spans[axis], "nearest") for axis in ("latitude", "longitude")
    )
    gust_ms, humidity_pct = (steps[name].values[:, row, column] for name in ("gust_ms", "humidity_pct"))
    return worst_hours(risk.day, steps.indexes["time"], gust_ms.max(axis=1), humidity_pct.min(axis=1))
