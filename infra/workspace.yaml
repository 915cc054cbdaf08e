load_from:
  - grpc_server:
      host:
        env: CODE_HOST
      port:
        env: CODE_PORT
      location_name: fire_ops
