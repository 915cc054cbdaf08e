"""Areas in degrees, and the lattice that weather sources share."""

import math

Bounds = tuple[float, float, float, float]  # west, south, east, north, in degrees
WEATHER_STEP_DEG = 0.25


def snapped(bounds: Bounds, step_deg: float = WEATHER_STEP_DEG) -> Bounds:
    """The bounds moved outwards to a lattice, so that every source gives the same points."""
    west, south, east, north = (round(edge / step_deg, 6) for edge in bounds)
    return (
        math.floor(west) * step_deg,
        math.floor(south) * step_deg,
        math.ceil(east) * step_deg,
        math.ceil(north) * step_deg,
    )


def area_name(bounds: Bounds) -> str:
    """Names downloads, so that a changed region never reuses those of another area."""
    return "_".join(f"{edge:g}" for edge in bounds)


def widened(bounds: Bounds, margin_deg: float) -> Bounds:
    """Return the bounds with a margin on every side, as far as the globe goes."""
    west, south, east, north = bounds
    return (
        max(west - margin_deg, -180),
        max(south - margin_deg, -90),
        min(east + margin_deg, 180),
        min(north + margin_deg, 90),
    )
