"""Fit a region's own model, and test it on years that it did not see."""

from collections.abc import Mapping
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.line_fires.learner import Form
from fire_ops.line_fires.model import LineFireModel
from fire_ops.line_fires.past import Past
from fire_ops.line_fires.skill import compare
from fire_ops.occurrence.model import Provenance
from fire_ops.occurrence.sampling import usable_features

MIN_FIRES = 100
MIN_YEARS = 3
MODEL, BUILT_IN, FWI = "model", "built_in", "fwi"

Model = TypeVar("Model", bound=LineFireModel)


class Trained(NamedTuple, Generic[Model]):
    """A model, and how it did on years that it did not see."""

    model: Model
    skill: pd.DataFrame
    """Of `skill.compare`, with each year scored by a model that saw none of its fires."""
    held_out: pd.DataFrame
    """Those rows: `date`, `cell`, `fire`, `exposure`, and each method's values."""


def train_on(
    kind: type[Model],
    form: Form,
    table: pd.DataFrame,
    past: Past,
    provenance: Provenance,
    describes: str,
    baselines: Mapping[str, np.ndarray],
) -> Trained[Model]:
    """Train on rows of `date`, `cell`, `fire`, `exposure` and the features. Incomplete rows are left out."""
    form = form.limited_to(usable_features(table))
    table = table.assign(**baselines).dropna(subset=["fwi", *form.features])
    years = table["date"].dt.year.to_numpy()
    fire_years = years[table["fire"]]
    if len(fire_years) < MIN_FIRES or len(set(fire_years)) < MIN_YEARS:
        raise FireOpsError(
            f"Learning {kind.quantity} needs {MIN_FIRES} such fires over {MIN_YEARS} years or more, and found "
            f"{len(fire_years)} in {len(set(fire_years))}: add years of records, or keep the built-in model."
        )
    unseen = np.empty(len(table), np.float32)
    for year in np.unique(years):
        fold = kind.fitted(table[years != year], form, describes, past.without(year))
        unseen[years == year] = fold.on_rows(table[years == year])
    methods = {MODEL: unseen, BUILT_IN: kind.built_in().on_rows(table)}
    methods |= {name: table[name].to_numpy() for name in (FWI, *baselines)}
    return Trained(
        kind.fitted(table, form, describes, past, provenance),
        compare(table, methods, calibrated=(MODEL, BUILT_IN)),
        table[["date", "cell", "fire", "exposure"]].assign(**methods),
    )
