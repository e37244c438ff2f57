"""k-means with any of the distances."""
