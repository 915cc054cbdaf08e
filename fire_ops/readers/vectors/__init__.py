"""Vector files, in or out of an archive."""
