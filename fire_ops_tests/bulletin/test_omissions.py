"""Lines and fires that could drop out of a bulletin without a word."""

import geopandas as gpd
import pandas as pd

from fire_ops.bulletin import summary
from fire_ops.bulletin.faults import faults_of
from fire_ops.bulletin.gathering import gather
from fire_ops.lines.fires import believed
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import DAY
from fire_ops_tests.bulletin.cases import GRID
from fire_ops_tests.homes import TODAY, on_morning


def test_lines_that_vanish_are_a_grave_fault_for_a_week_or_until_they_are_back(issued):
    lines = gpd.read_file(path := issued.lines.paths()[0])

    def spans_of(network):
        network.to_file(path)
        (spans := Pipeline(issued).line_spans).update()
        return spans

    assert spans_of(lines.assign(name="New", id=lines.index)).vanished(TODAY).empty
    spans_of(lines[:-1])
    spans = spans_of(lines[:-1].assign(name="Newer"))
    (fault,) = (f for f in faults_of(gather(Pipeline(issued, TODAY), TODAY)) if f.cause == "vanished_lines")
    assert fault.grave
    assert "km of 1 line are gone" in fault.message.text("en")
    assert [spans.vanished(TODAY + days * DAY).empty for days in (6, 7)] == [False, True]
    assert spans_of(lines).vanished(TODAY).empty


def test_an_unsure_detection_counts_if_it_is_strong_or_not_alone():
    fires = pd.DataFrame(
        {
            "longitude": [0, 0.004, 1, 2, 3, 4],
            "latitude": 40.0,
            "confidence_pct": [15, 15, 15, 15, 55, None],
            "frp_mw": [2, 2, 25, 2, 2, None],
        }
    )
    assert believed(fires, GRID, 30).tolist() == [True, True, True, False, True, True]
    assert believed(fires[:0], GRID, 30).tolist() == []


def test_a_missed_night_loses_no_fire_and_an_unsure_one_is_counted(issued):
    fires = pd.read_csv(path := issued.lines.paths()[0].with_name(f"modis_{TODAY.year}.csv"), dtype=str)
    planted = fires.tail(1).assign(acq_date=str(TODAY), acq_time="1430")
    north = float(planted["latitude"].item()) + 0.04
    pd.concat([fires, planted, planted.assign(latitude=north, confidence=5, frp=1)]).to_csv(path, index=False)
    with on_morning(day := TODAY + 2 * DAY):
        situation = gather(Pipeline(issued, day), day)
    assert situation.fires_since == TODAY
    assert "sea" in set(situation.burning.lines["line_id"])
    assert any(fact.text("en").endswith("not counted as fires: 1.") for fact in summary.fire_notes(situation))
