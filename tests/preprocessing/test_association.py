import numpy as np
import pytest
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab

from sargent.preprocessing.association import compute_associations, discretize_values


@pytest.mark.parametrize("seed", range(3))
def test_p_values_equal_those_of_scipy_on_the_complete_rows(seed):
    rng = np.random.default_rng(seed)
    codes = np.array([rng.integers(-1, level_count, 300) for level_count in (2, 3, 5)])
    codes[1, :40] = codes[0, :40]
    p_values = compute_associations(codes[:2], codes).p_values
    for i, j in np.ndindex(2, 3):
        counts = crosstab(*codes[[i, j]][:, (codes[[i, j]] >= 0).all(axis=0)]).count
        tests = [chi2_contingency(counts, correction=False, lambda_=name) for name in ("pearson", "log-likelihood")]
        assert p_values[i, j] == pytest.approx(max(test.pvalue for test in tests), rel=1e-6)


@pytest.mark.parametrize(("row_count", "level_count", "concentration"), [(40, 8, 9), (300, 20, 9), (300, 3, 0.2)])
def test_sparse_tables_do_not_inflate_the_false_positive_rate(row_count, level_count, concentration):
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([concentration] * level_count, 80)
    codes = np.array([rng.choice(level_count, row_count, p=p) for p in probabilities])
    assert (compute_associations(codes[:40], codes[40:]).p_values < 0.005).mean() < 0.012


def test_a_finer_column_determines_a_coarser_one():
    cities = np.arange(120) % 6
    determination = compute_associations(*[np.array([cities, cities // 3])] * 2).determination
    assert determination[1, 0] == pytest.approx(1) and determination[0, 1] == pytest.approx(np.log(2) / np.log(6))


def test_a_column_that_is_mostly_one_value_keeps_its_other_values_apart():
    codes = discretize_values(np.r_[np.zeros(950), np.arange(1.0, 50), np.nan])
    assert set(codes[:950]) == {0} and set(codes[950:-1]) == {1} and codes[-1] == -1
