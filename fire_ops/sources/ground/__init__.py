"""Elevation, land cover and OpenStreetMap's layers."""
