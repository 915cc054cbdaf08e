"""What a learner has to offer. To add one, subclass `Classifier` and name it in `LEARNERS`."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from fire_ops.occurrence.paper import LEARNERS

if TYPE_CHECKING:
    import optuna


class Classifier(ABC):
    """What each of the paper's four learners offers."""

    TABLE_2: ClassVar[dict[str, Any]]
    """The paper's optimum, which serves when years are too few for a search."""

    @staticmethod
    @abstractmethod
    def space(trial: "optuna.Trial") -> dict[str, Any]:
        """Suggest the parameters of Table 2. The paper gives no ranges, so these surround its optima."""

    @classmethod
    @abstractmethod
    def fitter(cls, rows: np.ndarray, fire: np.ndarray) -> Callable[[dict[str, Any]], Self]:
        """Do the work that all trials on these rows share, and return a function that fits one."""

    @abstractmethod
    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Return log-odds."""

    @abstractmethod
    def to_bytes(self) -> bytes: ...

    @classmethod
    @abstractmethod
    def from_bytes(cls, content: bytes) -> Self: ...

    def contributions(self, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
        """Return SHAP values in log-odds. A learner that knows its own exactly needs no background."""
        import shap  # takes seconds to import

        explainer = shap.PermutationExplainer(lambda x: self(x.astype(np.float32)), background, seed=0)
        return explainer(rows, max_evals=2 * rows.shape[1] + 1, silent=True).values


def learner_named(name: str) -> type[Classifier]:
    """Import a learner by its name in the region file."""
    return pkgutil.resolve_name(LEARNERS[name])
