"""Columns and shapes, in the forms that the page's script reads."""

import base64
import zlib
from typing import Any

import numpy as np
import shapely


def pack(values: Any) -> list[str]:
    """Return the name of a JavaScript typed array, and its deflated bytes.

    To compress well, whole numbers are given as steps, and all first bytes come before all second ones.
    """
    values = np.ravel(values)
    if values.dtype.kind == "f":
        # Three significant digits are more than the page shows, and the zeros compress.
        kind, values = "Float32", (values.astype("<f4").view("<u4") + 0x1000) & 0xFFFFE000
    elif values.dtype.itemsize == 1:
        kind = "Uint8"
    else:
        kind, values = "Int32", np.diff(values, prepend=0).astype("<i4")
    planes = values.view(np.uint8).reshape(-1, values.dtype.itemsize).T
    return [kind, base64.b64encode(zlib.compress(planes.tobytes(), 3)).decode()]


def rings(areas: Any, tolerance_m: float) -> list[list[list[int]]]:
    """Return the borders of projected areas as Leaflet takes them: in whole metres, north before east."""
    polygons = shapely.get_parts(shapely.get_parts(shapely.simplify(np.asarray(areas), tolerance_m)))
    return [
        shapely.get_coordinates(ring)[:, ::-1].round().astype(int).tolist()
        for ring in shapely.get_rings(polygons)
    ]
