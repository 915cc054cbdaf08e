"""What the columns of an export of lines mean. Each file carries these words."""

from fire_ops.products.lightning import LAYERS as LIGHTNING
from fire_ops.products.lines import SPAN_ATTRIBUTES

MEANINGS = {
    **{
        name: f"{about['long_name']} [{about.get('units', 'class')}]"
        for name, about in SPAN_ATTRIBUTES.items()
    },
    "lift": f"{LIGHTNING['lift']} [1]",
    "start_m": "distance along the line at which the span starts [m]",
    "from_tower, to_tower": "the towers at the span's ends, if the line comes from a tower list",
    "longitude, latitude": "the middle of the span [WGS84 degrees]",
    "peak_probability": "corridor_probability of the line's worst span [1]",
    "probability_per_km": "length-weighted chance of a fire along one kilometre of the line [1]",
    "line_probability": "chance of a fire anywhere along the assessed part of the line [1]",
    "rank": "place by the chance per km at the line's worst span; empty if a tenth of the line or more is unknown",
    "peak_per_km": "chance of a fire along one kilometre at the line's worst known span [1]",
    "partly_known": "some of the line is unknown, so its peaks may be higher and its other chances are empty",
    "consequence": "the span's weight in the ranking by risk, from the user's column, or 1 [1]",
    "ignition_factor": "the user's factor, or 1, which line_ignition_per_km includes [1]",
    "corridor_circuits": "circuits on the span and on the lines beside it; for a line, the most [1]",
    "weighted_risk": "line_risk_per_km times consequence: a ranking, and no count",
    "risk_rank": "place by weighted_risk; empty if a tenth of the line or more is unknown",
    "riskiest_span_id": "the known span of highest weighted_risk, whose figures and own columns the line's row has",
    "risk_partly_known": "some of the line's risk is unknown, so its weighted_risk may be higher",
    "town_km, town_direction": "how the middle lies from nearest_town, whose own district is town_district [km]",
    "threatened": "a fire that burns at fires_as_of may reach it; empty if none is known to, but fires may be missing",
    "incident_id, fire_distance_m": "the fire that threatens it, and how far away that is [m]",
    "reach_chance": "chance that a fire reaches the threatened span within 48 hours [1]",
    "source, status": "the weather that the day's figures are from: forecast, preliminary or final",
    "line_class_by": "what line_class comes from: the learned risk, or the wind rule",
    "ignition_model, size_model": "the version of the region's own model, or built-in",
    "size_from_ha": "large_fire_chance is that of a fire which reaches this area [ha]",
    "empty values": "unknown or not assessed, never zero",
}
