"""The state that panels and views read."""
