"""How the bulletin and the alerts name lines, spans, chances, fires and reasons."""

import re

import numpy as np
import pandas as pd

from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.positions import position
from fire_ops.config import Region
from fire_ops.lines.drivers import Driver
from fire_ops.lines.spans import TOWER_COLUMNS
from fire_ops.readers.lines.assets import cut
from fire_ops.readers.numerals import plain
from fire_ops.store import Provenance

RAREST = 1_000_000
BRIEF_COLUMNS, BRIEF_CHARACTERS = 5, 30
BOOKKEEPING = re.compile(r"(ogc)?fid|objectid|globalid|(shape)?(st)?(leng(th)?|area)(m|km)?")
"""Plain headers of row numbers, and of measures of the drawn shape."""
COMPUTED_NUMBER = re.compile(r"-?\d+\.\d{8,}")
"""Nobody types so many decimals, so this is no id."""


def region_name(region: Region) -> Message:
    """Name the region, and mark a simulated one."""
    return Message(f"region.{'simulated' if region.simulated else 'real'}", name=region.title or region.name)


def line_name(row: pd.Series) -> Message | str:
    """A name keeps to one line, so that it cannot pass for a sentence of ours."""
    if pd.notna(row["name"]):
        return " ".join(row["name"].split())
    return Message("line.unnamed", id=" ".join(row["line_id"].split()))


def span_place(span: pd.Series) -> list[Message | str]:
    """Say where a span is, and whether its corridor is shared."""
    start_km = span["start_m"] / 1000
    parts: list[Message | str] = [Message("span.km", start=start_km, end=start_km + span["length_m"] / 1000)]
    if pd.notna(span["from_tower"]):
        first, second = (" ".join(span[column].split()) for column in TOWER_COLUMNS)
        parts.insert(0, Message("span.towers", first=first, second=second))
    if pd.notna(span["nearest_town"]) or pd.notna(span["district"]):
        parts.append(position(span))
    if span["corridor_circuits"] > 1:
        parts.append(Message("span.circuits", n=span["corridor_circuits"]))
    return parts


def in_brief(assets: pd.Series) -> str:
    """Give the first of the user's own columns for a span, on one line, without what a GIS adds by itself."""
    pairs = [
        (header, _rounded(text))
        for header, text in assets.dropna().items()
        if not (BOOKKEEPING.fullmatch(plain(str(header))) or text.casefold() == "line")
    ]
    return "; ".join(
        ": ".join(cut(" ".join(str(text).split()), BRIEF_CHARACTERS) for text in pair)
        for pair in pairs[:BRIEF_COLUMNS]
    )


def _rounded(text: str) -> str:
    if not COMPUTED_NUMBER.fullmatch(text):
        return text
    return np.format_float_positional(float(text), 6, fractional=False, trim="-")


def is_built_in(provenance: Provenance, kind: str) -> bool:
    """Tell whether the `ignition` or the `size` model came with the program."""
    return provenance.get(f"{kind}_model") == "built-in"


def model_names(provenance: Provenance) -> dict[str, Message]:
    """Name the models of line fires that made a day, by kind."""
    return {
        kind: Message("model.built_in" if is_built_in(provenance, kind) else "model.own", version=version)
        for kind in ("ignition", "size")
        if (version := provenance.get(f"{kind}_model"))
    }


def line_fire(span: pd.Series, provenance: Provenance) -> list[Message]:
    """Give a span's ignitions, the chance that one grows, and its consequence if it has one."""
    models, rate = model_names(provenance), _two_digits(1000 * span["line_ignition_per_km"])
    growth = {"chance": _two_digits(100 * span["large_fire_chance"]), "from_ha": provenance["size_from_ha"]}
    found = [
        Message("card.ignitions", rate=rate, model=models["ignition"]),
        Message("card.growth", **growth, model=models["size"]),
    ]
    if span["consequence"] != 1:
        found.append(Message("card.consequence", weight=span["consequence"]))
    return found


def _two_digits(value: float) -> str:
    return np.format_float_positional(float(value), 2, fractional=False, trim="-")


def chance(probability: float) -> Message:
    """Write a probability as 1 in so many."""
    if np.isnan(probability):
        return Message("word.unknown")
    if probability < 1 / RAREST:
        return Message("chance.rare")
    odds = float(f"{1 / probability:.2g}")
    return Message("chance.one_in", n=f"{odds:,.0f}" if odds >= 10 else f"{odds:g}")


def kilometres(length_km: float) -> str:
    """A short span must not round to nothing."""
    return f"{max(length_km, 0.1):.1f}" if 0 < length_km < 10 else f"{length_km:,.0f}"


def extent(spans: pd.DataFrame) -> dict[str, object]:
    """Return the `km` and the `lines` that some spans come to."""
    count = spans["line_id"].nunique()
    lines = Message("line.one" if count == 1 else "line.several", n=count)
    return {"km": kilometres(spans["length_m"].sum() / 1000), "lines": lines}


def at_least(value: object, partly_known: bool) -> object:
    """Mark a figure that the unknown part could only raise."""
    return Message("word.at_least", value=value) if partly_known else value


def reason(driver: Driver, of: str = "odds") -> Message:
    """Use plain words where the catalogue has them and the place has the values for them."""
    words: Message | str
    try:
        (words := Message(f"why.{driver.theme}", **driver.values)).text("en")
    except KeyError:
        value = driver.values.get(driver.theme)
        shown = "" if value is None else f" {value:.3g}"
        words = driver.theme.replace("_", " ").capitalize() + shown
    return Message(f"line.raises_{of}", words=words, factor=driver.odds_factor)


def label(region: Region, stored: str) -> Message | str:
    """Say what the chance is of. A label other than the region's own rule stays in the model's words."""
    labels = region.labels
    if labels.name or stored != region.label_name:
        return stored
    return Message(
        "label.records" if region.fires.source == "records" else "label.satellites",
        stored=stored,
        covers=[Message(f"cover.{cover}") for cover in labels.covers],
        satellites=list(labels.satellites),
        confidence=labels.min_confidence_pct,
    )
