"""From a table and settings to a result, and what follows from a result."""
