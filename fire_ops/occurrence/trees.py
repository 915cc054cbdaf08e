"""LightGBM's raw scores for a whole grid, many times as fast as `Booster.predict` and identical to it.

Each cell starts with one bit for every leaf of a tree. A split that sends it right clears the leaves of the left
branch, and the lowest bit left is its leaf (Lucchese and others, "QuickScorer"). With no branching, the
processor handles many cells at once.
"""

from collections.abc import Mapping
from typing import Any

import lightgbm as lgb
import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

MAX_LEAVES = 32
# One thread gives the same trees on any machine, and loses little on tables this small.
REPEATABLE = {
    "objective": "binary",
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
BLOCK_CELLS = 512
_SPLIT = np.dtype(
    [("feature", "i4"), ("threshold", "f4"), ("nan_goes_left", "?"), ("kept", "u4")], align=True
)


class TreeScorer:
    """Scores float32 columns with trees of up to 32 leaves that split on numbers."""

    def __init__(self, booster: lgb.Booster) -> None:
        self.features = booster.feature_name()
        trees = booster.dump_model()["tree_info"]
        splits: list[tuple] = []
        self._ends, self._leaves = np.zeros(len(trees), np.int64), np.zeros((len(trees), MAX_LEAVES))
        for number, tree in enumerate(trees):
            if tree["num_leaves"] > MAX_LEAVES or tree["num_cat"]:
                raise ValueError(f"Trees must have at most {MAX_LEAVES} leaves, and no categorical split.")
            leaves: list[float] = []
            _flatten(tree["tree_structure"], splits, leaves)
            self._ends[number], self._leaves[number, : len(leaves)] = len(splits), leaves
        self._splits = np.array(splits, _SPLIT)

    def __call__(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        values = np.array([columns[name] for name in self.features], np.float32)
        return _score(values, self._splits, self._ends, self._leaves)


def _flatten(node: dict[str, Any], splits: list[tuple], leaves: list[float]) -> None:
    if "leaf_value" in node:
        leaves.append(node["leaf_value"])
        return
    first = len(leaves)
    _flatten(node["left_child"], splits, leaves)
    left_leaves = (1 << len(leaves)) - (1 << first)
    # The largest float32 not above the threshold splits float32 values exactly as the threshold does.
    exact = node["threshold"] if node["threshold"] < 1e300 else np.inf  # as LightGBM writes infinity
    threshold = np.float32(exact)
    if float(threshold) > exact:
        threshold = np.nextafter(threshold, np.float32(-np.inf))
    # LightGBM reads NaN as zero in a feature that had none in training.
    nan_goes_left = node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] >= 0
    splits.append((node["split_feature"], threshold, nan_goes_left, ~left_leaves & 0xFFFFFFFF))
    _flatten(node["right_child"], splits, leaves)


@numba.njit(cache=True, nogil=True)
def _score(values: np.ndarray, splits: np.ndarray, ends: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    scores = np.zeros(values.shape[1])
    every_leaf = np.uint32(0xFFFFFFFF)
    for start in range(0, len(scores), BLOCK_CELLS):
        block = scores[start : start + BLOCK_CELLS]
        open_leaves = np.empty(len(block), np.uint32)
        first = 0
        for tree, end in enumerate(ends):
            open_leaves[:] = every_leaf
            for split in splits[first:end]:
                column = values[split.feature][start : start + BLOCK_CELLS]
                threshold, kept = split.threshold, split.kept
                if split.nan_goes_left:
                    for cell in range(len(block)):
                        open_leaves[cell] &= kept if column[cell] > threshold else every_leaf
                else:
                    for cell in range(len(block)):
                        open_leaves[cell] &= every_leaf if column[cell] <= threshold else kept
            for cell in range(len(block)):
                block[cell] += leaves[tree, trailing_zeros(open_leaves[cell])]  # type: ignore[call-arg, index]
            first = end
    return scores
