"""Users' tables, vectors and rasters, as people save them. No network."""
