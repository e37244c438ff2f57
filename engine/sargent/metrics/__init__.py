"""Agreement between partitions, and the silhouette."""
