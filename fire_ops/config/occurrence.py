"""How the occurrence model is trained."""

from fire_ops.config.base import Section


class OccurrenceSettings(Section):
    pass
