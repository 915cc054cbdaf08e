"""Names for the user's own columns, beside ours in one file."""

import re
from collections.abc import Iterable

import pandas as pd

PREFIX = "asset_"
MAX_NAME_CHARACTERS = 60
FORMATS_OWN = ("fid", "geom", "geometry", "time", "span", "self")
"""What GeoPackage, NetCDF and pandas take for their own."""


def named_apart(assets: pd.DataFrame, ours: Iterable[str], as_words: bool = False) -> pd.DataFrame:
    """Return the columns as text, with a prefix where a name is taken. A GeoPackage tells no capitals apart.

    NetCDF needs names `as_words`, without spaces or punctuation.
    """
    taken, names = {name.casefold() for name in (*ours, *FORMATS_OWN)}, []
    for header in assets:
        name = " ".join(header.split())[:MAX_NAME_CHARACTERS]
        name = re.sub(r"\W", "_", name) if as_words else name
        while name.casefold() in taken:
            name = PREFIX + name
        taken.add(name.casefold())
        names.append(name)
    return assets.astype("str").set_axis(names, axis=1)
