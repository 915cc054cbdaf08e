import re
import shutil
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import fire_ops as package
from fire_ops.bulletin import archive as bulletin
from fire_ops.bulletin import latest, summary
from fire_ops.bulletin.answers import answers
from fire_ops.bulletin.faults import fire_faults
from fire_ops.bulletin.gathering import gather
from fire_ops.bulletin.messages import say
from fire_ops.bulletin.news import alerts_of
from fire_ops.bulletin.page_data import page_data
from fire_ops.bulletin.patrol_files import to_gpx, to_kml
from fire_ops.bulletin.patrols import patrols_of
from fire_ops.bulletin.positions import coordinates
from fire_ops.bulletin.situation import overdue_at
from fire_ops.errors import FireOpsError
from fire_ops.products import lightning
from fire_ops.products.catalog import Pipeline
from fire_ops.products.outlook import Outlook
from fire_ops.reports.exports import span_days
from fire_ops.schema.classes import DANGER, HIGH, NOT_ASSESSED, UNKNOWN
from fire_ops.schema.days import DAY
from fire_ops.store import geotiff
from fire_ops_tests.browser import open_page
from fire_ops_tests.bulletin.cases import (
    NAMES,
    alarms,
    badges_apart,
    cells,
    drawn,
    faults,
    issue,
    line_names,
    one_in,
    opened,
    unfolded,
    worst_per_km,
)
from fire_ops_tests.homes import TODAY, edit_region, on_morning


def folder(region):
    return Path(Pipeline(region).store.root, "bulletin")


def worst_span(region, day, issue_day=TODAY):
    return worst_per_km(Outlook(region, issue_day).line_risk.read(day))


def test_the_first_screen_says_what_to_do_and_the_rest_is_one_click_away(shared):
    worst, before = worst_span(shared, TODAY), Outlook(shared, TODAY - DAY).line_risk.read(TODAY - DAY)
    situation = gather(Pipeline(shared, TODAY), TODAY)
    patrols, now = patrols_of(situation)[0], overdue_at(shared, TODAY) - timedelta(hours=1)
    with opened(folder(shared) / "latest.html", now=now, viewport={"width": 1280, "height": 800}) as page:
        assert " ".join(page.locator("#headline p").all_inner_texts()) == summary.headline(situation).text(
            "en"
        )
        assert f" {situation.burning.threats['line_id'].nunique()} line" in page.inner_text(
            "#answer-fires .lead"
        )
        assert patrols.places[0].where().text("en") in page.inner_text("#answer-patrols")
        assert say(summary.worst_ahead(situation)[0], "en") in page.inner_text("#answer-coming")
        assert page.locator("#fires").bounding_box()["y"] < 500
        assert "1.5 km away" in page.inner_text("#fires .threat:has-text('Line sea')")
        assert page.locator("#patrols summary .position").all_inner_texts() == [
            coordinates(place.pin) for place in patrols.places
        ]
        for suffix, write in (("gpx", to_gpx), ("kml", to_kml)):
            with page.expect_download() as saved:
                page.click(f"#patrols a[download$={suffix}]")
            stored = (folder(shared) / f"latest.patrols.{suffix}").read_bytes()
            assert saved.value.path().read_bytes() == stored == write(shared, patrols)

        card = unfolded(page, "worst").inner_text("#card-reach")
        assert f"km {worst['start_m'] / 1000:.1f}–" in card
        assert page.inner_text("#card-reach .lead > span:visible") == (
            worst["name"] if worst["line_id"] != "sea" else "Line sea"
        )
        assert one_in(card) == pytest.approx(worst["per_km"], rel=0.05)
        peak_before = worst_per_km(before[before["line_id"] == worst["line_id"]])["per_km"]
        assert one_in(card.split("The day before")[1]) == pytest.approx(peak_before, rel=0.05)
        assert page.locator("#card-reach li").count() == 3
        assert shared.label_name in page.inner_text("#meaning")
        assert f"export lines {TODAY} {TODAY} FILE --issued {TODAY}" in page.inner_text("#basis")

        assert "Simulated" in alarms(page)
        assert "Out of date" not in alarms(page)
        page.clock.fast_forward("01:02:00")
        page.locator("footer").scroll_into_view_if_needed()
        assert page.locator("#expired").bounding_box()["y"] == 0


