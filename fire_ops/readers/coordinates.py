"""Coordinates as people write them, and their reference systems."""

import math
import re
from pathlib import Path

from pyproj import CRS
from pyproj.exceptions import CRSError

from fire_ops.errors import FireOpsError
from fire_ops.readers.datums import shifted_datum
from fire_ops.readers.numerals import ascii_forms, parse_number, plain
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
    "oeste": "w",
    "ouest": "w",
    "este": "e",
    "norte": "n",
    "nord": "n",
    "sur": "s",
}


class SwappedAxesError(FireOpsError):
    """A file's longitudes can only be latitudes, and its latitudes longitudes."""


def parse_degrees(text: str, role: str, unsigned: bool = False, header: str = "") -> float:
    """A longitude or latitude in decimal degrees or in degrees, minutes and seconds, or NaN.

    With `unsigned`, a value that names no hemisphere is west or south. The header's language tells what O means.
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
    # O is west in Spanish, Portuguese, French and Italian, but east in German.
    word = plain(header)
    o = -1 if unsigned or word.startswith("longitud") else 1 if word.startswith("lange") else math.nan
    signs = {"e": 1, "w": -1, "o": o} if role == "longitude" else {"n": 1, "s": -1}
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


def disproves(text: str, notation: str) -> bool:
    """Whether a number such as `102.7583` can be decimal degrees, and not the notation."""
    if (spelled := spell_out(text, notation)) == text or not re.fullmatch(r"\D*\d{1,3}[.,]\d+\D*", text):
        return False
    return any(float(part) >= 60 for part in re.findall(_PART, spelled)[1:])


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
