"""Coordinates as people write them, and their reference systems."""

import math
import re
from pathlib import Path

import numpy as np
from pyproj import CRS, Geod
from pyproj.exceptions import CRSError

from fire_ops.errors import FireOpsError
from fire_ops.readers.numerals import ascii_forms, parse_number
from fire_ops.schema.table_format import option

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
    "南": "s",
    "北": "n",
    "东": "e",
    "西": "w",
    "south": "s",
    "east": "e",
    "west": "w",
}
# Chinese web maps shift every position by hundreds of metres, and Baidu's shifts it again.
# Their names are also those of places and lines, so they count only alone or before a word such as 坐标.
_SHIFTED_DATUMS = {
    "BD-09": r"百度(?![^地坐经纬\W_])|baidu|bd[-_ ]?09(?:ll)?|(?<![a-z])bd(?=_?l[aon])|(?<=_)bd$",
    "GCJ-02": r"(?:火星|高德|腾讯)(?![^地坐经纬\W_])|国测局|gcj(?:02)?|gaode|tencent|(?<![a-z])amap",
}
DATUM_WORDS = "|".join(_SHIFTED_DATUMS.values())
TRUE_DATUMS = "wgs|cgcs|2000国家|4326|4490"
DATUM_HEADERS = {"ovcoordtype", "coordtype", "coordsys", "datum", "crs", "坐标系", "坐标类型", "坐标系统"}
_KRASOVSKY = Geod(ellps="krass")


class SwappedAxesError(FireOpsError):
    """A file's longitudes can only be latitudes, and its latitudes longitudes."""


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


def stated_notation(header: str) -> str | None:
    """`DD.MMSS` or `DD.MM`, if a header says that numbers hold minutes and seconds, or only minutes."""
    words = ascii_forms(header).lower()
    if re.search(r"十进制|小数|decimal|mm\.?yy", words):  # a choice of forms, or the form of a date
        return None
    if re.search(
        r"度[.,、 ]*分[.,、 ]*秒|d[. ]?mm[. ]?ss|\bd\.?ms\b|_dms|deg[a-z]*\W+min[a-z]*\W*sec", words
    ):
        return "DD.MMSS"
    return "DD.MM" if re.search(r"度\.?分|d\.?mm|deg[a-z]*\.min", words) else None


def states_hemisphere(header: str, side: str) -> bool:
    """Whether a header such as `Longitude (°W)` or `西经` says that its values lie `west`, or `south`."""
    words = {"west": r"西经|(?<![a-z/])(w|west)\W*$", "south": r"南纬|(?<![a-z/])(s|south)\W*$"}
    both = re.search(r"东|北|[+-]|(?<![a-z])(e|n|east|north)(?![a-z])|m\W+s", header.lower())
    return not both and bool(re.search(words[side], ascii_forms(header).lower()))


def spell_out(text: str, notation: str) -> str:
    """`102.4530` or `1024530` as `102 45 30`. Text that is no such number stays as it is."""
    match = re.fullmatch(r"(\D*)(\d+(?:[.,]\d+)?)([^\d°º度]*)", text)
    if match is None or len(match[2]) > 30:
        return text
    # A spreadsheet drops the zeros of 102.4500, or makes it 102.44999999999999.
    whole, decimals = f"{float(match[2].replace(',', '.')):.9f}".split(".")
    places = 4 if notation == "DD.MMSS" else 2
    degrees, digits = (whole, decimals) if len(whole) <= 3 else (whole[:-places], whole[-places:] + decimals)
    minutes = f"{digits[:2]} " if notation == "DD.MMSS" else ""
    return f"{match[1]}{degrees or 0} {minutes}{digits[places - 2 : places]}.{digits[places:]}{match[3]}"


def shifted_datum(text: str) -> str | None:
    """`GCJ-02` or `BD-09`, if a header, a tag or the `crs` option names it or a map that uses it."""
    words = ascii_forms(text).lower()
    return next((datum for datum, names in _SHIFTED_DATUMS.items() if re.search(names, words)), None)


def stated_datum(headers: str, crs: str | None, title: str, path: Path) -> str | None:
    """The shifted datum that a table's coordinate headers name, or else the `crs` option, or else its title."""
    for text in headers, crs or "", "" if crs else title:
        datum, true = shifted_datum(text), re.search(TRUE_DATUMS, text.lower())
        if datum and true and not crs:
            raise FireOpsError(
                f"{path} names both {datum} and another datum for its coordinates: "
                f"set {option('crs', datum)}, or {WGS84}"
            )
        if datum and not true:
            return datum
        if true and not crs:
            break
    return None


def unshift(lon_lat: np.ndarray, datum: str | None) -> np.ndarray:
    """Rows of longitude and latitude in WGS84, from those in a datum that `shifted_datum` gave."""
    if datum is None:
        return lon_lat
    # The shifts have no closed inverse. They vary so slowly that each pass gains two digits.
    true = lon_lat
    for _ in range(4):
        shifted = _to_gcj02(true)
        true = true + lon_lat - (_to_bd09(shifted) if datum == "BD-09" else shifted)
    return true


def parse_crs(name: str, path: Path) -> CRS:
    """The named system. GCJ-02 and BD-09 give WGS84, which their positions are in after `unshift`."""
    try:
        return CRS.from_user_input(WGS84 if shifted_datum(name) else name)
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
        raise SwappedAxesError(f"{start} have longitude and latitude swapped: {SWAP_FIX}")
    elif x_size > 360 or y_size > 90:
        raise FireOpsError(f"{start} are not degrees: {CRS_FIX}")


def _to_gcj02(lon_lat: np.ndarray) -> np.ndarray:
    x, y = (lon_lat - (105, 35)).T

    def waves(degrees: np.ndarray, sizes_by_period: dict[float, float]) -> np.ndarray:
        return (
            2 / 3 * np.sum([s * np.sin(math.tau * degrees / p) for p, s in sizes_by_period.items()], axis=0)
        )

    shared_m = 0.1 * x * y + waves(x, {1 / 3: 20, 1: 20})
    east_m = 300 + x + 2 * y + 0.1 * x**2 + 0.1 * abs(x) ** 0.5 + waves(x, {2: 20, 6: 40, 24: 150, 60: 300})
    north_m = 2 * x + 3 * y - 100 + 0.2 * (y**2 + abs(x) ** 0.5) + waves(y, {2: 20, 6: 40, 24: 160, 60: 320})
    latitude = np.radians(lon_lat[:, 1])
    squeeze = 1 - _KRASOVSKY.es * np.sin(latitude) ** 2
    parallel_radius_m = _KRASOVSKY.a * np.cos(latitude) / squeeze**0.5
    meridian_radius_m = _KRASOVSKY.a * (1 - _KRASOVSKY.es) / squeeze**1.5
    shift = [(east_m + shared_m) / parallel_radius_m, (north_m + shared_m) / meridian_radius_m]
    return lon_lat + np.degrees(shift).T


def _to_bd09(gcj02: np.ndarray) -> np.ndarray:
    x, y = gcj02.T
    radius = np.hypot(x, y) + 2e-5 * np.sin(np.radians(3000 * y))
    angle = np.arctan2(y, x) + 3e-6 * np.cos(np.radians(3000 * x))
    return np.column_stack([radius * np.cos(angle) + 0.0065, radius * np.sin(angle) + 0.006])