def test_without_scripts_a_dated_pages_links_arrive(shared):
    with open_page(java_script_enabled=False) as page:
        for name in ("index.html", "live.html"):
            page.goto(f"file://{folder(shared)}/{TODAY.year}/{TODAY}.html")
            page.click(f"#links a[href='{name}']")
            page.wait_for_url(f"file://{folder(shared) / name}")
            assert "Ember Island" in page.inner_text("h1")


def test_without_scripts_the_words_the_fires_and_the_places_remain(shared):
    with open_page(java_script_enabled=False) as page:
        page.goto(f"file://{folder(shared) / 'latest.html'}")
        words = page.inner_text("body")
        assert all(part in words for part in ("Scripts are off", "Line sea", "Save GPX", "What is coming"))
        assert page.locator("#patrols .place:visible").count() > 0
        assert page.locator("#map:visible, #search:visible").count() == 0


def test_the_controls(shared):
    later, outlook = TODAY + 3 * DAY, Outlook(shared, TODAY)
    with opened(folder(shared) / "latest.html") as page:
        picture = page.get_attribute("#map img", "src")
        page.click(f"#days button[value='{later}']")
        assert drawn(page).get_attribute("#map img", "src") != picture
        worst = worst_span(shared, later)
        top = cells(unfolded(page, "all-lines"), "rank").index("1")
        assert one_in(cells(page, "peak")[top]) == pytest.approx(worst["per_km"], rel=0.05)
        assert page.locator("#lines .strip").first.locator("> span").count() == len(outlook.days)

        scale = page.inner_text(".leaflet-control-scale")
        page.locator("#lines .tabulator-row").nth(top).click()
        detail = page.inner_text("#detail")
        assert f"Worst span: {worst['span_id']}" in detail
        assert DANGER[worst["danger_class"]].name in detail
        assert float(detail.split("Peak gust")[1].split()[0]) == pytest.approx(worst["gust_max_ms"], abs=0.06)
        assert page.inner_text(".leaflet-control-scale") != scale
        page.locator("#detail svg rect").last.click()
        last = page.inner_text("#detail h3 >> nth=0")
        page.locator("#lines .tabulator-row").nth(1).click()
        page.evaluate(
            "view => map.setView(view, -4)",
            page.evaluate("course(0, 1)[0].reduce((a, b) => a.map((v, i) => (v + b[i]) / 2))"),
        )
        page.click("#map")
        assert f"{outlook.line_spans.spans['span_id'][0]}" in page.inner_text("#detail h3 >> nth=0") != last
        page.click("#close")
        page.click("#whole")
        assert page.inner_text(".leaflet-control-scale") == scale

        page.click("#lines .tabulator-col[tabulator-field=wind]")
        winds = list(map(float, cells(page, "wind")))
        assert winds == sorted(winds, reverse=True)
        assert winds[0] == pytest.approx(outlook.line_risk.read(later)["wind_max_ms"].max(), abs=0.06)
        page.select_option("#only", "only_high")
        assert all(text.startswith("High") for text in cells(drawn(page), "ignition"))
        page.select_option("#only", "only_unknown")
        assert cells(drawn(page), "name") == []
        page.select_option("#only", "all")
        page.fill("#search", "SEA")
        assert line_names(page) == ["Line sea"]
        page.locator("#lines .tabulator-row").click()
        assert "Not assessed" in page.inner_text("#detail")

        picture, paths = page.get_attribute("#map img", "src"), page.locator("#map path").count()
        page.select_option("#background", "ignition")
        assert page.get_attribute("#map img", "src") != picture
        for layer in ("lines", "fires"):
            page.uncheck(f"#layers [value={layer}]")
            assert paths > (paths := page.locator("#map path").count())

        page.click("#languages [value=zh]")
        assert "火险等级" in drawn(page).inner_text("#headline")
        assert "Fire danger" not in page.inner_text("body")
        assert line_names(page) == ["线路 sea"]
        page.reload()
        assert "火险等级" in drawn(page).inner_text("#headline")
        page.click("#links a[href='index.html']")
        assert "山火风险通报" in page.inner_text("h1")


