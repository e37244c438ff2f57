"""Verdicts and exclusions stay on their rows when the source file is edited."""

import zipfile
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.synthetic_data import blobs, run, write_csv
from sargent.analysis.persistence.files import read_analysis
from sargent.analysis.persistence.row_hashes import compute_fingerprint, hash_features
from sargent.analysis.persistence.row_identity import FeatureRowIdentityRecord, RowIdentityRecord, RowMatcher
from sargent.analysis.review import Review
from sargent.analysis.saving import open_analysis, save_analysis
from sargent.tables.reading import read_table
from sargent.tables.table import build_table_from_arrays

HEADER = ["name", "a", "b", "comment"]
REVIEW = Review(verdicts={0: "confirmed", 1: "dismissed"})


def make_rows():
    """Rows 0, 1 and 2 have equal features."""
    samples = blobs(columns=2)[0].round(3)
    samples[1:3] = samples[0]
    return [[f"s{index}", *sample, "none"] for index, sample in enumerate(samples)]


def save_and_edit(directory, rows, edited_rows, edited_header=HEADER, **plan):
    source = write_csv(directory / "rows.csv", HEADER, rows)
    save_analysis(directory / "a.sargent", run(read_table(source), 3, plan=plan), REVIEW)
    write_csv(source, edited_header, edited_rows)
    return open_analysis(directory / "a.sargent")


@pytest.mark.parametrize("name_role", ["name", "ignored"])
@pytest.mark.parametrize("order", [range(129, -1, -1), [1, 2, 0, *range(3, 130)]], ids=["reverse", "rotate"])
def test_rows_with_equal_features_keep_their_own_verdicts(tmp_path, order, name_role):
    rows, order = make_rows(), list(order)
    edited_rows = [rows[index] for index in order]
    result, review, notes = save_and_edit(
        tmp_path, rows, edited_rows, excluded_rows=frozenset([2]), roles={"name": name_role}
    )
    assert review.verdicts == {order.index(0): "confirmed", order.index(1): "dismissed"}
    assert result.settings.preprocessing.excluded_rows == {order.index(2)} and result.labels[order.index(2)] == -1
    assert len(notes) == 1


def test_identical_rows_match_by_index_until_they_move(tmp_path):
    rows = make_rows()
    rows[1] = rows[0]
    assert save_and_edit(tmp_path, rows, rows)[1:] == (REVIEW, [])
    assert save_and_edit(tmp_path, rows, [[*row, "x"] for row in rows], [*HEADER, "extra"])[1] == REVIEW
    _, review, notes = save_and_edit(tmp_path, rows, rows[::-1])
    assert review.verdicts == {} and notes[1].startswith("The verdict or exclusion of 2 rows")


def test_a_named_row_survives_edits_to_other_cells_and_number_formats(tmp_path):
    rows = make_rows()
    edited_rows = [[name, f"{a:.6f}", b, "checked"] for name, a, b, _ in rows[::-1]]
    assert save_and_edit(tmp_path, rows, edited_rows)[1].verdicts == {129: "confirmed", 128: "dismissed"}


def test_held_out_rows_have_no_keys_and_no_feature_hash_is_stored(tmp_path):
    rows = make_rows()
    result, _, notes = save_and_edit(tmp_path, rows, rows[::-1], held_out_fraction=0.3)
    assert not result.features.held_out_mask.any() and "No row is held out" in notes[-1]
    record = read_analysis(tmp_path / "a.sargent")
    assert len(record.held_out_rows) == 39 and record.row_identity.value.row_indices.tolist() == [0, 1]
    with zipfile.ZipFile(tmp_path / "a.sargent") as archive:
        buffer = archive.read("arrays.bin")
    assert not any(value.tobytes() in buffer for value in hash_features(result.table, result.features.preprocessor))


