"""The only importer of MLflow: log, register, promote and load a region's models.

A version is a folder of plain files behind MLflow's pyfunc interface. Nothing is ever pickled.
"""

from fire_ops.registry.files import Model, Version, load_folder
from fire_ops.registry.versions import Registry

__all__ = ["Model", "Registry", "Version"]

_load_pyfunc = load_folder
"""The entry point by which `mlflow.pyfunc.load_model` reads a version."""
