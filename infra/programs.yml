# The stack's programs, in containers and without them.
channels: [conda-forge, nodefaults]
dependencies:
  - caddy=2.11
  - curl
  - garage=2.2
  - postgresql=18
  - rclone=1.73
  - redis-server=8
