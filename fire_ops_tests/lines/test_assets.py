"""The user's own columns, from the file to the spans."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from fire_ops.errors import FireOpsError
from fire_ops.lines.circuits import corridor_circuits
from fire_ops.lines.spans import cut_into_spans
from fire_ops.readers.lines.assets import MAX_CHARACTERS, MAX_COLUMNS, AssetTable
from fire_ops.readers.lines.network import read_network
from fire_ops.reports.export_assets import named_apart
from fire_ops_tests.bulletin.cases import GRID, spans_of


def assets_of(*paths):
    return AssetTable(cut_into_spans(read_network(paths), 5000)["asset"].tolist())


@pytest.fixture
def drawn(tmp_path):
    def write(name="lines", **columns):
        rows = range(len(next(iter(columns.values()))))
        shapes = [shapely.LineString([(row, 40), (row, 40.01)]) for row in rows]
        ids = {"line_id": [f"{name}{row}" for row in rows]}
        gpd.GeoDataFrame(ids | columns, geometry=shapes, crs=4326).to_file(path := tmp_path / f"{name}.gpkg")
        return path

    return write


def test_a_towers_columns_go_to_the_span_that_it_starts(tmp_path):
    (path := tmp_path / "towers.csv").write_text(
        "line;tower;lon;lat;Asset;Clientes\nA;3;1,5;40,006;009;7\nA;1;1,5;40,000;007;1.200\nA;2;1,5;40,003;008;30\n"
    )
    assets = assets_of(path)
    assert assets.texts().to_dict("list") == {"Asset": ["007", "008"], "Clientes": ["1.200", "30"]}
    assert assets.weights("consequence", "clientes").tolist() == [1200, 30]


def test_blanks_and_sentinels_are_unknown_but_a_true_999_is_not(drawn):
    texts = assets_of(drawn(age=[40, -9999, 9999, None], pole=[998, 999, 1000, 1001], empty=[""] * 4)).texts()
    assert list(texts) == ["age", "pole"]
    assert texts["age"].isna().tolist() == [False, True, True, True]
    assert texts["pole"].tolist() == ["998", "999", "1000", "1001"]


def test_an_unknown_weight_never_lowers_risk(drawn, caplog):
    assets = assets_of(drawn(Customers=["0", "12.5", "", "many", "-1", "9999"]), drawn("more", customers=[3]))
    assert assets.weights("consequence", "customers").tolist() == [0, *[12.5] * 5, 3]
    assert "on 4 of 7 spans, which count as 12.5" in caplog.text
    covered = assets_of(drawn("covered", factor=[0.3, None]))
    assert covered.weights("ignition_factor", "factor", least_unknown=1).tolist() == [0.3, 1]


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("clients", "are 'customers', 'wire'"),
        ("wire", "with a number"),
        ("customers", "decimals or thousands"),
    ],
)
def test_a_column_that_cannot_weigh_is_refused(drawn, header, words):
    with pytest.raises(FireOpsError, match=words):
        assets_of(drawn(customers=["1,200"], wire=["ACSR"])).weights("consequence", header)


def test_columns_and_texts_have_limits(drawn, caplog):
    texts = assets_of(drawn(**{f"c{n}": ["x" * 2000] for n in range(MAX_COLUMNS + 1)})).texts()
    assert (texts.shape[1], len(texts["c0"][0])) == (MAX_COLUMNS, MAX_CHARACTERS)
    assert f"from 'c{MAX_COLUMNS}' on" in caplog.text


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.text("rRankfid /_", min_size=1, max_size=4), unique=True), st.booleans())
def test_no_name_replaces_another(headers, as_words):
    names = list(named_apart(pd.DataFrame(columns=headers), ["rank", "a"], as_words))
    assert len({name.casefold() for name in [*names, "rank", "a", "fid"]}) == len(headers) + 3


def test_a_file_can_state_its_circuits(drawn):
    path = drawn(circuits=[None, 3, -1])
    assert assets_of(path).circuits.tolist() == [1, 3, 1]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ([(2000, 0), (0, 0)], [3, 3]),
        ([(0, 60), (1100, 60), (1100, 900)], [3, 1]),
        ([(0, 300), (2000, 300)], [1, 1]),
        ([(500, -900), (500, 900)], [1, 1]),
    ],
)
def test_circuits_beside_a_span_count_and_others_do_not(other, expected):
    spans = spans_of([(0, 0), (1990, 0)], other).to_crs(GRID.crs)
    own = np.where(spans["line_id"] == "a", 1, 2)
    assert corridor_circuits(spans, own)[:2].tolist() == expected


def test_short_spans_that_meet_share_no_corridor():
    spans = spans_of([(0, 0), (50, 0)], [(50, 0), (100, 0)], [(25, -25), (25, 25)]).to_crs(GRID.crs)
    assert corridor_circuits(spans, np.ones(3, int)).tolist() == [1, 1, 1]
