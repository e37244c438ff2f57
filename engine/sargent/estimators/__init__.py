"""scikit-learn estimators on top of the step generators."""
