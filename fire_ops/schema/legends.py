"""The kinds of land cover that the models know, and the codes that common products give them."""

from typing import Literal, get_args

Cover = Literal["other", "forest", "shrub", "grass", "crops", "built", "water"]
COVERS: tuple[Cover, ...] = get_args(Cover)
FUELS: tuple[Cover, ...] = ("forest", "shrub", "grass")


def _through(first: int, last: int) -> tuple[int, ...]:
    return tuple(range(first, last + 1))


# A code that a legend leaves out is no data, so that a wrong legend cannot pass for land without fuel.
LEGENDS: dict[str, dict[Cover, tuple[int, ...]]] = {
    "glc_fcs30d": {
        "forest": (51, 52, 61, 62, 71, 72, 81, 82, 91, 92),
        "shrub": (120, 121, 122),
        "grass": (130,),
        "crops": (10, 11, 12, 20),
        "built": (190,),
        "water": (210,),
        "other": (140, 150, 152, 153, *_through(181, 187), 200, 201, 202, 220),
    },
    "worldcover": {
        "forest": (10,),
        "shrub": (20,),
        "grass": (30,),
        "crops": (40,),
        "built": (50,),
        "water": (80,),
        "other": (60, 70, 90, 95, 100),
    },
    # CORINE comes as class indices 1-44 or as three-digit codes.
    "corine": {
        "forest": (23, 24, 25, 311, 312, 313),
        "shrub": (27, 28, 29, 322, 323, 324),
        "grass": (18, 26, 231, 321),
        "crops": (*_through(12, 17), *_through(19, 22), 211, 212, 213, 221, 222, 223, *_through(241, 244)),
        "built": (*_through(1, 11), 111, 112, *_through(121, 124), 131, 132, 133, 141, 142),
        "water": (*_through(40, 44), 511, 512, 521, 522, 523),
        "other": (*_through(30, 39), *_through(331, 335), 411, 412, 421, 422, 423),
    },
    # MODIS land cover, type 1. Water is 17 in MCD12Q1 and 0 in MCD12C1.
    "igbp": {
        "forest": (1, 2, 3, 4, 5, 8),
        "shrub": (6, 7),
        "grass": (9, 10),
        "crops": (12, 14),
        "built": (13,),
        "water": (0, 17),
        "other": (11, 15, 16),
    },
    # Esri's Sentinel-2 land cover. Its first edition has grass (3) and scrub (6), and later ones rangeland (11).
    "esri": {
        "forest": (2,),
        "shrub": (6,),
        "grass": (3, 11),
        "crops": (5,),
        "built": (7,),
        "water": (1,),
        "other": (4, 8, 9),
    },
}
