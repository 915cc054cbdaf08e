"""The figures of docs/lines.md and docs/benchmarks.md. Run with -s to see them."""

import time
from datetime import date
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between
from fire_ops_tests.bulletin.cases import (
    EARTH,
    badges_apart,
    drawn,
    faults,
    issue,
    one_in,
    opened,
    unfolded,
    worst_per_km,
)
from fire_ops_tests.homes import fire_ops

pytestmark = pytest.mark.long
HEAT_WAVE, WINDY_DAY = date(2021, 8, 14), date(2020, 9, 25)


def test_the_ranking_catches_twice_as_many_fires_as_fwi(spain, tmp_path):
    print(fire_ops("verify", "2020-01-01", "2021-12-31", "--out", tmp_path / "scores.csv"))
    scores = pd.read_csv(tmp_path / "scores.csv", index_col="rule")
    ours, fwi = scores.loc["top 5% by chance"], scores.loc["top 5% by FWI"]
    assert [ours["span_day_share"], fwi["span_day_share"]] == pytest.approx([0.05, 0.05], abs=0.001)
    assert ours["caught"] >= max(2 * fwi["caught"], 1)


def test_spans_add_up_to_the_lines(spain):
    lines = gpd.read_file(spain.lines.paths()[0]).set_index("l_id")
    # A chord that is straight in degrees is a little longer than the geodesic between its ends.
    expected_m = lines.geometry.map(EARTH.geometry_length)
    lengths_m = Pipeline(spain).line_spans.spans.groupby("line_id")["length_m"].sum()
    np.testing.assert_allclose(lengths_m[expected_m.index], expected_m, rtol=1e-4)


@pytest.mark.parametrize("day", [HEAT_WAVE, WINDY_DAY])
def test_the_bulletin_names_the_worst_span(spain, day):
    path, situation = issue(spain, day, replay=True)
    assert faults(situation) == {}
    worst = worst_per_km(Pipeline(spain).line_risk.read(day))
    assert Path(path).stat().st_size < 10e6
    with opened(path) as page:
        assert badges_apart(page) >= 10
        print(page.inner_text("#headline"), card := unfolded(page, "worst").inner_text("#card-reach"))
        assert one_in(card) == pytest.approx(worst["per_km"], rel=0.05)
        assert "The day before: 1 in" in card
        assert page.locator("#card-reach li").count() == 3
        page.click("#card-reach button")
        assert f"Worst span: {worst['span_id']}" in drawn(page).inner_text("#detail")


def costs(spain, folder, copies):
    """Time a network of shifted copies of Spain's, in a store that links to the published risk."""
    lines = gpd.read_file(spain.lines.paths()[0])
    shifted = [
        lines.assign(l_id=lines["l_id"] + f"-{copy}", geometry=lines.translate(0.03 * copy, -0.03 * copy))
        for copy in range(copies)
    ]
    (root := folder / spain.name).mkdir(parents=True)
    pd.concat(shifted).to_file(path := folder / "lines.gpkg")
    for product in Path(Pipeline(spain).store.root).iterdir():
        if product.name not in ("line_spans", "line_risk", "bulletin"):
            (root / product.name).symlink_to(product)
    region = spain.model_copy(
        update={"store": str(folder), "lines": spain.lines.model_copy(update={"files": (path,)})}
    )
    pipeline, found = Pipeline(region, HEAT_WAVE), {}
    for name, step in {
        "spans": pipeline.line_spans.update,
        "year of risk": lambda: pipeline.line_risk.update(between(date(2021, 1, 1), date(2021, 12, 31))),
        "bulletin": lambda: issue(region, HEAT_WAVE, replay=True),
    }.items():
        started = time.process_time()
        step()
        found[f"{name}, CPU s"] = time.process_time() - started
    with opened(page_path := root / "bulletin" / "latest.html") as page:
        found["opening, s"] = page.evaluate("performance.now()") / 1000
    return pd.Series(
        found
        | {"MB": page_path.stat().st_size / 1e6, "km": pipeline.line_spans.spans["length_m"].sum() / 1000}
    )


@pytest.mark.study
def test_ten_times_the_network_still_gives_a_small_page(spain, tmp_path):
    """The times are printed for the manual, and not judged: they depend on the machine."""
    issue(spain, HEAT_WAVE, replay=True)  # so that imports are not timed
    table = pd.DataFrame({copies: costs(spain, tmp_path / str(copies), copies) for copies in (1, 10)})
    print(table.round(1))
    assert table.filter(like="MB", axis=0).max(axis=None) < 10
