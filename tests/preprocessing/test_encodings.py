import json

import numpy as np
import pytest

import sargent
from helpers.typed_tables import generate_category, generate_measurements, make_typed_table
from sargent.analysis.inspection.row_detail import get_row_detail
from sargent.cli import main
from sargent.metrics.agreement import compute_adjusted_rand_index
from sargent.preprocessing.features import transform_table
from sargent.preprocessing.fitting import fit_preprocessor
from sargent.preprocessing.options import PreprocessingOptions

CLASSES = np.arange(200, dtype=np.int32) % 2
SCALES = ("standard", "robust", "minmax")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def mixed_columns(rng):
    columns = generate_measurements(rng, CLASSES) | {
        "tree": generate_category(rng, CLASSES, 0.2),
        "region": generate_category(rng, CLASSES, 0.2, (10, 20, 30)),
        "member": generate_category(rng, CLASSES, 0.2, (0, 1)),
        "heading": np.round(170 * CLASSES + rng.normal(0, 12, 200)) % 360,
    }
    columns["width"] = np.where(np.arange(200) % 15, columns["width"].astype(str), "")
    columns["tree"][3::20] = ""
    return columns


@pytest.mark.parametrize(
    ("name", "period", "low", "digits"),
    [("wind direction", 360, 0, 0), ("bearing", 360, -180, 1), ("phase", 2 * np.pi, 0, 3), ("hour", 24, 0, 0)],
)
def test_a_cluster_may_straddle_the_ends_of_a_cyclic_column(rng, name, period, low, digits):
    offsets = np.round(period * (CLASSES / 2 + rng.normal(0, 0.04, 200)), digits) % period
    table = make_typed_table({name: (low + offsets).round(digits), "speed": rng.normal(9 + 5 * CLASSES).round(2)})
    result = sargent.analyze(table, sargent.Settings(k=2))
    assert compute_adjusted_rand_index(result.labels, CLASSES) == 1
    center = result.features.preprocessor.decode_points(result.centers)[result.labels[0], 0]
    assert low <= center < low + period and min(center - low, low + period - center) < period / 50


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize(
    ("names", "north", "east"),
    [
        (("latitude", "longitude"), 60, 10),
        (("pickup_lat", "pickup_lng"), -35, 140),
        (("Lat (N)", "Long (E)"), 0, 180),
        (("northing", "easting"), None, None),
    ],
)
def test_distances_between_coordinates_are_proportional_to_ground_distances(rng, scale, names, north, east):
    y, x = rng.normal(0, 0.1, 200), rng.exponential(2, 200) - 2
    values = (
        (y + 5e3, x + 7e3) if north is None else (y + north, (x / np.cos(np.radians(north)) + east + 180) % 360 - 180)
    )
    table = make_typed_table(dict(zip(names, np.round(values, 5), strict=True)))
    matrix = fit_preprocessor(table, PreprocessingOptions(scale=scale, log=True)).matrix
    ratios = np.linalg.norm(np.diff(matrix, axis=0), axis=1) / np.hypot(np.diff(x), np.diff(y))
    assert ratios.max() / ratios.min() < 1.01


@pytest.mark.parametrize("scale", SCALES)
def test_a_binary_column_weighs_the_same_as_text_or_as_numbers(rng, scale):
    flags, measurements = 1 * (rng.random(200) < 0.05), generate_measurements(rng, CLASSES)
    distances = []
    for cells in (flags, np.array(["no", "yes"])[flags]):
        options = PreprocessingOptions({"flag": "feature"}, scale=scale)
        matrix = fit_preprocessor(make_typed_table({"flag": cells} | measurements), options).matrix
        distances.append(np.linalg.norm(matrix - matrix[0], axis=1))
    np.testing.assert_allclose(*distances)


def test_a_row_is_formatted_by_source_column(mixed_columns):
    features = fit_preprocessor(make_typed_table(mixed_columns), PreprocessingOptions())
    assert features.preprocessor.column_names == tuple(mixed_columns)
    (texts,) = features.format_points(features.preprocessor.unscale_points(features.matrix[[1]]))
    *cells, heading = (values[1] for values in mixed_columns.values())
    assert texts == [*map(str, cells), f"{heading:.0f}°"]


def test_numeric_codes_match_in_any_spelling(mixed_columns):
    features = fit_preprocessor(make_typed_table(mixed_columns), PreprocessingOptions())
    new_table = make_typed_table(mixed_columns | {"region": mixed_columns["region"].astype(float)})
    np.testing.assert_array_equal(transform_table(features.preprocessor, new_table).matrix, features.matrix)


def test_a_saved_analysis_gives_a_subset_its_clusters_and_scores(mixed_columns, tmp_path):
    result = sargent.analyze(make_typed_table(mixed_columns), sargent.Settings(k=2))
    sargent.save_analysis(tmp_path / "a.sargent", result, sargent.Review())
    subset = make_typed_table({name: cells[:30] for name, cells in mixed_columns.items()})
    with pytest.warns(UserWarning, match="imputed"):
        applied = sargent.apply_analysis(tmp_path / "a.sargent", subset)
    assert applied["cluster"].to_pylist() == (result.labels[:30] + 1).tolist()
    np.testing.assert_allclose(applied["outlier_score"], result.outlier_score[:30])
    assert (
        sargent.open_analysis(tmp_path / "a.sargent")[0].features.preprocessor.encoders
        == result.features.preprocessor.encoders
    )


def test_no_output_names_an_encoded_column(mixed_columns, tmp_path, capsys):
    source, report, export = tmp_path / "in.csv", tmp_path / "report.html", tmp_path / "out.csv"
    source.write_text(
        "\n".join(",".join(map(str, row)) for row in [mixed_columns, *zip(*mixed_columns.values(), strict=True)])
    )
    arguments = ["cluster", str(source), "-k", "2", "--top", "200"]
    assert main([*arguments, "--report", str(report), "-o", str(export)]) == 0
    text = capsys.readouterr().out + report.read_text() + export.read_text()
    assert not [name for name in ("tree =", "region =", "sin(", "cos(") if name in text]
    main([*arguments, "--json"])
    summary = json.loads(capsys.readouterr().out)
    assert summary["features"] == list(mixed_columns) and np.array(summary["centers"], float).shape == (2, 6)
    for cluster, length in enumerate(np.array(summary["centers"])[:, 0]):
        trees, counts = np.unique(mixed_columns["tree"][(length > 24) == CLASSES], return_counts=True)
        assert summary["center_categories"]["tree"][cluster] == trees[counts.argmax()]
        assert summary["centers"][cluster][2] == pytest.approx(counts.max() / 100, abs=0.1)


def test_reasons_and_row_detail_use_the_source_columns_and_units(mixed_columns):
    mixed_columns["length"] = [f"{length} cm" for length in mixed_columns["length"]]
    mixed_columns["heading"][1] = 265
    result = sargent.analyze(make_typed_table(mixed_columns), sargent.Settings(k=2))
    assert "heading is 265°" in result.explain_rows(np.array([1]))[0]
    details = {detail.column: detail for detail in get_row_detail(result, 1)}
    assert list(details) == list(mixed_columns) and details["length"].usual_text.endswith(" cm")
    assert details["heading"].is_out_of_range and not abs(details["heading"].value) <= 1
