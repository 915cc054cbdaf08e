"""Nightly wildfire risk maps for a region and its transmission lines."""
