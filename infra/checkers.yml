# What the tests check this folder with.
channels: [conda-forge, nodefaults]
dependencies:
  - docker-compose
  - shellcheck
