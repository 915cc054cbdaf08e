import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

import mlflow.pyfunc  # here, since its first import warns, and one test forbids warnings
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fire_ops import home
from fire_ops.config import region_path
from fire_ops.errors import FireOpsError, OutageError
from fire_ops.lightning.intervals import Estimate
from fire_ops.products.catalog import Pipeline
from fire_ops.registry import Registry, connection
from fire_ops.reports.drift import drift_section
from fire_ops.schema.days import between
from fire_ops.training import labelled, review
from fire_ops.training.review import Candidate, Comparison
from fire_ops_tests.browser import answers, free_port, open_page, wait_for
from fire_ops_tests.homes import TODAY, edit_region, fire_ops
from fire_ops_tests.standins.server import Server

NAME = "demo_occurrence"
DATES = pd.Series(pd.date_range("2020-01-01", periods=40))


def aliases(pipeline):
    return {
        alias: int(number)
        for alias, number in pipeline.registry.client.get_registered_model(NAME).aliases.items()
    }


def day_table(pipeline):
    x_m, y_m = pipeline.grid.centres_m
    columns = pipeline.feature_grid.at_cells(TODAY)
    features = {name: columns[name] for name in pipeline.fire_risk.model.facts.features}
    return pd.DataFrame({"time": pd.Timestamp(TODAY), "x": x_m, "y": y_m, **features})


def test_a_verdict_needs_an_interval_that_leaves_out_zero():
    noise = np.tile([-1, 1], 20)
    verdicts = [Comparison.of("it", "AUC", noise + shift, DATES).verdict for shift in (0.5, 0.1, -0.5)]
    assert verdicts == ["better", "cannot tell", "worse"]
    assert Comparison.of("it", "AUC", np.ones(9), DATES[:9]).verdict == "cannot tell"


def test_many_fires_on_one_date_are_not_many_pieces_of_evidence():
    gains = np.repeat(np.tile([-1, 1.3], 20), 25)
    assert (
        Comparison.of("it", "AUC", gains, pd.Series(pd.date_range("2020", periods=1000))).verdict == "better"
    )
    assert Comparison.of("it", "AUC", gains, DATES.repeat(25).reset_index(drop=True)).verdict == "cannot tell"


def test_drift_names_what_moved_in_the_newer_data():
    old = pd.DataFrame({"date": DATES, "fwi": np.arange(40), "slope_deg": np.arange(40)})
    new = old.assign(date=DATES + pd.Timedelta(days=365), fwi=old["fwi"] + 20)
    section = drift_section(old, pd.concat([old, new]).assign(gust_max_ms=1))
    assert section.table["distance"].to_dict() == {"fwi": 0.5, "slope_deg": 0}
    assert "Only one of the two has gust_max_ms" in section.text


def test_mlflows_own_loader_gives_the_published_map(island):
    pipeline = Pipeline(island)
    table, published = day_table(pipeline), pipeline.fire_risk.read(TODAY)

    result = mlflow.pyfunc.load_model(f"models:/{NAME}@champion").predict(table)

    for name, values in published.items():
        np.testing.assert_array_equal(result[name], values)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.long
def test_later_fires_and_weather_leave_the_model_unchanged_and_the_challenger_waits(island, tmp_path, capfd):
    folder = region_path().parent
    weather = xr.load_dataset(folder / "weather_2025.nc")
    weather.copy(data={name: v.values[::-1] for name, v in weather.items()}).to_netcdf(
        folder / "weather_2025.nc"
    )
    pd.read_csv(folder / "modis_2025.csv", dtype=str)[::2].to_csv(folder / "modis_2025.csv", index=False)
    pipeline, later = Pipeline(island), between(date(2025, 1, 1), TODAY)
    for product in (pipeline.weather, pipeline.detections, pipeline.fire_events, pipeline.feature_grid):
        assert product.update(later)

    printed = fire_ops("train", "occurrence", "--until", 2024)

    registry, saved = pipeline.registry, []
    for number in (1, 2):
        (own := tmp_path / str(number)).mkdir()
        registry.load(registry.version("occurrence", number)).save(own)
        saved.append({path.name: path.read_bytes() for path in own.iterdir()})
    assert saved[0] == saved[1]
    assert len(printed.splitlines()) == 3
    assert capfd.readouterr() == ("", "")
    assert aliases(pipeline) == {"champion": 1, "challenger": 2}
    version = registry.client.get_model_version(NAME, "2")
    assert {
        "against_champion": "cannot tell",
        "objections": "none",
        "simulated": "true",
    }.items() <= version.tags.items()
    assert "on 2024, both refitted without it: +0.0000" in version.description
    card = registry.file_of(registry.version("occurrence", 2), review.CARD_FILE).decode()
    for words in (
        "(simulated)",
        version.tags["data_fingerprint"],
        "FWI alone",
        "reanalysis",
        "Kolmogorov",
        "SHAP",
    ):
        assert words in card


