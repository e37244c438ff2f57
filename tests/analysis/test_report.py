import re
from base64 import b64encode
from hashlib import sha256
from html.parser import HTMLParser

import numpy as np
import pytest

from sargent.analysis.contrast.groups import contrast_clusters
from sargent.analysis.inspection.causes import group_by_cause
from sargent.analysis.report.page import render_report, write_report
from sargent.analysis.review import Review, compute_top_threshold, get_outlier_mask, rank_outliers
from sargent.analysis.run import analyze
from sargent.analysis.settings import Settings
from sargent.cluster.learning_speed.method import FORMS
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.diagnostics import get_messages
from sargent.errors import InputError
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.reading import read_table
from sargent.tables.table import build_table_from_arrays

ACTIVE_TAGS = {"script", "img", "image", "iframe", "object", "embed", "link", "a", "form", "use", "base", "i"}


class Page(HTMLParser):
    def __init__(self, result, review=None):
        super().__init__()
        self.source, self.tags, self.texts = render_report(result, review or Review()), [], []
        self.feed(self.source)
        self.text = "".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def count_elements(self, class_name):
        return sum(class_name in attributes.get("class", "").split() for _, attributes in self.tags)


def test_it_has_every_part(shops):
    result = analyze(shops, Settings(PreprocessingOptions({"kind": "truth"}), seed=17))
    page = Page(result)
    headings = ["What makes each cluster", "The clusters", "Clusters against kind", "Rows to check", "Why 3 clusters"]
    assert [text for text in page.texts if text in headings] == headings
    assert {"3 clusters in shops", "17", "100%", f"{result.silhouette.text} of 1", "Notes", "Settings"} <= set(
        page.texts
    )
    assert all(message in page.text for message in get_messages(result.diagnostics))
    chart_titles = [attributes["aria-label"] for _, attributes in page.tags if "aria-label" in attributes]
    assert chart_titles == ["Cluster map", "Similarity", "Elbow", "Silhouette", "Stability"]


def test_the_answer_comes_first_and_names_only_source_columns(shops):
    result = analyze(shops, Settings(PreprocessingOptions({"kind": "feature", "owner": "ignored"}), k=3))
    page, contrast = Page(result), contrast_clusters(result)
    answer = page.text[: page.text.index("What makes each cluster")]
    assert all(card.suggested_name in answer and card.rule.format_sentence() in page.text for card in contrast.cards)
    assert "differ most in" in answer and "kind = " not in page.text and page.text.count("for comparison only") == 1


def test_flags_are_grouped_by_cause():
    X = np.random.default_rng(0).normal(50, 1, (600, 2))
    X[:3, 1] = 0
    result = analyze(X, Settings(k=1))
    cause = group_by_cause(result, Review())[0]
    assert f"{cause.description} (3 rows)" in Page(result).text


def test_a_k_set_by_hand_is_shown_beside_the_evidence(shops):
    assert "The automatic choice would instead be 3." in Page(analyze(shops, Settings(k=5))).text


def test_it_follows_the_review(shops):
    result = analyze(shops, Settings(k=3))
    first, *_, last = rank_outliers(result, Review()).tolist()
    review = Review(compute_top_threshold(result, 7), {first: "dismissed", last: "confirmed"}, {0: "Kiosks"})
    page = Page(result, review)
    assert "Kiosks" in page.text and "Cluster 1" not in page.text
    assert "7 rows have a score above" in page.text and page.count_elements("ring") == 2 * 7
    assert page.count_elements("flagged") == 6 and {f"shop {first}", f"shop {last}"} <= set(page.texts)
    assert "1 confirmed and 1 dismissed" in page.text


