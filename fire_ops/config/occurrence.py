"""What counts as a fire, and how the occurrence model is trained."""

from typing import Literal

from pydantic import Field, field_validator

from fire_ops.config.base import Section
from fire_ops.occurrence.paper import LEARNERS
from fire_ops.schema.legends import Cover

Satellite = Literal["Terra", "Aqua", "Suomi-NPP", "NOAA-20", "NOAA-21"]


class Labels(Section):
    """What counts as a fire event. The defaults are the Sichuan paper's rule."""

    name: str | None = None
    satellites: tuple[Satellite, ...] = Field(("Terra", "Aqua"), min_length=1)
    min_confidence_pct: float = Field(90, ge=0, le=100)
    covers: tuple[Cover, ...] = Field(("forest", "shrub", "grass"), min_length=1)
    merge_days: int = Field(1, ge=0, le=30)
    merge_distance_m: float = Field(1000, ge=0, le=50_000)


class OccurrenceSettings(Section):
    """How the occurrence model is trained."""

    method: Literal["default", "paper"] = "default"
    trials: int | None = Field(None, ge=1, le=1000)
    """Optuna's trials in one search. Unless set, the paper's method has its 50, and the default one has 12."""
    background_rows: int = Field(200_000, ge=10_000, le=5_000_000)
    """The default places the 99th percentile of all cell-days within 0.05 of a percentage point."""
    learners: tuple[str, ...] = Field(tuple(LEARNERS), min_length=1)
    """Those that the paper's method chooses from."""
    max_share_off_fuel: float = Field(0.2, ge=0, le=1)
    """Of the paper's non-fire points."""

    @field_validator("learners")
    @classmethod
    def _known(cls, learners: tuple[str, ...]) -> tuple[str, ...]:
        if not set(learners) <= set(LEARNERS):
            raise ValueError(f"must be among {', '.join(LEARNERS)}")
        return learners

    def trials_of(self, method: str) -> int:
        return self.trials or (50 if method == "paper" else 12)
