import numpy as np
import pytest

from sargent.errors import InputError
from sargent.tables.filtering import filter_rows
from sargent.tables.reading import read_pasted_text
from sargent.tables.retyping import override_schema
from sargent.tables.schema import SchemaOverrides

TEXT = """z,price,cut and finish,when,lap,x<y,size,z2
0,"5,200.50",Fair,2024-01-05 10:00,1:02:30,1,small,-99
1.5,400.25,Rock and roll,2024-01-06 00:00,0:59:00,2,large,4
,"7,000.00",fair,2024-01-06 23:00,1:10:00,3,medium,5
0.0,90.00,,2024-02-01 08:00,0:45:10,4,small,6
"""


@pytest.fixture(scope="module")
def table():
    return override_schema(read_pasted_text(TEXT), SchemaOverrides(missing_codes={"z2": ("-99",)}))


@pytest.mark.parametrize(
    ("text", "expected_rows"),
    [
        ("z = 0", [0, 3]),
        ("Z==0", [0, 3]),
        ("z != 0", [1]),
        ("z is missing", [2]),
        ("z is not missing", [0, 1, 3]),
        ("price > 5000", [0, 2]),
        ("price ≥ 7,000", [2]),
        ("z = 0 and price < 100 or price = 400.25", [1, 3]),
        ("price = 400.25 OR z = 0 AND price < 100", [1, 3]),
        ("cut and finish = FAIR", [0, 2]),
        ("cut and finish is not fair", [1]),
        ("cut and finish = rock and roll and z > 1", [1]),
        ('cut and finish = "missing"', []),
        ("cut and finish = missing", [3]),
        ("when = 2024-01-06", [1, 2]),
        ("when > 2024-01-06", [3]),
        ("when > 2024-01-06 12:00", [2, 3]),
        ("lap < 1:00:00", [1, 3]),
        ("x<y<=2", [0, 1]),
        ("size >= Medium", [1, 2]),
        ("z2 = -99", [0]),
        ("z2 < 5", [1]),
        ("roll", [1]),
        ("unknown = 1", []),
        ("", [0, 1, 2, 3]),
    ],
)
def test_conditions_and_plain_searches(table, text, expected_rows):
    assert np.flatnonzero(filter_rows(table, text)).tolist() == expected_rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("z >", "Type a value"),
        ("z = high", "not a value"),
        ("cut and finish < Fair", "no order"),
        ("when = 7x", "date"),
    ],
)
def test_a_condition_that_cannot_be_evaluated_names_its_cause(table, text, message):
    with pytest.raises(InputError, match=message):
        filter_rows(table, text)


def test_random_text_gives_a_mask_or_an_input_error(table):
    rng, tokens = (
        np.random.default_rng(0),
        [*table._columns_by_name, *"=<>()[\\\"'0-:", "and", "or", "is", "1e999", "İ"],
    )
    for _ in range(300):
        try:
            assert filter_rows(table, " ".join(rng.choice(tokens, rng.integers(1, 7)))).shape == (4,)
        except InputError:
            continue
