"""How the occurrence model is trained."""

from typing import Literal, get_args

from pydantic import Field

from fire_ops.config.base import Section

Learner = Literal["random_forest", "lightgbm", "xgboost", "dnn"]


class OccurrenceSettings(Section):
    method: Literal["default", "paper"] = "default"
    trials: int | None = Field(None, ge=1, le=1000)
    """Optuna's trials in one search. Unless set, the paper's method has its 50, and the default one has 12."""
    background_rows: int = Field(200_000, ge=10_000, le=5_000_000)
    """The default places the 99th percentile of all cell-days within 0.05 of a percentage point."""
    learners: tuple[Learner, ...] = Field(get_args(Learner), min_length=1)
    """Those that the paper's method chooses from."""
    max_share_off_fuel: float = Field(0.2, ge=0, le=1)
    """Of the paper's non-fire points."""

    def trials_of(self, method: str) -> int:
        return self.trials or (50 if method == "paper" else 12)
