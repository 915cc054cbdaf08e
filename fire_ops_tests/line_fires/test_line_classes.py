import numpy as np
import pandas as pd
import pytest

from fire_ops.line_fires.risk import RiskScale
from fire_ops.line_fires.skill import compare
from fire_ops.schema.classes import HIGH, LOW, UNKNOWN
from fire_ops_tests.line_fires import world


def test_classes_hold_their_stated_shares_of_km_days(trained_ignition, trained_size):
    rows = world.cell_days(world.DAYS[::30])
    rows["exposure"] = np.where(world.FAULTY[rows["cell"]], 10, 1)
    risk = trained_ignition.model.on_rows(rows) * trained_size.model.on_rows(rows)
    scale = RiskScale.of(trained_ignition.model, trained_size.model, rows)
    shares = rows["exposure"].groupby(scale.classify(risk, 0.48, 0.02)).sum() / rows["exposure"].sum()
    assert shares[[LOW, HIGH]].tolist() == pytest.approx([0.48, 0.02], abs=0.001)
    assert np.average(scale.percentile(risk), weights=rows["exposure"]) == pytest.approx(50, abs=0.1)
    assert scale.classify(np.array([np.nan, 0, 1e9]), 0.48, 0.02).tolist() == [UNKNOWN, LOW, HIGH]


def test_fires_are_ranked_among_km_days_and_intervals_resample_whole_days():
    table = pd.DataFrame(
        {"date": [1, 1, 1, 2, 2], "fire": [False, True, True, False, True], "exposure": [30, 0, 0, 10, 0]}
    )
    values = np.array([0.1, 0.2, 0.2, 0.3, 0.1])
    skill = compare(table, {"model": values, "silent": np.full(5, np.nan)}, calibrated=["model"])
    assert skill.loc["model", "auc"].tolist() == pytest.approx([0.625, 0.375, 0.75])
    assert skill.loc["model", "expected_over_observed"].tolist() == pytest.approx([2, 1.5, 3])
    assert skill.loc[("model", "in_bottom_half"), "value"] == pytest.approx(1 / 3)
    assert skill.loc[("silent", "auc_behind"), "value"] == pytest.approx(0.125)
