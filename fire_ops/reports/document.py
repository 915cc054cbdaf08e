"""A report as one HTML page that holds its own figures, so that MLflow's artifact viewer can show it."""

from collections.abc import Sequence
from typing import NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from fire_ops.reports.maps import data_url

DPI = 90
INK, ACCENT = "#2b6a99", "#c0392b"


class Section(NamedTuple):
    """A titled part of a report."""

    title: str
    text: str = ""
    table: pd.DataFrame | None = None
    figure: Figure | None = None


def page(title: str, sections: Sequence[Section]) -> str:
    """Return the HTML of a report."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader("fire_ops.reports"), autoescape=True)
    return templates.get_template("document.html").render(
        title=title, sections=sections, image=lambda figure: data_url(figure, DPI), cell=_cell
    )


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if not isinstance(value, float):
        return str(value)
    return "–" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
