"""Hand the plain script its layers and models, time it, and compare all that it wrote with the store."""

import pickle
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import spain
from race import python, seconds

from fire_ops.products.catalog import Pipeline
from fire_ops.products.lines import wind_rule
from fire_ops.store import formats, geotiff


def seconds_for(pipeline: Pipeline, days: Sequence[date], scratch: Path) -> float:
    """Take a pipeline that has published the same year."""
    (given := scratch / "given.pickle").write_bytes(pickle.dumps(_given(pipeline)))
    (out := scratch / "plain").mkdir()
    elapsed_s = seconds(
        lambda: python(spain.HERE / "plain_script.py", given, spain.DATA / "spain", out, days[0].year)
    )
    for day, spans in pipeline.line_risk.read_days(days):
        _require_same_day(pipeline, day, spans, out)
    return elapsed_s


def _given(pipeline: Pipeline) -> dict:
    learned = pipeline.line_risk.models.champions
    return {
        "region": pipeline.region,
        "grid": pipeline.grid,
        "normals": pipeline.weather_normals.dataset,
        "cell_features": pipeline.feature_grid.cell_features,
        "wind_quantiles": pipeline.wind_climate._quantiles,
        "wind_rule": wind_rule(pipeline.region.thresholds),
        "overlay": pipeline.line_spans.overlay,
        "span_ids": pipeline.line_spans.spans["span_id"],
        "factors": pipeline.line_risk._factors(learned.provenance),
        "occurrence": pipeline.fire_risk.model,
        "ignition": learned.ignition,
        "size": learned.size,
        "scale": learned.scale,
        "lightning": pipeline.lightning_index.model,
        "patches": pipeline.lightning_index._patches,
    }


def _require_same_day(pipeline: Pipeline, day: date, spans: dict, out: Path) -> None:
    def content(name: str) -> bytes:
        return (out / f"{day}.{name}").read_bytes()

    def require_same(ours: dict, theirs: dict, tolerance: float = 0) -> None:
        for name in ours.keys() - {"time"}:
            np.testing.assert_allclose(
                theirs[name], ours[name], tolerance, tolerance, err_msg=f"{name} on {day}"
            )

    def maps(names: dict) -> dict:
        return {name: geotiff.read(pipeline.grid, content(f"{name}.tif")) for name in names}

    for name, product in (("weather", pipeline.weather), ("features", pipeline.feature_grid)):
        require_same(product.fields(day), formats.from_netcdf(content(f"{name}.nc")))
    risk = pipeline.fire_risk.read(day)
    risk |= {name: pipeline.line_risk.read_cells(day, name) for name in ("line_class", "wind_rule_class")}
    require_same(risk, maps(risk))
    require_same(spans, pd.read_parquet(out / f"{day}.spans.parquet"))
    # The flow's rounding depends on how many rows it scores at once.
    require_same(index := pipeline.lightning_index.read(day), maps(index), 1e-3)
    events = pd.read_parquet(out / f"{day}.events.parquet", columns=["cell"])
    assert sorted(events["cell"]) == sorted(pipeline.fire_events.read([day])["cell"]), f"events on {day}"
