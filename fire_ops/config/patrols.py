"""The daily budget of patrols."""

from fire_ops.config.base import Section


class PatrolSettings(Section):
    """How much line is listed for patrol each day."""
