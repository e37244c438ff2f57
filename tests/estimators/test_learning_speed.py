import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from helpers.generated_rows import generate_rows
from sargent import LearningSpeedClustering
from sargent.cluster.learning_speed.method import FORMS
from sargent.metrics.agreement import compute_adjusted_rand_index


@pytest.mark.parametrize("form", FORMS)
def test_check_estimator(form):
    results = check_estimator(LearningSpeedClustering(form=form), on_skip=None, on_fail=None)
    assert [(o["check_name"], o["exception"]) for o in results if o["status"] == "failed"] == []


def test_a_pipeline_takes_a_data_frame_and_pickles():
    X, classes = generate_rows("rings", 400)
    frame = pd.DataFrame(X, columns=["a", "b"])
    pipeline = make_pipeline(StandardScaler(), LearningSpeedClustering(random_state=0)).fit(frame)
    assert pipeline[-1].form_ == "free"
    assert (
        compute_adjusted_rand_index(classes, pickle.loads(pickle.dumps(pipeline)).predict_proba(frame).argmax(axis=1))
        == 1
    )


@pytest.mark.parametrize("form", ["linear", "quadratic"])
def test_partial_fit_matches_fit(form):
    X = generate_rows("blobs", 4000)[0]
    full_fit, batched = (LearningSpeedClustering(3, form, 0) for _ in range(2))
    full_fit.fit(X)
    for batch in np.split(X, [100, 101, 700, 2000]):
        batched.partial_fit(batch)
    batched_order, full_order = (fit.cluster_centers_[:, 0].argsort() for fit in (batched, full_fit))
    assert batched.cluster_centers_[batched_order] == pytest.approx(full_fit.cluster_centers_[full_order], abs=0.01)
    assert batched.similarity(X)[:, batched_order] == pytest.approx(full_fit.similarity(X)[:, full_order], abs=0.01)


def test_other_forms_have_no_partial_fit():
    assert not hasattr(LearningSpeedClustering(form="free"), "partial_fit")
