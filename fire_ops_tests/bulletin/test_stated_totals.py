"""`verify` and the plan give new fires beside all events."""

import numpy as np
import pytest

from fire_ops.bulletin import year_plan_words
from fire_ops.products.catalog import Pipeline
from fire_ops.reports.verification import Verification
from fire_ops.reports.year_plan import YearPlan
from fire_ops.schema.days import DAY, between
from fire_ops_tests.homes import TODAY

DAYS = between(TODAY - 20 * DAY, TODAY)


def test_verify_and_the_plan_count_new_fires_apart(shared):
    pipeline = Pipeline(shared)
    share = pipeline.fire_risk.model.history.new_fire_share
    events = pipeline.fire_events.read(between(DAYS[0] - 3 * DAY, TODAY)).sort_values(["date", "time_utc"])
    day, place = events["date"].to_numpy("datetime64[D]"), (events["x_m"] + 1j * events["y_m"]).to_numpy()
    follows = np.tril((abs(place[:, None] - place) <= 10_000) & ((day[:, None] - day).astype(int) <= 3), -1)

    published = Verification(pipeline, DAYS).danger().iloc[0]
    plan = YearPlan(pipeline, DAYS)

    assert 0 < share < 1
    assert published["expected_new"] == pytest.approx(share * published["expected"])
    assert 0 < published["new_fires"] == np.sum(~follows.any(axis=1) & (day >= DAYS[0])) <= published["fires"]
    new = year_plan_words.figure(share * plan.totals["fires"])
    assert f"about {new} are new fires" in next(year_plan_words.findings(plan)).text("en")


def test_verify_needs_no_champion(island):
    Pipeline(island).registry.client.delete_registered_model_alias("demo_occurrence", "champion")

    published = Verification(Pipeline(island), DAYS).danger().iloc[0]

    assert np.isnan(published["expected_new"])
    assert published["expected"] > 0
