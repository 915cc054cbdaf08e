"""Transmission lines, drawn or as lists of towers."""
