"""What the duty officer gets: lines, thresholds, the bulletin and alerts."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from fire_ops.config.base import Section, TableFiles, Tables

Percentile = Annotated[float, Field(gt=0, lt=100)]
Language = Literal["en", "zh"]
Column = Annotated[str | None, Field(min_length=1, exclude_if=lambda name: name is None)]
"""The name of a column. While unset, it is no part of any fingerprint."""


class LineFiles(TableFiles):
    """The lines to assess, and how they are cut and weighed."""

    max_span_m: float = Field(1000, ge=50)
    corridor_width_m: float = Field(2000, ge=1, le=20_000)
    consequence: Column = None
    """The column that weighs each span in the ranking."""
    ignition_factor: Column = None
    """The column that multiplies each span's ignitions."""
    voltage_factors: dict[NonNegativeFloat, PositiveFloat] = Field(default_factory=dict, exclude=True)
    """What multiplies the ignitions from each kV upward. The spans themselves do not depend on it."""


class Thresholds(Section):
    """Where the classes of fire danger and of lines begin."""

    class_percentiles: tuple[Percentile, Percentile, Percentile, Percentile] = (99, 95, 80, 50)
    line_class: Literal["learned", "wind_rule"] = "learned"
    line_low_share: float = Field(0.48, gt=0, lt=1)
    line_high_share: float = Field(0.02, gt=0, lt=1)
    """Of the reference years' km-days, by the learned risk."""
    line_danger_class: Literal["I", "II", "III", "IV", "V"] = "III"
    moderate_wind_ms: float = Field(3.4, ge=0)
    high_wind_ms: float = Field(8.0, ge=0)
    high_wind_percentile: Percentile | None = None
    """A wind at this local percentile counts as high too. The paper has no such rule."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if list(self.class_percentiles) != sorted(set(self.class_percentiles), reverse=True):
            raise ValueError("class_percentiles must fall from class I to class IV")
        if self.line_low_share + self.line_high_share >= 1:
            raise ValueError("line_low_share and line_high_share must leave a share for Moderate")
        if self.high_wind_ms <= self.moderate_wind_ms:
            raise ValueError("high_wind_ms must be above moderate_wind_ms")
        return self


class BulletinSettings(Section):
    """What the page shows."""

    language: Language = "en"
    """The language of the alerts, and the one in which the page opens."""
    attribution: str | None = None
    """Credit for the region's own files, shown at the foot of the bulletin."""
    districts: Tables | None = None
    places: Tables | None = None
    """Named points that say where a span is. The default is the file of static.settlements."""
    fire_distance_m: float = Field(10_000, gt=0, le=50_000)
    min_fire_confidence_pct: float = Field(30, ge=0, le=100)
    overdue_after_hours: float = Field(3, gt=0, le=18)
    """How long after nightly_time a new bulletin is overdue, and the last one stale."""


class AlertSettings(Section):
    """What raises an alert."""

    days_ahead: int = Field(1, ge=0)
    reach_chance: float = Field(0.02, gt=0, le=1)
    """A span is threatened from this chance that fire reaches it within 48 hours."""
    fire_distance_m: float = Field(3000, gt=0, le=50_000)
    """A fire this near threatens a span whatever the chance."""
    large_fires: bool = True
    """Whether a large fire that threatens no line is told of, once."""
    bulletin_url: str | None = None
    """Where readers find the latest bulletin."""
