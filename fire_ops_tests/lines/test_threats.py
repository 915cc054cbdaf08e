from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer

from fire_ops.lines import threats
from fire_ops.lines.threats import AT_THE_LINE, LIKELY, NEAR, THREATENED, exposed_spans, unknown_chances
from fire_ops.spread.incidents import track
from fire_ops_tests.bulletin.cases import GRID, spans_of

AT = datetime(2021, 8, 14, 12, tzinfo=UTC)
NORTHWARD = spans_of([(7000, 1), (7000, 9999)]).to_crs(GRID.crs)


def fires_of(*rows):
    """Track rows of east and north in metres, and of the hours since each was seen."""
    x_m, y_m, hours = np.reshape(rows, (-1, 3)).T.tolist()
    longitude, latitude = Transformer.from_crs(GRID.crs, 4326, always_xy=True).transform(x_m, y_m)
    times = pd.to_datetime([AT.replace(tzinfo=None) - timedelta(hours=each) for each in hours])
    table = pd.DataFrame({"longitude": longitude, "latitude": latitude, "time_utc": times})
    return track(table.assign(satellite="Aqua", frp_mw=10), GRID, AT)


def nearest(*rows):
    return exposed_spans(fires_of(*rows), NORTHWARD, unknown_chances, 3000).sort_values("distance_m").iloc[0]


@pytest.mark.parametrize(
    ("rows", "distance_m", "closer_m", "trend"),
    [
        ([(5000, 2500, 1)], 2000, np.nan, "new"),
        ([(3000, 2500, 6), (5000, 2500, 1)], 2000, 2000, "closing"),
        ([(4800, 2500, 6), (5000, 2500, 1)], 2000, 200, "steady"),
        ([(5000, 2500, 6), (3000, 2500, 1)], 2000, 0, "steady"),
        ([(5000, 2500, 60), (3000, 2500, 1)], 4000, 0, "steady"),  # that front went out over two days ago
    ],
)
def test_the_trend_compares_the_last_pass_with_those_before(rows, distance_m, closer_m, trend):
    span = nearest(*rows)
    np.testing.assert_allclose([span["distance_m"], span["closer_m"]], [distance_m, closer_m], atol=0.1)
    assert (span["span"], span["trend"]) == (2, trend)


@given(st.lists(st.tuples(st.integers(-9000, 23_000), st.integers(-5000, 15_000), st.just(1)), max_size=12))
def test_every_incident_within_the_distance_is_paired_at_its_true_distance(rows):
    fires = fires_of(*rows)
    found = exposed_spans(fires, NORTHWARD, unknown_chances, 3000).set_index(["incident", "span"])
    for incident, own in fires.detections.groupby("incident"):
        for span, true_m in NORTHWARD.distance(shapely.multipoints(own[["x_m", "y_m"]])).items():
            if true_m < 3000 or (incident, span) in found.index:
                assert found["distance_m"][incident, span] == pytest.approx(true_m, abs=threats.STEP_M / 2)
    assert found["is_main"].sum() == (len(NORTHWARD) if rows else 0)


def test_the_chance_alerts_beyond_the_distance_and_the_distance_whatever_the_chance():
    rows = [
        (8000, 0.04, True, NEAR),
        (8000, 0.05, True, THREATENED),
        (8000, 0.30, True, LIKELY),
        (8000, np.nan, True, NEAR),
        (2900, 0.0, True, THREATENED),
        (2900, np.nan, True, THREATENED),
        (2900, 0.9, False, THREATENED),  # the chance comes from another fire
        (400, np.nan, True, AT_THE_LINE),
    ]
    table = pd.DataFrame(rows, columns=["distance_m", "reach_chance", "is_main", "expected"])
    assert threats.severity(table, 0.05, 3000).tolist() == table["expected"].tolist()


def test_a_line_has_its_nearest_span_and_its_worst_chance_and_the_most_important_leads():
    columns = ["line_id", "span", "distance_m", "reach_chance", "severity", "voltage_kv", "consequence"]
    rows = [
        ("low", 0, 1500, 0.2, THREATENED, 66, 1),
        ("high", 1, 2500, 0.1, THREATENED, 400, 1),
        ("high", 2, 2000, 0.06, THREATENED, 400, 1),
        ("high", 3, 9000, 0.0, NEAR, 400, 1),
        ("hospital", 4, 2900, 0.05, THREATENED, 20, 10),
        ("burning", 5, 100, 1.0, AT_THE_LINE, 20, 1),
    ]
    table = pd.DataFrame(rows, columns=columns).assign(incident="one", length_m=1000, unseen_h=1)
    lines = threats.by_line(table := table.assign(threatened=table["severity"] > NEAR))
    assert lines["line_id"].tolist() == ["burning", "hospital", "high", "low"]
    assert lines[["span", "reach_chance", "threatened_km"]].iloc[2].tolist() == [2, 0.1, 2]
    assert threats.by_importance(table)["span"].tolist() == [5, 4, 2, 1, 3, 0]
    table.loc[5, ["incident", "unseen_h"]] = "yesterday's", 30
    assert threats.by_line(table)["line_id"].tolist() == ["hospital", "high", "low", "burning"]
