"""Still maps of classes."""

import base64
import io
from collections.abc import Mapping

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fire_ops.features.grid import Grid
from fire_ops.schema.classes import UNKNOWN, Level


def class_map(grid: Grid, classes: np.ndarray, levels: Mapping[int, Level], title: str) -> Figure:
    """Draw each cell in the colour of its class."""
    figure = Figure(figsize=(7, 5), layout="compressed")
    axes = figure.subplots()
    palette = ListedColormap([levels[code].colour for code in sorted(levels)])
    half_m = grid.cell_size_m / 2
    extent = grid.x[0] - half_m, grid.x[-1] + half_m, grid.y[-1] - half_m, grid.y[0] + half_m
    image = grid.paint(classes.astype(float), np.nan)
    axes.imshow(
        image, cmap=palette, vmin=-0.5, vmax=len(levels) - 0.5, extent=extent, interpolation="nearest"
    )
    axes.set_axis_off()
    axes.set_title(title, parse_math=False)
    swatches = [
        Patch(facecolor=level.colour, edgecolor="#555", label=level.name) for level in levels.values()
    ]
    figure.legend(handles=swatches, loc="outside lower center", ncols=3, frameon=False)
    return figure


def data_url(figure: Figure, dpi: int, tight: bool = True) -> str:
    """Return a figure as a PNG that a page can hold, `tight` around what is drawn or else whole."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi, bbox_inches="tight" if tight else None)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def preview(
    grid: Grid, classes: np.ndarray, levels: Mapping[int, Level], title: str
) -> tuple[str, dict[str, float]]:
    """Return a small map in Markdown, and the shares that sum it up."""
    shares = {"share_in_highest_class": (classes == 1).mean(), "share_unknown": (classes == UNKNOWN).mean()}
    image = f"![map]({data_url(class_map(grid, classes, levels, title), dpi=70)})"
    return image, {name: float(share) for name, share in shares.items()}
