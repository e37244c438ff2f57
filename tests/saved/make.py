"""Write the current format's files. Run it once for a new format; a released format's files never change."""

import json
from pathlib import Path

import numpy as np

from sargent.analysis.persistence.container import FORMAT_VERSION
from sargent.analysis.review import Review
from sargent.analysis.run import analyze
from sargent.analysis.saving import open_analysis, save_analysis
from sargent.analysis.settings import Settings
from sargent.cluster.learning_speed.method import FORMS
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.reading import read_pasted_text

# Between them, these hold every kind of object that the format has.
PREPROCESSING = PreprocessingOptions(
    missing="impute", component_count=2, excluded_rows=frozenset([7]), held_out_fraction=0.1
)
CASES = {"kmeans": Settings(PREPROCESSING, "kmeans", distance="m-phi")} | {
    form: Settings(method="learning-speed", form=form, k=3) for form in FORMS if form != "auto"
}

MIXED_CASES = {
    "automatic": Settings(),
    "reference": Settings(PreprocessingOptions(reference_rows=frozenset(range(60)))),
}


def build_mixed_table():
    """Return pasted text with a column of each type, missing cells and a missing-value code."""
    rng, lines = np.random.default_rng(0), ["name,day,mass,answer,lap,wind direction,site,open,level"]
    for index, group in enumerate(rng.integers(2, size=90)):
        answer = ["Strongly disagree", "Disagree", "Agree", "Strongly agree"][2 * group + index % 2]
        mass = "" if index == 9 else f"{rng.normal(80 + 60 * group, 4):.1f} g"
        level = -999 if index % 15 == 14 else round(rng.normal(20 + 9 * group), 2)
        cells = (
            f"item {index}",
            np.datetime64("2024-01-01") + np.timedelta64(index, "D"),
            mass,
            answer,
            f"{group}:{rng.integers(10, 25)}:30",
        )
        cells += round(rng.normal(180 * group, 15)) % 360, ["north", "south"][group], ["no", "yes"][group], level
        lines.append(",".join(map(str, cells)))
    return read_pasted_text("\n".join(lines))


def main():
    directory, expected = Path(__file__).parent, {}
    blobs = generate_dataset(DatasetSpec("blobs", rows=60, outliers=2, columns=3))
    for case, settings in (CASES | MIXED_CASES).items():
        name, result = (
            f"format{FORMAT_VERSION}-{case}",
            analyze(blobs if case in CASES else build_mixed_table(), settings),
        )
        save_analysis(directory / f"{name}.sargent", result, Review(1.2, {5: "dismissed"}, {0: "First"}))
        expected[name] = {
            "steps": len(open_analysis(directory / f"{name}.sargent")[0].steps),
            "clusters": "".join(str(label + 1) for label in result.labels),
            "scores": [round(score, 9) for score in result.outlier_score[:5].tolist()],
        }
    (directory / f"format{FORMAT_VERSION}.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
