"""Which line a tower belongs to, where only its place in the file tells: its KML folder, or its sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fire_ops.readers.lines.tower_order import JUMP_RATIO, length_m, parse_label, to_plane
from fire_ops.readers.numerals import ascii_forms
from fire_ops.readers.vectors.kml import Folders

_LINE = re.compile(r"(?<![直支路])线|回|kv|\b(line|l[ií]nea|linha|ligne|circuit)\b|leitung", re.IGNORECASE)
_NAMELESS = re.compile(
    r"(sheet|hoja|planilha|feuil|tabelle|foglio|工作表|data|datos|数据|coordinates|coordenadas|"
    r"(杆|铁|电|耐张|直线|转角|终端|悬垂)?[杆塔](位|号)?(坐标|明细|台账)?表?|坐标点?|点位?|标签|"
    r"((tension|suspension|angle|strain|dead.?end) )?(towers?|pylons?|poles?|structures?)|"
    r"(way)?points|placemarks|apoyos|apoios|torres|pylônes|masten) ?\d*",
    re.IGNORECASE,
)


def names_by_sheet(sheets: Sequence[tuple[Path, str | None]]) -> list[str]:
    """Each sheet's name, or its file's where it is called only `Sheet1` or `Towers`, or where it has none."""
    siblings = Counter(path for path, _ in sheets)
    namesakes = Counter(path.name for path in siblings)
    names = []
    for path, sheet in sheets:
        file = Path(path.name.removesuffix(".gz")).stem
        if namesakes[path.name] > 1:  # an archive with a folder for each line
            file = path.parent.name if _is_nameless(file) else f"{path.parent.name} {file}"
        if sheet and not _is_nameless(sheet):
            names.append(sheet.strip())
        else:
            names.append(file if siblings[path] == 1 else f"{file} {sheet}")
    return names


def names_by_folder(folders: pd.Series, towers: pd.Series, lon_lat: np.ndarray) -> pd.Series:
    """Each tower's innermost folder that stands for a line, and not for a kind of tower or a section."""
    marks = pd.DataFrame(
        {
            "folders": folders,
            "number": [parse_label(tower).number for tower in towers.fillna("")],
            "point": to_plane(lon_lat),
        }
    )
    for depth in range(folders.map(len).max(), 1, -1):
        deepest = marks[marks["folders"].map(len) == depth]
        parents = deepest["folders"].map(lambda path: path[:-1])
        for _, family in deepest.groupby(parents):
            lifted = family.index[family["folders"].isin(_parts_of_parent(family))]
            marks.loc[lifted, "folders"] = parents[lifted]
    names = marks["folders"].map(lambda path: path[-1]).astype("str")
    # Two lines may each have a folder called Branch.
    numbered = marks.assign(name=names)[marks["number"] != ""].drop_duplicates(["folders", "number"])
    shared = numbered["name"][numbered.duplicated(["name", "number"])]
    return names.mask(names.isin(shared), marks["folders"].map(lambda path: " ".join(path[-2:])))


def _is_nameless(name: str) -> bool:
    return bool(_NAMELESS.fullmatch(ascii_forms(name).strip()))


def _parts_of_parent(family: pd.DataFrame) -> list[Folders]:
    """Those of a folder's folders whose towers are its own."""
    children = dict(iter(family.groupby("folders")))
    unmarked = [path for path in children if not _LINE.search(ascii_forms(path[-1]))]
    numbered = family[family["folders"].isin(unmarked) & (family["number"] != "")].sort_values("number")
    # Directly in a document, folders with names of their own are lines, even if they meet.
    if len(unmarked) > 1 and len(unmarked[0]) > 2 and len(numbered) > 1 and numbered["number"].is_unique:
        spans_m = np.abs(np.diff(numbered["point"]))
        apart_m = sum(length_m(part.to_numpy()) for _, part in numbered.groupby("folders")["point"])
        if spans_m.sum() <= apart_m + (len(unmarked) - 1) * JUMP_RATIO * np.median(spans_m):
            return unmarked
    return [path for path in children if _is_nameless(path[-1]) or path[-1] == path[-2]]
