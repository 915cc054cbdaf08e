from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fire_ops.errors import FireOpsError
from fire_ops.lightning import checks
from fire_ops.lightning.lift import comparable_days
from fire_ops.lightning.model import LightningModel
from fire_ops.lightning.recipes import QUICK
from fire_ops.lightning.records import split_records, years_of
from fire_ops.lightning.sites import SiteWeather
from fire_ops.lightning.variables import DROUGHT, NEARBY, RAIN, TEMPERATURES

SCORES = ["mci", "lift", "dryness", "side"]


def test_a_reloaded_model_scores_the_same(model, split, tmp_path):
    model.save(tmp_path)
    reloaded = LightningModel.load(tmp_path)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".safetensors"]
    assert reloaded.card == model.card
    assert reloaded.score(split.test, "stations").equals(model.score(split.test, "stations"))


def test_a_score_does_not_depend_on_the_other_rows(model, split):
    whole = model.score(split.test, "stations")
    pd.testing.assert_frame_equal(model.score(split.test.iloc[::-3], "stations"), whole.iloc[::-3])


def test_mci_is_uniform_over_the_calibration_records(model, split):
    count = len(split.calibration)
    expected = 100 * np.arange(2, count + 2) / (count + 1)
    np.testing.assert_allclose(np.sort(model.mci(split.calibration)), expected, atol=2)


def test_a_year_unlike_the_one_before_is_a_miscalibration(model, split):
    assert checks.miscalibration(checks.later_coverage(model, split.calibration)) is None
    shifted = np.add(model.card.calibration_nll, 20 * (split.calibration["date"].dt.year == 2005))
    drifted = replace(model, card=replace(model.card, calibration_nll=shifted.tolist()))
    assert "holds 0% of" in checks.miscalibration(checks.later_coverage(drifted, split.calibration))


def test_lift_is_a_ratio_that_finds_the_storms(model, split, weather):
    days = comparable_days(split.test, weather, years_of(split.test))
    lift = model.score(days, "stations")["lift"]
    assert lift.mean() == pytest.approx(1, abs=0.2)
    assert lift[days["rain_mm"] > 1].median() > 2  # The simulation's truth is 3.4, and 0.34 without rain.
    assert lift[days["rain_mm"] == 0].median() < 0.6


def test_lift_that_could_be_chance_is_not_published(fires, weather, caplog):
    unrelated = fires.assign(date=fires["date"] + pd.Timedelta(days=37))
    split = split_records(unrelated, weather, 2003, 2005)
    model = LightningModel.fit(split, weather, replace(QUICK, ordinary_days=2000))
    scores = model.score(split.calibration, "stations")
    assert model.card.lift_auc.low < 0.5 < model.card.lift_auc.high
    assert scores["lift"].isna().all()
    assert scores["mci"].notna().all()
    assert "Lift is not published" in caplog.text


def test_atypical_weather_has_a_side(model, split):
    day = split.test.iloc[[model.mci(split.test).argmax()]]
    drought = day.assign(**dict.fromkeys(RAIN, 0.0), **(day[TEMPERATURES] + 9), kbdi_mm=200.0)
    flood = day.assign(**dict(zip(RAIN, [80.0, 60, 150, 260, 400], strict=True)), kbdi_mm=0.0)
    scores = model.score(pd.concat([drought, day, flood]), "stations")
    assert scores["side"].tolist() == ["dry", "typical", "wet"]
    assert (scores["mci"].iloc[[0, 2]] < 5).all()


def test_winter_far_places_and_gaps_are_missing_and_never_low(model, split):
    day = split.test.iloc[[20]]
    others = [
        day.assign(date=pd.Timestamp("2007-01-15")),
        day.assign(latitude=46.0),
        day.assign(rain_mm=np.nan),
    ]
    scores = model.score(pd.concat([day, *others]), "stations")
    assert scores["supported"].tolist() == [True, False, False, True]
    assert scores[SCORES].iloc[0].notna().all()
    assert scores[SCORES].iloc[1:].isna().all(axis=None)
    assert model.score(others[0], "stations")[SCORES].isna().all(axis=None)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_records_with_their_own_ten_variables_give_mci_without_lift(fires, weather, method, tmp_path):
    split = split_records(weather.at(fires).drop(columns=[DROUGHT, *NEARBY]), None, 2003, 2005)
    LightningModel.fit(split, None, replace(QUICK, method=method, seeds=2)).save(tmp_path)
    scores = LightningModel.load(tmp_path).score(split.test, "records")
    assert scores["mci"].mean() == pytest.approx(50, abs=15)
    assert scores["lift"].isna().all()


def test_test_years_leave_no_trace_in_a_model(model, fires, stations, station_days):
    earlier = SiteWeather.of_stations(stations, station_days[station_days["date"] < "2006"], 2003)
    split = split_records(fires[fires["date"] < "2006"], earlier, 2003, 2005)
    assert LightningModel.fit(split, earlier, QUICK).card == model.card


def test_other_weather_sectors_and_columns_are_refused(model, split):
    with pytest.raises(FireOpsError, match="fitted on weather from stations, not from grid"):
        model.score(split.test, "grid")
    with pytest.raises(FireOpsError, match=r"sector 'north' is not among .*east, west"):
        model.score(split.test.assign(sector="north"), "stations")
    with pytest.raises(FireOpsError, match="needs kbdi_mm"):
        model.score(split.test.drop(columns=DROUGHT), "stations")


@pytest.mark.parametrize(
    ("change", "years", "message"),
    [
        (lambda days: days.head(40), (2003, 2005), r"training split \(up to 2003\) has too few"),
        (lambda days: days.head(0), (2003, 2005), "training split .* is empty"),
        (lambda days: days, (1999, 2005), "training split .* is empty.*run from 2000 to 2007"),
        (lambda days: days, (2005, 2003), "calibration split .* is empty"),
        (lambda days: days.assign(rain_mm=0.0), (2003, 2005), "rain_mm is constant"),
        (lambda days: days.assign(rain_mm=np.nan), (2003, 2005), "None of the 320 .* has complete weather"),
        (
            lambda days: days.assign(sector=days["date"].dt.year // 2004),
            (2003, 2005),
            "sector '1' is not among",
        ),
    ],
)
def test_records_that_cannot_train_a_model_say_why(fires, weather, change, years, message):
    with pytest.raises(FireOpsError, match=message):
        split_records(change(weather.at(fires)), None, *years)
