"""The learned risk on the island: maps, `at`, and a region's own models."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fire_ops as package
from fire_ops.config import load_region, region_path
from fire_ops.lines.risk import CLASSES, LEARNED, span_risk
from fire_ops.products.catalog import Pipeline
from fire_ops.products.lines import CELL_CLASSES, SPAN_ATTRIBUTES
from fire_ops.schema.classes import DANGER, HIGH, LINE, LOW
from fire_ops.schema.days import DAY, between
from fire_ops.store import fingerprint, formats, geotiff
from fire_ops.training import ignition, review, size
from fire_ops.upkeep.doctor import Doctor, Note
from fire_ops_tests.homes import TODAY, edit_region, fire_ops


def with_table(text):
    region_path().write_text(f"{region_path().read_text()}\n{text}\n")
    return load_region()


def all_cells(pipeline, day=TODAY):
    longitude, latitude = pipeline.grid.centres_lon_lat
    return pd.DataFrame({"time": day, "longitude": longitude, "latitude": latitude})


def test_at_gives_what_the_maps_hold(island):
    pipeline = Pipeline(island)
    answers, risk = package.at(all_cells(pipeline)), pipeline.fire_risk.read(TODAY)
    np.testing.assert_allclose(answers["probability"], risk["probability"], rtol=1e-5)
    for name, codes, levels in (
        ("danger_class", risk["danger_class"], DANGER),
        ("line_class", pipeline.line_risk.read_cells(TODAY), LINE),
    ):
        assert answers[name].fillna("Unknown").tolist() == [levels[code].name for code in codes]
    spans, worst = pipeline.line_risk.read(TODAY), pipeline.line_risk.worst_cells(TODAY)
    np.testing.assert_allclose(spans[list(LEARNED)], answers.loc[worst, list(LEARNED)], rtol=1e-5)
    np.testing.assert_allclose(spans[LEARNED[0]] * spans[LEARNED[1]], spans[LEARNED[2]], rtol=1e-5)


def test_at_keeps_rows_and_leaves_the_unknown_empty(island, tmp_path):
    spot = Pipeline(island).line_spans.spans.geometry[0].centroid
    here, points, out = f"{spot.x},{spot.y}", tmp_path / "points.csv", tmp_path / "out.csv"
    rows = [
        f"007,{TODAY},{here}",
        f"=1+1,2021-06-01,{here}",
        f"NA,{TODAY},3,40",
        f"x,soon,{here}",
        f"y,{TODAY + DAY}T00:30Z,{here}",
    ]
    points.write_text("\n".join(["id,time,longitude,latitude", *rows]))
    assert "has no published features" in fire_ops("at", points, out)
    answers = pd.read_csv(out, dtype=str, keep_default_na=False)
    assert answers["id"].tolist() == ["007", "'=1+1", "NA", "x", "y"]
    values = answers.iloc[:, 4:].drop(columns="reach_chance")
    assert (values != "").sum(axis=1).tolist() == [6, 0, 0, 0, 6]
    assert values.iloc[0].tolist() == values.iloc[4].tolist()
    assert "is an input" in fire_ops("at", points, points, ok=False)


def test_factors_move_a_spans_numbers_and_its_class(island):
    before = Pipeline(island).line_risk.read(TODAY)
    region = edit_region("[lines]", "[lines]\nvoltage_factors = { 0 = 1e-6, 200 = 1e6 }")
    line_risk = Pipeline(region).line_risk
    assert line_risk.update([TODAY]) == [TODAY]
    after, high = line_risk.read(TODAY), ~(before["voltage_kv"] < 200)
    assert 0 < high.sum() < len(high)
    np.testing.assert_allclose(
        after["line_risk_per_km"] / before["line_risk_per_km"], np.where(high, 1e6, 1e-6), 1e-5
    )
    assert after["line_class"].tolist() == np.where(high, HIGH, LOW).tolist()
    assert after["wind_rule_class"].equals(before["wind_rule_class"])


def test_one_setting_makes_the_wind_rule_the_class_and_doctor_names_it(island):
    region = with_table("[thresholds]\nline_danger_class = 'V'\nmoderate_wind_ms = 0\nhigh_wind_ms = 0.1")
    note = Doctor(region)._line_class()
    assert isinstance(note, Note)
    assert 'line_class = "wind_rule"' in note
    assert HIGH not in set(Pipeline(region).line_risk.read(TODAY)["line_class"])
    pipeline = Pipeline(with_table("line_class = 'wind_rule'"))
    pipeline.line_risk.update([TODAY])
    spans = pipeline.line_risk.read(TODAY)
    assert set(spans["line_class"]) == set(spans["wind_rule_class"]) == {HIGH}
    assert spans["line_risk_per_km"].notna().all()
    assert pipeline.line_risk.made_by(TODAY)["line_class_by"] == "wind rule"
    assert set(package.at(all_cells(pipeline))["line_class"].dropna()) == {"High"}


def test_a_day_with_the_wind_rule_alone_exports_until_it_is_made_again(island, tmp_path):
    pipeline = Pipeline(island)
    product, recipe = pipeline.line_risk, pipeline.line_risk._wind_rule_recipes([TODAY])[TODAY]
    cells = product.cells(TODAY, island.thresholds)
    spans = span_risk(pipeline.line_spans.overlay, cells)
    kept = {
        name: (("time", "span"), spans[name][None]) for name in spans.keys() - {"wind_rule_class", *LEARNED}
    }
    files = {
        "spans.nc": formats.to_netcdf(xr.Dataset(kept), recipe.provenance),
        "class.tif": geotiff.write(pipeline.grid, cells["line_class"], "", recipe.provenance, CELL_CLASSES),
    }
    pipeline.store.publish(product.name, TODAY, files, product._fingerprint(recipe), recipe.provenance)
    pipeline.store.withdraw("line_risk_reference", None)
    fire_ops("export", "lines", TODAY, TODAY, out := tmp_path / "lines.csv")
    exported = pd.read_csv(out)
    assert exported["line_class"].tolist() == [LINE[code].name for code in spans["line_class"]]
    assert exported[list(LEARNED)].isna().all(axis=None)
    assert product.made_by(TODAY) == {"line_class_by": "wind rule"}
    assert pipeline.line_risk_reference.update()
    assert product.update([TODAY]) == [TODAY]


def test_a_stored_day_names_its_spans_and_reads_as_it_was_computed(island):
    product, days = Pipeline(island).line_risk, [TODAY - DAY, TODAY]
    product.update(days, force=True)
    limits, learned = island.thresholds, product.models.champions

    for day, values in product.read_days(days):
        np.testing.assert_equal(
            values, product.on_spans(product.cells(day, limits, learned), limits, learned)
        )
    for name in SPAN_ATTRIBUTES:
        np.testing.assert_equal(dict(product.read_days([TODAY], [name])), {TODAY: {name: values[name]}})
    table = pd.read_parquet(product.store.path(product.name, TODAY, "spans.parquet"))
    pd.testing.assert_frame_equal(table, pd.DataFrame(product.read(TODAY)[["span_id", *CLASSES]]))
    assert table.attrs == product.require([TODAY])[TODAY].provenance


def test_other_span_ids_outdate_a_day_unless_it_was_stored_without_them(island):
    product = Pipeline(island).line_risk
    product.update([TODAY - DAY], force=True)
    recipe, before = product.recipes([TODAY])[TODAY], product.read(TODAY)
    cells = product.cells(TODAY, island.thresholds, product.models.champions)
    crossed = np.unique(product.line_spans.overlay.crossed.indices)
    kept = {
        name: (("time", "span"), before[name].to_numpy()[None]) for name in SPAN_ATTRIBUTES.keys() - LEARNED
    }
    kept |= {name: (("time", "cell"), cells[name][None, crossed]) for name in LEARNED[:2]}
    files = {"spans.nc": formats.to_netcdf(xr.Dataset(kept), recipe.provenance)}
    without_ids = fingerprint(product.method, recipe.inputs[:2], recipe.provenance)
    product.store.publish(product.name, TODAY, files, without_ids, recipe.provenance)
    pd.testing.assert_frame_equal(product.read(TODAY), before)
    days = [TODAY - DAY, TODAY]
    assert product.outdated(days) == []

    product.line_spans.spans["span_id"] += "a"

    assert product.outdated(days) == product.stale(days) == [TODAY - DAY]
    product.update(days, force=True)
    assert not product.store.exists(product.store.path(product.name, TODAY, "spans.nc"))


def write_records(pipeline, folder):
    """Lines burn in wind and ten times as much in the east, and fires grow in the east."""
    rng, days = np.random.default_rng(0), between(date(2023, 1, 1), TODAY)
    places = all_cells(pipeline).drop(columns="time")
    drawn = pd.DataFrame(
        {"date": rng.choice(pd.DatetimeIndex(days), 12_000), "cell": rng.integers(len(places), size=12_000)}
    )
    rows = pipeline.feature_grid.at_rows(drawn).join(places, on="cell").dropna(subset=["fwi", "fuel_share"])
    east = rows["longitude"] > places["longitude"].median()
    rows["area_ha"] = np.exp(rng.exponential(np.where(east, 2.6, 0.8)))
    columns = ["date", "longitude", "latitude", "area_ha"]
    rows[columns][:3000].to_csv(folder / "sizes.csv", index=False)
    weights = np.exp(rows["wind_season_anomaly"].clip(upper=2)) * np.where(east, 10, 1)
    rows[columns].sample(400, weights=weights, replace=True, random_state=0).to_csv(
        folder / "ignitions.csv", index=False
    )
    places.assign(km=2).to_csv(folder / "km.csv", index=False)


@pytest.mark.long
def test_a_regions_own_models_are_trained_promoted_and_verified(island, tmp_path):
    write_records(Pipeline(island), region_path().parent)
    period = f"first_day = 2023-01-01\nlast_day = {TODAY}"
    region = with_table(
        f"[line_fires]\nfiles = 'ignitions.csv'\nnetwork = 'km.csv'\n{period}\n"
        f"[fire_sizes]\nfiles = 'sizes.csv'\nleast_area_ha = 1\n{period}"
    )
    pipeline = Pipeline(region)
    assert pipeline.line_risk.models.champions.provenance["ignition_model"] == "built-in"
    for kind, module in (("ignition", ignition), ("size", size)):
        about = module.train(pipeline, 2025)
        assert (about["objections"], about["against_champion"]) == ("none", "better")
        assert about["cv_expected_over_observed"] == pytest.approx(1, abs=0.25)
        review.promote(pipeline, kind, about["version"], despite_objections=False)
    card = pipeline.registry.file_of(pipeline.registry.champion("ignition"), review.CARD_FILE).decode()
    assert all(f"{method}: auc" in card for method in ("model", "built_in", "fwi", "wind_rule"))

    pipeline = Pipeline(region)
    assert pipeline.line_risk_reference.update()
    assert pipeline.line_risk.update([TODAY]) == [TODAY]
    made_by = pipeline.line_risk.made_by(TODAY)
    assert (made_by["ignition_model"], made_by["size_model"]) == (1, 1)
    answers = package.at(all_cells(pipeline))
    west, east = answers.groupby(answers["longitude"] > answers["longitude"].median())[LEARNED[0]].mean()
    assert east > 4 * west
    assert {"past_ignitions", "past_sizes", "fwi"} <= set(pipeline.line_risk.explain(TODAY, np.arange(3)))
    assert pipeline.line_risk.explain(TODAY - DAY, np.arange(3)).columns.str.startswith("past").sum() == 0

    fire_ops("verify", TODAY - 30 * DAY, TODAY, "--line-fires-out", out := tmp_path / "scores.csv")
    scores, fires = pd.read_csv(out).set_index("rule"), pd.read_csv(region_path().with_name("ignitions.csv"))
    assert set(scores["caught"] + scores["missed"]) == {(fires["date"] >= str(TODAY - 30 * DAY)).sum()}
    assert {"learned High", "wind rule High", "top 5% by FWI"} <= set(scores.index)
    assert scores.loc["top 5% by FWI", "km_day_share"] == pytest.approx(0.05, abs=0.005)
