import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely

from fire_ops.bulletin import year_plan_words
from fire_ops.products.catalog import Pipeline
from fire_ops.products.lines import LineRisk
from fire_ops.reports.year_plan import YearPlan
from fire_ops.schema.days import DAY, between
from fire_ops_tests.homes import TODAY, edit_region, fire_ops

DAYS = between(TODAY - 30 * DAY, TODAY)


def plan(path, *options, ok=True, first=DAYS[0]):
    return fire_ops("plan", first, TODAY, path, *options, ok=ok)


def test_the_workbook_adds_up_the_published_days(shared, tmp_path):
    printed = plan(path := tmp_path / "plan.xlsx", "--km", 30)
    assert "only 31 of the year's 365 dates" in printed
    sheets = pd.read_excel(path, None, engine="calamine", dtype={"line_id": str})
    spans, lines = sheets["Spans"].set_index("span_id"), sheets["Lines"].set_index("line_id")
    assert not [name for sheet in sheets.values() for name in sheet if name.endswith("_year")]

    pipeline = Pipeline(shared)
    days = pd.concat({day: pipeline.line_risk.read(day) for day in DAYS}, names=["day"]).reset_index("day")
    days = days[days["line_class"] != 4].assign(
        fires=lambda rows: -np.log1p(-rows["corridor_probability"]) / rows["length_m"] * 1000,
        high=lambda rows: rows["line_class"] == 1,
    )
    sums = (
        days.groupby("span_id")[["fires", "line_ignition_per_km", "high"]].sum(min_count=len(DAYS)).dropna()
    )
    figures = ["fires_per_km_season", "ignitions_per_km_season", "high_days_season"]
    np.testing.assert_allclose(spans.loc[sums.index, figures], sums.astype(float), rtol=1e-5)
    assert spans.drop(sums.index)["fires_per_km_season"].isna().all()
    high_days = days.groupby(["line_id", "day"])["high"].any().groupby("line_id").sum().drop("sea")
    assert lines["high_days_season"][high_days.index].tolist() == pytest.approx(high_days.tolist())
    assert lines["outside_km"]["sea"] > 50

    for work, stretches in sheets["Stretches"].groupby("work"):
        chosen = spans.dropna(subset=f"{work}_rank")
        assert 29 < stretches["length_km"].sum() == pytest.approx(chosen["length_km"].sum())
        assert stretches["length_km"].sum() <= 30
        assert (stretches["to_km"] - stretches["from_km"]).tolist() == pytest.approx(
            stretches["length_km"].tolist()
        )
        assert stretches["running_share"].iloc[-1] > 30 / spans["length_km"][sums.index].sum()
    book = openpyxl.load_workbook(path)
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]


def test_the_budgets_catch_what_verify_says(issued, tmp_path):
    region = edit_region("[lines]", "[patrols]\nkm_per_day = 150\n[lines]")
    budgets = YearPlan(Pipeline(region), DAYS).budgets
    fire_ops("verify", DAYS[0], TODAY, "--out", tmp_path / "scores.csv")
    scores = pd.read_csv(tmp_path / "scores.csv")
    scored, own = (
        scores[scores["rule"].str.contains("patrol")].iloc[0],
        budgets.query("is_the_regions").iloc[0],
    )
    assert (own["caught"], own["observed_fires"]) == (scored["caught"], scored["caught"] + scored["missed"])
    assert own["caught"] > 0
    assert 149 < own["km_per_day"] <= 150
    assert budgets["expected_fires_share"].is_monotonic_increasing


def test_the_map_and_the_page_show_the_stretches(shared, tmp_path):
    plan(tmp_path / "plan.gpkg")
    stretches = gpd.read_file(tmp_path / "plan.gpkg", layer="stretches")
    assert set(shapely.get_num_geometries(stretches.geometry)) == {1}
    drawn_km = stretches.to_crs(Pipeline(shared).grid.crs).length / 1000
    assert drawn_km.tolist() == pytest.approx(stretches["length_km"].tolist(), rel=0.01)
    plan(tmp_path / "plan.html")
    page = (tmp_path / "plan.html").read_text("utf-8")
    assert page.count("<script") == 1
    assert "&lt;script&gt;" in page
    assert "in a season of 31 days" in page
    assert "fires started by the lines" not in page  # the built-in model only ranks them
    assert "and not as a count" in page
    assert all(f"km {row.from_km:.1f}–{row.to_km:.1f}" in page for row in stretches.itertuples())


def test_unknown_days_lower_nothing_and_unknown_spans_are_named(shared, monkeypatch):
    read_days = LineRisk.read_days

    def with_holes(self, days, names):
        """Every day is like the last, but span 0 is unknown on a few days, and span 1 on nearly all."""
        [(_, sound)] = read_days(self, [TODAY], names)
        for day in days:
            lost = np.isin(np.arange(len(sound["fwi"])), [0, 1] if day.day % 5 == 0 else [1] * (day != TODAY))
            yield (
                day,
                {
                    name: np.where(lost, 0 if "class" in name else np.nan, each)
                    for name, each in sound.items()
                },
            )

    whole = Pipeline(shared).line_risk.read(TODAY)["line_ignition_per_km"] * len(DAYS)
    monkeypatch.setattr(LineRisk, "read_days", with_holes)
    made = YearPlan(Pipeline(shared), DAYS, work_km=10_000)
    few, most = made.spans.iloc[0], made.spans.iloc[1]
    assert (few["ignitions_per_km_year"], few["unknown_days"]) == (pytest.approx(whole[0]), 6)
    assert most[["fires_per_km_year", "high_days_year", "patrol_days_year", "clear_rank"]].isna().all()
    assert made.lines.set_index("line_id")["unknown_km"][most["line_id"]] == pytest.approx(most["length_km"])
    assert {"plan.unknown_km", "plan.unknown_days"} <= {each.key for each in year_plan_words.cautions(made)}


@pytest.mark.parametrize("suffix", ["xlsx", "gpkg", "html"])
def test_a_budget_that_buys_no_span_says_so(shared, tmp_path, suffix):
    assert "No stretch to clear" in plan(tmp_path / f"plan.{suffix}", "--km", 0.001, first=TODAY)


@pytest.mark.parametrize(
    ("arguments", "first", "words"),
    [
        (["plan.pdf"], TODAY, "end the name in .xlsx"),
        (["plan.xlsx", "--km", "nan"], TODAY, "above 0"),
        (["plan.xlsx", "--stretch-km", "-1"], TODAY, "above 0"),
        (["plan.xlsx"], TODAY - 99 * DAY, "fire-ops backfill"),
        (["nowhere/plan.xlsx"], TODAY, "choose another place"),
    ],
)
def test_a_refused_plan_leaves_nothing(shared, tmp_path, monkeypatch, arguments, first, words):
    monkeypatch.chdir(tmp_path)
    assert words in plan(*arguments, first=first, ok=False)
    assert not list(tmp_path.iterdir())