@pytest.mark.long
def test_the_papers_method_can_be_deployed(island):
    region = edit_region("[occurrence]", '[occurrence]\nmethod = "paper"')
    fire_ops("train", "occurrence", "--until", 2024)
    fire_ops("promote", NAME, 2)

    pipeline = Pipeline(region)
    assert pipeline.fire_risk.update([TODAY]) == [TODAY]
    assert pipeline.fire_risk.model.facts.learner == "lightgbm"
    assert "fwi_anomaly" not in pipeline.fire_risk.model.facts.features
    assert 0 < np.nanmean(pipeline.fire_risk.read(TODAY)["probability"]) < 0.01


def test_promotion_is_refused_for_each_objection_but_a_person_may_overrule_and_roll_back(island):
    pipeline = Pipeline(island)
    model, table = pipeline.fire_risk.model, day_table(pipeline)[:50]

    class Unsaved:
        save = model.save

        def predict(self, rows):
            return model.predict(rows.assign(fwi_anomaly=9.0, isi=99.0))

    faulty = Candidate(
        *(
            "occurrence",
            2024,
            Unsaved(),
            table,
            table.rename(columns={"time": "date"}),
            "a fire",
            "0",
            "",
            {},
            {},
        ),
        baseline=Comparison("FWI alone", "AUC", Estimate(0.1, -0.1, 0.2)),
        champion=Comparison("the champion", "AUC", Estimate(-0.2, -0.3, -0.1)),
        miscalibration="three times too high",
    )
    assert review.submit(pipeline, faulty)["objections"] == (
        "does not reload to the same scores and does not clearly beat FWI alone and is badly calibrated "
        "(three times too high) and is clearly worse than the champion"
    )
    with pytest.raises(FireOpsError, match="version 2 stays the challenger, as it does not reload"):
        review.promote(pipeline, "occurrence", 2, despite_objections=False)
    assert aliases(pipeline) == {"champion": 1, "challenger": 2}
    assert "Warning: this version does not reload" in fire_ops("promote", "occurrence", 2)
    assert aliases(pipeline) == {"champion": 2}
    assert "Warning" not in fire_ops("promote", "occurrence", 1)
    assert "no version 7: choose from 1, 2" in fire_ops("promote", "occurrence", 7, ok=False)
    assert "choose occurrence" in fire_ops("promote", "wind", 1, ok=False)

    source = pipeline.registry.client.get_model_version_download_uri(NAME, "2")
    shutil.rmtree(Path(source.removeprefix("file://"), "data"))
    assert "Cannot load demo_occurrence version 2" in fire_ops("promote", "occurrence", 2, ok=False)
    assert aliases(pipeline) == {"champion": 1}


def test_training_refuses_years_that_it_cannot_learn_from(island, monkeypatch):
    assert "would see later weather than 2023" in fire_ops("train", "occurrence", "--until", 2023, ok=False)
    pipeline, days = Pipeline(island), [TODAY]
    origins = pipeline.weather.source.origins
    monkeypatch.setattr(
        pipeline.weather.source,
        "origins",
        lambda days: {
            d: o._replace(status="forecast") if d == TODAY else o for d, o in origins(days).items()
        },
    )
    pipeline.weather.update(days)
    pipeline.feature_grid.update(days)
    with pytest.raises(FireOpsError, match=f"weather of {TODAY} is still a forecast"):
        labelled.fire_events(pipeline, days)


