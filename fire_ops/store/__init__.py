"""Published files: their records, their formats, and the one atomic write."""

from fire_ops.store.records import FORMAT_VERSION, MARKER, Provenance, Record, Store, checksum, fingerprint

__all__ = ["FORMAT_VERSION", "MARKER", "Provenance", "Record", "Store", "checksum", "fingerprint"]
