import json
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from urllib.parse import parse_qs

import geopandas as gpd
import jsonschema
import pandas as pd
import pyogrio
import pytest

import fire_ops as package
from fire_ops.bulletin import alerts, fire_phrases, latest, latest_files, phrases
from fire_ops.bulletin.faults import fire_faults
from fire_ops.bulletin.latest_schema import Span
from fire_ops.bulletin.messages import say
from fire_ops.bulletin.night import Night
from fire_ops.bulletin.outbox import deliver
from fire_ops.bulletin.positions import coordinates
from fire_ops.products.catalog import Pipeline
from fire_ops.products.reported_fires import ReportedFires
from fire_ops.products.threats import burning_at
from fire_ops.schema.days import DAY
from fire_ops.watch.rounds import run_round
from fire_ops_tests.bulletin.cases import issue, opened
from fire_ops_tests.homes import TODAY, fire_ops, on_morning
from fire_ops_tests.standins.server import Reply


def path(region, suffix):
    return Path(Pipeline(region).store.root, "bulletin", f"latest.{suffix}")


def valid(region, document, part=None):
    schema = json.loads(path(region, "schema.json").read_text())
    jsonschema.validate(document, {"$defs": schema["$defs"], "$ref": f"#/$defs/{part}"} if part else schema)
    return document


def read(region):
    return valid(region, json.loads(path(region, "json").read_text("utf-8")))


def columns(region):
    file = path(region, "gpkg")
    infos = {name: pyogrio.read_info(file, name) for name, _ in pyogrio.list_layers(file)}
    return {name: list(zip(info["fields"], info["ogr_types"], strict=True)) for name, info in infos.items()}


def report_fire_on_a_quiet_span(region):
    spans = gpd.read_file(path(region, "gpkg"), layer="spans")
    quiet = spans[
        spans["place_id"].isna() & (spans["line_id"] != "sea") & (spans["line_class"] != "High")
    ].iloc[0]
    ReportedFires(Pipeline(region).context).add(
        quiet.longitude, quiet.latitude, datetime.now(region.timezone), ""
    )
    return quiet.span_id


def assert_same(items, table, names):
    """Hold a list of the JSON against a table's rows, where null is empty."""
    assert len(items) == len(table) > 0
    for name in names:
        exported = [None if pd.isna(value) else value for value in table[name]]
        assert exported == [pytest.approx(item[name]) for item in items], name


