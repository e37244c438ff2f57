import re

import numpy as np
import pytest

from sargent.analysis.visualization.palette import convert_to_oklab, get_cluster_colors
from sargent.formatting import format_count, format_number, format_percentage


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (6300, "6,300"),
        (0.0123, "0.0123"),
        (-0.0, "0"),
        (9.99996, "10"),
        (-1234567.8, "-1,234,568"),
        (1.5e-7, "1.5e-07"),
        (1e300, "1e+300"),
        (float("nan"), "–"),
    ],
)
def test_numbers(value, text):
    assert format_number(value) == text


def test_only_all_or_nothing_reads_so():
    texts = [format_percentage(fraction) for fraction in (0, 1e-6, 0.5, 0.9181, 0.99999, 1)]
    assert texts == ["0%", "<0.1%", "50%", "91.8%", ">99.9%", "100%"]


def test_plurals():
    assert [format_count(1, "row"), format_count(2500, "row"), format_count(0, "class")] == [
        "1 row",
        "2,500 rows",
        "0 classes",
    ]


@pytest.mark.parametrize("dark", [False, True])
def test_colors_are_stable_and_distinct(dark):
    colors = get_cluster_colors(100, dark)
    assert all(re.fullmatch("#[0-9a-f]{6}", color) for color in colors) and len(set(colors)) == 64
    assert all(get_cluster_colors(k, dark) == colors[:k] for k in range(100))


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize(("k", "min_distance"), [(3, 0.09), (10, 0.04), (30, 0.02)])
def test_colors_differ_for_color_blind_readers(dark, k, min_distance):
    oklab = convert_to_oklab(get_cluster_colors(k, dark))
    first, second = np.triu_indices(k, 1)
    assert np.linalg.norm(oklab[:, first] - oklab[:, second], axis=2).min() > min_distance