def test_on_a_phone_and_on_paper_names_stay_text_and_every_place_says_where(shared):
    places = patrols_of(gather(Pipeline(shared, TODAY), TODAY))[0].places
    with opened(folder(shared) / "latest.html", viewport={"width": 390, "height": 844}) as page:
        answer = page.locator("#answer-patrols").bounding_box()
        assert answer["y"] + answer["height"] < 844
        unfolded(page, "all-lines", "all-districts")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert {name.rpartition(" ")[0] for name in line_names(page)} >= set(NAMES)
        assert all(
            re.search(r"km [\d.]+–[\d.]+, (\d+ km [NESW]+ of|at) ", text) for text in cells(page, "name")
        )
        assert page.locator("#lines .tabulator-cell[tabulator-field=name]").evaluate_all(
            """cells => cells.every(cell => cell.scrollWidth <= cell.clientWidth
                && cell.scrollHeight <= cell.clientHeight
                && [...cell.querySelectorAll('.chip')].filter(chip => chip.offsetWidth).length === 2
                && cell.getBoundingClientRect().right <= 390)"""
        )
        assert badges_apart(page) >= len(places[:10])
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print")
        printed = page.inner_text("body")
        assert all(name in printed for name in NAMES)
        for place in places:
            ends = (
                f"{lat:.5f}, {lon:.5f}" for lon, lat in (place.stretches[0].start, place.stretches[0].end)
            )
            assert all(position in printed for position in (coordinates(place.pin), *ends))
        assert page.locator(".tabulator-print-table").first.locator("tbody tr").count() == 20
        assert page.locator("img[src=x]").count() == 0
        assert page.locator("script").count() == 2


def test_the_change_is_counted_against_yesterdays_bulletin(shared):
    now, then = (Outlook(shared, day).line_risk.read(day) for day in (TODAY, TODAY - DAY))
    high_now, high_then = now["line_class"] == HIGH, then["line_class"] == HIGH
    said = {
        message.key: float(message.values["km"].replace(",", ""))
        for message in summary.changes(gather(Pipeline(shared, TODAY), TODAY))
        if "km" in message.values and message.values["state"].key == "state.high"
    }
    changed = {"change.new": high_now & ~high_then, "change.eased": high_then & ~high_now}
    expected = {key: now["length_m"][rows].sum() / 1000 for key, rows in changed.items() if rows.any()}
    assert said == pytest.approx(expected, abs=0.5)
    assert said


