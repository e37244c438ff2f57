import numpy as np
import pytest
from scipy import sparse

from sargent import LearningSpeedClustering, SargentKMeans
from sargent.cluster.kmeans.run import fit_kmeans
from sargent.cluster.learning_speed.run import fit_learning_speed
from sargent.errors import InputError

X = np.random.default_rng(0).normal(size=(40, 2))
METHOD_NAMES = ("predict", "similarity", "outlier_score", "transform", "score", "predict_proba", "partial_fit")


@pytest.mark.parametrize("estimator", [SargentKMeans(2), LearningSpeedClustering(2, "linear")])
@pytest.mark.parametrize(
    "X_invalid",
    [[[np.nan, 0]], [[np.inf, 0]], [[1, 2, 3]], [1, 2], [["a", "b"]], np.empty((0, 2)), sparse.csr_array(X)],
)
def test_invalid_rows_raise_input_error_in_every_method(estimator, X_invalid):
    estimator.fit(X)
    for name in [*(name for name in METHOD_NAMES if hasattr(estimator, name)), "fit"]:
        with pytest.raises(InputError):
            getattr(estimator, name)(X_invalid)


@pytest.mark.parametrize(
    "estimator",
    [
        SargentKMeans(2.5),
        SargentKMeans(n_init=0),
        SargentKMeans(init="best"),
        SargentKMeans(init=np.zeros),
        SargentKMeans(tol="small"),
        SargentKMeans(random_state="seed"),
        SargentKMeans(distance="m-phi", grid=2),
        SargentKMeans(distance="m-phi", phi=["a", "b"]),
        LearningSpeedClustering(form="linear", learning_rate="fast"),
        LearningSpeedClustering(form=["free"]),
    ],
)
def test_invalid_parameters_raise_input_error(estimator):
    with pytest.raises(InputError):
        estimator.fit(X)


@pytest.mark.parametrize("fit", [fit_kmeans, fit_learning_speed])
@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_k_may_be_a_numpy_integer(fit, dtype):
    np.testing.assert_array_equal(fit(X, dtype(3)).labels, fit(X, 3).labels)
