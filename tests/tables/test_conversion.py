import datetime

import numpy as np
import pyarrow as pa
import pytest

from sargent.errors import InputError
from sargent.tables.conversion import convert_to_table

pd = pytest.importorskip("pandas")


def get_kinds(table):
    return {column.name: column.kind for column in table.columns}


def test_text_cells_are_typed_as_in_a_file():
    labels = pa.array(["a", None], pa.string_view()).dictionary_encode()
    table = convert_to_table(pa.table({"price": ["$1,200.50", "NA"], "day": ["2020-01-31", ""], "label": labels}))
    assert get_kinds(table) == {"price": "number", "day": "date", "label": "text"}
    np.testing.assert_array_equal(table.get_column("price").values, [1200.5, np.nan])
    assert table.get_column("label").cells.to_pylist() == ["a", ""]
    assert convert_to_table(table) is table


def test_a_named_pandas_index_is_kept_and_an_unnamed_one_is_dropped():
    frame = pd.DataFrame({"x": [1.5, None], 7: pd.array([1, None], "Int64")}, index=[5, 9])
    assert get_kinds(convert_to_table(frame)) == {"x": "number", "7": "number"}
    assert convert_to_table(frame.rename_axis("id")).columns[0].values.tolist() == [5, 9]


def test_pandas_columns_of_any_dtype_and_name():
    columns = [[1, "2.5", None], pd.Categorical(["a", "b", None]), pd.period_range("2020-01", periods=3, freq="M")]
    columns += [[datetime.date(2020, 1, 2)] * 3, [True, False, True], pd.arrays.SparseArray([0.0, 1, 0]), [None] * 3]
    table = convert_to_table(pd.DataFrame(dict(enumerate(columns))).set_axis(["v"] * 7, axis=1))
    assert list(get_kinds(table).values()) == ["number", "text", "date", "date", "text", "number", "text"]
    np.testing.assert_array_equal(table.get_column("v").values, [1, 2.5, np.nan])


def test_categoricals_keep_their_declared_type():
    tiers = pd.Categorical(["gold", "tin"], ["tin", "silver", "gold"], ordered=True)
    single = pd.Categorical(["a", "a"], ordered=True)
    table = convert_to_table(pd.DataFrame({"tier": tiers, "zone": pd.Categorical([4, 7]), "single": single}))
    assert [column.type for column in table.columns] == ["ordinal", "category", "category"]
    assert table.get_column("tier").values.tolist() == [3, 1]


def test_arrays_are_copied_across_batches():
    array = np.asfortranarray(np.arange(140_000.0).reshape(-1, 2))
    table = convert_to_table(array)
    expected = array[:, 1].copy()
    array[:] = 0
    np.testing.assert_array_equal(table.get_column("x2").values, expected)
    assert table.get_column("x2").get_texts(np.array([69_999, 0])) == ["139999", "1"]


def test_masked_cells_and_none_are_missing():
    for data in (np.ma.masked_equal([[1, 2], [9, 4]], 9), [[1, "a"], [None, "b"]]):
        np.testing.assert_array_equal(convert_to_table(data).columns[0].values, [1, np.nan])


@pytest.mark.parametrize(
    "data", [None, "a.csv", [1, 2], [[1], [1, 2]], np.ones((0, 2)), np.ones((2, 2), complex), pd.Series([1]), {}]
)
def test_invalid_data_raises_input_error(data):
    with pytest.raises(InputError):
        convert_to_table(data)
