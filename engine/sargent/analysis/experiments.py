"""Both papers' experiments: as tables to open, and as figures to set beside the papers' own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from sargent.analysis.run import analyze
from sargent.analysis.settings import Settings
from sargent.arrays import Floats, Labels
from sargent.cluster.learning_speed.run import fit_learning_speed
from sargent.compute.progress import report_progress
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.errors import InputError
from sargent.metrics.agreement import compute_ground_truth_metrics
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.table import Table, build_table_from_arrays

_HELD_OUT_FRACTION = 0.2
_PREPROCESSING = PreprocessingOptions(roles={"class": "truth"}, scale="none")
_LLOYD = Settings(_PREPROCESSING, k=2, init="first")
_FIRST_EPOCH = Settings(_PREPROCESSING, "learning-speed", 2, form="first-epoch")

# Each title's settings, and the accuracy in percent that the first paper gives.
MOON_TRIALS: dict[str, tuple[Settings, float | None]] = {
    "Euclidean": (_LLOYD, 78.55),
    "M(φ), φ = 1": (_LLOYD.with_changes(distance="m-phi", phi="one"), 84.72),
    "§4.1 as printed, φ = s": (_LLOYD.with_changes(distance="prefix", phi="linear"), None),
    "M(φ), φ = √s": (_LLOYD.with_changes(distance="m-phi"), None),
    "N(φ), φ = √s": (_LLOYD.with_changes(distance="n-phi"), None),
    "learning speed (Sargent's extension)": (Settings(_PREPROCESSING, "learning-speed", 2), None),
}
OUTLIER_POINTS = ((0.0, 10.0), (14.0, 14.0))


@dataclass(frozen=True)
class BoxProblem:
    """One of the second paper's test problems, with its published training and test accuracy in percent."""

    title: str
    column_count: int
    informative_count: int
    width: float
    published_accuracy: tuple[int, int]
    row_count: int = 100

    def generate_table(self, seed: int = 0) -> Table:
        spec = DatasetSpec("boxes", self.row_count, self.width, seed=seed)
        return generate_dataset(replace(spec, columns=self.column_count, informative=self.informative_count))


BOX_PROBLEMS = (
    BoxProblem("feasibility", 1, 1, 3, (100, 100)),
    BoxProblem("feasibility at 500 rows", 1, 1, 3, (100, 100), row_count=500),
    BoxProblem("1 of 3 columns differs", 3, 1, 5, (89, 94)),
    BoxProblem("2 of 3 columns differ", 3, 2, 5, (99, 100)),
    BoxProblem("all 3 columns differ", 3, 3, 5, (100, 100)),
    BoxProblem("well separated", 2, 2, 4, (100, 100)),
    BoxProblem("touching", 2, 2, 5, (99, 100)),
    BoxProblem("overlapping", 2, 2, 5.5, (97, 95)),
)


def generate_moons_table() -> Table:
    """Generate a substitute of the same size for Jain and Law's table, which Sargent may not distribute."""
    return generate_dataset(DatasetSpec("moons", 373))


def _split_features_and_classes(table: Table) -> tuple[Floats, Labels]:
    *features, classes = table.columns
    return np.column_stack([np.asarray(column.values) for column in features]), classes.get_categories()[0]


def generate_boxes_with_outlier(outlier_point: tuple[float, float], seed: int = 0) -> Table:
    """Generate the second paper's Figure 6. The outlier is the last row, and has no class."""
    X, classes = _split_features_and_classes(generate_dataset(DatasetSpec("boxes", 100, 4, seed=seed)))
    x1, x2 = np.vstack([X, outlier_point]).T
    return build_table_from_arrays(
        "boxes and an outlier", {"x1": x1, "x2": x2, "class": np.append(classes + 1, np.nan)}
    )


def count_correct_moon_labels(table: Table, settings: Settings) -> tuple[int, int]:
    """Return the number of correctly clustered rows, and of all rows. `table` has the columns x, y and class."""
    if len(table.columns) != 3 or any(column.kind != "number" for column in table.columns[:2]):
        raise InputError(f"{table.name} must have three columns: two of numbers, then the class.")
    roles = dict(zip((column.name for column in table.columns), ("feature", "feature", "truth"), strict=True))
    truth = analyze(table, replace(settings, preprocessing=replace(_PREPROCESSING, roles=roles))).truth
    if truth is None:
        raise InputError(f"The third column of {table.name} holds no classes.")
    row_count = int(truth.confusion_matrix.sum())
    return round(truth.accuracy * row_count), row_count