@pytest.mark.long
def test_the_page_the_json_the_exports_and_the_alerts_agree(issued, inbox, tmp_path):
    Night(issued, TODAY, replay=False).issue_bulletin()
    document, letters = read(issued), {each["data"]["topic"]: each for each in inbox.messages}
    today, fire = document["days"][0], document["incidents"][0]
    places, spans = (
        [each for each in document[name] if each["date"] == str(TODAY)] for name in ("places", "spans")
    )
    assert {"fire", "patrol", "high"} <= letters.keys()

    report_fire_on_a_quiet_span(issued)  # what comes later is no part of what was issued
    for what in ("lines", "patrols"):
        fire_ops("export", what, TODAY, TODAY, tmp_path / f"{what}.geojson", "--issued", TODAY)
    lines, patrols = (
        pd.DataFrame(
            each["properties"] for each in json.loads((tmp_path / name).read_text("utf-8"))["features"]
        )
        for name in ("lines.geojson", "patrols.geojson")
    )
    listed = lines.set_index("span_id", drop=False).loc[[span["span_id"] for span in spans]]
    assert_same(spans, listed, Span.model_fields.keys() - {"place_id"})
    assert lines["threatened"].sum() == listed["threatened"].sum() > 0
    figures = ("length_km", "chance_per_km", "reach_chance", "danger_class", "line_class", "fwi", "why")
    joined = [place | {"why": "; ".join(place["why"])} for place in places]
    assert_same(joined, patrols, ("place_id", "rank", "where", "longitude", "latitude", *figures))
    for name, column, level in (
        ("high_km", "line_class", "High"),
        ("danger_i_km", "danger_class", "I Extremely high"),
    ):
        assert today[name] == pytest.approx(lines["length_m"][lines[column] == level].sum() / 1000)
    layer = gpd.read_file(path(issued, "gpkg"), layer="spans").astype({"threatened": bool})
    assert_same(
        lines.astype(object).where(lines.notna(), None).to_dict("records"),
        layer,
        Span.model_fields.keys() - {"place_id"},
    )

    with opened(path(issued, "html")) as page:

        def words(selector):
            return " ".join(page.locator(f"{selector} [lang=en], {selector} .position").all_text_contents())

        assert words("#headline") == document["bulletin"]["headline"]
        assert f"High along {phrases.kilometres(today['high_km'])} km" in words("#headline")
        assert words("#answer-patrols .lead") == today["summary"]
        assert page.locator("#patrols .place").count() == len(places)
        for place in places:
            shown = words(f'#patrols .place[data-id="{place["place_id"]}"][data-rank="{place["rank"]}"]')
            length = f"{phrases.kilometres(place['length_km'])} km of"
            assert all(part in shown for part in (place["where"], coordinates(place), length, *place["why"]))
        shown, threat = words(f'#fires .incident[data-id="{fire["incident_id"]}"]'), fire["threats"][0]
        facts = (fire["name"], fire["text"], f"{threat['distance_m'] / 1000:.1f} km", coordinates(threat))
        assert all(part in shown and part in letters["fire"]["message"] for part in facts)
        chance = say(fire_phrases.chance(threat), "en")
        assert all(chance in text for text in (shown, threat["text"], letters["fire"]["message"]))

    for letter in letters.values():
        data = valid(issued, letter["data"], "Webhook")
        assert all(data[name] == document[name] for name in ("bulletin", "fires", "days", "warnings"))
        assert all(item in document[name] for name in ("incidents", "places", "spans") for item in data[name])
    assert fire in letters["fire"]["data"]["incidents"]
    assert {span["line_class"] for span in letters["high"]["data"]["spans"]} >= {"High"}
    place = next(each for each in letters["patrol"]["data"]["places"] if each["reason"] != "threatened")
    told = f"no. {place['rank']}: {place['where']} ({coordinates(place)}). {phrases.kilometres(place['length_km'])} km"
    assert told in letters["patrol"]["message"]


def test_a_round_renews_the_fires_and_keeps_the_nights_figures(issued, inbox):
    night, layers, store = read(issued), columns(issued), Pipeline(issued).store
    span_id = report_fire_on_a_quiet_span(issued)
    assert not latest_files.confirm(store, datetime.now(issued.timezone), None)  # a night wrote last
    inbox.fail("POST", "503")
    assert "did not reach" in str(run_round(issued).undelivered)
    round_ = read(issued)
    assert all(round_[name] == night[name] for name in ("bulletin", "days", "places", "warnings"))
    assert {fire["incident_id"] for fire in night["incidents"]} < {
        fire["incident_id"] for fire in round_["incidents"]
    }
    [marked] = [span for span in round_["spans"] if (span["span_id"], span["date"]) == (span_id, str(TODAY))]
    assert marked["threatened"]
    assert marked["corridor_probability"] > 0
    figures = [
        {(span["span_id"], span["date"], span["fwi"]) for span in each["spans"]} for each in (night, round_)
    ]
    assert figures[0] < figures[1]
    assert columns(issued) == layers
    assert gpd.read_file(path(issued, "gpkg"), layer="spans", where=f"span_id = '{span_id}'")[
        "threatened"
    ].all()

    inbox.mend()
    assert run_round(issued).burning is None
    quiet = read(issued)
    assert quiet["fires"]["checked_at"] > round_["fires"]["checked_at"]
    assert quiet | {"fires": None} == round_ | {"fires": None}
    assert (
        gpd.read_file(path(issued, "gpkg"), layer="issue")["fires_checked_at"][0]
        == quiet["fires"]["checked_at"]
    )
    [waited] = [each["data"] for each in inbox.messages if each["data"]["topic"] == "fire"]
    assert waited["fires"] == round_["fires"]
    assert marked in waited["spans"]


