from datetime import date

import numpy as np
import pandas as pd
import pytest

from fire_ops.errors import FireOpsError
from fire_ops.line_fires.network import Network
from fire_ops.line_fires.past import Neighbourhood, Past
from fire_ops.line_fires.voltage import factor_at, voltage_factors
from fire_ops_tests.line_fires.world import GRID, places

DAYS = [date(2019, 10, 8), date(2019, 10, 9)]
LINES = places([0, 0, 50], km=[10.0, 10.0, 20.0], circuit=["a", "b", "c"])
RECORDS = pd.DataFrame({"date": pd.to_datetime(["2019-10-08", "2019-10-08", "2020-01-01"]), "cell": 50})


def test_a_record_counts_in_the_cell_of_its_line_and_not_on_another_network():
    records = pd.DataFrame({"x_m": [5_100, 60_000, np.nan], "y_m": [97_500, 10_000, 97_500]})
    assert Network(GRID, LINES).locate(records)["cell"].to_dict() == {0: 0}


@pytest.mark.parametrize(
    ("shutoffs", "live_km_days"),
    [
        ({"circuit": []}, [40, 40]),
        ({"circuit": ["a"]}, [30, 40]),
        ({"circuit": ["a", "a", "c"]}, [30, 20]),
        ({"circuit": ["a", "c"], "hours": [12, 6]}, [35, 35]),
    ],
)
def test_shutoffs_are_no_exposure(shutoffs, live_km_days):
    network = Network(GRID, LINES, pd.DataFrame(shutoffs).assign(date=pd.Timestamp(DAYS[1])))
    sample, totals = network.sample(RECORDS, DAYS, rows=200), network.past(RECORDS, DAYS).totals
    for table in (sample, totals):
        assert table.groupby("cell")["exposure"].sum().tolist() == pytest.approx(live_km_days)
    assert sample["fire"].sum() == totals["observed"].sum() == 2


@pytest.mark.parametrize(
    ("lines", "shutoffs", "message"),
    [
        (LINES.assign(km=-1), None, "negative"),
        (LINES.assign(x_m=-1), None, "lies in the region"),
        (LINES, pd.DataFrame({"date": DAYS, "circuit": "z"}), "no circuit"),
        (LINES.drop(columns="circuit"), pd.DataFrame({"date": DAYS, "circuit": "a"}), "no circuit"),
    ],
)
def test_a_network_that_makes_no_sense_is_refused(lines, shutoffs, message):
    with pytest.raises(FireOpsError, match=message):
        Network(GRID, lines, shutoffs)


def test_an_even_network_stands_for_all_cell_days():
    assert Network.even(GRID).km_days(DAYS, rows=30)["exposure"].sum() == pytest.approx(2 * GRID.size)


def test_a_place_is_judged_by_its_other_years_and_is_ordinary_without_any():
    totals = pd.DataFrame({"year": 2018, "cell": [0, 1], "observed": [6, 0], "exposure": 10})
    columns = Past(GRID, totals).columns(
        {"cell": Neighbourhood(0, 1)}, np.array([0, 1, 2, 0]), [2019] * 3 + [2018]
    )
    assert np.exp(columns["cell"]) == pytest.approx([7 / 4, 1 / 4, 1, 1])


def test_voltage_factors_need_voltages_on_both_lines_and_records():
    lines = places([0, 1], km=100.0, voltage_kv=[12, 115])
    records = pd.DataFrame({"voltage_kv": [12] * 87 + [115] * 7})
    assert voltage_factors(lines, records) == pytest.approx({0: 1.8, 60: 0.2, 200: 1})
    assert voltage_factors(lines.drop(columns="voltage_kv"), records) == {}
    assert voltage_factors(lines, records.assign(voltage_kv=[12, np.nan] * 47)) == {}


@pytest.mark.parametrize(
    ("factors", "expected"),
    [({}, [1, 1, 1, 1]), ({60: 0.2}, [1, 0.2, 1, 1]), ({60: 0.2, 0: 1.8}, [1.8, 0.2, 1.8, 1.8])],
)
def test_an_unknown_voltage_never_lowers_the_rate(factors, expected):
    assert factor_at(np.array([12, 60, np.nan, 0]), factors).tolist() == expected


def test_a_factor_cannot_switch_risk_off():
    with pytest.raises(FireOpsError, match="above 0"):
        factor_at(np.array([400]), {200: 0})
