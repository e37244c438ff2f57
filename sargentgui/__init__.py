"""The Sargent window."""
