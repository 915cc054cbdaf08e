"""What a table says beside its values: each row's datum, and a better column of dates."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fire_ops.readers.datums import DATUM_HEADER, named_datum, noted_datum, shifted_datum, unclear_datum
from fire_ops.readers.numerals import ascii_forms, plain
from fire_ops.readers.parts import LEVELS
from fire_ops.readers.roles import IGNITION_HEADERS
from fire_ops.readers.tables.dates import parse_moment

SAMPLED_DATES = 20
_ABOUT_COORDINATES = "(?i)gcj|bd.?09|坐标|经纬度|coord"


def headed(header: Sequence[str], pattern: re.Pattern[str]) -> list[int]:
    """The columns whose plain name, without its units, matches a pattern."""
    return [i for i, name in enumerate(header) if pattern.fullmatch(bare(name))]


def bare(name: str) -> str:
    """A column's own name, plain and without what follows in brackets."""
    return plain(re.sub(r"[(\[].*", "", ascii_forms(name.split(LEVELS)[-1])))


def tagged_datums(
    header: Sequence[str], cells: pd.DataFrame, rows: pd.Series, crs: str | None, path: Path
) -> pd.Series:
    """The datum that each of the marked rows names in a column for that, if any."""
    datums = pd.Series(None, cells.index, object)
    for position in headed(header, DATUM_HEADER):
        tags = cells.iloc[:, position].where(rows)
        named = {tag: named_datum(tag, crs, path) for tag in tags.dropna().unique()}
        datums = datums.where(datums.notna(), tags.map(named))
    return datums


def remarked_datum(
    notes: Sequence[str], footnotes: pd.DataFrame, rest: pd.DataFrame, path: Path
) -> str | None:
    """The datum that the notes or the rows without a position state. One that only a row's remark names is refused."""
    lines = [" ".join(filter(None, row)) for row in footnotes.fillna("").to_numpy().tolist()]
    if datum := noted_datum([*notes, *lines], path):
        return datum
    for _, texts in rest.items():
        for remark in filter(shifted_datum, texts[texts.str.contains(_ABOUT_COORDINATES)].unique()):
            raise unclear_datum(remark, path)
    return None


def ignition_column(header: Sequence[str], cells: pd.DataFrame) -> int | None:
    """The column that names the start of a fire, if it holds dates and not only times of day."""
    names = list(map(bare, header))
    for name in map(plain, IGNITION_HEADERS.split()):
        if name in names:
            texts = cells.iloc[:, names.index(name)]
            sample = texts[texts != ""].dropna().head(SAMPLED_DATES)
            dated = [bool(parse_moment(t, "day-first") or parse_moment(t, "month-first")) for t in sample]
            if 2 * sum(dated) > len(dated):
                return names.index(name)
    return None
