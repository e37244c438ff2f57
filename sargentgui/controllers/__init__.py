"""The objects that change the state."""
