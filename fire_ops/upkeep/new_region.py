"""What `init` makes of a boundary, the names of features in it, and a folder of files."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import geopandas as gpd
import shapely

from fire_ops.config import load_region
from fire_ops.errors import FireOpsError
from fire_ops.readers.coordinates import WGS84
from fire_ops.readers.extent import Bounds
from fire_ops.upkeep import areas
from fire_ops.upkeep.proposal import WITHOUT_A_FILE, Proposal
from fire_ops.upkeep.survey import Survey, in_series

LONGEST_NAME = 40
SHOWN_CHARACTERS = 110


class NewRegion:
    """The area, name and offset of a region whose file is to be `path`. `findings` say what was chosen."""

    def __init__(
        self,
        path: Path,
        folder: Path | None,
        box: Bounds | None,
        boundary: Path | None,
        features: Sequence[str],
        name: str | None,
        utc_offset_h: float | None,
    ) -> None:
        if path.exists():
            raise FireOpsError(f"{path} exists already: move it, or set FIRE_OPS_CONFIG to another file.")
        if box and (boundary or features):
            raise FireOpsError("Give one area: --box, or --boundary with any --feature.")
        if features and not (boundary or folder):
            raise FireOpsError("--feature needs a file to look in: give --boundary FILE, or a folder.")
        self.path, self.box, self.survey = path, box, folder and Survey(folder)
        offered = [boundary] if boundary else self.survey.kinds["areas"] if self.survey else []
        self.cuts = [areas.cut(offered, feature) for feature in features]
        self.boundary = None if box or features else boundary or self._boundary_among(offered)
        self.title = (
            ", ".join(cut.name for cut in self.cuts)
            or (name or (folder.name if folder else "region")).replace("_", " ").title()
        )
        self.name = name or _as_name(self.title)
        self.findings = [f"area: {cut}" for cut in self.cuts] or [f"area: {self.boundary or box}"]
        if utc_offset_h is None:
            utc_offset_h, zone = areas.standard_offset(self.outline)
            self.findings.append(f"offset: UTC{utc_offset_h:+g}, the standard time of {zone}")
        self.utc_offset_h = utc_offset_h

    @cached_property
    def outline(self) -> shapely.Geometry:
        if self.boundary:
            return areas.read_areas(self.boundary).union_all()
        return (
            shapely.box(*self.box)
            if self.box
            else shapely.union_all([cut.shapes.union_all() for cut in self.cuts])
        )

    @contextmanager
    def settings(self) -> Iterator[dict[str, Any]]:
        """Give the region file's first keys. A boundary that is cut lies beside it, unless the block fails."""
        about = {"name": self.name, "title": self.title, "box": self.box}
        if not self.cuts:
            yield about | {"boundary": self.boundary and str(self.boundary)}
            return
        if (cut := self.path.with_name(f"{_as_name(self.name)}_boundary.geojson")).exists():
            raise FireOpsError(f"{cut} exists already: move it, or give another --name.")
        cut.parent.mkdir(parents=True, exist_ok=True)
        gpd.GeoDataFrame({"name": [self.title]}, geometry=[self.outline], crs=WGS84).to_file(cut)
        try:
            yield about | {"boundary": cut.name}
        except BaseException:
            cut.unlink()
            raise

    def propose(self) -> None:
        """Write the region file for the folder's files."""
        assert self.survey
        folder, proposal = self.survey.folder, Proposal(self.survey, self.outline, self.utc_offset_h)
        with self.settings() as about:
            if about["boundary"]:
                about["boundary"] = _seen_from(folder, self.path.parent / about["boundary"])
            text = proposal.text(**about, data_folder=_seen_from(self.path.parent, folder))
            if not any(proposal.chosen.values()):
                raise FireOpsError(
                    f"No file in {folder} can serve this area: check both, and see `fire-ops inspect FILE`. "
                    "To take everything from the live services, leave the folder out."
                )
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_text(text, encoding="utf-8")
            try:
                region = load_region(self.path)
            except FireOpsError:
                self.path.unlink()
                raise
        self.findings += [
            f"{role}: {self._names(paths) if paths else f'no file, so {WITHOUT_A_FILE[role]}'}"
            for role, paths in proposal.chosen.items()
        ]
        first, last = region.dates.reference_years
        self.findings.append(
            f"days: {region.dates.first_day} to {region.last_day}, with normals from {first}-{last}"
        )
        unused = proposal.unused([self.boundary] if self.boundary else [])
        self.findings += [
            f"not used: {self._names(series)} ({textwrap.shorten(unused[series[0]], SHOWN_CHARACTERS)})"
            for series in in_series(unused)
        ]

    def _names(self, paths: Sequence[Path]) -> str:
        assert self.survey
        names = self.survey.setting(paths)
        return names if isinstance(names, str) else ", ".join(names)

    def _boundary_among(self, paths: Sequence[Path]) -> Path:
        named = [path for path in paths if self.survey and self.survey.is_named(path, "boundary")]
        if len(named or paths) != 1:
            raise FireOpsError(
                "Give the area, as in `--boundary provinces.geojson --feature Galicia` or `--box -9.6 36.9 -6.1 42.2`."
            )
        return (named or paths)[0]


def _as_name(title: str) -> str:
    """Return a region's name: a letter, then letters, digits and underscores."""
    words = re.findall(
        "[a-z0-9]+", unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    )
    return re.sub("^[^a-z]+", "", "_".join(words))[:LONGEST_NAME] or "region"


def _seen_from(folder: Path, path: Path) -> str:
    """Name a path so that it moves with a folder that holds it."""
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
