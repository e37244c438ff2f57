import numpy as np
import pytest

from sargent.analysis.experiments import (
    BOX_PROBLEMS,
    EXAMPLES,
    OUTLIER_POINTS,
    compute_box_accuracy,
    generate_boxes_with_outlier,
)
from sargent.analysis.run import analyze
from sargent.cli import main
from sargent.cluster.learning_speed.method import FORMS
from sargent.cluster.learning_speed.run import fit_learning_speed

# Training and test percentages of a separate NumPy prototype, over 2,000 repeats.
PROTOTYPE = [(100, 100), (100, 100), (90, 90), (97.8, 97.8), (99.5, 99.5), (99.9, 99.9), (97.9, 98), (96.3, 96.4)]


@pytest.mark.parametrize(("problem", "expected"), list(zip(BOX_PROBLEMS, PROTOTYPE, strict=True)))
def test_first_epoch_reproduces_the_test_problems(problem, expected):
    assert compute_box_accuracy(problem, 1000 if expected[0] < 99 else 100) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("outlier", OUTLIER_POINTS)
def test_outlier_has_the_lowest_maximum_similarity(form, outlier):
    for seed in range(10):
        X = np.column_stack([column.values for column in generate_boxes_with_outlier(outlier, seed).columns[:2]])
        assert fit_learning_speed(X, 2, form=form).model.similarity(X).max(axis=1).argmin() == 100


@pytest.mark.parametrize("title", EXAMPLES)
def test_each_example_runs_and_is_scored(title):
    table, settings = EXAMPLES[title].get_table(), EXAMPLES[title].settings
    result = analyze(table, settings)
    assert result.k == 2 and result.truth.accuracy > 0.65
    assert (result.held_out_truth is not None) == bool(settings.preprocessing.held_out_fraction)
    if "stray" in title:
        assert result.outlier_score.argmax() == 100


def test_reproduce_prints_both_papers_figures(shared, capsys):
    assert main(["reproduce", "--two-moons", str(shared / "data/two-moons.csv"), "--repeats", "3"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    for figures in ("78.55% 78.55% 293 of 373", "84.72% 84.72% 316 of 373", "274 of 373", "89 / 94"):
        assert figures in printed


def test_reproduce_rejects_another_table(shared, capsys):
    assert main(["reproduce", "--two-moons", str(shared / "data/tables/penguins.csv")]) == 2
    assert "three columns" in capsys.readouterr().err
