"""The fire watch."""

from fire_ops.config.base import Section


class WatchSettings(Section):
    """How often the watch looks, and what it tells."""
