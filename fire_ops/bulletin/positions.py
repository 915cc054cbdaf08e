"""How a crew is told where a point is."""

from collections.abc import Mapping

import pandas as pd

from fire_ops.bulletin.messages import Message

IN_TOWN_KM = 1


def coordinates(point: pd.Series | Mapping[str, float]) -> str:
    """Write a point as a phone's map takes it: the latitude first, to about a metre."""
    return f"{point['latitude']:.5f}, {point['longitude']:.5f}"


def position(point: pd.Series) -> Message:
    """Say how a row of `Places.describe` lies from its town, or else give its district or its coordinates."""
    if pd.isna(point["nearest_town"]):
        name = coordinates(point) if pd.isna(point["district"]) else _on_one_line(point["district"])
        return Message("position.alone", name=name)
    town: Message | str = _on_one_line(point["nearest_town"])
    if pd.notna(point["town_district"]) and point["town_district"] != point["nearest_town"]:
        town = Message("position.town", town=town, district=_on_one_line(point["town_district"]))
    if point["town_km"] < IN_TOWN_KM:
        return Message("position.at_town", town=town)
    direction = Message(f"direction.{point['town_direction']}")
    return Message("position.from_town", km=f"{point['town_km']:.0f}", direction=direction, town=town)


def _on_one_line(name: str) -> str:
    return " ".join(name.split())