def test_unknown_lines_are_told_in_proportion(shared):
    situation = gather(Pipeline(shared, TODAY), TODAY)
    spans = situation.today.spans
    spans.loc[spans["danger_class"] != UNKNOWN, "danger_class"] = 5
    spans.loc[0, "danger_class"] = UNKNOWN
    assert "km of 1 line" in faults(situation)["unknown_lines"]
    situation.unmapped_spans = np.array([0])  # as on a coast
    assert f"{spans['length_m'][0] / 1000:.1f} km of 1 line" in summary.always_unknown(situation).text("en")
    assert "unknown_lines" not in faults(situation)
    assert summary.danger(situation).text("en").startswith("Fire danger is extremely low")

    spans.loc[:300, "danger_class"] = UNKNOWN
    situation.unmapped_spans = np.array([], int)
    km = f"{spans['length_m'][:301][spans['line_class'][:301] != NOT_ASSESSED].sum() / 1000:.0f} km"
    assert km in faults(situation)["unknown_lines"]
    assert summary.danger(situation).text("en").startswith(f"The fire danger is unknown along {km}")

    classes = situation.today.cells["danger_class"] = np.full(situation.grid.size, 5)
    classes[np.flatnonzero(situation.cell_districts == 0)[1:]] = UNKNOWN
    classes[np.flatnonzero(situation.cell_districts == 1)[0]] = UNKNOWN
    spans["danger_class"], names = 5, situation.districts["name"]
    spans.loc[situation.spans["district"].eq(names[2]).idxmax(), "danger_class"] = (
        1  # from a neighbour's cell
    )
    shown = {row["name"]: row["danger_class"] for row in page_data(situation, [])["days"][0]["districts"]}
    assert [shown[name] for name in names[:3]] == [UNKNOWN, 5, 1]


@pytest.mark.long
def test_a_partly_known_line_never_reads_as_safer(issued):
    situation = gather(pipeline := Pipeline(issued, TODAY), TODAY)
    top, second = (situation.today.lines["line_id"].iloc[place] for place in (0, 1))
    for number, risk in enumerate(situation.days[:2]):
        spans = risk.spans.copy()
        own = spans["corridor_probability"].where(spans["line_id"] == top)
        lost = (own > own.quantile(0.2)) | (spans["line_id"] == second)
        spans.loc[lost, ["line_class", "danger_class", "corridor_probability"]] = UNKNOWN, UNKNOWN, np.nan
        risk.cells["danger_class"][::2] = UNKNOWN
        situation.days[number] = replace(risk, spans=spans)
    situation.yesterday.spans["corridor_probability"] *= 10
    with opened(bulletin.issue(pipeline.store, situation)) as page:
        assert "The fire danger is unknown along" in page.inner_text("#headline")
        assert "Wholly or partly unknown, and possibly worse: Fri 15." in page.inner_text("#answer-coming")
        assert "at least" in page.inner_text("#coming [data-day='1'] > summary")
        assert "Unknown, and possibly worse" in page.inner_text("#answer-patrols")
        unfolded(page, "worst", "changes", "all-lines")
        assert "Unknown, and possibly worse" in page.inner_text("#card-reach")
        assert "covers at least" in page.inner_text("#changes")
        page.select_option("#only", "only_unknown")
        assert cells(page, "rank") == cells(page, "change") == ["?", "?"]
        assert [text.split(" 1 in ")[0] for text in cells(page, "peak")] == ["at least", "Unknown"]
        assert [text.startswith("km ") for text in cells(page, "place")] == [True, False]


def test_the_champion_gives_reasons_without_the_registrys_server(shared, monkeypatch):
    def down(*_):
        raise FireOpsError("MLflow does not answer.")

    (pipeline := Pipeline(shared, TODAY)).fire_risk.champion  # noqa: B018
    monkeypatch.setattr(pipeline.registry, "version", down)
    assert gather(pipeline, TODAY).today.drivers


