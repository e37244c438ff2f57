"""Column roles, encoding, scaling and imputation: from a table to the feature matrix."""
