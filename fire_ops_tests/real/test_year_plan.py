"""The plan, chosen on the years to 2019, against the fires of 2020-21. Run with `-s` to see the tables."""

import shutil
from datetime import date
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest
import shapely
from scipy.stats import binomtest

from fire_ops.config import load_region
from fire_ops.lines.verification import nearest_spans
from fire_ops.products.catalog import Pipeline
from fire_ops.reports.year_plan import WORKS, YearPlan
from fire_ops.reports.year_tally import fires_near_lines
from fire_ops.schema.days import between
from fire_ops_tests.homes import fire_ops, measured, use_home

pytestmark = [pytest.mark.study, pytest.mark.timeout(3600)]

CHOSEN_ON, LATER = (
    between(date(2016, 1, 1), date(2019, 12, 31)),
    between(date(2020, 1, 1), date(2021, 12, 31)),
)


@pytest.fixture
def publish(real_data, tmp_path, monkeypatch):
    """Return what makes a real region the one in use, with champions trained to 2019 and risk for some years."""

    def run(name, first, last):
        use_home(monkeypatch, tmp_path / "home", Path(__file__).with_name(f"{name}.toml"))
        fire_ops("backfill", "2013-01-01" if name == "spain" else "2014-01-01", LATER[-1])
        fire_ops("train", "--until", 2019, "--promote")
        fire_ops("backfill", first, last)
        return Pipeline(load_region())

    yield run
    shutil.rmtree(tmp_path / "home")


def chosen(pipeline, **options):
    spans = YearPlan(pipeline, CHOSEN_ON, **options).spans
    return {work: spans[f"{work}_rank"].notna().to_numpy() for work in WORKS}


def scores(pipeline, choices, **fires):
    """Return each choice's share of the network, and of each kind of fire by its nearest span."""
    length_m = pipeline.line_spans.spans["length_m"] * pipeline.line_spans.overlay.assessed
    table = pd.DataFrame(
        {"network": {name: length_m[mask].sum() / length_m.sum() for name, mask in choices.items()}}
    )
    for kind, nearest in fires.items():
        table[kind] = [mask[nearest].mean() for mask in choices.values()]
        tests = [binomtest(mask[nearest].sum(), len(nearest)) for mask in choices.values()]
        table[f"{kind}_count"] = [
            "{} of {} ({:.0%}-{:.0%})".format(t.k, t.n, *t.proportion_ci()) for t in tests
        ]
    print(table.to_string())
    return table


def test_spains_best_twentieth_and_ten_years(publish, tmp_path):
    pipeline = publish("spain", "2012-01-01", "2021-12-31")
    table = scores(pipeline, chosen(pipeline), fires=fires_near_lines(pipeline, LATER)[1]["span"])
    assert table["network"].tolist() == pytest.approx([0.05, 0.05], abs=0.001)
    assert table["fires"]["clear"] >= 0.3
    for suffix in ("xlsx", "gpkg", "html"):
        seconds, peak_gb = measured("plan", "2012-01-01", "2021-12-31", tmp_path / f"plan.{suffix}")
        print(f"Ten years as {suffix}: {seconds} s and {peak_gb} GB")
        assert peak_gb < 2


def test_californias_best_twentieth_beside_the_tiers(publish, real_data):
    pipeline, folder = publish("california", CHOSEN_ON[0], CHOSEN_ON[-1]), real_data / "california"
    spans, choices = pipeline.line_spans.projected, chosen(pipeline)
    tiers = gpd.read_file(folder / "static" / "fire_threat_tiers.geojson").to_crs(spans.crs)
    middles = spans.interpolate(0.5, normalized=True).get_coordinates().to_numpy().T
    for name, least in (("tier 3", 3), ("tiers 2 and 3", 2)):
        area = tiers[tiers["tier"] >= least].make_valid().union_all()
        choices[name] = shapely.contains_xy(area, *middles) & pipeline.line_spans.overlay.assessed
        alike = chosen(pipeline, work_km=spans["length_m"][choices[name]].sum() / 1000)
        choices |= {f"{work}, as long as {name}": mask for work, mask in alike.items()}

    started = pd.read_csv(folder / "utility_ignitions_2014_2021.csv").query(
        "date >= '2020' and voltage_v >= 60_000"
    )
    started["x_m"], started["y_m"] = pipeline.grid.project(started["longitude"], started["latitude"])
    nearest = nearest_spans(started, spans, 3000)
    table = scores(
        pipeline, choices, fires=fires_near_lines(pipeline, LATER)[1]["span"], started=nearest[nearest >= 0]
    )
    assert table["fires"]["clear"] >= 2 * table["network"]["clear"]
