"""An island that does not exist: its terrain, land cover, towns, roads and power lines."""

from dataclasses import dataclass
from functools import cached_property

import geopandas as gpd
import numpy as np
import rasterio.features
import shapely
from affine import Affine
from scipy import ndimage, sparse
from scipy.spatial import distance_matrix

SEED = 2024
SHAPE = 150, 220
STEP_DEG = 0.01
WEST_DEG = -21.0
TOWNS = (
    *("Alder Bay", "Bracken", "Cinder Hill", "Driftwood", "Eagle Pass", "Fernleigh", "Gorse End"),
    *("Heather Vale", "Ironbark", "Juniper", "Kestrel Point", "Larch Falls", "Myrtle Cove", "North Quay"),
)
TREES, SHRUBS, GRASS, CROPS, BUILT, BARE, WATER = 10, 20, 30, 40, 50, 60, 80  # WorldCover's codes


def smooth_noise(
    rng: np.random.Generator, shape: tuple[int, ...], sigma: float | tuple[float, ...]
) -> np.ndarray:
    """Return random values that change slowly from place to place."""
    noise = ndimage.gaussian_filter(rng.normal(size=shape), sigma, mode="wrap")
    return noise / noise.std()


@dataclass(frozen=True)
class Island:
    """Lies in the open Atlantic, where it cannot be mistaken for a real place."""

    north_deg: float

    @property
    def transform(self) -> Affine:
        return Affine(STEP_DEG, 0, WEST_DEG, 0, -STEP_DEG, self.north_deg)

    def lon_lat(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return WEST_DEG + (columns + 0.5) * STEP_DEG, self.north_deg - (rows + 0.5) * STEP_DEG

    @cached_property
    def elevation_m(self) -> np.ndarray:
        rng = np.random.default_rng([SEED, 0])
        down, across = np.meshgrid(*(np.linspace(-1, 1, size) for size in SHAPE), indexing="ij")
        dome = 0.62 - down**2 - across**2 + 0.08 * smooth_noise(rng, SHAPE, 10)
        ridge = np.exp(-(((across + 0.15 - 0.4 * down) / 0.25) ** 2))
        return dome * (700 + 2000 * ridge + 130 * smooth_noise(rng, SHAPE, 3))

    @cached_property
    def town_pixels(self) -> np.ndarray:
        """Lowland places, each as far as can be from those before it."""
        sites = np.argwhere((self.elevation_m > 90) & (self.elevation_m < 500))
        towns = sites[:1]
        while len(towns) < len(TOWNS):
            towns = np.vstack([towns, sites[distance_matrix(sites, towns).min(axis=1).argmax()]])
        return towns

    @cached_property
    def town_distance_km(self) -> np.ndarray:
        countryside = np.ones(SHAPE, bool)
        countryside[tuple(self.town_pixels.T)] = False
        return ndimage.distance_transform_edt(countryside)

    @cached_property
    def cover(self) -> np.ndarray:
        noise = smooth_noise(np.random.default_rng([SEED, 1]), SHAPE, 3)
        # The west takes the rain, so it is greener.
        moisture = np.linspace(1.2, -1.2, SHAPE[1]) + self.elevation_m / 1200 + 0.5 * noise
        covers = {
            WATER: self.elevation_m <= 0,
            BUILT: self.town_distance_km < 2,
            CROPS: self.town_distance_km + 3 * noise < 8,
            BARE: self.elevation_m > 1600,
            TREES: moisture > 0.6,
            SHRUBS: moisture > -0.4,
        }
        return np.select(list(covers.values()), list(covers), GRASS).astype(np.uint8)

    def boundary(self) -> gpd.GeoDataFrame:
        land = self.elevation_m > 0
        shapes = rasterio.features.shapes(land.astype(np.uint8), land, transform=self.transform)
        coast = max((shapely.geometry.shape(shape) for shape, _ in shapes), key=lambda shape: shape.area)
        return gpd.GeoDataFrame(geometry=[coast.simplify(STEP_DEG)], crs=4326)

    def towns(self) -> gpd.GeoDataFrame:
        points = gpd.points_from_xy(*self.lon_lat(*self.town_pixels.T))
        return gpd.GeoDataFrame({"name": TOWNS}, geometry=points, crs=4326)

    def districts(self) -> gpd.GeoDataFrame:
        seats, coast = self.towns()[:6], self.boundary().geometry[0]
        cells = shapely.voronoi_polygons(shapely.multipoints(seats.geometry), extend_to=coast, ordered=True)
        return seats.set_geometry(shapely.intersection(shapely.get_parts(cells), coast), crs=4326)

    def roads(self) -> gpd.GeoDataFrame:
        tree = sparse.csgraph.minimum_spanning_tree(distance_matrix(self.town_pixels, self.town_pixels))
        return self._links(np.column_stack(tree.nonzero()))

    def lines(self) -> gpd.GeoDataFrame:
        """Each town to its two nearest, and trunk lines over the mountains."""
        order = distance_matrix(self.town_pixels, self.town_pixels).argsort(axis=1)
        local = {tuple(sorted((town, other))) for town, nearest in enumerate(order) for other in nearest[1:3]}
        trunk = {tuple(sorted((town, order[town, 8]))) for town in (0, 3, 6)} - local
        lines = self._links(np.array([*sorted(local), *sorted(trunk)]))
        return lines.assign(voltage=["110 kV"] * len(local) + ["220 kV"] * len(trunk))

    def _links(self, pairs: np.ndarray) -> gpd.GeoDataFrame:
        """Join towns by paths that bend inland."""
        start, end = self.town_pixels[pairs.T]
        middle = 0.88 * (start + end) / 2 + 0.12 * np.divide(SHAPE, 2)
        paths = np.stack(self.lon_lat(*np.stack([start, middle, end], axis=1).transpose(2, 0, 1)), axis=-1)
        names = [f"{TOWNS[first]} – {TOWNS[second]}" for first, second in pairs]
        return gpd.GeoDataFrame({"name": names}, geometry=shapely.linestrings(paths), crs=4326)
