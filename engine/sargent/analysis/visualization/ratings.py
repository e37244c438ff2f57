"""Words for the separation and the stability of a clustering."""

import math

from sargent.model_selection.assessment import PartitionAssessment
from sargent.model_selection.thresholds import THRESHOLDS

STRUCTURE_PHRASES = {"strong": "well separated", "moderate": "partly separated", "continuum": "cut from one continuum"}
# Lower bounds of the Jaccard index with refits.
_STABILITY_GRADES = ((0.75, "stable"), (0.5, "uncertain"), (0.0, "unstable"))


def describe_separation(assessment: PartitionAssessment, cluster: int) -> str:
    """Describe the shallowest density valley around `cluster`."""
    if math.isnan(density_ratio := 1 - assessment.separations[cluster]):
        return ""
    if assessment.rating == "continuum" or density_ratio >= THRESHOLDS.gap_density:
        return "touches a neighbor"
    return "clear gap" if density_ratio < THRESHOLDS.strong_valley_density else "narrow gap"


def describe_stability(jaccard_index: float) -> str:
    """Describe a cluster's mean Jaccard index with its best match in refits."""
    return next((f"{grade} ({jaccard_index:.2f})" for bound, grade in _STABILITY_GRADES if jaccard_index >= bound), "")
