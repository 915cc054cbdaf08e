import numpy as np
import pytest

from fire_ops.line_fires import ignition, size
from fire_ops.line_fires.model import IgnitionModel, SizeModel
from fire_ops.line_fires.network import Network
from fire_ops_tests.line_fires import world


@pytest.fixture(scope="session")
def trained_ignition():
    """Even cells hold ten times the line of odd ones, and so ten times the records, at the same rate."""
    network = Network(world.GRID, world.places(world.CELLS, km=np.where(world.CELLS % 2, 3.0, 30.0)))
    rows = world.cell_days(world.DAYS)
    counts = np.random.default_rng(0).poisson(world.true_rate(rows) * network.km[rows["cell"]])
    records = rows.loc[rows.index.repeat(counts), ["date", "cell"]]
    table = world.with_features(network.sample(records, world.DAYS, rows=15_000))
    past, constant = network.past(records, world.DAYS), np.ones(len(table))
    return ignition.train(table, past, world.PROVENANCE, "made-up lines", {"constant": constant})


@pytest.fixture(scope="session")
def trained_size():
    return size.train(world.fires_with_areas(8_000), 1, world.GRID, world.PROVENANCE)


@pytest.fixture(scope="session", params=["own ignition", "own size", "built-in ignition", "built-in size"])
def any_model(request, trained_ignition, trained_size):
    return {
        "own ignition": trained_ignition.model,
        "own size": trained_size.model,
        "built-in ignition": IgnitionModel.built_in(),
        "built-in size": SizeModel.built_in(),
    }[request.param]
