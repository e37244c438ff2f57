"""Qt-free plot data for the window and the report."""
