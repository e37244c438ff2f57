"""A model of each number cell given the rest of its row."""
