"""A challenger is compared with the champion as that was trained."""

import pytest

from fire_ops.products.catalog import Pipeline
from fire_ops.training import occurrence
from fire_ops_tests.homes import edit_region, fire_ops


@pytest.mark.long
def test_the_champion_is_refitted_on_a_sample_of_its_own_size(island, monkeypatch):
    sizes, sample = [], occurrence.sampling.sample
    monkeypatch.setattr(
        occurrence.sampling, "sample", lambda *given: sizes.append(given[-1]) or sample(*given)
    )
    region = edit_region("background_rows = 50_000", "background_rows = 10_000")

    fire_ops("train", "occurrence", "--until", 2024)

    description = Pipeline(region).registry.client.get_model_version("demo_occurrence", "2").description
    against = next(line for line in description.splitlines() if "Against the champion" in line)
    assert "both refitted without it: " in against
    assert "+0.0000 to +0.0000" not in against
    assert sizes == [10_000, 50_000]
