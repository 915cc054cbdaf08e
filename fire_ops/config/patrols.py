"""The daily budget of patrols."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from fire_ops.config.base import Section

BUDGET_KEYS = ("km_per_day", "network_share", "threshold")


class PatrolSettings(Section):
    """How much line is listed for patrol each day. With none of the three budgets, it is 1% of the network."""

    km_per_day: PositiveFloat | None = None
    network_share: float | None = Field(None, gt=0, le=1)
    threshold: PositiveFloat | None = None
    """The score from which a span is listed, however many that makes. `verify` finds it from past years."""
    rank_by: Literal["new_fire", "line_fire"] = "new_fire"
    """The chance of a new fire along a kilometre, or the weighted risk of the line starting one."""
    discount_crowding: bool = False
    """Lines on the same ground share its chance of a new fire, so that the budget reaches more ground."""

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if len(given := [key for key in BUDGET_KEYS if getattr(self, key)]) > 1:
            raise ValueError(f"set only one of {' and '.join(given)}")
        return self
