"""Learning-speed clustering in all its forms."""
