"""Records of lightning fires, and how their model is trained."""

from fire_ops.config.base import TableFiles


class LightningSettings(TableFiles):
    pass
