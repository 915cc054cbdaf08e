"""The terms in which a live source says where and when it has data."""

import hashlib
import math
from collections.abc import Collection, Iterable
from datetime import UTC, date, datetime

import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.schema.days import describe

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


def digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()


def utc_now() -> datetime:
    return datetime.now(UTC)


def midnight_utc(day: date, utc_offset_h: float) -> pd.Timestamp:
    """When a local day starts."""
    return pd.Timestamp(day) - pd.Timedelta(hours=utc_offset_h)


def require_days(source: str, days: Iterable[date], held: Collection[date], why: str) -> None:
    if missing := set(days).difference(held):
        raise FireOpsError(f"{source} lacks {describe(missing)}: {why}")