def test_the_hashes_keep_their_bits():
    table = build_table_from_arrays("t", {"id": ["é", "b", "c"], "x": [1.5, 2.0, -4.0], "y": [0.0, 7.0, 9.5]})
    preprocessor = run(table, 1, plan={"roles": {"x": "feature", "y": "feature"}}).features.preprocessor
    identity = RowIdentityRecord.from_table(
        table, hash_features(table, preprocessor), np.array([0]), table.get_column("id")
    )
    assert (identity.feature_fingerprint, int(identity.id_keys[0]), int(identity.cell_keys[0])) == (
        "39b32004905a0031",
        5878469299556861745,
        8002065122644915821,
    )


# Few distinct values, so that duplicates of every kind are common.
ROW = st.tuples(st.sampled_from(["", "p", "q", "r"]), st.integers(0, 2), st.sampled_from("xy"))


@st.composite
def draw_edit(draw):
    """Return saved rows, the annotated indices, and the rows after reordering, deletion and insertion."""
    rows = draw(st.lists(ROW, min_size=1, max_size=8))
    annotated = draw(st.lists(st.integers(0, len(rows) - 1), min_size=1, unique=True))
    edited_rows = draw(st.permutations(rows + draw(st.lists(ROW, max_size=2))))
    return rows, sorted(annotated), edited_rows[draw(st.integers(0, min(2, len(edited_rows) - 1))) :]


def make_table(rows):
    table = build_table_from_arrays("t", dict(zip(["id", "x", "comment"], zip(*rows, strict=True), strict=True)))
    return table, np.array([row[1] + 1 for row in rows], np.uint64) * np.uint64(0x9E3779B97F4A7C15)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(draw_edit(), st.booleans())
def test_rows_match_exactly_when_they_are_unambiguous(edit, has_id):
    rows, annotated, edited_rows = edit
    table, hashes = make_table(rows)
    id_column = table.get_column("id") if has_id else None
    identity = RowIdentityRecord.from_table(table, hashes, np.array(annotated), id_column)
    matcher = RowMatcher(identity, *make_table(edited_rows))
    matches = matcher.match_rows(np.array(annotated)).tolist()
    assert max(Counter(match for match in matches if match >= 0).values(), default=1) == 1
    for index, match in zip(annotated, matches, strict=True):
        row = rows[index]
        same_features = {other for other in range(len(rows)) if rows[other][1] == row[1]}
        same_cells = [other for other in range(len(rows)) if rows[other] == row]
        id_matches = [other for other, edited in enumerate(edited_rows) if edited[:2] == row[:2]]
        cell_matches = [other for other, edited in enumerate(edited_rows) if edited == row]
        is_id_unique = [other[:2] for other in rows].count(row[:2]) == len(id_matches) == 1
        if matcher.has_same_features and same_features <= set(annotated):
            expected = index
        elif has_id and row[0] and is_id_unique:
            expected = id_matches[0]
        elif set(same_cells) <= set(annotated) and len(cell_matches) <= len(same_cells):
            expected = [*cell_matches, *[-1] * len(rows)][same_cells.index(index)]
        elif matcher.has_same_features and index in cell_matches and len(cell_matches) == len(same_cells):
            expected = index
        else:
            expected = -1
        assert match == expected


@settings(max_examples=200, deadline=None, derandomize=True)
@given(draw_edit())
def test_format_1_never_guesses_among_rows_with_equal_features(edit):
    rows, annotated, edited_rows = edit
    hashes = make_table(rows)[1]
    values, edited_values = [row[1] for row in rows], [row[1] for row in edited_rows]
    keys = np.array([[int(hashes[index]), values[:index].count(values[index])] for index in annotated], np.uint64)
    identity = FeatureRowIdentityRecord(compute_fingerprint(hashes), np.array(annotated), keys)
    matcher = RowMatcher(identity, *make_table(edited_rows))
    for index in annotated:
        value, match = values[index], matcher.match_rows(np.array([index]))[0]
        if edited_values.count(value) != 1 or value in values[:index]:
            assert match == -1
        elif values.count(value) == 1:
            assert match == edited_values.index(value)
