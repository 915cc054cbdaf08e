"""Detections and records of fires, from FIRMS and from files."""
