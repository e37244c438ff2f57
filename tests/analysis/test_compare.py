from dataclasses import replace

import numpy as np
import pytest

from sargent.analysis.compare import compare_runs, list_variants, run_trial
from sargent.analysis.run import analyze
from sargent.analysis.settings import Settings
from sargent.cluster.learning_speed.method import FORMS
from sargent.cluster.registry import METHODS
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.errors import InputError
from sargent.options import SCALING_METHODS
from sargent.preprocessing.options import PreprocessingOptions

WITH_TRUTH = Settings(PreprocessingOptions({"kind": "truth"}, "standard"), "kmeans", k=3)


def test_clusters_are_matched_whatever_their_numbers(shops):
    whole = analyze(shops, WITH_TRUTH)
    fewer = analyze(shops, Settings(PreprocessingOptions(excluded_rows=frozenset(range(100))), k=3))
    comparison = compare_runs(whole, fewer)
    assert comparison.matching.tolist() == [1, 2, 0]
    assert (comparison.agreement, comparison.ari, len(comparison.differing_rows)) == (1, 1, 0)


def test_the_rows_that_differ(shops):
    two, three = analyze(shops, Settings(k=2)), analyze(shops, Settings(k=3))
    comparison = compare_runs(two, three)
    (extra,) = np.flatnonzero(comparison.matching == 2)
    assert np.array_equal(comparison.differing_rows, np.flatnonzero(three.labels == extra))
    assert comparison.agreement == pytest.approx(1 - three.sizes[extra] / 210)


def test_runs_of_different_tables_are_refused(shops):
    other = analyze(generate_dataset(DatasetSpec("blobs", shops.row_count)), Settings(k=3))
    with pytest.raises(InputError, match="different tables"):
        compare_runs(analyze(shops, WITH_TRUTH), other)


def test_variants_cover_methods_distances_and_scalings_once_each(shops):
    variants = list_variants(shops, Settings(), 3)
    assert variants[0] == Settings(k=3) and all(variants.count(variant) == 1 and variant.k == 3 for variant in variants)
    assert {variant.method for variant in variants} == set(METHODS)
    values = [variant.build_method().values for variant in variants]
    assert {value["form"] for value in values if "form" in value} == set(FORMS)
    assert {variant.preprocessing.scale for variant in variants} == set(SCALING_METHODS)
    distances = {value["distance"] for value in values if "distance" in value}
    assert distances == {"euclidean", "manhattan", "m-phi", "n-phi"}


def test_a_trial_gives_the_metrics_of_the_real_run(shops):
    reference = analyze(shops, WITH_TRUTH)
    spaces = {}
    for settings in list_variants(shops, WITH_TRUTH, 3):
        trial, result = run_trial(shops, settings, reference), analyze(shops, settings)
        assert (trial.silhouette, trial.accuracy) == (result.silhouette, result.truth.accuracy)
        assert trial.sizes == tuple(result.sizes) and not trial.is_sampled
        spaces[trial.title] = trial.space
    default_space = spaces["k-means, Euclidean, standard scaling"]
    assert spaces["learning speed, auto, standard scaling"] == default_space
    assert default_space not in (spaces["k-means, M(√s), standard scaling"], spaces["k-means, Euclidean, unscaled"])


def test_a_large_table_is_tried_on_a_sample():
    table = generate_dataset(DatasetSpec("blobs", 40_000, clusters=3, outliers=40))
    settings = Settings(PreprocessingOptions(excluded_rows=frozenset(range(30_000, 40_000))), k=3)
    reference = analyze(table, settings)
    trial = run_trial(table, replace(settings, distance="manhattan"), reference)
    assert trial.is_sampled and trial.silhouette.is_sampled
    assert min(trial.accuracy, trial.ari_with_reference, trial.stability) > 0.99
    assert trial.sizes == pytest.approx(reference.sizes, rel=0.05)


def test_settings_that_cannot_run_give_an_error(shops):
    trial = run_trial(shops, Settings(k=3, distance="m-phi", grid=(3, 3)), analyze(shops, WITH_TRUTH))
    assert "grid" in trial.error and trial.silhouette.value is None