@pytest.mark.long
def test_towers_and_the_faults_of_their_file_reach_the_reader(issued):
    start = Pipeline(issued).line_spans.spans.query("line_id == 'sea'").get_coordinates().iloc[0]
    towers = {"line": "North", "tower": ["N1", "N2<b>"], "lon": start.x, "lat": [start.y, start.y + 0.06]}
    pd.DataFrame(towers).to_csv(issued.lines.paths()[0].with_name("towers.csv"), index=False)
    region = edit_region('files = "lines.geojson"', 'files = "towers.csv"')
    Pipeline(region).line_spans.update()
    path, situation = issue(region, TODAY)
    with opened(path) as page:
        assert "line file towers.csv: line 'North' has implausibly long spans" in alarms(page)
        unfolded(page, "worst", "all-lines").click("#patrols .place > summary")
        page.click("#card-reach button")
        for part in ("#card-reach", "#detail", "#lines", "#fires", "#patrols"):
            assert "towers N1 to N2<b>" in drawn(page).inner_text(part)
    assert "towers N1 to N2<b>" in alerts_of(situation, {})[0].body(region)
    (day,) = span_days(Outlook(region, TODAY), [TODAY])
    assert day.span_table.loc[0, ["from_tower", "to_tower"]].tolist() == ["N1", "N2<b>"]
    assert day.line_table.loc[0, ["worst_from_tower", "worst_to_tower"]].tolist() == ["N1", "N2<b>"]


def test_an_outlook_follows_a_change_of_the_lines(issued):
    before = Outlook(issued, TODAY).line_risk.read(TODAY + DAY).set_index("span_id")
    lines = gpd.read_file(path := issued.lines.paths()[0])
    lines[1:].to_file(path)
    Pipeline(issued).line_spans.update()
    after = Outlook(issued, TODAY).line_risk.read(TODAY + DAY).set_index("span_id")
    assert len(after) < len(before)
    for column in ("corridor_probability", "line_class"):
        np.testing.assert_array_equal(after[column], before[column][after.index])


def test_an_outlook_follows_a_change_of_the_thresholds(issued):
    line_risk = Outlook(edit_region("high_wind_ms = 3", "high_wind_ms = 80"), TODAY).line_risk
    assert HIGH in Outlook(issued, TODAY).line_risk.read_cells(TODAY, name := "wind_rule_class")
    assert HIGH not in {*line_risk.read_cells(TODAY, name), *line_risk.read(TODAY)[name]}


@pytest.mark.long
def test_lightning_lift_is_shown_and_changes_no_class(issued):
    outlook, before = Outlook(issued, TODAY), gather(Pipeline(issued, TODAY), TODAY)
    outlook.store.withdraw("lightning_index", TODAY + DAY)
    files = {
        f"{name}.tif": geotiff.write(outlook.grid, np.full(outlook.grid.size, 0.3), name, {})
        for name in lightning.LAYERS
    }
    outlook.store.publish("lightning_index", TODAY, files, "", {"model": "storms", "model_version": 7})
    path, after = issue(issued, TODAY)
    assert after.today.lines.equals(before.today.lines)
    with opened(path) as page:
        assert "lightning" not in alarms(page)
        assert "storms, version 7" in unfolded(page, "about").inner_text("#about")
        unfolded(page, "worst").click("#card-reach button")
        assert "Lightning lift\n×0.3" in drawn(page).inner_text("#detail")
        page.select_option("#background", "lift")
        assert "Under 1" in page.inner_text("#legend")
        page.click(f"#days button[value='{TODAY + DAY}']")
        assert drawn(page).inner_text("#legend p >> nth=0").split() == ["Lightning", "lift", "Unknown"]
    outlook.store.withdraw("lightning_index", TODAY)
    assert "no_lightning" in faults(gather(Pipeline(issued, TODAY), TODAY))


