"""Clustering methods, each a generator of steps."""
