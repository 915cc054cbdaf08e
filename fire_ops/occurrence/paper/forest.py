"""A random forest of scikit-learn's trees, as one plain array.

Of the four parameters, only the smallest leaf changes which splits a tree chooses. The other three say where to
stop, so each trial cuts its forest from one that was grown in full.
"""

import io
from collections.abc import Callable
from functools import cache
from typing import ClassVar, Self

import numba
import numpy as np
import optuna
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier

from fire_ops.occurrence.paper.classifier import Classifier
from fire_ops.occurrence.search import Parameters

MOST_TREES, DEEPEST = 500, 15
LEAF = -1
_NODE = np.dtype(
    [
        *((name, "i4") for name in ("tree", "depth", "samples", "feature", "left", "right")),
        *((name, "f8") for name in ("threshold", "share_on_fire")),
    ]
)


class RandomForest(Classifier):
    """The paper's random forest, kept as an array of nodes."""

    TABLE_2: ClassVar = {"n_estimators": 426, "max_depth": 15, "min_samples_split": 9, "min_samples_leaf": 2}

    def __init__(self, nodes: np.ndarray) -> None:
        self.nodes = nodes

    @staticmethod
    def space(trial: optuna.Trial) -> Parameters:
        return {
            "n_estimators": trial.suggest_int("n_estimators", 100, MOST_TREES),
            "max_depth": trial.suggest_int("max_depth", 3, DEEPEST),
            "min_samples_split": trial.suggest_int("min_samples_split", 2, 10),
            "min_samples_leaf": trial.suggest_int("min_samples_leaf", 1, 4),
        }

    @classmethod
    def fitter(cls, rows: np.ndarray, fire: np.ndarray) -> Callable[[Parameters], "RandomForest"]:
        @cache
        def grown(smallest_leaf: int) -> "RandomForest":
            forest = RandomForestClassifier(
                MOST_TREES, max_depth=DEEPEST, min_samples_leaf=smallest_leaf, random_state=0
            )
            return cls.of(forest.fit(rows, fire))

        return lambda parameters: grown(parameters["min_samples_leaf"]).cut(parameters)

    @classmethod
    def of(cls, forest: RandomForestClassifier) -> Self:
        trees = []
        for number, tree in enumerate(estimator.tree_ for estimator in forest.estimators_):
            place = np.full(tree.node_count, number), tree.compute_node_depths() - 1, tree.n_node_samples
            split = tree.feature, tree.children_left, tree.children_right, tree.threshold
            trees.append(np.rec.fromarrays([*place, *split, tree.value[:, 0, 1]], _NODE))
        return cls(np.concatenate(trees).view(_NODE, np.ndarray))

    def cut(self, parameters: Parameters) -> Self:
        nodes = self.nodes[self.nodes["tree"] < parameters["n_estimators"]]
        too_deep = nodes["depth"] >= parameters["max_depth"]
        nodes["left"][too_deep | (nodes["samples"] < parameters["min_samples_split"])] = LEAF
        return type(self)(nodes)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        votes = _votes(self.nodes, np.flatnonzero(self.nodes["depth"] == 0), rows)
        return logit(votes.clip(1e-4, 1 - 1e-4))

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, nodes=self.nodes)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(np.load(io.BytesIO(content))["nodes"])


@numba.njit(cache=True, boundscheck=True)
def _votes(nodes: np.ndarray, roots: np.ndarray, rows: np.ndarray) -> np.ndarray:
    total = np.zeros(len(rows))
    for root in roots:
        for row in range(len(rows)):
            node = nodes[root]
            while node.left != LEAF:
                node = nodes[root + (node.left if rows[row, node.feature] <= node.threshold else node.right)]
            total[row] += node.share_on_fire
    return total / len(roots)
