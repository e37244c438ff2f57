"""Cluster a table and find its outliers. Each name loads on first use, so importing the package is quick."""

from sargent.version import __version__
lazy from sargent.analysis.applying import apply_analysis
lazy from sargent.analysis.compare import compare_runs
lazy from sargent.analysis.profiles import profile_clusters
lazy from sargent.analysis.report.page import write_report
lazy from sargent.analysis.result import Result
lazy from sargent.analysis.review import Review
lazy from sargent.analysis.run import analyze
lazy from sargent.analysis.saving import open_analysis, save_analysis
lazy from sargent.analysis.settings import Settings
lazy from sargent.distances.norms import m_norm, n_norm
lazy from sargent.errors import InputError
lazy from sargent.estimators.kmeans import SargentKMeans
lazy from sargent.estimators.learning_speed import LearningSpeedClustering
lazy from sargent.preprocessing.options import PreprocessingOptions
lazy from sargent.tables.reading import read_table
lazy from sargent.tables.schema import SchemaOverrides

__all__ = [
    "InputError",
    "LearningSpeedClustering",
    "PreprocessingOptions",
    "Result",
    "Review",
    "SargentKMeans",
    "SchemaOverrides",
    "Settings",
    "__version__",
    "analyze",
    "apply_analysis",
    "compare_runs",
    "m_norm",
    "n_norm",
    "open_analysis",
    "profile_clusters",
    "read_table",
    "save_analysis",
    "write_report",
]  # fmt: skip
