"""Synthetic tables with known classes."""
