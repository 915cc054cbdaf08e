"""Coordinates as people write them, and their reference systems."""

import math
import re
from pathlib import Path

from pyproj import CRS
from pyproj.exceptions import CRSError

from fire_ops.errors import FireOpsError
from fire_ops.sources.numerals import ascii_forms, parse_number
from fire_ops.table_format import option

WGS84 = "EPSG:4326"
SWAP_FIX = f"exchange them, or set {option('columns.longitude', 'NAME')} and likewise the latitude"
CRS_FIX = f"name its coordinate system like {option('crs', 'EPSG:25830')}"

_DECIMAL = re.compile(r"[+-]?\d+(\.\d*)?([eE][+-]?\d+)?")
_PART = r"(\d+(?:\.\d+)?)"
_GAP = r"""[ °:'"′’‘”“´`\u0301度分秒dm-]"""
_SEXAGESIMAL = re.compile(rf"([+-]?) ?{_PART}(?:{_GAP}+{_PART})?(?:{_GAP}+{_PART})?(?:(?!-){_GAP})*")
_HEMISPHERE = re.compile(r"^[nsewo](?![a-z])|(?<![a-z])[nsewo]$")
_SPELLED = {
    "东经": "e",
    "西经": "w",
    "北纬": "n",
    "南纬": "s",
    "north": "n",
    "south": "s",
    "east": "e",
    "west": "w",
}


def parse_degrees(text: str, role: str, unsigned: bool = False) -> float:
    """A longitude or latitude in decimal degrees or in degrees, minutes and seconds, or NaN.

    With `unsigned`, a value that names no hemisphere is west or south.
    """
    if _DECIMAL.fullmatch(decimal := text.replace(",", ".")):
        return -abs(float(decimal)) if unsigned else float(decimal)
    angle = ascii_forms(re.sub("[º˚]", "°", decimal)).lower()
    for word, initial in _SPELLED.items():
        angle = angle.replace(word, initial)
    letters = _HEMISPHERE.findall(angle)
    match = _SEXAGESIMAL.fullmatch(_HEMISPHERE.sub("", angle).strip())
    parts = [part for part in match.groups()[1:] if part] if match else []
    if (
        match is None
        or len(letters) > 1
        or any("." in part for part in parts[:-1])
        or any(float(part) > 60 for part in parts[1:])
    ):
        # Grid metres such as 4.427.757 are passed on, so that the file is refused for its missing CRS.
        metres = parse_number(text, "point")
        return metres if abs(metres) > 360 else math.nan
    size = sum(float(part) / 60**place for place, part in enumerate(parts))
    if not letters:
        return -size if unsigned or match[1] == "-" else size
    # O is west in Spanish, Portuguese and French but east in German, so it needs the user's word.
    signs = {"e": 1, "w": -1, "o": -1 if unsigned else math.nan} if role == "longitude" else {"n": 1, "s": -1}
    sign = signs.get(letters[0], math.nan)
    return math.nan if match[1] == "-" and sign > 0 else sign * size


def parse_crs(name: str, path: Path) -> CRS:
    try:
        return CRS.from_user_input(name)
    except CRSError as error:
        raise FireOpsError(f"{path}: {name!r} is not a known coordinate system: {CRS_FIX}") from error


def require_plausible(x: float, y: float, crs: CRS, path: Path) -> None:
    """Refuse a file whose typical position shows that its axes or its coordinate system are wrong."""
    x_size, y_size = abs(x), abs(y)
    start = f"{path}: coordinates such as {x:.10g}, {y:.10g}"
    if not crs.is_geographic:
        if x_size <= 180 and y_size <= 90:
            raise FireOpsError(
                f"{start} look like degrees, which {crs.name} does not use: set {option('crs', WGS84)}"
            )
    elif x_size <= 90 < y_size <= 180:
        raise FireOpsError(f"{start} have longitude and latitude swapped: {SWAP_FIX}")
    elif x_size > 360 or y_size > 90:
        raise FireOpsError(f"{start} are not degrees: {CRS_FIX}")
