"""What the duty officer gets: lines, thresholds, the bulletin and alerts."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from fire_ops.config.base import Section, TableFiles


class LineFiles(TableFiles):
    max_span_m: float = Field(1000, ge=50)
    corridor_width_m: float = Field(2000, ge=1, le=20_000)


Percentile = Annotated[float, Field(gt=0, lt=100)]


class Thresholds(Section):
    class_percentiles: tuple[Percentile, Percentile, Percentile, Percentile] = (99, 95, 80, 50)
    line_danger_class: Literal["I", "II", "III", "IV", "V"] = "III"
    moderate_wind_ms: float = Field(3.4, ge=0)
    high_wind_ms: float = Field(8.0, ge=0)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if list(self.class_percentiles) != sorted(set(self.class_percentiles), reverse=True):
            raise ValueError("class_percentiles must fall from class I to class IV")
        if self.high_wind_ms <= self.moderate_wind_ms:
            raise ValueError("high_wind_ms must be above moderate_wind_ms")
        return self


class BulletinSettings(Section):
    pass


class AlertSettings(Section):
    pass
