"""What the bulletin says in words: its headline, what changed, and where its data came from."""

from datetime import date

import numpy as np

from fire_ops.bulletin import fire_phrases, phrases
from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.phrases import at_least, extent, line_name
from fire_ops.bulletin.situation import Situation
from fire_ops.lines.ranking import WATCHED, assessed_m, in_state
from fire_ops.lines.risk import worst_danger
from fire_ops.products.threats import listed_within_m
from fire_ops.reports.threat_marks import lists_only_starts, may_lack_threats
from fire_ops.schema.classes import UNKNOWN

NAMED_LINES, SHOWN_FIRES = 3, 40


def headline(situation: Situation) -> Message:
    """Name the gravest fire, and then the worst danger."""
    fire = fire_phrases.headline(situation.burning)
    return Message("threat.before", fire=fire, danger=danger(situation)) if fire else danger(situation)


def danger(situation: Situation) -> Message:
    """Name the worst danger. That of an older day must not pass for today's."""
    words = _danger(situation)
    return Message("headline.stale", day=situation.today.day, danger=words) if situation.is_stale else words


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


def fire_notes(situation: Situation) -> list[Message]:
    """Say what the list of fires leaves out, and what its chances mean."""
    burning = situation.burning
    notes = [Message("card.fires_unknown")] if burning.fault else []
    if burning.lines.empty and situation.spans is not None and not may_lack_threats(burning.region, burning):
        notes.append(Message("card.no_fire", km=listed_within_m(situation.region) / 1000))
    if unshown := max(int(burning.incidents["is_named"].sum()) - SHOWN_FIRES, 0):
        notes.append(Message("fires.unshown", n=unshown))
    if unnamed := int((~burning.incidents["is_named"]).sum()):
        notes.append(Message("fires.unnamed", n=unnamed))
    if burning.unsure_near_lines:
        notes.append(Message("card.unsure", n=burning.unsure_near_lines))
    notes += [fire_data(situation), unseen(situation)]
    return notes if burning.lines.empty else [*notes, fire_phrases.model_note(burning)]


def unseen(situation: Situation) -> Message:
    """Say which fires the source cannot show."""
    return Message("card.unrecorded" if lists_only_starts(situation.region) else "card.unseen")


def worst_ahead(situation: Situation) -> tuple[date, Message] | None:
    """Return the day after the first on which the worst known class covers the most, and its danger."""
    by_day = {risk.day: risk.cells["danger_class"] for risk in situation.days[1:]}
    if not (known := {code for classes in by_day.values() for code in np.unique(classes)} - {UNKNOWN}):
        return None
    shares = {day: np.mean(classes == min(known)) for day, classes in by_day.items()}
    day = max(shares, key=shares.__getitem__)
    scale, _ = situation.danger_scale
    what = {"measure": Message(f"{scale}.title"), "level": Message(f"{scale}.is_{min(known)}")}
    return day, Message("headline.region", **what, share=shares[day])


def unsure_days(situation: Situation) -> list[date]:
    """Return the days ahead that are wholly or partly unknown."""
    partly = [risk.day for risk in situation.days[1:] if situation.lost_share(risk)]
    return sorted([*situation.missing_days, *partly])


def high_ahead(situation: Situation) -> Message | None:
    """Name the first day ahead with a High risk of a line starting a fire."""
    for risk in situation.days[1:]:
        if risk.spans is not None and len(high := risk.spans[in_state(risk.spans, "high")]):
            return Message("card.high_ahead", day=risk.day, **extent(high))
    return None


def basis(situation: Situation) -> Message | None:
    """Say which weather the figures come from, since a later export may have better."""
    today = situation.today
    if not today.has_model:
        return None
    words = Message("about.basis", status=Message(f"status.{today.provenance['status']}"))
    if len(situation.days) == 1:
        return words
    what = "risk" if today.spans is None else "lines"
    command = f"fire-ops export {what} {today.day} {today.day} FILE --issued {situation.issue_day}"
    return Message("about.export", basis=words, command=command)


def changes(situation: Situation) -> list[Message]:
    """Compare the first day with the day before."""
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
            if state == "high" and today.classed_by != before.classed_by:
                bases = [Message(f"basis.{risk.classed_by}") for risk in (today, before)]
                found.append(Message("change.basis", now=bases[0], before=bases[1]))
                continue
            now, then = in_state(today.spans, state), in_state(before.spans, state)
            # A span that became unknown has not eased.
            new, eased = today.spans[now & ~then], today.spans[then & ~now & (today.spans[column] != UNKNOWN)]
            name = Message(f"state.{state}")
            if len(new):
                worst = new.iloc[np.argsort(-today.score(state)[new.index])].drop_duplicates("line_id")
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
    """Name the data, the models and the rules behind the page."""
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
            found += _about_line_fires(situation)
            found.append(Message("about.rule", **limits.model_dump()))
            if limits.high_wind_percentile:
                found.append(Message("about.percentile_rule", percentile=limits.high_wind_percentile))
            found.append(Message("about.wind", years=region.dates.reference_years))
    else:
        found.append(Message("about.fire_weather"))
    if "lightning_model" in provenance:
        name, version = provenance["lightning_model"], provenance["lightning_model_version"]
        found.append(Message("about.lightning", name=name, version=version))
    return [*found, Message("about.fires", day=situation.fires_since), Message("about.translation")]


def meaning_of_classes(situation: Situation) -> Message | None:
    """Say what High and Low mean on a line."""
    today, limits = situation.today, situation.region.thresholds
    if not (today.has_model and today.has_assessed_spans):
        return None
    return Message(
        f"about.by_{today.classed_by}",
        high=100 * limits.line_high_share,
        low=100 * limits.line_low_share,
        years=situation.region.dates.reference_years,
        days=Message(
            "about.cell_days" if phrases.is_built_in(today.provenance, "ignition") else "about.km_days"
        ),
    )


def meaning_of_chance(situation: Situation) -> Message | None:
    """Say which fires the page's chances count."""
    region, provenance = situation.region, situation.today.provenance
    if not situation.today.has_model:
        return None
    label = phrases.label(region, str(provenance["label"]))
    if region.lines:
        return Message("about.chance", label=label, width=region.lines.corridor_width_m / 1000)
    return Message("about.danger", label=label)


def _about_line_fires(situation: Situation) -> list[Message]:
    provenance, lines = situation.today.provenance, situation.region.lines
    if not (lines and situation.today.has_learned_risk):
        return []
    found = [Message("about.score")]
    for kind in ("ignition", "size"):
        origin = "built_in" if phrases.is_built_in(provenance, kind) else "own"
        found.append(Message(f"about.{origin}_{kind}", version=provenance[f"{kind}_model"]))
    columns = {"consequence": lines.consequence, "ignition_factor": lines.ignition_factor}
    return found + [Message(f"about.{key}", column=column) for key, column in columns.items() if column]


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