def test_without_mlflow_a_night_uses_the_last_champion_and_all_else_fails_at_once(island, monkeypatch):
    expected = Pipeline(island).fire_risk.read(TODAY)["probability"]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(OutageError, match="MLflow does not answer"):
        Registry("demo").champion("occurrence")

    night = Pipeline(island, TODAY)
    assert night.fire_risk.update([TODAY], force=True) == [TODAY]
    np.testing.assert_array_equal(night.fire_risk.read(TODAY)["probability"], expected)
    assert ["its copy of demo_occurrence version 1" in notice for notice in night.registry.notices] == [True]

    (home.home() / "champions" / f"{NAME}.zip").write_bytes(b"damaged")
    with pytest.raises(FireOpsError, match="MLflow does not answer"):
        Registry("demo", nightly=True).champion("occurrence")


@pytest.mark.parametrize("fault", ["silence", "503"])
def test_a_server_that_hangs_or_fails_is_given_up_after_two_tries(tmp_path, monkeypatch, fault):
    monkeypatch.setenv("FIRE_OPS_HOME", str(tmp_path))
    monkeypatch.setattr(connection, "TIMEOUT_S", 0.2)
    with closing(Server()) as server:
        server.fail(".", fault)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
        with pytest.raises(OutageError, match="MLflow does not answer"):
            Registry("demo").champion("occurrence")
        wait_for(lambda: len(server.calls) >= 2)
    assert server.calls == ["GET /health"] * 2


@pytest.mark.long
def test_with_a_remote_server_a_reviewers_clicks_move_the_champion_and_a_night_outlives_it(
    island, tmp_path, monkeypatch
):
    url = f"http://127.0.0.1:{(port := free_port())}"
    options = f"--port={port}", "--workers=1", "--backend-store-uri=sqlite:///remote.db"
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    with subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", *options], cwd=tmp_path, start_new_session=True
    ) as server:
        try:
            wait_for(lambda: answers(url))
            monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
            fire_ops("train", "occurrence", "--until", 2024)
            assert Registry("demo").champion("occurrence") is None
            with open_page() as page:
                page.goto(f"{url}/#/models/{NAME}/versions/1")
                page.get_by_role("button", name="Edit aliases").click()
                page.get_by_role("dialog").get_by_role("combobox").fill("champion")
                page.keyboard.press("Enter")
                page.get_by_role("dialog").get_by_text("Add/Edit alias").click()
                page.get_by_role("button", name="Save aliases").click()
                champion = wait_for(lambda: Registry("demo").champion("occurrence"), 30)
            served = Pipeline(island, TODAY).fire_risk
            assert served.update([TODAY]) == []  # the same data gave the same model, so its maps stand
            assert served.champion == champion
        finally:
            os.killpg(server.pid, signal.SIGKILL)

    night = Pipeline(island, TODAY)
    assert night.fire_risk.update([TODAY], force=True) == [TODAY]
    assert (night.fire_risk.champion, len(night.registry.notices)) == (champion, 1)


@pytest.mark.long
def test_lost_labels_are_an_objection_and_a_part_year_leaves_the_year_due(island):
    for path in (home.home() / "demo").glob("modis_*.csv"):
        pd.read_csv(path).query("longitude < -19.8").to_csv(path, index=False)
    pipeline = Pipeline(island)
    for product in (pipeline.detections, pipeline.fire_events):
        product.update(between(date(2023, 1, 1), TODAY))
    assert "has other labels than the champion" in fire_ops(
        "train", "occurrence", "--until", 2025, "--promote", ok=False
    )
    tags = pipeline.registry.tags("occurrence")[2]
    assert (tags["trained_until"], tags["complete_until"]) == ("2025", "2024")
    assert pipeline.registry.champion("occurrence").number == 1
