from itertools import combinations

import numpy as np
import pytest

from helpers.numpy_reference import compute_reference_distances
from sargent import m_norm, n_norm
from sargent.distances.distance import make_distance
from sargent.distances.norms import compute_unit_ball
from sargent.distances.pairwise import compute_assigned_distances, compute_pairwise_distances, find_nearest_points
from sargent.distances.phi import compute_phi_terms
from sargent.errors import InputError
from sargent.options import DISTANCES


def sample_phi(rng, count):
    terms = [rng.uniform(0.2, 3)]
    for position in range(2, count + 1):
        terms.append(terms[-1] * rng.uniform(1, position / (position - 1)))
    return np.array(terms)


@pytest.mark.parametrize("name", DISTANCES)
@pytest.mark.parametrize("columns", [1, 2, 3, 5, 8, 13, 16, 17, 23, 33, 70])
def test_kernels_equal_numpy(name, columns):
    rng = np.random.default_rng(columns)
    rows, points, phi = (rng.normal(size=(333, columns)), rng.normal(size=(7, columns)), sample_phi(rng, columns))
    distance = make_distance(name, columns, phi)
    expected = compute_reference_distances(name, rows, points, phi)
    np.testing.assert_allclose(compute_pairwise_distances(rows, points, distance), expected, rtol=1e-12)
    labels = find_nearest_points(rows, points, distance)
    np.testing.assert_array_equal(labels, expected.argmin(1))
    np.testing.assert_allclose(compute_assigned_distances(rows, points, labels, distance), expected.min(1), rtol=1e-12)


@pytest.mark.parametrize("scale", [1e-100, 1e-21, 1, 1e21, 1e100])
def test_nearest_is_exact_where_single_precision_is_not(scale):
    rng = np.random.default_rng(0)
    points = np.array([[0, 0], [1, 0], [1e6, 1e6]]) * scale
    rows = np.column_stack([0.5 + rng.normal(0, 1e-10, 500), rng.normal(size=500)]) * scale
    labels = find_nearest_points(rows, points, make_distance("euclidean", 2))
    np.testing.assert_array_equal(labels, rows[:, 0] > 0.5 * scale)


def test_worked_example():
    assert m_norm([3, -1, 2]) == pytest.approx(3.5355, abs=1e-4)
    assert n_norm([3, -1, 2]) == pytest.approx(4.1463, abs=1e-4)
    assert [m_norm([3, -1, 2], phi) for phi in ("one", "linear")] == [6, 3]
    assert [n_norm([3, -1, 2], phi) for phi in ("one", "linear")] == [3, 6]


@pytest.mark.parametrize("seed", range(20))
def test_norm_properties(seed):
    rng = np.random.default_rng(seed)
    x, u = rng.normal(size=(2, rng.integers(1, 12)))
    phi = sample_phi(rng, len(x))
    for norm, unit in ((m_norm, 1 / phi[0]), (n_norm, phi[0])):
        assert norm(x + u, phi) <= norm(x, phi) + norm(u, phi) + 1e-12
        assert norm(-2.5 * x, phi) == pytest.approx(2.5 * norm(x, phi))
        assert norm(rng.permutation(x), phi) == pytest.approx(norm(x, phi))
        assert np.abs(x).max() - 1e-12 <= norm(x, phi) / unit <= np.abs(x).sum() + 1e-12
    assert np.abs(u * x).sum() <= n_norm(u, phi) * m_norm(x, phi) + 1e-12


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (4, 1), (2, 3), (3, 3), (5, 3), (4, 6), (2, 9)])
def test_matrix_norms_equal_brute_force(shape):
    rng = np.random.default_rng(sum(shape))
    x, phi = rng.standard_t(2, size=shape), sample_phi(rng, max(shape))

    def list_subsets(count):
        return [list(subset) for size in range(count) for subset in combinations(range(count), size + 1)]

    best = max(
        np.abs(x[rows][:, columns]).sum() / (phi[len(rows) - 1] * phi[len(columns) - 1])
        for rows in list_subsets(shape[0])
        for columns in list_subsets(shape[1])
    )
    assert m_norm(x, phi) == pytest.approx(best)
    table = np.pad(np.outer(phi[: shape[0]], phi[: shape[1]]), (1, 0))
    mixed = np.diff(np.diff(table, axis=0), axis=1)
    assert n_norm(x, phi) == pytest.approx(np.sort(np.abs(x), axis=None) @ np.sort(mixed, axis=None))


def test_oversized_or_mismatched_grid_raises():
    with pytest.raises(InputError, match="at most 10"):
        m_norm(np.ones((11, 11)))
    with pytest.raises(InputError, match="needs 6 features, and there are 5"):
        make_distance("n-phi", 5, grid=(2, 3))


@pytest.mark.parametrize(
    ("phi", "message"),
    [
        ("0,1,1", "term 1"),
        ("1,2,1.5", "term 3 .* falls"),
        ("1,2.5,3", "term 2 .* rise"),
        ("1,1.5", "needs 3 terms"),
        ("power:2", "term 2"),
        ("cubic", "must be one, sqrt"),
        ("1,nan,2", "must be one, sqrt"),
        ([], "needs 3 terms"),
    ],
)
def test_invalid_phi_error_names_the_term(phi, message):
    with pytest.raises(InputError, match=message):
        compute_phi_terms(phi, 3)


def test_any_text_is_a_valid_phi_or_a_clear_error():
    rng = np.random.default_rng(0)
    tokens = ["1", "2", "0", ".", ",", ",", "-", "e", "308", " ", "power:", "log", "inf", "_", "\0", "٣", ";"]
    valid_count = 0
    for _ in range(5000):
        try:
            terms = compute_phi_terms("".join(rng.choice(tokens, rng.integers(0, 6))), 2)
        except InputError:
            continue
        valid_count += 1
        assert 0 < terms[0] <= terms[1] <= 2 * terms[0] * (1 + 1e-9)
    assert valid_count


def test_unit_ball_of_a_constant_phi_is_a_diamond():
    np.testing.assert_allclose(np.abs(compute_unit_ball("m-phi", "one")).sum(1), 1)