def compute_box_accuracy(problem: BoxProblem, repeat_count: int) -> tuple[float, float]:
    """Return the first-epoch form's mean training and test accuracy in percent, over newly generated tables."""
    accuracy_sums = np.zeros(2)
    for seed in range(repeat_count):
        report_progress(f"Repeating “{problem.title}”", seed / repeat_count)
        X, classes = _split_features_and_classes(problem.generate_table(seed))
        test_mask = np.zeros(len(X), bool)
        for members in (np.flatnonzero(classes == 0), np.flatnonzero(classes == 1)):
            test_mask[members[: round(_HELD_OUT_FRACTION * len(members))]] = True
        fit = fit_learning_speed(X[~test_mask], 2, form="first-epoch", seed=seed)
        train_metrics = compute_ground_truth_metrics(np.asarray(fit.labels), classes[~test_mask], "12")
        labels = fit.model.predict_labels(X[test_mask])
        test_metrics = compute_ground_truth_metrics(labels, classes[test_mask], "12", train_metrics.cluster_to_class)
        accuracy_sums += train_metrics.accuracy, test_metrics.accuracy
    return 100 * accuracy_sums[0] / repeat_count, 100 * accuracy_sums[1] / repeat_count


def compute_outlier_similarity(outlier_point: tuple[float, float]) -> tuple[float, float]:
    """Return the outlier's highest first-epoch similarity, and the lowest among the other rows."""
    similarity = analyze(generate_boxes_with_outlier(outlier_point), _FIRST_EPOCH).similarity
    return float(similarity[-1]), float(similarity[:-1].min())


@dataclass(frozen=True)
class Example:
    """An experiment to open in the window."""

    get_table: Callable[[], Table]
    """Returns the same object for all examples on the same data, so that their runs can be compared."""
    settings: Settings
    explanation: str
    """What to look at, and what to conclude."""


_COMPARE_HINT = " Open another moons example, then compare their accuracy under Alternatives."
_MOON_EXPLANATIONS = dict(zip(MOON_TRIALS, (
    "Play the steps, and watch the boundary settle. Euclidean k-means can only draw a straight line, so it cuts "
    "through the moons however long it runs.",
    "Watch the shape of the boundary. With φ = 1 the distance is the sum of the absolute differences, so the boundary "
    "has corners, but it still cannot follow the moons.",
    "This is the formula of §4.1 of the paper as it is printed. Look at the boundary and the accuracy: like every "
    "distance to one center, it cannot follow the moons.",
    "M(φ) weights a row's largest differences most. Look at the boundary and the accuracy: the distance changes which "
    "tips of the moons are cut off, but not that they are.",
    "N(φ) is the dual of M(φ). Look at the boundary and the accuracy: the distance changes which tips of the moons are "
    "cut off, but not that they are.",
    "Play the steps, and watch the small dots, which are neurons. A cluster of many local neurons can take any shape, "
    "so the boundary runs between the moons.",
), strict=True))  # fmt: skip
_BOX_EXPLANATION = (
    "Step through the starts. The solid arrows are the changes in the two neurons' weights, and point to the rows that "
    "each learns faster. Even from random weights, one step tends to turn them towards the two boxes. "
)
_OUTLIER_EXPLANATION = (
    "Find the row nearest the origin of the similarity plot, and click it. It is similar to neither cluster, although "
    "it has to be put in one: a low similarity to both is what reveals an outlier."
)
_SPLIT = replace(_FIRST_EPOCH, preprocessing=replace(_PREPROCESSING, held_out_fraction=_HELD_OUT_FRACTION))
_get_moons_table = cache(generate_moons_table)


def _make_box_example(problem: BoxProblem) -> Example:
    training, test = problem.published_accuracy
    explanation = f"{_BOX_EXPLANATION}The paper reports an accuracy of {training}%, and {test}% on held-out rows."
    return Example(cache(problem.generate_table), _SPLIT, explanation)


EXAMPLES: dict[str, Example] = {
    **{
        f"Two moons: {title}": Example(_get_moons_table, settings, _MOON_EXPLANATIONS[title] + _COMPARE_HINT)
        for title, (settings, _) in MOON_TRIALS.items()
    },
    **{f"Two boxes: {problem.title}": _make_box_example(problem) for problem in BOX_PROBLEMS},
    **{
        f"Two boxes: an outlier at ({x:g}, {y:g})": Example(
            cache(partial(generate_boxes_with_outlier, (x, y))), _FIRST_EPOCH, _OUTLIER_EXPLANATION
        )
        for x, y in OUTLIER_POINTS
    },
}