@pytest.mark.parametrize("suffix", ["json", "gpkg"])
def test_a_round_mends_a_damaged_file(issued, suffix):
    layers, span_id = columns(issued), report_fire_on_a_quiet_span(issued)
    run_round(issued)
    path(issued, suffix).write_bytes(b"cut")
    run_round(issued)
    mended = read(issued)
    assert span_id in {span["span_id"] for span in mended["spans"] if span["threatened"]}
    assert mended["places"]
    assert columns(issued) == layers


def test_a_replay_leaves_the_real_files(issued):
    before = {suffix: path(issued, suffix).read_bytes() for suffix in ("json", "gpkg")}
    fire_ops("watch", "--at", f"{TODAY - DAY}T16:00")
    _, situation = issue(issued, TODAY, replay=True)
    latest.issue(Pipeline(issued).store, situation, latest.of(situation))
    assert before == {suffix: path(issued, suffix).read_bytes() for suffix in before}


def test_a_silent_source_leaves_no_span_looking_clear(issued):
    pipeline = Pipeline(issued)
    burning = burning_at(pipeline, datetime.now(issued.timezone))
    burning = replace(burning, source_fault="/srv/fires/today.csv cannot be read.")
    latest.refresh(pipeline, burning, fire_faults(burning))
    document = read(issued)
    assert {span["threatened"] for span in document["spans"]} == {True, None}
    assert not document["fires"]["is_complete"]
    [warning] = [each for each in document["warnings"] if each["warning_id"] == "no_fires"]
    assert warning["is_grave"]
    assert " today.csv cannot be read" in warning["text"]


def test_a_night_without_a_model_names_fire_weather(issued, monkeypatch):
    monkeypatch.setattr(type(Pipeline(issued).registry), "champion", lambda *_: None)
    document = latest.of(issue(issued, TODAY)[1])
    assert (document.days[0].ranked_by, document.days[0].high_km) == ("fire_weather", None)
    assert not [
        each for each in (*document.places, *document.spans) if each.danger_class.startswith(("I", "V "))
    ]
    assert {span.corridor_probability for span in document.spans} == {None}


def test_a_failure_has_fields_too(shared, inbox, tmp_path):
    alerts.announce_failure(shared.model_copy(update={"store": str(tmp_path)}), TODAY, "The disk is full.")
    data = valid(shared, inbox.messages[0]["data"], "Webhook")
    assert (data["topic"], data["region"], data["fires"]) == ("failure", shared.name, None)


def test_a_form_gets_the_fields_as_text(inbox, monkeypatch):
    bodies = []
    monkeypatch.setattr(inbox, "answer", lambda *call: bodies.append(call[-1]) or Reply("ok"))
    assert deliver(inbox.address.replace("json", "form"), "Fire", "Words", data := '{"name": "a&b=c"}')
    assert parse_qs(bodies[0].decode())["data"] == [data]


def test_python_opens_what_was_issued(shared):
    region, document = package.open_region(), read(shared)
    fire, lines = document["incidents"][0], region.lines(TODAY, issued=TODAY).set_index("span_id")
    assert lines.crs == region.spans().crs == "EPSG:4326"
    assert lines.index.tolist() == region.spans()["span_id"].tolist()
    threatened = {span["span_id"] for span in document["spans"] if span["threatened"]}
    assert set(lines.index[lines["threatened"]]) == set(region.threats()["span_id"]) == threatened
    incidents = region.incidents(f"{TODAY}T05:30")
    assert incidents["incident_id"][0] == fire["incident_id"]
    assert incidents.geometry[0].contains(gpd.points_from_xy([fire["longitude"]], [fire["latitude"]])[0])
    assert fire["incident_id"] not in set(region.incidents(TODAY - 9 * DAY)["incident_id"])
    with on_morning(TODAY + 400 * DAY):
        assert region.incidents().attrs["warning"]
