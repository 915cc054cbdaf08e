# The region is the file that FIRE_OPS_CONFIG names.
load_from:
  - python_module:
      module_name: fire_ops.orchestration.definitions
      location_name: fire_ops
