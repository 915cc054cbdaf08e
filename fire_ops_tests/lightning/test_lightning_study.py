from functools import cache

import pandas as pd
import pytest
from click.testing import CliRunner

from fire_ops.commands.study_lightning import lightning
from fire_ops.errors import FireOpsError
from fire_ops.lightning import baselines

MODELS = "gaussian gmm kde gmm_increments nsf st_nsf po_stcnf_cm ordinary_days default".split()  # noqa: SIM905
FILES = {
    "records": "lightning_fires.csv",
    "stations": "stations.csv",
    "station-weather": "weather_daily.csv.gz",
}
REAL = {"oregon": (2016, 2019, "--sector=area"), "castilla_la_mancha": (2003, 2005)}


def study(folder, out, train_until, calibrate_until, *options):
    files = [f"--{option}={folder / name}" for option, name in FILES.items()]
    years = [f"--train-until={train_until}", f"--calibrate-until={calibrate_until}"]
    result = CliRunner().invoke(lightning, [f"--out={out}", *files, *years, *options], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return pd.read_csv(out / "metrics.csv", index_col="model")


@pytest.fixture
def files(fires, stations, station_days, tmp_path):
    for table, name in zip((fires, stations, station_days), FILES.values(), strict=True):
        table.to_csv(tmp_path / name, index=False)
    return tmp_path


@pytest.mark.long
def test_the_study_reports_every_model_table_and_figure(files, split, monkeypatch):
    monkeypatch.setattr(baselines, "COMPONENTS", (1, 2))
    out = files / "out"
    metrics = study(files, out, 2003, 2005, "--quick")
    assert metrics.index.tolist() == MODELS
    assert metrics["mean_nll"].idxmin() == "default"
    assert metrics["mean_mci"].between(30, 70).all()
    assert metrics["context_margin"].dropna().index.tolist() == MODELS[-4:]
    assert metrics.loc["default", "auc_ordinary_days"] > 0.7
    report = (out / "report.md").read_text()
    assert f"| test | 2006-2007 | {len(split.test)} | {split.test['date'].nunique()} |" in report
    assert all(f"## Table {number}." in report for number in (2, 3, 4, 5))
    assert sorted(path.stem for path in out.glob("*.png")) == ["figure_1", "figure_3", "figure_4"]


def test_a_study_without_test_years_writes_nothing(files):
    with pytest.raises(FireOpsError, match=r"test split \(after 2007\) is empty"):
        study(files, files / "out", 2003, 2007)
    assert not (files / "out").exists()


@pytest.fixture(scope="module")
def real_metrics(real_data, tmp_path_factory):
    """Each region's study, run once for all its tests."""
    return cache(lambda region: study(real_data / region, tmp_path_factory.mktemp(region), *REAL[region]))


@pytest.mark.study
@pytest.mark.parametrize("region", REAL)
def test_the_default_model_leads_covers_and_finds_storms_on_real_fires(real_metrics, region):
    metrics = real_metrics(region)
    default, margins = metrics.loc["default"], metrics["nll_above_default"]
    assert margins["gmm"] >= 1.5
    assert margins["ordinary_days"] > 0
    assert metrics.loc["gmm_increments", "nll_above_default_low"] > 0
    assert default["coverage_80_low"] <= 0.8 <= default["coverage_80_high"]
    assert default["auc_ordinary_days"] >= 0.66
    assert default["auc_ordinary_days_low"] > 0.5


@pytest.mark.study
@pytest.mark.parametrize(("region", "lead_nats"), [("oregon", 1.78), ("castilla_la_mancha", 1.39)])
def test_the_lead_over_the_mixture_on_its_own_variables_is_the_manuals(real_metrics, region, lead_nats):
    measured = real_metrics(region).loc["gmm_increments", "nll_above_default"]
    assert measured == pytest.approx(lead_nats, abs=0.25)
