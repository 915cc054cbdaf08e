"""The fire watch."""

from pydantic import Field

from fire_ops.config.base import Section


class WatchSettings(Section):
    """How often the watch looks, and what it tells."""

    every_minutes: int = Field(15, ge=1, le=1440)
    silent_after_minutes: int = Field(60, ge=0, le=1440)
    """How long the source may fail to answer before that raises an alert."""
    large_fire_ha: float = Field(500, gt=0)
    """A fire with this footprint is named however far it is from a line."""
