"""Published files: their records, their formats, and the one atomic write."""

from fire_ops.store.records import MARKER, Provenance, Record, Store, checksum, fingerprint

__all__ = ["MARKER", "Provenance", "Record", "Store", "checksum", "fingerprint"]
