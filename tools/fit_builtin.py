"""Fit the built-in models: ignitions on California to 2019, sizes on Spain to 2017, and reach on Spain to 2019.

python tools/fit_builtin.py ignition   # with fire_ops_tests/real/california.toml, backfilled 2016-19
python tools/fit_builtin.py size       # with fire_ops_tests/real/spain.toml, backfilled 2013-17
python tools/fit_builtin.py reach      # with fire_ops_tests/real/spain.toml, backfilled 2016-19
"""

from collections.abc import Callable
from datetime import date
from pathlib import Path

import click

from fire_ops.config import load_region
from fire_ops.line_fires import ignition, size
from fire_ops.line_fires.model import BUILT_IN, IgnitionModel, LineFireModel, SizeModel
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between
from fire_ops.spread import model as spread
from fire_ops.training import reach


def fit_ignition(pipeline: Pipeline) -> LineFireModel:
    """Fit on 2016 to 2019. The two years before are the weather's spin-up."""
    inputs, days = (
        pipeline.line_risk.fire_records,
        between(date(2016, 1, 1), date(2019, 12, 31)),
    )
    table = pipeline.feature_grid.at_rows(inputs.network.sample(inputs.ignitions.fires, days))
    describes = "PG&E's overhead lines below 60 kV, 2016 to 2019"
    return IgnitionModel.fitted(table.dropna(subset=ignition.PORTABLE.features), ignition.PORTABLE, describes)


def fit_size(pipeline: Pipeline) -> LineFireModel:
    """Fit on the period that Spain's region file states."""
    fires = pipeline.line_risk.fire_records.sizes.fires[["date", "cell", "area_ha"]]
    table = size.labelled(pipeline.feature_grid.at_rows(fires), least_area_ha=1)
    describes = "Spain's fires of 1 ha or more, 2013 to 2017"
    model = SizeModel.fitted(table.dropna(subset=size.PORTABLE.features), size.PORTABLE, describes)
    return model.with_facts(least_area_ha=1.0)


def fit_reach(pipeline: Pipeline) -> spread.ReachModel:
    """Fit on every day with detections up to 2019."""
    table, _, _ = reach.examples(pipeline, 2019)
    return spread.ReachModel.fitted(table, "the fires that MODIS saw in Spain, 2016 to 2019")


FITS: dict[str, tuple[Callable[[Pipeline], LineFireModel | spread.ReachModel], Path]] = {
    "ignition": (fit_ignition, BUILT_IN / IgnitionModel.quantity),
    "size": (fit_size, BUILT_IN / SizeModel.quantity),
    "reach": (fit_reach, spread.BUILT_IN),
}


@click.command(help=__doc__)
@click.argument("which", type=click.Choice(list(FITS)))
def main(which: str) -> None:
    fit, folder = FITS[which]
    model = fit(Pipeline(load_region()))
    folder.mkdir(parents=True, exist_ok=True)
    model.save(folder)


if __name__ == "__main__":
    main()
