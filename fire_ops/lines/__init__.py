"""Transmission lines: spans, their classes and their ranking."""
