"""Fit the built-in models of `fire_ops.line_fires`: ignitions on California to 2019, sizes on Spain to 2017.

python tools/fit_builtin.py ignition   # with fire_ops_tests/real/california.toml, backfilled 2016-19
python tools/fit_builtin.py size       # with fire_ops_tests/real/spain.toml, backfilled 2013-17
"""

from datetime import date

import click

from fire_ops.config import load_region
from fire_ops.line_fires import ignition, size
from fire_ops.line_fires.model import BUILT_IN, IgnitionModel, LineFireModel, SizeModel
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between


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


@click.command(help=__doc__)
@click.argument("which", type=click.Choice(["ignition", "size"]))
def main(which: str) -> None:
    model = (fit_ignition if which == "ignition" else fit_size)(Pipeline(load_region()))
    folder = BUILT_IN / model.quantity
    folder.mkdir(parents=True, exist_ok=True)
    model.save(folder)


if __name__ == "__main__":
    main()
