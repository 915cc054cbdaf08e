"""Rasters, and gridded weather as ECMWF and others write it."""
