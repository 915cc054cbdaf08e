"""Values in the units that their file states, converted to ours."""

import re

import numpy as np

# As files spell them. To Pint, C is a coulomb and mb a millibarn.
SPELLINGS = {
    r"^(deg(rees?)?|°)?[ _]?(C|Celsius|℃)$": "degC",
    r"^(deg(rees?)?|°)?[ _]?(F|Fahrenheit)$": "degF",
    r"^(deg(rees?)?|°)?[ _]?(K|Kelvin)$": "K",
    r"^mb$": "mbar",
    r"^(US[ _-]survey[ _-]f(oo|ee)t|ftUS|us-ft|foot_us)$": "survey_foot",
    r" of water equivalent": "",
}


def converted(values: np.ndarray, units: str, target: str, total_over: str | None = None) -> np.ndarray:
    """Return values in the units `target`, or raise a ValueError if theirs are of another quantity.

    A total over a period, such as `"hour"`, may also be given as a mean rate, or as a mass of water.
    """
    from cf_xarray.units import units as registry

    for spelling, meaning in SPELLINGS.items():
        units = re.sub(spelling, meaning, units.strip(), flags=re.IGNORECASE)
    try:
        quantity = registry.Quantity(values.astype(float), units)
        if total_over:
            period, water = registry.Quantity(1, total_over), registry.Quantity(1000, "kg m-3")
            readings = (quantity, quantity * period, quantity / water, quantity * period / water)
            quantity = next(reading for reading in readings if reading.is_compatible_with(target))
        return quantity.to(target).magnitude
    except Exception as error:  # Pint's parser raises anything from TokenError to AssertionError
        raise ValueError(f"{units} cannot be converted to {target}") from error
