import numpy as np
import pytest
from numba.core import event

from sargent import LearningSpeedClustering, SargentKMeans


@pytest.mark.parametrize("estimator_class", [SargentKMeans, LearningSpeedClustering])
def test_a_memory_mapped_array_gives_the_same_result_and_compiles_nothing(estimator_class, tmp_path):
    def run_estimator(X):
        estimator = estimator_class(2, random_state=0).fit(X)
        return estimator.labels_, estimator.predict(X), estimator.similarity(X), estimator.outlier_score(X)

    X = np.random.default_rng(0).normal(size=(200, 3)) + 6 * (np.arange(200) % 2)[:, None]
    np.save(tmp_path / "X.npy", X)
    expected = run_estimator(X)
    with event.install_recorder("numba:compiler_lock") as recorder:
        actual = run_estimator(np.load(tmp_path / "X.npy", mmap_mode="r"))
    assert not recorder.buffer
    assert all(map(np.array_equal, actual, expected, strict=True))
