"""Land-cover codes as kinds of cover, under a legend that can be the raster's own."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from fire_ops.config.sources import LandCoverFiles
from fire_ops.errors import FireOpsError
from fire_ops.schema.legends import COVERS, FUELS, LEGENDS, Cover

Legend = Mapping[Cover, tuple[int, ...]]
Shares = Mapping[float, float]
"""Of each code, among the pixels with data."""

FILL_CODES = (0, 48, 127, 128, 250, 254, 255, 999, 9999)
"""What land-cover products write for no data, often without declaring it. Negative and huge codes are too."""
LEAST_HUGE_FILL = 2**15 - 1
ESRI_CLOUDS = 10


class Limit(NamedTuple):
    """In no real region do these codes cover more than `most`, plus the share of those that come `beside` them."""

    codes: tuple[int, ...]
    most: float
    beside: tuple[int, ...] = ()


_CORINE_SCARCE = (*range(4, 12), 30, 40)  # ports, airports, mines, dumps, parks, beaches, rivers and the like
_IGBP_OPEN_LAND = (6, 9, 10, 12, 13, 14, 16)
LIMITS = {
    "corine": (
        Limit(_CORINE_SCARCE, 0.02, beside=(1, 2, 3)),
        Limit(_CORINE_SCARCE, 0.2),
        Limit((1,), 0.1, beside=(2, 3)),  # city centres, beside their suburbs
        Limit(tuple(range(1, 12)), 0.9),
    ),
    "igbp": (
        Limit((11,), 0.02, beside=_IGBP_OPEN_LAND),  # permanent wetland
        Limit((7,), 0.02, beside=(8, *_IGBP_OPEN_LAND)),  # open shrubland
    ),
    "esri": (
        Limit((ESRI_CLOUDS,), 0.1),
        Limit((9, ESRI_CLOUDS), 0.02, beside=(2, 3, 5, 6, 11)),  # ice and clouds, beside any vegetation
        Limit((9,), 0.4),
        Limit((4,), 0.5),  # flooded vegetation
        Limit((7,), 0.85),  # towns
    ),
}
"""They settle whose a raster is only where several products have all its codes."""


def without_fill(codes: np.ndarray, legend: Legend) -> np.ndarray:
    """Make NaN of the codes for no data, unless the legend gives them a cover."""
    present = pd.unique(codes.ravel())
    return np.where(
        np.isin(codes, np.setdiff1d(present[_is_fill(present)], _codes_of(legend))), np.nan, codes
    )


def to_cover(source: LandCoverFiles, codes: np.ndarray) -> np.ndarray:
    """Return positions in `COVERS`, and NaN where there is no data."""
    cover = np.full(codes.shape, np.nan, np.float32)
    for name, members in source.legend.items():
        cover[np.isin(codes, members)] = COVERS.index(name)
    if strays := _strays(shares_of(codes[np.isnan(cover)]), source.legend):
        likely = likely_products(shares_of(codes))
        raise FireOpsError(
            f"{source.files[0]} holds the codes {', '.join(f'{code:g}' for code in strays[:8])}, which "
            f"static.land_cover.legend lacks: name the right legend{f', probably {_either(likely)}' if likely else ''}"
            ", or list them in your own."
        )
    return cover


def require_own_legend(source: LandCoverFiles, codes: np.ndarray) -> None:
    """Refuse a product's legend if a region's codes are all in it, but in the shares of another product."""
    shares = shares_of(codes)
    named = next((product for product, legend in LEGENDS.items() if legend == source.legend), None)
    if not named or not (others := [product for product in likely_products(shares) if product != named]):
        return
    if not _has_real_shares(named, shares):
        raise FireOpsError(
            f'{source.files[0]} cannot have the legend "{named}": no such map has so much of its scarce classes. Set '
            f"static.land_cover.legend to the product's own, probably {_either(others)}, or list the codes in your own."
        )
    if _fuel(named, shares) < 0.01 and (burning := [other for other in others if _fuel(other, shares) > 0.5]):
        logging.getLogger(__name__).warning(
            '%s holds no fuel as "%s", but mostly fuel as %s. Its codes cannot tell which it is: check the legend.',
            source.files[0].name,
            named,
            _either(burning),
        )


def shares_of(codes: np.ndarray) -> Shares:
    """Return each code's share of the pixels that are not fill values."""
    counts = pd.Series(codes.ravel()).value_counts()
    counts = counts[~_is_fill(counts.index.to_numpy())]
    return dict(zip(counts.index.tolist(), counts / counts.sum(), strict=True))


def likely_products(shares: Shares) -> list[str]:
    """Return the products that have all these codes, in such shares. Those with the fewest codes come first."""
    likely = [
        product
        for product, legend in LEGENDS.items()
        if shares and not _strays(shares, legend) and _has_real_shares(product, shares)
    ]
    return sorted(likely, key=lambda product: len(_codes_of(LEGENDS[product])))


def _is_fill(codes: np.ndarray) -> np.ndarray:
    return np.isin(codes, FILL_CODES) | (codes < 0) | (codes >= LEAST_HUGE_FILL)


def _codes_of(legend: Legend) -> list[int]:
    return [code for members in legend.values() for code in members]


def _strays(shares: Shares, legend: Legend) -> list[float]:
    clouds = [ESRI_CLOUDS] if legend == LEGENDS["esri"] else []
    return sorted(shares.keys() - {*_codes_of(legend), *clouds})


def _share(codes: tuple[int, ...], shares: Shares) -> float:
    return sum(shares.get(code, 0) for code in codes)


def _has_real_shares(product: str, shares: Shares) -> bool:
    return all(
        _share(limit.codes, shares) <= limit.most + _share(limit.beside, shares)
        for limit in LIMITS.get(product, ())
    )


def _fuel(product: str, shares: Shares) -> float:
    return sum(_share(LEGENDS[product].get(cover, ()), shares) for cover in FUELS)


def _either(products: list[str]) -> str:
    return " or ".join(f'"{product}"' for product in products)
