"""How the pages and the alerts word an incident and a threat."""

from datetime import date

import pandas as pd

from fire_ops.bulletin import phrases, positions
from fire_ops.bulletin.messages import Message
from fire_ops.lines.threats import AT_THE_LINE_M, RECENT_H
from fire_ops.products.threats import Burning
from fire_ops.readers.lines.assets import cut
from fire_ops.spread.reach import REACHED_M

GRADES = ("near", "threatened", "likely", "at_line")
"""By severity."""
NOTE_CHARACTERS = 200

position = positions.coordinates


def incident_name(incident: pd.Series) -> Message:
    """Name a fire by where it is."""
    kind = "large" if incident["is_large"] else "reported" if incident["is_reported"] else "plain"
    return Message(f"incident.{kind}", place=positions.position(incident))


def incident_facts(incident: pd.Series) -> Message:
    """Give a fire's size, growth and power as far as they are known, and when it was seen."""
    first, last = (_seen(incident, name) for name in ("first_seen", "last_seen"))
    facts = []
    if pd.notna(area_ha := incident["area_ha"]):
        facts.append(Message("incident.area", ha=_rounded(area_ha)))
    if pd.notna(growth_ha := incident["growth_ha"]):
        facts.append(
            Message("incident.growth" if growth_ha >= 1 else "incident.no_growth", ha=_rounded(growth_ha))
        )
    if pd.notna(power_mw := incident["frp_mw"]):
        facts.append(Message("incident.power", mw=_rounded(power_mw)))
    words = Message("incident.seen_once" if first == last else "incident.seen", first=first, last=last)
    words = Message("incident.facts" if facts else "incident.unmeasured", facts=facts, seen=words)
    if incident["is_reported"]:
        note = cut(" ".join(incident["note"].split()), NOTE_CHARACTERS) if pd.notna(incident["note"]) else ""
        key = "incident.note" if note else "incident.report"
        words = Message(key, facts=words, reports=incident["reports"], note=note)
    return words


def incident(incident: pd.Series) -> Message:
    """Say all of a fire in one line."""
    return Message(
        "incident.whole", name=incident_name(incident), at=position(incident), facts=incident_facts(incident)
    )


def threat(line: pd.Series) -> Message:
    """Say in one line how a fire stands to a circuit, and where to drive."""
    return Message(
        "threat.whole",
        line=circuit(line),
        how=approach(line),
        place=phrases.span_place(line),
        at=position(line),
    )


def circuit(line: pd.Series) -> Message | str:
    """Name a line, with its voltage unless the name says it."""
    name, kv = phrases.line_name(line), line["voltage_kv"]
    return name if pd.isna(kv) or f"{kv:g}" in str(line["name"]) else Message("threat.kv", line=name, kv=kv)


def approach(line: pd.Series) -> Message:
    """Give the distance, the trend and the chance. A fire that has arrived needs no chance."""
    distance = {"km": line["distance_m"] / 1000}
    if line["distance_m"] < AT_THE_LINE_M:
        return Message("threat.at_line", **distance)
    how = Message(f"threat.{line['trend']}", **distance, closer_km=line["closer_m"] / 1000)
    if line["distance_m"] <= REACHED_M:
        return how
    key = "threat.no_chance" if pd.isna(line["reach_chance"]) else "threat.chance"
    return Message(key, how=how, chance=chance(line))


def chance(line: pd.Series) -> Message | str:
    """Write the chance of being reached in whole percent. Beside a large fire, the model's is only the least."""
    if pd.isna(share := line["reach_chance"]):
        return Message("word.unknown")
    if share >= 1:
        return Message("threat.reached")
    if share < 0.01:
        return Message("threat.not_ruled_out" if line.get("is_large") else "threat.small_chance")
    percent = f"{min(share, 0.99):.0%}"
    return Message("word.at_least", value=percent) if line.get("is_large") else percent


def severity(line: pd.Series) -> Message:
    """Return the mark of a span or a line."""
    return Message(f"grade.{GRADES[line['severity']]}")


def headline(burning: Burning) -> Message | None:
    """Name the gravest threat. A large or reported fire comes first if none is, or that fire may be out."""
    if burning.leading.empty:
        return None
    first, words = burning.leading.iloc[0], None
    if len(burning.threats):
        line = burning.threats.iloc[0]
        kind = "at_line" if line["distance_m"] < AT_THE_LINE_M else "near"
        if line["distance_m"] > REACHED_M and pd.notna(line["reach_chance"]):
            kind = "chance"
        words = Message(
            f"threat.headline_{kind}",
            line=circuit(line),
            km=line["distance_m"] / 1000,
            place=positions.position(line),
            chance=chance(line),
        )
        if line["unseen_h"] > RECENT_H:
            own = burning.incidents.set_index("incident").loc[line["incident"]]
            words = with_last_seen(words, own)
    if first["threatened_lines"]:
        return words
    name = Message("incident.headline", name=incident_name(first))
    if not first["is_fresh"]:
        name = with_last_seen(name, first)
    return Message("incident.and_threat", fire=name, threat=words) if words else name


def with_last_seen(sentence: Message, incident: pd.Series) -> Message:
    """Add when a fire was last seen. A time stays true on a page that is read hours later, and an age does not."""
    return Message("incident.last_seen", words=sentence, last=_seen(incident, "last_seen"))


def model_note(burning: Burning) -> Message:
    """Say what the chance means, and which model gave it."""
    note = Message("threat.meaning")
    if burning.model:
        key = "threat.built_in" if burning.model == "built-in" else "threat.model"
        note = Message(key, note=note, version=burning.model)
    return note if burning.has_weather else Message("threat.no_weather", note=note)


def _seen(incident: pd.Series, name: str) -> date:
    """An agency's record tells only the day."""
    return incident[name].to_pydatetime() if incident["has_time"] else incident[name].date()


def _rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.0f}"
