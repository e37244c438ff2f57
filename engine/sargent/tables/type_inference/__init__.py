"""Inference of column types and formats from cell text."""
