import numpy as np
import pytest

from helpers.typed_tables import generate_category, generate_measurements, get_rules, make_typed_table
from sargent.analysis.run import analyze
from sargent.analysis.settings import Settings
from sargent.metrics.agreement import compute_adjusted_rand_index
from sargent.preprocessing import category_selection
from sargent.preprocessing.options import PreprocessingOptions
from sargent.preprocessing.roles import collect_role_diagnostics, resolve_roles

CLASSES = np.random.default_rng(9).integers(3, size=240, dtype=np.int32)
UNRELATED = "unrelated-category"


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.mark.parametrize("levels", [("ash", "elm", "fir"), ("yes", "no"), (0, 1), (1, 2), (10, 20, 30)])
def test_a_related_category_is_a_feature_and_an_unrelated_one_is_not(rng, levels):
    columns = {
        "region": generate_category(rng, CLASSES, 0.3, levels),
        "store": generate_category(rng, CLASSES, 1, levels),
    }
    assert get_rules(make_typed_table(columns | generate_measurements(rng, CLASSES))) == {"store": UNRELATED}


@pytest.mark.parametrize("levels", [(0, 1), ("False", "True")])
@pytest.mark.parametrize("probabilities", [[0.25] * 4, [0.7, 0.1, 0.1, 0.1]])
def test_the_dummy_columns_of_an_unrelated_category_are_left_out(rng, levels, probabilities):
    shops = rng.choice(4, len(CLASSES), p=probabilities)
    dummies = {f"shop_{name}": np.array(levels)[1 * (shops == j)] for j, name in enumerate("abcd")}
    table = make_typed_table(generate_measurements(rng, CLASSES) | dummies)
    assert get_rules(table) == dict.fromkeys(dummies, UNRELATED)


def test_a_hierarchy_of_unrelated_categories_is_left_out(rng):
    towns = rng.integers(12, size=len(CLASSES))
    sizes = {"town": 1, "valley": 2, "land": 6}
    hierarchy = {name: [f"{name} {'abcdefghijkl'[j]}" for j in towns // size] for name, size in sizes.items()}
    table = make_typed_table(generate_measurements(rng, CLASSES) | hierarchy)
    assert get_rules(table) == dict.fromkeys(hierarchy, UNRELATED)


@pytest.mark.parametrize("number_count", [0, 1, 2])
@pytest.mark.parametrize("row_count", [60, 240])
def test_categories_that_are_related_only_to_each_other_form_the_clusters(rng, row_count, number_count):
    classes = CLASSES[:row_count]
    columns = {f"pick {j}": generate_category(rng, classes, 0.2) for j in range(9)}
    columns |= {f"noise {j}": rng.normal(size=row_count).round(3) for j in range(number_count)}
    table = make_typed_table(columns | {"other": generate_category(rng, classes, 1)})
    assert get_rules(table) == {"other": UNRELATED}
    assert compute_adjusted_rand_index(analyze(table, Settings(k=3)).labels, classes) > 0.9


@pytest.mark.parametrize(("number_count", "category_count", "is_used"), [(0, 1, True), (1, 4, True), (1, 1, False)])
def test_unrelated_categories_are_features_if_there_is_little_else(rng, number_count, category_count, is_used):
    categories = {f"pick {j}": generate_category(rng, CLASSES, 1) for j in range(category_count)}
    table = make_typed_table(categories | generate_measurements(rng, CLASSES, ["length"][:number_count]))
    assert get_rules(table) == ({} if is_used else dict.fromkeys(categories, UNRELATED))


def test_each_column_that_is_left_out_has_a_reason():
    rng, row_count = np.random.default_rng(0), len(CLASSES)
    trees, species = generate_category(rng, CLASSES, 0.3), generate_category(rng, CLASSES, 0)
    expected = {
        "person": ([f"person {j}" for j in range(row_count)], "row-names"),
        "remark": ([f"seen {j} times" for j in range(row_count)], "text"),
        "tree": (trees, ""),
        "tree initial": ([tree[0] * 2 for tree in trees], "duplicate-category"),
        "species": (species, "class-label"),
        "genus": (np.char.upper(species), "duplicate-category"),
        "village": ([f"village {j % 80}" for j in range(row_count)], "many-categories"),
        "planet": (["Earth"] * row_count, "constant"),
        "deck": (np.where(rng.random(row_count) < 0.8, "", trees), "mostly-empty"),
        "churn": (np.where(CLASSES == 0, "yes", "no"), "outcome"),
    }
    columns = {name: cells for name, (cells, _) in expected.items()}
    table = make_typed_table(columns | generate_measurements(rng, CLASSES))
    diagnostics = collect_role_diagnostics(table, PreprocessingOptions())
    reported = {name: d.parameters["rule"] for d in diagnostics for name in d.parameters["columns"]}
    assert reported == {name: rule for name, (_, rule) in expected.items() if rule}


def test_the_weaker_category_is_left_out_at_the_memory_limit(rng, monkeypatch):
    monkeypatch.setattr(category_selection, "_MAX_INDICATOR_CELLS", 5 * len(CLASSES))
    columns = {"weak": generate_category(rng, CLASSES, 0.5), "strong": generate_category(rng, CLASSES, 0.1)}
    assert get_rules(make_typed_table(columns | generate_measurements(rng, CLASSES))) == {"weak": "memory-limit"}


def test_categories_can_be_turned_off_and_a_grid_does_so(rng):
    table = make_typed_table(generate_measurements(rng, CLASSES) | {"tree": generate_category(rng, CLASSES, 0.1)})
    turned_off = Settings(PreprocessingOptions(use_categories=False), k=3)
    for settings in (turned_off, Settings(k=3, method="kmeans", distance="m-phi", grid=(1, 2))):
        result = analyze(table, settings)
        assert result.features.preprocessor.column_names == ("length", "width")
        assert result.features.diagnostics[0].parameters == {"columns": ["tree"], "rule": "categories-off"}


def test_a_bitmap_keeps_all_its_pixels_without_categories(rng):
    table = make_typed_table({f"pixel {j}": rng.integers(2, size=60) for j in range(9)})
    assert set(resolve_roles(table, PreprocessingOptions(use_categories=False)).values()) == {"feature"}
