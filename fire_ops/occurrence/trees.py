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
from numba.extending import intrinsic

MAX_LEAVES = 32
# One thread gives the same trees on any machine, and loses little on tables this small.
REPEATABLE = {
    "objective": "binary",
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
BLOCK_CELLS = 4096
_ZERO = float(np.float32(1e-35))
"""LightGBM reads anything this small as zero."""
_SPLIT = np.dtype(
    [
        *(("feature", "i4"), ("kept", "u4"), ("threshold", "f4"), ("nan_goes_left", "?")),
        # A categorical split's stretch of the table of categories that go left. It is empty for a number.
        *(("first_category", "i4"), ("categories", "i4")),
    ],
    align=True,
)


class TreeScorer:
    """Scores float32 columns with trees of up to 32 leaves. A categorical column holds its codes."""

    def __init__(self, booster: lgb.Booster) -> None:
        self.features = booster.feature_name()
        trees = booster.dump_model()["tree_info"]
        splits: list[tuple] = []
        goes_left: list[bool] = []
        self._ends, self._leaves = np.zeros(len(trees), np.int64), np.zeros((len(trees), MAX_LEAVES))
        for number, tree in enumerate(trees):
            if tree["num_leaves"] > MAX_LEAVES:
                raise ValueError(f"Trees must have at most {MAX_LEAVES} leaves.")
            leaves: list[float] = []
            _flatten(tree["tree_structure"], splits, leaves, goes_left)
            self._ends[number], self._leaves[number, : len(leaves)] = len(splits), leaves
        self._splits, self._goes_left = np.array(splits, _SPLIT), np.array(goes_left, bool)

    def __call__(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        values = np.array([columns[name] for name in self.features], np.float32)
        return _score(values, self._splits, self._goes_left, self._ends, self._leaves)


def _flatten(node: dict[str, Any], splits: list[tuple], leaves: list[float], goes_left: list[bool]) -> None:
    if "leaf_coeff" in node or node.get("missing_type") == "Zero":
        raise ValueError("Trees must be trained without linear_tree and zero_as_missing.")
    if "leaf_value" in node:
        leaves.append(node["leaf_value"])
        return
    first = len(leaves)
    _flatten(node["left_child"], splits, leaves, goes_left)
    left_leaves = (1 << len(leaves)) - (1 << first)
    common = node["split_feature"], ~left_leaves & 0xFFFFFFFF
    if node["decision_type"] == "==":
        codes = set(map(int, str(node["threshold"]).split("||")))
        splits.append((*common, 0, False, len(goes_left), max(codes) + 1))
        goes_left += [code in codes for code in range(max(codes) + 1)]
    else:
        # LightGBM reads NaN as zero in a feature that had none in training.
        nan_goes_left = node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] >= 0
        splits.append((*common, _last_to_go_left(node["threshold"]), nan_goes_left, 0, 0))
    _flatten(node["right_child"], splits, leaves, goes_left)


def _last_to_go_left(threshold: float) -> np.float32:
    """Return the float32 that splits float32 values exactly as LightGBM's threshold does."""
    nearest = np.float32(threshold if threshold < 1e300 else np.inf)  # as LightGBM writes infinity
    goes_right = threshold < float(nearest) < np.inf or threshold == -_ZERO
    return np.nextafter(nearest, np.float32(-np.inf)) if goes_right else nearest


@numba.njit(cache=True, nogil=True)
def _score(
    values: np.ndarray, splits: np.ndarray, goes_left: np.ndarray, ends: np.ndarray, leaves: np.ndarray
) -> np.ndarray:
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
                threshold, kept, table, size = (
                    split.threshold,
                    split.kept,
                    split.first_category,
                    split.categories,
                )
                if size:  # LightGBM truncates a code, and sends NaN and unknown codes right
                    for cell in range(len(block)):
                        known = (column[cell] > -1) & (column[cell] < size)
                        left = known & goes_left[np.uint32(table + np.int32(column[cell] if known else 0))]
                        open_leaves[cell] &= every_leaf if left else kept
                elif split.nan_goes_left:
                    for cell in range(len(block)):
                        open_leaves[cell] &= kept if column[cell] > threshold else every_leaf
                else:
                    for cell in range(len(block)):
                        open_leaves[cell] &= every_leaf if column[cell] <= threshold else kept
            # Among few leaves, trying each on many cells at once beats looking up each cell's own.
            if end - first < 4:
                _add_first_open(block, open_leaves, leaves[tree], 4)
            elif end - first < 8:
                _add_first_open(block, open_leaves, leaves[tree], 8)
            else:
                for cell in range(len(block)):
                    block[cell] += leaves[tree][_trailing_zeros(open_leaves[cell])]  # type: ignore[call-arg]
            first = end
    return scores


@intrinsic
def _trailing_zeros(_: Any, bits: Any) -> tuple:
    """The place of the lowest set bit, as one instruction of the processor."""

    def emit(context: Any, builder: Any, _: Any, arguments: list) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return bits(bits), emit


@numba.njit(inline="always")
def _add_first_open(scores: np.ndarray, open_leaves: np.ndarray, values: np.ndarray, count: int) -> None:
    """With a constant `count`, the compiler unrolls the inner loop and passes over the cells once."""
    for cell in range(len(scores)):
        value = 0.0
        for leaf in range(count - 1, -1, -1):
            candidate = values[leaf]
            value = candidate if np.uint32(open_leaves[cell] & (1 << leaf)) else value
        scores[cell] += value