@pytest.mark.long
def test_faults_cannot_be_overlooked(issued):
    region, day = edit_region("districts.geojson", "roads.geojson"), TODAY + 9 * DAY
    with on_morning(day):
        path, _ = issue(region, day, weather=["The <b>CDS</b> did not answer."])
    with opened(path) as page:
        for words in (
            "Stale: the newest data is that of Thu 14 Aug 2025, not Sat 23 Aug 2025",
            "No outlook",
            "Active fires are unknown",
            "The <b>CDS</b> did not answer.",
            "must hold named polygons",
        ):
            assert words in alarms(page)
        assert page.locator("#answers .lead").all_inner_texts() == ["Unknown"] * 3
        assert page.inner_text("#headline").startswith("Today's fire danger is unknown. On Thu 14 Aug")
        assert "the old list of Thu 14 Aug" in page.inner_text("#patrols h2")

    issue(region, TODAY - DAY)
    assert (folder(region) / "latest.html").read_bytes() == Path(path).read_bytes()
    index = (folder(region) / "index.html").read_text("utf-8")
    newest, missing, *_ = index.split("<li")[2:]
    assert all(
        words in newest for words in ("fire danger is unknown", "stale data", "fires unknown", "no outlook")
    )
    assert "class I" not in newest
    assert "No bulletins from Fri 15 Aug 2025 to Fri 22 Aug 2025" in missing
    assert (
        index.index(f"2025/{day}.html")
        < index.index(f"2025/{TODAY}.html")
        < index.index(f"2025/{TODAY - DAY}.html")
    )


def test_a_region_without_lines_gets_its_map_and_districts(issued):
    region = edit_region('[lines]\nfiles = "lines.geojson"', "")
    path, _ = issue(region, TODAY)
    with opened(path) as page:
        assert "% of the region" in page.inner_text("#headline")
        assert unfolded(page, "all-districts").locator("#districts .tabulator-row").count() == len(
            gpd.read_file(region.bulletin.districts.paths()[0])
        )
        page.click("#map")
        page.locator("#districts .tabulator-row").first.click()
        assert page.locator("#lines, #patrols, .card, .alarm.fault").count() == 0


@pytest.mark.long
def test_an_agencys_fires_are_listed_by_their_day(issued):
    fires = gather(Pipeline(issued, TODAY), TODAY).fires
    fires = fires[["longitude", "latitude"]].assign(date=fires["seen"].dt.date)
    fires.to_csv(issued.lines.paths()[0].with_name("records.csv"), index=False)
    edit_region('source = "firms_files"', 'source = "records"\nlongest_silence_days = 9999')
    region = edit_region("modis_*.csv", "records.csv")
    path, situation = issue(region, TODAY)
    assert "Wed 13 Aug 2025.</span>" in (page := Path(path).read_text("utf-8"))
    assert "Older ones may still burn" in page

    # They list only starts, so a day without a threat is not known to have none.
    quiet = replace(situation, burning=replace(situation.burning, spans=situation.burning.spans[:0]))
    card, document = answers(quiet, [])[0], latest.of(quiet)
    assert (card.tone, card.lead.text("en")) == ("doubtful", "Unknown: older fires may threaten lines")
    assert not document.fires.is_complete
    assert [(each.warning_id, each.is_grave) for each in document.warnings if each.is_about_fires] == [
        ("only_starts", False)
    ]
    assert not list(fire_faults(quiet.burning))
    assert patrols_of(quiet)[0].may_lack_threats
    assert set(package.open_region().lines(TODAY)["threatened"].dropna()) == {True}


@pytest.mark.long
@pytest.mark.parametrize("with_lines", [True, False])
def test_without_a_model_the_bulletin_is_fire_weather_alone(issued, with_lines):
    root = Path(Pipeline(issued).store.root)
    Pipeline(issued).registry.client.delete_registered_model_alias("demo_occurrence", "champion")
    for product in (
        "static_layers",
        "weather_normals",
        "wind_climate",
        "weather/2023",
        *["line_spans"] * (not with_lines),
    ):
        shutil.rmtree(root / product)
    path, situation = issue(issued, TODAY)
    with opened(path) as page:
        assert "Fire weather only" in alarms(page)
        assert "spinning up" in alarms(page)
        assert "1 in " not in page.text_content("main")
        assert "Very extreme" in page.inner_text("#legend")
        if with_lines:
            peaks = map(float, cells(unfolded(page, "all-lines"), "peak"))
            assert max(peaks) == pytest.approx(situation.today.spans["fwi"].max(), abs=0.6)
        else:
            assert "The lines are not assessed" in alarms(page)
