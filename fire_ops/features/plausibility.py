"""Named tests of whether weather that is possible can also be believed."""

from typing import NamedTuple


class Doubt(NamedTuple):
    reason: str
    """One sentence that names the variable and the likely cause."""
    unknown: bool
    """False if the day errs toward danger, and so keeps its class."""
