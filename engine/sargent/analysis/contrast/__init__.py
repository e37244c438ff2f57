"""What distinguishes groups of rows, in the source columns: ranked drivers, cards and rules."""
