"""A simulated region, written as ordinary input files."""
