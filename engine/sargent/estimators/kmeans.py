"""k-means as a scikit-learn estimator."""

from numbers import Real
from operator import attrgetter
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import _check_sample_weight

from sargent.arrays import Floats
from sargent.cluster.kmeans.run import fit_kmeans
from sargent.cluster.validation import require_positive_integer
from sargent.compute.blocks import hide_read_only_flag
from sargent.distances.distance import make_distance
from sargent.distances.pairwise import compute_assigned_distances, compute_pairwise_distances
from sargent.distances.phi import Phi
from sargent.errors import InputError
from sargent.estimators.base import StepClusterer, translate_validation_errors

_RANDOM_INIT_RUN_COUNT = 10


class SargentKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, StepClusterer):
    """k-means with Euclidean, L1, L∞ or Sargent's distances.

    Parameters
    ----------
    n_clusters : int
    distance : "euclidean", "manhattan", "chebyshev", "m-phi", "n-phi" or "prefix"
    phi : "one", "sqrt", "log", "linear", "power:A" or a list of terms
    init : "k-means++", "random", "first" or an array of shape (n_clusters, n_features)
        k-means++ is followed by center relocation. The others run plain Lloyd iterations and keep the
        order of the centers.
    max_iter : int
    tol : float
        Stop when the centers' squared shifts sum to this fraction of the mean column variance.
    random_state : int, RandomState or None
    grid : (int, int) or None
        Treat each row as a matrix of this shape, for "m-phi" and "n-phi".
    n_init : int or "auto"
        The number of runs, of which the lowest objective is kept. "auto" is 10 for ``init="random"`` and 1
        otherwise. "first" and an array are deterministic, so they run once.

    Attributes
    ----------
    labels_, cluster_centers_, n_iter_
    inertia_ : float
        The sum of squared distances for "euclidean", and of distances for the others.
    converged_ : bool
    """

    _supported_dtypes = (np.float64, np.float32)

    def __init__(
        self,
        n_clusters: int = 8,
        distance: str = "euclidean",
        phi: Phi = "sqrt",
        init: str | Floats = "k-means++",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
        grid: tuple[int, int] | None = None,
        *,
        n_init: int | Literal["auto"] = "auto",
    ) -> None:
        self.n_clusters = n_clusters
        self.distance = distance
        self.phi = phi
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.grid = grid
        self.n_init = n_init

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster `X` as given: nothing is scaled or excluded.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative. A row of weight 0 gets a label but does not affect the fit.
        """
        X_valid = X_fit = self._validate_input(X, reset=True)
        with translate_validation_errors():
            k = require_positive_integer("n_clusters", self.n_clusters)
            max_iter = require_positive_integer("max_iter", self.max_iter)
            init = self.init if isinstance(self.init, str) else np.asarray(self.init, np.float64)
            self._distance = make_distance(self.distance, X_valid.shape[1], self.phi, self.grid)
        if not (isinstance(self.tol, Real) and self.tol >= 0):
            raise InputError(f"tol must be a number of at least 0, not {self.tol!r}.")
        if len(X_valid) < k:
            raise InputError(f"n_samples={len(X_valid)} is too few for n_clusters={k}.")
        weights, mean_weight = None, 1.0
        if sample_weight is not None:
            weights = _validate_weights(sample_weight, X_valid)
            if not weights.all():
                # The fit would not detect NaN or infinity in the rows that it skips.
                X_fit, weights = super()._validate_input(X, reset=True)[weights > 0], weights[weights > 0]
            mean_weight = float(weights.mean())
            weights = weights / mean_weight
        options: dict[str, Any] = {"init": init, "sample_weight": weights, "max_iter": max_iter, "tol": self.tol}
        steps = (fit_kmeans(X_fit, k, self._distance, seed=seed, **options) for seed in self._resolve_seeds())
        step = min(steps, key=attrgetter("objective"))
        self._set_fitted_attributes(X_fit, step, step.iteration_count)
        if X_fit is not X_valid:
            self.labels_ = step.model.predict_labels(X_valid)
        self.inertia_, self.converged_, self._n_features_out = step.objective * mean_weight, step.converged, k
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Return the distance from each row to each center, of shape (n_samples, n_clusters)."""
        return compute_pairwise_distances(self._validate_input(X, reset=False), self.cluster_centers_, self._distance)

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Return the negated objective on `X`, weighted by `sample_weight`."""
        X_valid = self._validate_input(X, reset=False)
        labels = self.model_.predict_labels(X_valid)
        costs = (
            compute_assigned_distances(X_valid, self.cluster_centers_, labels, self._distance) ** self._distance.power
        )
        return -float(costs.sum() if sample_weight is None else costs @ _validate_weights(sample_weight, X_valid))

    def _validate_input(self, X: ArrayLike, reset: bool, ensure_all_finite: bool = True) -> Floats:
        if reset and type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in self._supported_dtypes:
            # On a small array, scikit-learn's data frame detection takes as long as the fit.
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            return hide_read_only_flag(X)
        # The first assignment detects NaN and infinity, which saves a pass.
        return super()._validate_input(X, reset, ensure_all_finite=not reset)

    def _resolve_seeds(self) -> list[int]:
        """Return one seed per run. The first does not depend on `n_init`, so more runs never give a worse fit."""
        init_name, seed = self.init if isinstance(self.init, str) else "", self._resolve_seed()
        default_count = _RANDOM_INIT_RUN_COUNT if init_name == "random" else 1
        run_count = default_count if self.n_init == "auto" else require_positive_integer("n_init", self.n_init)
        if run_count == 1 or init_name not in ("k-means++", "random"):
            return [seed]
        return [seed, *np.random.default_rng(seed).integers(2**31, size=run_count - 1).tolist()]


def _validate_weights(sample_weight: ArrayLike, X: Floats) -> Floats:
    with translate_validation_errors():
        return _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
