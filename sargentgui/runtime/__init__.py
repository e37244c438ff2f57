"""Worker threads, crash reporting, recovery and start-up checks."""
