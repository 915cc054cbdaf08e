"""How a day of line risk is stored: the classes for each span, and the numbers for each cell that a line touches.

Spans take their numbers from those cells, which are far fewer.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date

import numpy as np
import pyarrow as pa

from fire_ops.lines.risk import CLASSES, LEARNED, PEAKS
from fire_ops.products.base import Contents
from fire_ops.products.line_models import with_risk
from fire_ops.products.spans import LineSpans
from fire_ops.store import Provenance, Record, Store, formats

SPANS, CELLS, NETCDF = "spans.parquet", "cells.parquet", "spans.nc"
FACTORS_OF_RISK = ("line_ignition_per_km", "large_fire_chance")

Arrays = dict[str, np.ndarray]


class LineFiles:
    """Writes and reads the days of one set of spans."""

    def __init__(self, line_spans: LineSpans) -> None:
        self._spans, overlay = line_spans, line_spans.overlay
        self._size = overlay.crossed.shape[1]
        self._crossed = np.unique(overlay.crossed.indices)
        # The cells that only a corridor touches come last: they need nothing but the probability.
        self._touched = np.r_[self._crossed, np.setdiff1d(overlay.corridor.indices, self._crossed)]

    def write(
        self, classes: Mapping[str, np.ndarray], cells: Mapping[str, np.ndarray], provenance: Provenance
    ) -> Contents:
        """Return a day's two tables."""
        numbers = {"cell": self._touched.astype(np.int32), "probability": cells["probability"][self._touched]}
        is_beside = np.arange(len(self._touched)) >= len(self._crossed)
        for name in (name for name in (*PEAKS, *FACTORS_OF_RISK) if name in cells):
            numbers[name] = pa.array(cells[name][self._touched], pa.float32(), mask=is_beside)
        return {
            SPANS: formats.to_parquet({"span_id": self._spans.spans["span_id"], **classes}, provenance),
            CELLS: formats.to_parquet(numbers, provenance),
        }

    def read(
        self, store: Store, product: str, records: Mapping[date, Record], names: Collection[str]
    ) -> Iterator[tuple[Arrays, Arrays]]:
        """Yield what each day holds for the spans, and for all the region's cells, as far as `names` need it."""

        def contents(suffix: str) -> Iterator[bytes]:
            days = [day for day, record in records.items() if suffix in record.checksums]
            return store.read_days(product, days, suffix)

        files = {suffix: contents(suffix) for suffix in (SPANS, CELLS, NETCDF)}
        classes, numbers = [name for name in CLASSES if name in names], _cell_columns(names)
        for record in records.values():
            if NETCDF in record.checksums:
                yield self._from_netcdf(next(files[NETCDF]))
                continue
            spans = formats.arrays_from_parquet(next(files[SPANS]), classes) if classes else {}
            cells = formats.arrays_from_parquet(next(files[CELLS]), numbers) if numbers else {}
            yield spans, self._on_grid(cells, self._touched)

    def _from_netcdf(self, content: bytes) -> tuple[Arrays, Arrays]:
        """Earlier versions stored all but the learned numbers for each span, and at first a single class."""
        spans = {name: values[0] for name, values in formats.arrays_from_netcdf(content).items()}
        cells = {name: spans.pop(name) for name in FACTORS_OF_RISK if name in spans}
        return {"wind_rule_class": spans["line_class"]} | spans, self._on_grid(cells, self._crossed)

    def _on_grid(self, columns: Arrays, cells: np.ndarray) -> Arrays:
        whole = {name: np.full(self._size, np.nan, np.float32) for name in columns}
        for name, values in columns.items():
            whole[name][cells] = values
        return whole | with_risk(*map(whole.pop, FACTORS_OF_RISK)) if FACTORS_OF_RISK[0] in whole else whole


def _cell_columns(names: Collection[str]) -> Sequence[str]:
    return [
        *(["probability"] if "corridor_probability" in names else []),
        *(name for name in PEAKS if name in names),
        *(FACTORS_OF_RISK if any(name in names for name in LEARNED) else ()),
    ]
