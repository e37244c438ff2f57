"""Each cluster's separation and stability, in words."""

from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from sargent.analysis.result import Result
from sargent.analysis.validation import compute_cluster_stability
from sargent.analysis.visualization.ratings import describe_separation, describe_stability
from sargent.arrays import Floats
from sargent.model_selection.assessment import PartitionAssessment
from sargentgui.components.base_panel import BasePanel

RATING_HELP_TEXT = (
    "A gap means that the rows thin out towards the neighboring clusters. Stability, up to 1, is how well fits on "
    "random halves of the rows find the cluster again."
)


class ClusterRatings(QObject):
    """Call `request_ratings` from the panel's `refresh_content`. The texts are empty until `ratings_changed`."""

    ratings_changed = Signal()

    def __init__(self, panel: BasePanel) -> None:
        super().__init__(panel)
        self._panel = panel
        self._ratings: WeakKeyDictionary[Result, tuple[PartitionAssessment, Floats]] = WeakKeyDictionary()

    def request_ratings(self, result: Result) -> None:
        def store_ratings(ratings: tuple[PartitionAssessment, Floats]) -> None:
            self._ratings[result] = ratings
            self.ratings_changed.emit()

        if result not in self._ratings:
            self._panel.submit_job(
                lambda: (result.structure, compute_cluster_stability(result)[1]),
                store_ratings,
                "ratings",
                status_text="Measuring stability",
                is_deferrable=True,
            )

    def format_rating(self, result: Result | None, cluster: int) -> str:
        if result is None or result not in self._ratings:
            return ""
        assessment, jaccard_indices = self._ratings[result]
        parts = describe_separation(assessment, cluster), describe_stability(jaccard_indices[cluster])
        return " · ".join(filter(None, parts))
