"""Lists of towers, joined into lines."""

import logging
from collections.abc import Sequence
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import Geod

from fire_ops.errors import FireOpsError
from fire_ops.readers.coordinates import WGS84, SwappedAxesError
from fire_ops.readers.lines.assets import read_assets
from fire_ops.readers.lines.tower_order import parse_label, reversals, route_order, to_plane
from fire_ops.readers.lines.voltages import read_voltages_kv
from fire_ops.readers.roles import COORDINATES
from fire_ops.readers.tables.columns import Table
from fire_ops.readers.tables.sheets import label
from fire_ops.readers.vectors.swapped_axes import Bounds, report_swap
from fire_ops.schema.table_format import option

log = logging.getLogger(__name__)

GEOD = Geod(ellps="WGS84")
MAX_SPAN_M = 2_500  # only a few river and fjord crossings are longer
GAP_RATIO = 5  # of the gap between two lines to the median span
LISTED_TOWERS = 20
NAME_HEADERS = ["name", "nombre", "nome", "nom", "名称"]
TOWER_ALIASES = {
    "line": ["line_id", "feeder", "线路名", "所属线路", "folder"],
    "tower": ["杆号", "杆塔名称", "运行杆号", "塔位号", "桩号", *NAME_HEADERS],
    "sequence": ["seq", "order", "orden", "序号", "顺序"],
}
TOWER_DETAILS = ["line", "voltage", "sequence"]
LINE_COLUMNS = ["line_id", "name", "voltage_kv", "towers", "assets", "geometry"]
LINE_IN_LABEL = r"^(.+线)[ #_-]*[A-Za-z]?\d"  # as in 220kV甲线001号
DITTO = ["同上", "〃", "″", '"', "ditto", "idem"]


def line_keys(names: pd.Series) -> pd.Series:
    """Case, spacing and a closing mark slip when a line's name is typed on every row."""
    return names.str.normalize("NFKC").str.casefold().str.replace(r"\s+|[.,;:。、\s]+$", "", regex=True)


def read_towers(table: Table, default_name: str, bounds_lon_lat: Bounds | None = None) -> pd.DataFrame:
    """A table's usable towers. Where it names no line, they are of the line with the default name."""
    labels, written = table.text("tower"), table.text("line")
    if written.isna().all() and (own := labels.str.extract(LINE_IN_LABEL, expand=False)).nunique() > 1:
        written = own
    positions = _positions(table, bounds_lon_lat)
    is_named = written.notna().any()
    names = _filled_down(written) if is_named else written.fillna(default_name)
    keys = line_keys(names)
    is_heading = written.notna() & labels.isna() & (positions["latitude"] == 0)
    table.skip(is_heading & names.eq(names.shift(-1)))
    table.reject(names.isna(), "no line")
    if is_named:
        role = "line" if "line" in table.columns else "tower"
        table.reject(keys.notna() & ~keys.duplicated(keep=False), "has no other tower", role)
    columns = {"key": keys, "name": names, "tower": labels, "voltage_kv": read_voltages_kv(table)}
    columns["sequence"] = pd.to_numeric(table.text("sequence"), errors="coerce")
    columns["asset"] = read_assets(table)
    towers = table.accept(columns | positions).assign(is_named=is_named)
    if towers.empty:
        log.warning("%s: lists no towers", label(table.path, table.sheet))
    return towers.sort_values("sequence", kind="stable") if towers["sequence"].notna().all() else towers


def join_towers(lists: Sequence[pd.DataFrame], path: Path) -> gpd.GeoDataFrame:
    """One line in WGS84 for each name in the lists of `read_towers`."""
    towers = pd.concat(lists, ignore_index=True)
    codes, texts = towers["tower"].factorize()
    labels = pd.Series(map(parse_label, texts), dtype=object)
    towers["label"] = labels.to_numpy()[codes]
    towers["label_code"] = labels.factorize()[0][codes]
    towers = towers.drop_duplicates(["key", "label_code", *COORDINATES])
    # A line may have a gantry, without a number, at each end.
    for twice in towers[towers.duplicated(["key", "label_code"])].itertuples():
        if twice.label.number:
            fix = "give each branch a line name of its own" if twice.is_named else _name_lines()
            raise FireOpsError(
                f"{path}: line {twice.name!r} has tower {twice.tower!r} in two places: renumber one, or {fix}"
            )
    columns = {name: column.to_numpy() for name, column in towers.items()}
    lines = [
        _line({name: column[rows] for name, column in columns.items()}, path)
        for _, rows in sorted(towers.groupby("key").indices.items())
    ]
    return gpd.GeoDataFrame(pd.DataFrame(filter(None, lines), columns=LINE_COLUMNS), crs=WGS84)


def is_numbered(towers: Sequence[str]) -> bool:
    """Whether most labels have a number, as those of towers do and those of substations and villages do not."""
    return 2 * sum(bool(parse_label(tower).number) for tower in towers) > len(towers)


def _positions(table: Table, bounds_lon_lat: Bounds | None) -> dict[str, pd.Series]:
    try:
        return table.coordinates()
    except SwappedAxesError:
        if not bounds_lon_lat:
            raise
        table.swap_axes()
        positions = table.coordinates()
        if not shapely.intersects_xy(shapely.box(*bounds_lon_lat), *positions.values()).any():
            raise
    report_swap(table.path, "every row")
    return positions


def _filled_down(written: pd.Series) -> pd.Series:
    """Names for the blank rows under a name, unless they could as well belong to the next line."""
    written = written.mask(written.isin(DITTO))
    if written.notna().all():
        return written
    above = written.ffill()
    is_heading = ~above.isin(written[written.duplicated()]) | (written.isna().mean() > 0.5)
    is_sure = is_heading | (above == written.bfill()) | (written.nunique() == 1)
    return above.where(is_sure | written.notna())


def _name_lines() -> str:
    return f"add a column for the line, or name it with {option('columns.line', 'NAME')}"


def _line(towers: dict[str, np.ndarray], path: Path) -> tuple | None:
    spellings, counts = np.unique(towers["name"], return_counts=True)
    name = spellings[counts.argmax()]
    positions = np.column_stack([towers[axis] for axis in COORDINATES])
    points = to_plane(positions)
    if (points == points[0]).all():
        log.warning("%s: left out line %r, whose usable towers are all in one place", path, name)
        return None
    order = route_order(towers["label"].tolist(), points)
    labels, positions = tuple(towers["tower"][order]), positions[order]
    spans_m = np.array(GEOD.line_lengths(*positions.T))
    if len(long := np.flatnonzero(spans_m > MAX_SPAN_M)[:LISTED_TOWERS]):
        spans = ", ".join(f"{labels[i]!r} to {labels[i + 1]!r} ({spans_m[i] / 1000:.1f} km)" for i in long)
        has_gap = spans_m.max() > GAP_RATIO * np.median(spans_m) or not is_numbered(labels)
        if has_gap and not towers["is_named"].any():
            raise FireOpsError(
                f"{path}: found no column for line, and its points are too far apart for one line ({spans}): "
                f"check those towers, or {_name_lines()}"
            )
        log.warning("%s: line %r has implausibly long spans; check those towers: %s", path, name, spans)
    elif len(turns := reversals(points[order])[:LISTED_TOWERS]):
        log.warning(
            "%s: line %r doubles back; check those towers: %s", path, name, [labels[i] for i in turns]
        )
    assets = tuple(towers["asset"][order])
    return name, name, np.fmax.reduce(towers["voltage_kv"]), labels, assets, shapely.LineString(positions)
