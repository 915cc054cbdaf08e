"""Finding a line in the bulletin: threatened ones first, search, filters and districts, by keyboard too."""

from dataclasses import replace

import pytest

from fire_ops.bulletin import archive
from fire_ops.bulletin.gathering import gather
from fire_ops.bulletin.messages import say
from fire_ops.bulletin.phrases import line_name
from fire_ops.bulletin.positions import coordinates, position
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.classes import HIGH, MODERATE
from fire_ops_tests.bulletin.cases import cells, drawn, line_names, opened, unfolded
from fire_ops_tests.homes import TODAY


@pytest.fixture
def tables(issued):
    """A page with its tables open. One span, which is no line's worst, is High and lies by a town with accents."""
    situation = gather(pipeline := Pipeline(issued, TODAY), TODAY)
    spans, top = situation.today.spans.copy(), situation.today.lines.iloc[0]
    odd = spans.loc[spans["line_id"] == top["line_id"], "corridor_probability"].idxmin()
    spans["line_class"] = spans["line_class"].replace(HIGH, MODERATE)
    spans.loc[odd, "line_class"] = HIGH
    situation.days[0] = replace(situation.today, spans=spans)
    situation.spans.loc[odd, "nearest_town"] = "Peñón de Ávila"
    situation.yesterday.spans["corridor_probability"] *= 10
    with opened(archive.issue(pipeline.store, situation)) as page:
        yield unfolded(page, "all-lines", "all-districts"), situation, situation.spans.loc[odd]


def test_a_reader_finds_any_span(tables):
    page, situation, odd = tables
    threatened = situation.burning.threatened_spans
    first = [say(line_name(span), "en") for _, span in threatened.drop_duplicates("line_id").iterrows()]
    assert line_names(page)[: len(first)] == first
    assert page.locator("#lines .threatened").count() == len(first)
    assert [text[0] == "▽" for text in cells(page, "change")[: len(first) + 1]] == [False] * len(first) + [
        True
    ]
    marked = page.locator("#districts .tabulator-row:has(.threatened) button").all_inner_texts()
    assert set(marked) == set(threatened["district"])

    page.locator("#lines .tabulator-row button").first.press("Enter")
    gravest, detail = threatened.iloc[0], page.inner_text("#detail")
    assert all(words in detail for words in (gravest["span_id"], f"{gravest['distance_m'] / 1000:.1f} km"))
    page.keyboard.press("ArrowRight")
    assert situation.spans["span_id"][gravest["span"] + 1] in page.inner_text("#detail")
    page.keyboard.press("Escape")
    assert (page.is_visible("#detail"), page.inner_text(":focus")) == (False, first[0])

    for search, only in (("penon AVILA", "all"), (odd["span_id"].upper(), "all"), ("", "only_high")):
        page.fill("#search", search)
        page.select_option("#only", only)
        assert line_names(page) == [odd["name"]]
        assert position(odd).text("en") in cells(page, "place")[0]
        page.locator("#lines .tabulator-row").click()
        detail = page.inner_text("#detail")
        assert all(words in detail for words in (f"Span {odd['span_id']}\n", coordinates(odd), "Class\nHigh"))

    district = situation.districts["name"][1]
    page.locator("#districts button", has_text=district).press("Enter")
    inside = situation.spans[situation.spans["district"] == district].drop_duplicates("line_id")
    assert sorted(line_names(page)) == sorted(say(line_name(span), "en") for _, span in inside.iterrows())
    page.locator("#lines .tabulator-col[tabulator-field=wind] button").press("Enter")
    assert (winds := list(map(float, cells(drawn(page), "wind")))) == sorted(winds, reverse=True)
