"""Argument definitions and parsers."""
