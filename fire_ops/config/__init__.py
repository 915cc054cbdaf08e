"""The region file: one frozen, validated description of a region and its sources."""

from fire_ops.config.region import Region, load_region, region_path

__all__ = ["Region", "load_region", "region_path"]
