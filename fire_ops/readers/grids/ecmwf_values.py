"""The units of ECMWF's hourly variables, and the values that they cannot have."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from fire_ops.errors import FireOpsError
from fire_ops.readers.units import converted
from fire_ops.schema.variables import MOST_RAIN_MM


class Quantity(NamedTuple):
    """The units of one of ECMWF's variables, and its possible values."""

    units: str
    lowest: float
    highest: float
    total_over: str | None = None


QUANTITIES = {
    "t2m": Quantity("K", 170, 340),
    "d2m": Quantity("K", 150, 320),
    "u10": Quantity("m s**-1", -100, 100),
    "v10": Quantity("m s**-1", -100, 100),
    "fg10": Quantity("m s**-1", -1, 150),
    "sp": Quantity("Pa", 30_000, 115_000),
    "tp": Quantity("m", -0.001, MOST_RAIN_MM / 1000, "hour"),
    "ssr": Quantity("J m**-2", -1e5, 5e7, "hour"),
}
FILL_VALUES = (-999, -9999, -32767, -32768)
LEAST_HUGE_FILL = 1e20


def in_ecmwf_units(fields: xr.Dataset, where: str) -> xr.Dataset:
    """Convert from the units that a file states, and refuse values that belie them. No units mean ECMWF's own."""
    return fields.assign(
        {name: _checked(fields[name], QUANTITIES[name], where) for name in QUANTITIES if name in fields}
    )


def _checked(field: xr.DataArray, quantity: Quantity, where: str) -> xr.DataArray:
    units, stated = str(field.attrs.get("units") or quantity.units), field.values
    values = np.where(np.isin(stated, FILL_VALUES) | (abs(stated) >= LEAST_HUGE_FILL), np.nan, stated)
    fix = f"Give it its true units in the file: ECMWF's are {quantity.units}."
    if units != quantity.units:
        try:
            values = converted(values, units, quantity.units, quantity.total_over)
        except ValueError:
            raise FireOpsError(f"{where}: {field.name} cannot have the units {units!r}. {fix}") from None
    if (impossible := (values < quantity.lowest) | (values > quantity.highest)).any():
        time = field.indexes["time"][impossible.any(axis=(1, 2))][0]
        raise FireOpsError(
            f"{where}: {field.name} is an impossible {stated[impossible][0]:g} {units} at {time:%Y-%m-%d %H} UTC. {fix}"
        )
    return field.copy(data=values).assign_attrs(units=quantity.units)
