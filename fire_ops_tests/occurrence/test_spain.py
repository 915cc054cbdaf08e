"""The champion trained up to 2019, on later years. `pytest -m study -s` on this file prints the docs' figures."""

import os
import shutil
from datetime import date

import numpy as np
import pandas as pd
import pytest

from fire_ops.config import load_region
from fire_ops.occurrence import sampling, skill, totals, tuning
from fire_ops.occurrence.baselines import LOGISTIC, MODEL, PROBABILITIES, baselines
from fire_ops.occurrence.outbreaks import outbreaks
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import DAY, between
from fire_ops.store import Store
from fire_ops.training.labelled import labelled_days
from fire_ops.training.occurrence import compare, trainer_for, training_days
from fire_ops_tests.homes import SPAIN

pytestmark = pytest.mark.study


def judged(pipeline, trainer, days, fires):
    """Return each method's skill against some fires, and the model's gain over the logistic baseline."""
    model, grid = pipeline.fire_risk.model, pipeline.grid
    rows = pd.concat(
        [sampling.sample(days, fires, grid.size, 300_000), sampling.other_days(days, fires, 30_000)]
    )
    table = sampling.with_features(rows.reset_index(drop=True), pipeline.feature_grid.at_cells)
    table = table.dropna(subset=model.facts.features).assign(new_fire=False)
    table.loc[table["fire"], "new_fire"] = outbreaks(grid, table[table["fire"]])[0]
    place = table["cell"].to_numpy(), pd.DatetimeIndex(table["date"])
    scores = baselines(trainer, table.assign(**trainer.history.columns(*place)))
    scores = {name: score.to_numpy() for name, score in scores.items()} | {
        MODEL: model.probability(table, *place)
    }
    result = pd.DataFrame({name: skill.measures(table, score) for name, score in scores.items()}).T
    result["ratio"] = pd.Series(
        {name: skill.expected_over_observed(table, scores[name]) for name in PROBABILITIES}
    )
    gain = compare(
        table, scores[MODEL], scores[LOGISTIC], LOGISTIC, f"on {table['new_fire'].sum()} new fires"
    )
    print(result.round(3).to_string(), gain, sep="\n")
    return result, gain


def test_the_champion_beats_the_baselines_on_later_fires_and_on_the_agencies_records(spain):
    pipeline = Pipeline(spain)
    trainer, days = (
        trainer_for(pipeline, training_days(pipeline, 2019)),
        between(date(2020, 1, 1), date(2021, 12, 31)),
    )

    result, gain = judged(pipeline, trainer, days, pipeline.fire_events.read(days))

    assert gain.verdict == "better"
    assert result.loc[MODEL, "auc_whole_grid"] >= 0.94
    assert result.loc[MODEL, "caught_in_top_5_percent"] >= 0.70
    assert 0.7 <= result.loc[MODEL, "ratio"] <= 1.4

    agency, days = Pipeline(load_region(SPAIN.with_name("spain_agency.toml"))), days[:366]
    agency.region_grid.update()
    agency.detections.update(agency.fire_events.look_back(days))
    agency.fire_events.update(days)

    result, _ = judged(pipeline, trainer, days, agency.fire_events.read(days))

    assert result["auc_whole_grid"].idxmax() == MODEL


@pytest.mark.parametrize(
    ("label", "first_year"), [("spain", 2016), ("spain_agency", 2013), ("spain_burned", 2010)]
)
def test_the_totals_of_each_training_year_when_it_is_left_out(spain, tmp_path, label, first_year):
    """The label changes, and Spain's features serve all three."""
    store = shutil.copytree(Pipeline(spain).store.root, tmp_path / "spain", copy_function=os.link)
    own = load_region(SPAIN.with_name(f"{label}.toml"))
    pipeline = Pipeline(
        spain.model_copy(update={"fires": own.fires, "labels": own.labels}), store=Store(str(store))
    )
    days = between(date(first_year, 1, 1), date(2019, 12, 31))
    pipeline.detections.update(between(days[0] - own.labels.merge_days * DAY, days[-1]))
    pipeline.fire_events.update(days)
    pipeline.feature_grid.update(days)
    trainer = trainer_for(pipeline, labelled_days(pipeline, days[0], 2019))
    table, with_list = trainer.table, each_year_left_out(trainer)
    trainer.history.listed = None
    scores = {"with the list": with_list, "without": each_year_left_out(trainer)}
    measures = pd.DataFrame({name: skill.measures(table, score) for name, score in scores.items()})
    print(label, measures.round(4).to_string(), sep="\n")
    assert measures.loc["auc_whole_grid", "with the list"] > measures.loc["auc_whole_grid", "without"] - 0.001

    def error(ratios):
        return (np.log(ratios) ** 2).mean()

    for count, years in totals.yearly_totals(table, with_list).items():
        fires, ratios = years["observed"], years["expected"] / years["observed"]
        inside = sum(
            abs(np.log(ratios[year])) <= np.log(totals.error_factor(years.drop(year))) for year in years.index
        )
        print(count, years.assign(ratio=ratios).round(2).T.to_string(), sep="\n")
        print(
            f"Factor {totals.error_factor(years):.2f}. That of the other years holds {inside} of {len(years)}."
        )
        assert ratios.between(0.5, 2).all()
        assert error(ratios) < error(
            (fires.sum() - fires) / (len(fires) - 1) / fires
        )  # the other years' mean


def each_year_left_out(trainer):
    recipe, probability = tuning.default_recipe(trainer, 1)[0], np.zeros(len(trainer.table))
    for year in trainer.fire_years:
        probability[trainer.years == year] = trainer.held_out(recipe, [year])
    return probability
