"""The grid, its static layers, fire indices and the daily features."""
