import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from fire_ops.lines.ranking import KM_COLUMNS, rank_lines
from fire_ops.lines.risk import WindRule, fire_weather_class, span_risk
from fire_ops.lines.spans import Overlay
from fire_ops.lines.wind import wind_percentile, wind_quantiles
from fire_ops.products.spans import DEFAULTS
from fire_ops.schema.classes import HIGH, LOW, MODERATE, NOT_ASSESSED, UNKNOWN
from fire_ops_tests.bulletin.cases import GRID, spans_of

PAPER = WindRule(3, 3.4, 8.0)


def assess(spans, probability=0.01, danger_class=3, wind_max_ms=5.0):
    given = {"probability": probability, "danger_class": danger_class, "wind_max_ms": wind_max_ms}
    cells = {name: np.broadcast_to(values, GRID.size) for name, values in given.items()}
    return spans.assign(
        **DEFAULTS, **span_risk(Overlay.of(spans, GRID, 2000), cells | {"line_class": PAPER(cells)})
    )


@pytest.mark.parametrize(
    ("points", "length_m"),
    [
        ([(10, 0), (11, 0)], 6_378_137 * np.pi / 180),  # a degree of the equator
        ([(0, 0), (0, 1)], 110_574.389),  # the meridian's first degree, from tables of WGS84
        ([(100, 60), (101, 60)], 55_800.002),  # a degree of the 60th parallel
    ],
)
def test_lengths_are_those_on_the_ellipsoid(points, length_m):
    spans = spans_of(points, crs=4326)
    assert len(spans) == np.ceil(length_m / 1000)
    assert spans["length_m"].tolist() == pytest.approx([length_m / len(spans)] * len(spans), abs=0.001)


def test_towers_end_spans_however_long():
    spans = spans_of([(0, 0), (300, 400), (300, 400), (300, 2400)], towers=("N1", "N2", "N2A", "N3"))
    assert spans[["from_tower", "to_tower"]].to_numpy().tolist() == [["N1", "N2"], ["N2A", "N3"]]
    assert spans["span_id"].tolist() == ["a/1", "a/2"]
    assert spans["length_m"].tolist() == pytest.approx([500, 2000], abs=0.01)


def test_the_gap_between_parts_is_no_span():
    spans = spans_of(shapely.MultiLineString([[(0, 0), (1500, 0)], [(9000, 0), (9400, 0)]]))
    assert spans["length_m"].tolist() == pytest.approx([750, 750, 400], abs=0.01)
    assert spans["start_m"].tolist() == pytest.approx([0, 750, 1500], abs=0.01)


@given(
    st.lists(st.tuples(*[st.integers(-20_000, 20_000)] * 2), min_size=2, max_size=6, unique=True),
    st.integers(200, 5000),
)
def test_spans_add_up_to_their_line_and_join(points, max_span_m):
    spans = spans_of(points, max_span_m=max_span_m)
    assert spans["length_m"].sum() == pytest.approx(shapely.LineString(points).length, rel=1e-4)
    assert spans["length_m"].max() <= max_span_m + 1e-6
    assert spans.to_crs(GRID.crs).length.tolist() == pytest.approx(spans["length_m"].tolist(), rel=1e-3)
    shapes = spans.geometry.to_numpy()
    assert shapely.equals(shapely.get_point(shapes[:-1], -1), shapely.get_point(shapes[1:], 0)).all()


@pytest.mark.parametrize(
    ("danger_class", "wind_ms", "expected"),
    [
        *[(3, 8.0, HIGH), (1, 30, HIGH), (3, 7.99, MODERATE), (3, 3.4, MODERATE), (1, 3.39, LOW)],
        *[(4, 30, LOW), (UNKNOWN, 0, UNKNOWN), (5, np.nan, UNKNOWN)],
    ],
)
def test_the_papers_wind_rule(danger_class, wind_ms, expected):
    assert PAPER({"danger_class": np.array([danger_class]), "wind_max_ms": np.float32([wind_ms])}) == expected


def test_a_locally_rare_wind_can_count_as_high():
    cells = {"danger_class": [3, 3, 4], "wind_max_ms": [6, 6, 6], "wind_percentile": [99, 98, 99]}
    cells = {name: np.array(values) for name, values in cells.items()}
    assert PAPER._replace(high_percentile=99)(cells).tolist() == [HIGH, MODERATE, LOW]


def test_the_same_wind_ranks_by_its_own_place():
    calm = np.linspace(0, 10, 1001)
    quantiles = wind_quantiles(np.column_stack([calm, 2 * calm, calm, calm * np.nan]))
    percentiles = wind_percentile(np.array([9.955, 9.955, 50, 3]), quantiles)
    np.testing.assert_allclose(percentiles, [99.5, 49, 100, np.nan])


def test_fire_weather_classes_are_those_of_effis():
    fwi = np.float32([11.1, 11.2, 21.3, 38, 50, 70, np.nan])
    assert fire_weather_class(fwi).tolist() == [6, 5, 4, 3, 2, 1, UNKNOWN]


def test_a_corridor_takes_each_cell_by_its_area():
    # 900 m by 2 km: a third lies in cell 3 and two thirds in cell 4, each of 25 km².
    (span,) = assess(
        spans_of([(4700, 2500), (5600, 2500)]), [0, 0, 0, 0.1, 0.2, 0], [5, 5, 5, 4, 2, 5], [0, 0, 0, 9, 4, 0]
    ).itertuples()
    assert span.corridor_probability == pytest.approx(1 - 0.9 ** (0.6 / 25) * 0.8 ** (1.2 / 25), rel=1e-4)
    # The strong wind and the high danger are in different cells, so neither is High.
    assert (span.line_class, span.danger_class, span.wind_max_ms) == (MODERATE, 2, 9)