def test_all_user_text_stays_text():
    rng = np.random.default_rng(0)
    group = np.arange(80) % 2
    columns = {
        "<script>alert(1)</script>": 9.0 * group + rng.normal(size=80),
        "x<y": np.append(rng.normal(size=79), 12),
        "<i>who": [f'"><img src={row}>' for row in range(80)],
        "</title><i>class": np.array(["</svg><i>", "&amp; <!--"])[group],
    }
    options = PreprocessingOptions({"<i>who": "name", "</title><i>class": "truth"})
    result = analyze(build_table_from_arrays("</title><i>.csv", columns), Settings(options, k=2))
    page = Page(result, Review(names={0: "' onload='<i>"}))
    assert not ACTIVE_TAGS & {tag for tag, _ in page.tags}
    assert not any(re.match("on|src|href|style", name) for _, attributes in page.tags for name in attributes)
    for text in (*columns, '"><img src=79>', "</svg><i>", "&amp; <!--", "' onload='<i>", "</title><i>.csv"):
        assert text in page.text


def test_the_policy_allows_only_its_own_style(shops):
    page = Page(analyze(shops, Settings(k=3)))
    policy = next(attributes["content"] for _, attributes in page.tags if "http-equiv" in attributes)
    style = re.search("<style>(.*)</style>", page.source, re.DOTALL)[1]
    digest = b64encode(sha256(style.encode()).digest()).decode()
    assert policy.startswith(f"default-src 'none'; style-src 'sha256-{digest}';")
    assert not re.search(r"https?:|url\(|@import", page.source)


def test_it_stays_small_however_many_rows_are_flagged():
    result = analyze(generate_dataset(DatasetSpec("blobs", 100_000)), Settings(k=3))
    review = Review(0.01, dict.fromkeys(range(5_000), "confirmed"))
    page = Page(result, review)
    assert len(page.source) < 400_000
    assert f"{get_outlier_mask(result, review).sum():,} rows have" in page.text and "A sample of 6,000" in page.text


def test_many_clusters_and_columns_are_truncated_with_a_note():
    rows = np.random.default_rng(0).normal(size=(300, 100))
    page = Page(analyze(build_table_from_arrays("wide", {f"v{j}": row for j, row in enumerate(rows)}), Settings(k=70)))
    assert "50 largest clusters, of 70" in page.text and "of 300" in page.text
    assert len(page.source) < 500_000


@pytest.mark.parametrize(
    ("columns", "k"),
    [
        ({"x": [1.5]}, None),
        ({"x": [2.5] * 9, "y": [0.0] * 9}, None),
        ({"x": [1.5, 2.5, 9.5]}, 3),
        ({"x": [1e300, -1.7e308, 1.7e308, 5e300], "y": [1e-300, 3e-300, 2e-300, 9e-300]}, 2),
        ({"x": [1.7e9, 1.7e9 + 0.5, 1.7e9 + 4, 1.7e9 + 3], "y": [1, 1 + 2e-16, 1, 1 + 4e-16]}, 2),
    ],
)
def test_degenerate_tables(columns, k):
    options = PreprocessingOptions(dict.fromkeys(columns, "feature"))
    page = Page(analyze(build_table_from_arrays("t", columns), Settings(options, k=k)))
    assert page.count_elements("dots") >= 2 and not re.search(r"\b(nan|inf)\b|M(nan|inf)", page.source)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_with_held_out_rows(shops, form):
    options = PreprocessingOptions({"kind": "truth", "owner": "feature"}, held_out_fraction=0.2, component_count=3)
    page = Page(analyze(shops, Settings(options, method="learning-speed", form=form, k=3)))
    assert "42 held-out rows" in page.text and form in page.texts


def test_it_never_replaces_the_source(tmp_path):
    source = tmp_path / "t.csv"
    source.write_text("x\n1.5\n2.5\n9.5\n")
    result = analyze(read_table(source), Settings(k=2))
    with pytest.raises(InputError, match="replace the source"):
        write_report(source, result, Review())
    write_report(tmp_path / "t.html", result, Review())
    assert "2 clusters in t.csv" in (tmp_path / "t.html").read_text(encoding="utf-8")


def test_a_wide_table_gets_the_neighbor_map():
    table = generate_dataset(DatasetSpec("blobs", rows=600, columns=20, clusters=12))
    page = Page(analyze(table, Settings(method="kmeans", k=12)))
    assert "Distances between islands mean little" in page.text and "component 1" not in page.text
    assert page.count_elements("badge") >= 12
