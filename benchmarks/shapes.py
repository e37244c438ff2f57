"""Accuracy on half of Gagolewski's suite, given k, with one setting for every set. Give seeds to average."""

import sys
from collections.abc import Sequence

import pandas as pd

from sargent.cluster.learning_speed.method import FORMS
from sargent.cluster.learning_speed.run import fit_learning_speed
from sargent.metrics.agreement import compute_adjusted_rand_index
from timing import SHARED

DATA_DIRECTORY = SHARED / "data" / "shapes"


def compute_accuracy(name: str, seeds: Sequence[int]) -> dict[str, float]:
    """Return each form's ARI. As for the peers, noise is fitted but not scored, and `uci-` sets standardized."""
    table = pd.read_csv(DATA_DIRECTORY / f"{name}.csv.gz")
    classes = table.pop("class").to_numpy() - 1
    if name.startswith("uci-"):
        table = (table - table.mean()) / table.std(ddof=0)
    rows, k = table.to_numpy(float), int(classes.max()) + 1
    fits = {form: [fit_learning_speed(rows, k, form=form, seed=seed) for seed in seeds] for form in FORMS}
    return {
        form: sum(compute_adjusted_rand_index(classes, fit.model.predict_labels(rows)) for fit in fits[form])
        / len(seeds)
        for form in FORMS
    }


def main(seeds: Sequence[int] = (0,)) -> None:
    peers = pd.read_csv(DATA_DIRECTORY / "peers.csv", index_col="set")
    scores = pd.DataFrame([compute_accuracy(name, seeds) for name in peers.index], peers.index).join(peers)
    means = {"mean": scores.mean(), "mean of uci-": scores.filter(like="uci-", axis=0).mean()}
    print(pd.concat([scores, pd.DataFrame(means).T]).to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [0])