def test_what_leaves_the_region_is_not_assessed():
    spans = assess(spans_of([(12_500, 2500), (18_499, 2500)], [(50_000, 0), (50_900, 0)]))
    assert spans["line_class"].tolist() == [MODERATE] * 3 + [NOT_ASSESSED] * 4
    assert spans["corridor_probability"].isna().tolist() == [False] * 3 + [True] * 4
    leaving, outside = rank_lines(spans).itertuples()
    assert (leaving.moderate_km, leaving.not_assessed_km) == pytest.approx((3, 3), abs=0.01)
    assert leaving.probability_per_km == pytest.approx(1 - 0.99 ** (2 / 25), rel=1e-3)
    assert leaving.line_probability == pytest.approx(1 - 0.99 ** (6 / 25), rel=1e-3)
    assert outside.line_class == NOT_ASSESSED
    assert np.isnan([outside.peak_probability, outside.probability_per_km, outside.line_probability]).all()


@pytest.mark.parametrize(("beside", "wind_ms", "expected"), [(5, 1, (UNKNOWN, UNKNOWN)), (1, 9, (HIGH, 1))])
def test_only_the_worst_class_outranks_unknown(beside, wind_ms, expected):
    spans = assess(
        spans_of([(4700, 2500), (7600, 2500)]),
        [0, 0, 0, np.nan, 0.01, 0],
        [5, 5, 5, UNKNOWN, beside, 5],
        wind_ms,
    )
    assert (spans["line_class"][0], spans["danger_class"][0]) == expected
    (line,) = rank_lines(spans).itertuples()
    assert line.line_class == expected[0]
    assert line.partly_known
    assert np.isnan([line.peak_probability, line.probability_per_km, line.line_probability]).all()
    assert pd.isna(line.rank)


def test_lines_rank_by_risk_times_consequence_and_a_gap_never_reads_as_safer():
    spans = assess(spans_of(*([(100, y_m), (2000, y_m)] for y_m in (1000, 2000, 3000, 4000)))).assign(
        line_risk_per_km=[1, 4, 2, 1, np.nan, 3, np.nan, np.nan], consequence=[1, 1, 1, 5, 1, 1, 1, 1]
    )
    lines = rank_lines(spans).sort_values("risk_order")
    assert lines["riskiest_span_id"].fillna("").tolist() == ["b/2", "a/2", "c/2", ""]
    assert lines["weighted_risk"].fillna(0).tolist() == [5, 4, 3, 0]
    assert lines["risk_rank"].fillna(0).tolist() == [1, 2, 0, 0]
    assert lines["risk_partly_known"].tolist() == [False, False, True, True]


def test_an_unknown_line_has_no_rank_and_no_worst_span():
    spans = assess(
        spans_of([(100, 2500), (3000, 2500)], [(100, 7500), (3000, 7500)]), [0.01, 0, 0, np.nan, 0, 0]
    )
    known, unknown = rank_lines(spans).itertuples()
    assert (known.line_id, known.rank, known.partly_known) == ("b", 1, False)
    assert pd.isna([unknown.rank, unknown.worst_span_id, unknown.peak_per_km]).all()


def test_a_tiny_bent_span_is_no_riskier_per_km_than_its_cell():
    bent, straight = [(2500, 2500), (2510, 2500), (2510, 2510)], [(2000, 2000), (3000, 2000)]
    per_km = rank_lines(assess(spans_of(bent, straight)))["peak_per_km"]
    assert per_km.max() / per_km.min() < 1.11


@given(st.integers(50, 3000), st.integers(50, 3000))
def test_rank_does_not_depend_on_the_length_of_spans(riskier_span_m, safer_span_m):
    riskier = spans_of([(500, 2500), (3500, 2500)], max_span_m=riskier_span_m)
    safer = spans_of([(500, 7500), (3500, 7500)], max_span_m=safer_span_m).assign(line_id="safer")
    lines = rank_lines(assess(pd.concat([safer, riskier], ignore_index=True), [0.01, 0, 0, 0.011, 0, 0]))
    assert lines["line_id"].tolist() == ["a", "safer"]
    assert lines["peak_per_km"].tolist() == pytest.approx(1 - np.array([0.989, 0.99]) ** (2 / 25), rel=1e-3)


def test_lines_rank_by_their_worst_span_and_not_by_length():
    long, short = [(100, 7500), (14_099, 7500)], [(11_000, 2500), (11_999, 2500)]
    lines = rank_lines(assess(spans_of(long, short), [0.01, 0.02, 0.01, 0, 0, 0.03]))
    assert lines["line_id"].tolist() == ["b", "a"]
    assert lines["worst_span_id"].tolist()[0] == "b/1"
    assert lines["line_probability"].is_monotonic_increasing
    np.testing.assert_allclose(lines[list(KM_COLUMNS.values())].sum(axis=1), [0.999, 13.999], atol=1e-3)


@pytest.mark.parametrize(
    ("west_m", "beside", "expected"), [(100, 5, UNKNOWN), (100, 2, UNKNOWN), (100, 1, 1), (4900, 5, 5)]
)
def test_a_line_is_unknown_once_a_tenth_of_it_is(west_m, beside, expected):
    # It ends far outside the region, which counts neither way.
    spans = spans_of([(west_m, 2500), (40_000, 2500)], max_span_m=500)
    (line,) = rank_lines(assess(spans, danger_class=[5, 5, 5, UNKNOWN, beside, 5])).itertuples()
    assert line.danger_class == expected
