"""Fires as incidents, and the chance that they reach a place."""
