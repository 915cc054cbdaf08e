"""How much more or less a line of some voltage ignites than the lines that a model describes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fire_ops.errors import FireOpsError

BANDS_KV = (0, 60, 200)
"""Where distribution, subtransmission and transmission begin."""
MIN_SHARE_WITH_VOLTAGE = 0.9
PRIOR_IGNITIONS = 3
"""Added to the observed and the expected, so that a band with little record stays near 1."""


def voltage_factors(places: pd.DataFrame, records: pd.DataFrame) -> dict[float, float]:
    """Return each band's ignitions per km against the whole network's, by the kV at which the band begins.

    Take a network's `places` and the records that it located, so that both cover one territory. There are no
    factors unless nearly all of both have a `voltage_kv`.
    """
    counted = []
    for rows, amounts in ((places, places["km"].to_numpy()), (records, np.ones(len(records)))):
        kv = np.asarray(rows.get("voltage_kv", np.full(len(rows), np.nan)), float)
        by_band = np.histogram(kv[kv > 0], [*BANDS_KV, np.inf], weights=amounts[kv > 0])[0]
        if by_band.sum() <= MIN_SHARE_WITH_VOLTAGE * amounts.sum():
            return {}
        counted.append(by_band)
    km, observed = counted
    expected = km / km.sum() * observed.sum()
    factors = np.where(km > 0, (observed + PRIOR_IGNITIONS) / (expected + PRIOR_IGNITIONS), 1)
    return dict(zip(BANDS_KV, factors.tolist(), strict=True))


def factor_at(voltage_kv: np.ndarray, factors: Mapping[float, float]) -> np.ndarray:
    """Return each line's factor. Below the first band it is 1, and an unknown voltage gets the highest."""
    if not all(0 < factor < np.inf for factor in factors.values()):
        raise FireOpsError("A voltage factor must be a number above 0.")
    starts_kv = sorted(factors)
    by_band = np.array([1.0, *(factors[start] for start in starts_kv)])
    return np.where(voltage_kv > 0, by_band[np.searchsorted(starts_kv, voltage_kv, "right")], by_band.max())
