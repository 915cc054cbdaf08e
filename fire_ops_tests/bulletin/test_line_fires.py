"""What the duty officer and the grid's staff see of the learned risk, and of their own columns."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fire_ops.bulletin import archive, page_data, summary
from fire_ops.bulletin.cards import cards
from fire_ops.bulletin.credits import attribution
from fire_ops.bulletin.gathering import gather
from fire_ops.bulletin.messages import say
from fire_ops.bulletin.news import alerts_of
from fire_ops.bulletin.phrases import in_brief
from fire_ops.config.services import Downloads
from fire_ops.config.sources import EcmwfService, Era5Service
from fire_ops.lines.risk import LEARNED
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.classes import HIGH, LINE, UNKNOWN
from fire_ops_tests.bulletin.cases import (
    NAMES,
    READERS,
    alarms,
    cells,
    drawn,
    faults,
    issue,
    opened,
    unfolded,
)
from fire_ops_tests.homes import TODAY, edit_region, fire_ops


@pytest.fixture
def with_assets(issued):
    """Two circuits on one route, with awkward columns. The second has the most customers by far."""
    lines = gpd.read_file(path := issued.lines.paths()[0]).iloc[[0, 0, 1]].reset_index(drop=True)
    own = {
        "id": ["a", "b", "c"],
        "Asset no./ID": ["007", "008", "009"],
        "customers": [1, 5000, 2],
        "note": NAMES[:3],
        **dict.fromkeys(("LINE_CLASS", "rank", "time", "self", "fid"), "theirs"),
    }
    lines[["name", "geometry"]].join(pd.DataFrame(own)).to_file(path)
    region = edit_region('files = "lines.geojson"', 'files = "lines.geojson"\nconsequence = "Customers"')
    (pipeline := Pipeline(region)).line_spans.update()
    pipeline.line_risk.update([TODAY])
    return region


def test_an_alert_gives_the_users_columns_without_a_gis_files_bookkeeping():
    clutter = {"OBJECTID": "7", "length_m": "79765.5180575037", "Shape_Leng": "0.7", "type": "line"}
    own = {
        "asset": "007",
        "pole": "12.3456789",
        "sag_m": "4.199999809265137",
        "length of cut": "3",
        "gap": None,
    }
    assert in_brief(pd.Series(clutter | own)) == "asset: 007; pole: 12.3456789; sag_m: 4.2; length of cut: 3"


def test_the_card_and_the_table_lead_with_the_riskiest_span(with_assets):
    path, situation = issue(with_assets, TODAY)
    spans = situation.today.spans
    worst = spans.loc[spans.query("line_id == 'b'")["line_risk_per_km"].idxmax()]
    with opened(path) as page:
        card = unfolded(page, "worst", "all-lines").inner_text("#card-ignition")
        for words in (f"km {worst['start_m'] / 1000:.1f}–", "2 circuits", "Asset no./ID: 008", "×5,000"):
            assert words in card
        rate = float(card.split("Ignitions there: ")[1].split()[0])
        assert rate == pytest.approx(1000 * worst["line_ignition_per_km"], rel=0.05)
        percent = float(card.split("reaches 1 ha, its chance of 100 ha: ")[1].split("%")[0])
        assert percent == pytest.approx(100 * worst["large_fire_chance"], rel=0.05)
        assert card.count("built-in") == 2
        assert "risk\xa0×" in card
        assert "Low is not safe" in page.inner_text("#classes")

        page.click("#lines .tabulator-col[tabulator-field=risk]")
        scores = [float(text.split()[0].replace(",", "")) for text in cells(page, "risk")]
        assert scores == sorted(scores, reverse=True)
        assert scores[0] == pytest.approx(5e9 * worst["line_risk_per_km"], rel=0.05)
        page.locator("#lines .tabulator-row").first.click()
        detail = page.inner_text("#detail")
        assert f"pan {worst['span_id']}\n" in detail.replace("span:", "span")
        assert f"Wind rule\n{LINE[worst['wind_rule_class']].name}" in detail
        page.select_option("#background", "wind_rule")
        assert "Wind rule" in page.inner_text("#legend")

        page.select_option("#only", "only_circuits")
        assert len(cells(drawn(page), "name")) == 2
        page.fill("#search", "007")
        assert len(cells(drawn(page), "name")) == 1
        page.locator("#lines .tabulator-row").click()
        assert f"note\n{NAMES[0]}" in page.inner_text("#assets")
        assert page.locator("img[src=x]").count() == 0
    spans["line_class"] = HIGH
    (alert,) = (alert for alert in alerts_of(situation, {}) if alert.topic == "high")
    assert "2 circuits in the corridor. [Asset no./ID: 008; customers: 5000;" in alert.news[0].text("en")


def test_every_export_has_the_users_columns_and_keeps_ours(with_assets, tmp_path):
    for suffix in (*READERS, "nc"):
        fire_ops("export", "lines", TODAY, TODAY, path := tmp_path / f"spans.{suffix}")
        if suffix == "nc":
            table = xr.load_dataset(path).isel(time=0).to_dataframe()
            table = table.rename(columns={"Asset_no__ID": "Asset no./ID"})
        else:
            table = READERS[suffix](path)
        first = table.drop_duplicates("line_id")
        assert first["consequence"].tolist() == [1, 5000, 2]
        assert first["corridor_circuits"].tolist()[:2] == [2, 2]
        assert first["note"].tolist() == [NAMES[0], "'" * (suffix == "csv") + NAMES[1], NAMES[2]]
        assert set(first["ignition_model"]) == {"built-in"}
        assert set(first["asset_LINE_CLASS"]) == {"theirs"} != set(first["line_class"])
        assert suffix in ("csv", "xlsx") or first["Asset no./ID"].tolist() == ["007", "008", "009"]
    lines = pd.read_excel(tmp_path / "spans.xlsx", "Lines", dtype=object, engine="calamine").set_index(
        "risk_rank"
    )
    assert lines.loc[1, ["line_id", "Asset no./ID", "asset_rank"]].tolist() == ["b", "008", "theirs"]


@pytest.mark.long
def test_a_partly_known_risk_never_reads_as_safer_and_columns_keep_to_their_room(issued, monkeypatch):
    situation = gather(pipeline := Pipeline(issued, TODAY), TODAY)
    top, spans = situation.today.riskiest_lines["line_id"].iloc[0], situation.today.spans.copy()
    own = spans["line_risk_per_km"].where(spans["line_id"] == top)
    spans.loc[own > own.min(), ["line_class", "line_risk_per_km"]] = UNKNOWN, np.nan
    situation.days[0] = replace(situation.today, spans=spans)
    situation.assets = pd.DataFrame({"essay": spans["span_id"] * 20, "wire": "ACSR"})
    monkeypatch.setattr(page_data, "ASSET_BYTES", 2000)
    with opened(archive.issue(pipeline.store, situation)) as page:
        assert "The risk is unknown along" in alarms(page)
        assert "Unknown, and possibly worse" in unfolded(page, "worst", "all-lines").inner_text(
            "#card-ignition"
        )
        page.select_option("#only", "only_unknown")
        (risk,) = cells(drawn(page), "risk")
        assert risk.startswith("at least")
        assert "#" not in risk
        assert page.inner_text("#left-out").endswith(": essay.")
        page.locator("#lines .tabulator-row").click()
        assert page.inner_text("#assets") == "wire\nACSR"


@pytest.mark.long
def test_a_day_without_the_learned_risk_speaks_of_the_wind_rule(issued):
    situation = gather(pipeline := Pipeline(issued, TODAY), TODAY)
    for number, risk in enumerate(situation.days):
        spans = risk.spans.assign(line_class=risk.spans["wind_rule_class"], **dict.fromkeys(LEARNED, np.nan))
        provenance = pipeline.fire_risk.require([TODAY])[TODAY].provenance | {"line_class_by": "wind rule"}
        situation.days[number] = replace(risk, spans=spans, provenance=provenance, risk_drivers={})
    assert "unknown_lines" not in faults(situation)
    assert cards(situation)[1].lead.text("en").startswith("High along")
    assert "change.basis" in [change.key for change in summary.changes(situation)]
    with opened(archive.issue(pipeline.store, situation)) as page:
        assert "those of the wind rule" in page.inner_text("#classes")
        assert "isk score" not in unfolded(page, "worst", "all-lines", "about").inner_text("main")


def test_only_the_sources_in_use_are_credited(shared):
    def credited(**changes):
        return " ".join(say(line, "en") for line in attribution(shared.model_copy(update=changes), 2025))

    assert credited() == ""
    assert credited(simulated=False) == "Active fires: NASA FIRMS (earthdata.nasa.gov/firms)."
    live = credited(
        simulated=False,
        weather=Era5Service(source="era5"),
        forecast=EcmwfService(source="ecmwf"),
        downloads=Downloads(layers=("elevation", "lines")),
        bulletin=shared.bulletin.model_copy(update={"attribution": "Our survey."}),
    )
    assert all(name in live for name in ("ERA5", "ECMWF open", "DEM", "OpenStreetMap", "Our survey."))
    assert not any(name in live for name in ("CEMS", "WorldCover"))
