"""Drivers, cards and rules, for clusters and for a selection."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

from helpers.synthetic_data import as_table, blobs, run
from sargent.analysis.contrast.groups import _contrast_groups, contrast_clusters, contrast_selection
from sargent.errors import InputError
from sargent.tables.conversion import convert_to_table
from sargent.tables.schema import SchemaOverrides


def make_customers(row_count=900, seed=0):
    """Three groups: low income, high income with children, and high income without."""
    rng = np.random.default_rng(seed)
    group = rng.choice(3, row_count, p=[0.5, 0.3, 0.2])
    return pd.DataFrame(
        {
            "name": [f"customer {index}" for index in range(row_count)],
            "noise": rng.normal(size=row_count),
            "income": np.where(group > 0, 80_000, 30_000) + rng.normal(0, 4_000, row_count).round(),
            "children": np.where(group == 1, 2, 0),
            "born": 1990 - 20 * (group > 0) + rng.integers(-5, 6, row_count),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(300, size=row_count), "D"),
            "churn": np.where(rng.random(row_count) < np.array([0.1, 0.1, 0.8])[group], "yes", "no"),
            "constant": 1,
        }
    )


def analyze_customers(frame):
    roles = dict.fromkeys(frame, "ignored") | {"name": "name", "income": "feature", "children": "feature"}
    return run(convert_to_table(frame), 3, plan={"roles": roles, "scale": "standard"}, method="kmeans")


@pytest.fixture(scope="module")
def frame():
    return make_customers()


@pytest.fixture(scope="module")
def result(frame):
    return analyze_customers(frame)


@pytest.fixture(scope="module")
def drivers(result):
    return {driver.name: driver for driver in contrast_clusters(result).drivers}


def match_rule(frame, text):
    """Evaluate a rule from its text alone."""
    mask = np.ones(len(frame), bool)
    for condition in re.split(", | and ", text):
        name, tests = condition.split(" ", 1)
        for test in tests.split(" but "):
            operator, value = re.fullmatch("(over|at most|is not|is) (.*)", test).groups()
            values = [float(item.replace(",", "")) for item in value.split(" or ")]
            column = frame[name].to_numpy()
            is_listed = np.isin(column, values)
            mask &= {"over": column > values[0], "at most": column <= values[0], "is": is_listed, "is not": ~is_listed}[
                operator
            ]
    return mask


def test_every_source_column_is_ranked_or_listed_as_omitted(result, drivers):
    assert set(list(drivers)[:3]) == {"income", "born", "children"} and list(drivers)[3] == "churn"
    assert drivers["noise"].separation < 0.05 and drivers["joined"].separation < 0.05
    assert [name for name, driver in drivers.items() if driver.is_feature] == ["income", "children"]
    assert contrast_clusters(result).omitted_names == ("name", "constant")


def test_values_read_as_in_the_file(frame, result, drivers):
    medians = frame["income"].groupby(result.labels).median()
    assert [cell.text for cell in drivers["income"].cells] == [f"{round(median, -3):,.0f}" for median in medians]
    years = frame["born"].groupby(result.labels).quantile(0.5, interpolation="lower")
    assert [cell.text for cell in drivers["born"].cells] == [str(int(year)) for year in years]
    assert drivers["joined"].overall.text == str(frame["joined"].quantile(0.5, interpolation="lower").date())
    rates = (frame["churn"] == "yes").groupby(result.labels).mean()
    assert [cell.text for cell in drivers["churn"].cells] == [f"yes: {rate:.0%}" for rate in rates]


def test_units_levels_durations_and_angles_read_as_in_the_file():
    rng, group = np.random.default_rng(0), np.arange(200) % 2
    columns = {
        "x": 10.0 * group + rng.normal(size=200),
        "mass": [f"{value} g" for value in rng.integers(80, 89, 200)],
        "opinion": np.where(
            group, rng.choice(["Agree", "Strongly agree"], 200), rng.choice(["Disagree", "Neutral"], 200)
        ),
        "lap": [f"1:02:{second:02}" for second in rng.integers(20, 41, 200)],
        "heading": [f"{value % 360}°" for value in rng.integers(-20, 20, 200)],
    }
    schema = SchemaOverrides({"lap": "duration", "heading": "angle"})
    result = run(convert_to_table(pd.DataFrame(columns)), 2, plan={"schema": schema}, method="kmeans")
    drivers = {driver.name: driver for driver in contrast_clusters(result).drivers}
    assert drivers["mass"].overall.text == "84 g" and re.fullmatch("1:02:(29|30|31)", drivers["lap"].overall.text)
    assert drivers["opinion"].categories == ("Disagree", "Neutral", "Agree", "Strongly agree")
    assert drivers["heading"].categories == ("0° to 45°", "315° to 360°")


def test_distributions_match_the_rows(frame, result, drivers):
    for cluster in range(3):
        mask, cell = result.labels == cluster, drivers["born"].cells[cluster]
        low, high = map(float, drivers["born"].range_texts)
        percentiles = np.quantile(frame["born"][mask], [0.05, 0.25, 0.5, 0.75, 0.95], method="inverted_cdf")
        assert low + np.array(cell.box) * (high - low) == pytest.approx(percentiles)
        assert cell.fractions == pytest.approx(np.histogram(frame["born"][mask], 16, (low, high))[0] / mask.sum())
        statistic = mannwhitneyu(frame["born"][mask], frame["born"][~mask]).statistic
        assert cell.effect == pytest.approx(2 * statistic / mask.sum() / (~mask).sum() - 1, abs=0.02)
    assert drivers["children"].categories == ("0", "2")
    assert drivers["children"].overall.fractions[1] == pytest.approx((frame["children"] == 2).mean())


def test_cards_name_each_cluster_from_its_features(result):
    cards = contrast_clusters(result).cards
    assert [card.size for card in cards] == result.sizes.tolist() and len({card.suggested_name for card in cards}) == 3
    assert cards[0].suggested_name.startswith("Low income") and cards[1].suggested_name.startswith("children is 2")
    assert any(trait.startswith("churn is yes") for trait in cards[2].traits) and "churn" not in cards[2].suggested_name
    assert [card.rule.text.count(" and ") for card in cards] == [0, 0, 1]
    assert all(card.rule.coverage == card.rule.precision == 1 for card in cards)


@pytest.mark.parametrize("seed", range(6))
def test_a_rule_as_written_has_its_coverage_and_precision(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.lognormal(8, 1, 500), rng.normal(0, 0.01, 500), rng.poisson(1, 500).clip(max=3)])
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    result = run(convert_to_table(frame), 5, plan={"roles": dict.fromkeys(frame, "feature")}, method="kmeans")
    for cluster, card in enumerate(contrast_clusters(result).cards):
        matches, members = match_rule(frame, card.rule.text), result.labels == cluster
        assert (card.rule.coverage, card.rule.precision) == pytest.approx(
            (matches[members].mean(), members[matches].mean())
        )


def test_a_cluster_between_the_others_is_separated_and_named_so():
    values = np.repeat([0, 10, 20], [100, 300, 90]) + np.random.default_rng(0).normal(size=490)
    contrast = contrast_clusters(run(as_table(values[:, None], copy=2 * values), 3, method="kmeans"))
    assert contrast.drivers[0].separation > 0.95
    assert [card.suggested_name for card in contrast.cards] == ["Mid-range x1", "Low x1", "High x1"]


def test_a_selection_is_compared_with_the_rest_in_all_columns(frame, result):
    contrast = contrast_selection(result, (frame["churn"] == "yes").to_numpy())
    assert contrast.drivers[0].name == "churn" and contrast.cards[0].rule.text == "churn is yes"
    assert (contrast.cards[1].suggested_name, contrast.cards[1].traits) == ("Other rows", ())
    for mask in (np.zeros(900, bool), np.ones(900, bool)):
        with pytest.raises(InputError, match="not all"):
            contrast_selection(result, mask)


@pytest.mark.parametrize("size", [1, 5, 30, 300])
def test_a_random_selection_rarely_has_a_trait(result, size):
    masks = [np.random.default_rng(seed).permutation(900) < size for seed in range(20)]
    assert sum(bool(contrast_selection(result, mask).cards[0].traits) for mask in masks) <= 8


def test_a_few_rows_of_a_large_table_are_all_sampled():
    frame = make_customers(100_000)
    frame.loc[:11, "born"] = 0
    frame.loc[20:40, "noise"] = np.nan
    result = analyze_customers(frame)
    contrast = contrast_selection(result, (frame["born"] == 0).to_numpy())
    assert contrast.is_sampled and contrast.cards[0].rule.text == "born is 0" and contrast.cards[0].rule.coverage == 1
    assert contrast_selection(result, frame["noise"].isna().to_numpy()).cards[0].suggested_name == "noise missing"
    churn = next(driver for driver in contrast_clusters(result).drivers if driver.name == "churn")
    assert churn.overall.fractions[1] == pytest.approx((frame["churn"] == "yes").mean(), abs=0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1, 1e-300, 1e300])
@pytest.mark.parametrize("k", [1, 3, 40])
def test_any_scale_and_k_give_finite_distributions(scale, k):
    X = blobs()[0] * scale
    X[5, 0] = np.nan
    for driver in contrast_clusters(run(as_table(X), k, method="kmeans")).drivers:
        assert 0 <= driver.separation <= (k > 1)
        for cell in (*driver.cells, driver.overall):
            assert cell.fractions.sum() + cell.missing_fraction == pytest.approx(1) and len(cell.text) < 12
            assert all(0 <= position <= 1 for position in cell.box) and abs(cell.effect) <= 1 + 1e-9


def test_a_category_shared_by_columns_is_one_trait_and_few_counts_are_low():
    rng = np.random.default_rng(0)
    is_online = np.arange(600) < 400
    frame = pd.DataFrame(
        {
            "backup": np.where(is_online, rng.choice(["on", "off"], 600), "no connection"),
            "line": np.where(is_online, rng.choice(["fiber", "copper"], 600), "none at all"),
            "devices": np.where(is_online, rng.integers(1, 4, 600), rng.random(600) < 0.1),
            "bill": 50 * is_online + rng.normal(20, 1, 600),
        }
    )
    contrast = contrast_selection(run(convert_to_table(frame), 2), ~is_online)
    traits = " ".join(contrast.cards[0].traits)
    assert "line is none at all" in traits and "backup" not in traits
    cell = next(driver for driver in contrast.drivers if driver.name == "devices").cells[0]
    assert cell.text == f"{(frame['devices'][~is_online] > 1).mean():.0%} over 1" and cell.arrow == "▼"


def contrast_groups(frame, labels, ignored=()):
    roles = dict.fromkeys(frame, "feature") | dict.fromkeys(ignored, "ignored")
    result = run(convert_to_table(frame), labels.max() + 1, plan={"roles": roles}, method="kmeans")
    return _contrast_groups(result, labels, np.bincount(labels), is_selection=False)


def test_similar_clusters_are_named_by_what_tells_them_apart():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [600, 200, 200])
    spend = 10.0 * (labels == 0) + rng.normal(size=1000)
    frame = pd.DataFrame({name: spend + rng.normal(size=1000) for name in ("meat", "fish", "wine")})
    frame["teens"] = (rng.random(1000) < np.array([0.5, 0.15, 0.85])[labels]).astype(int)
    cards = contrast_groups(frame, labels).cards
    names = [card.suggested_name for card in cards]
    assert any(trait.startswith("teens is 0") for trait in cards[1].traits)
    assert re.fullmatch(r"Low \w+, teens is 0", names[1]) and re.fullmatch(r"Low \w+, teens is 1", names[2])


def test_an_arrow_agrees_with_its_figure():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [1400, 600])
    level = np.where(labels, 0.231, np.where(rng.random(2000) < 0.55, 0.233, 0.7)) + rng.normal(0, 1e-4, 2000)
    churn = np.where(np.arange(2000) % 100 < np.array([27, 7])[labels], "yes", "no")
    frame = pd.DataFrame({"level": level, "churn": churn, "coin": np.arange(2000) % 100 < np.array([52, 45])[labels]})
    drivers = {driver.name: driver for driver in contrast_groups(frame, labels, ["churn"]).drivers}
    cells = {name: (driver.cells[1].arrow, driver.cells[1].text) for name, driver in drivers.items()}
    assert cells["level"] == ("▼", "0.231") and drivers["level"].overall.text == "0.233"
    assert cells["churn"] == ("▼", "yes: 7%") and not cells["coin"][0]


def test_a_rule_has_no_double_negative_and_names_the_column_that_a_category_refers_to():
    labels = np.repeat([0, 1], [400, 200])
    frame = pd.DataFrame({"backup": np.where(labels, "No line service", np.tile(["on", "off"], 300))})
    assert re.fullmatch("backup is (on or off|off or on)", contrast_groups(frame, labels).cards[0].rule.text)
    frame["line"] = np.where(labels, "No", np.tile(["fiber", "fiber", "copper"], 200))
    rules = [card.rule.text for card in contrast_groups(frame, labels).cards]
    assert rules == ["line is fiber or copper", "line is No"]
