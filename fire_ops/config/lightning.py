"""Records of lightning fires, and how their model is trained."""

from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from fire_ops.config.base import Period, TableFiles, Tables


class LightningSettings(TableFiles, Period):
    """Fire records, and the period in which they are complete."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    causes: tuple[str, ...] = ()
    """The values of the cause column that mean lightning. Files of lightning fires alone need none."""
    sectors: Tables | None = None
    """Named polygons, such as provinces, that the model takes as context."""
    stations: Tables | None = None
    station_weather: Tables | None = None
    own_weather: bool = False
    """Take the weather from the records' own columns."""
    apply_to_grid: bool = False
    """Let a model that was fitted on other weather score the region's grid."""
    calibration_years: int = Field(2, ge=1)
    method: Literal["default", "paper"] = "default"
    effort: Literal["full", "quick"] = "full"

    @model_validator(mode="after")
    def _one_kind_of_weather(self) -> Self:
        if bool(self.stations) != bool(self.station_weather):
            raise ValueError("give both stations and station_weather, or neither")
        if self.stations and self.own_weather:
            raise ValueError("give either stations or own_weather")
        return self
