# Keep the location's name: runs from the command line name it too, so that the UI can re-execute them.
load_from:
  - grpc_server:
      host:
        env: CODE_HOST
      port:
        env: CODE_PORT
      location_name: fire_ops
