"""Compact storage of the source text of cells."""
