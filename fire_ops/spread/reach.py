"""What it means that a fire reaches a place."""

from datetime import timedelta

REACHED_M = 1000
HORIZON = timedelta(hours=48)
RANGE_M = 20_000
"""Farther than this from every active detection, the chance is zero."""
