"""Base classes of panels and views."""
