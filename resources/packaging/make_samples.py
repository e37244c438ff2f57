"""Write the sample tables: `python resources/packaging/make_samples.py`.

Every value is synthetic: nothing here was measured, and no public data went into it.
"""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

OUTPUT_DIRECTORY = Path(__file__).resolve().parents[1] / "samples"


class Sample(NamedTuple):
    row_name: tuple[str, str]
    """The header, and a pattern for the row's number."""
    group_header: str
    columns: Mapping[str, tuple[int, float, float]]
    """Decimals; then the log-scale loading on the row's overall size, and the column's own standard deviation."""
    groups: Mapping[str, tuple[int, Sequence[float]]]
    """Rows, and each column's median."""
    outliers: Mapping[int, Mapping[str, float]]
    """Row number, and the factors that corrupt its cells."""
    missing_cells: Mapping[int, str]


SAMPLES = {
    "orchard_fruit.csv": Sample(
        row_name=("fruit_id", "F-{:03}"),
        group_header="kind",
        columns={
            "weight_g": (0, 0.12, 0.03),
            "width_mm": (1, 0.04, 0.02),
            "height_mm": (1, 0.04, 0.025),
            "sugar_brix": (1, 0.0, 0.055),
            "firmness_n": (1, 0.0, 0.09),
        },
        groups={
            "apple": (150, (178, 76, 69, 12.6, 72)),
            "pear": (120, (195, 66, 96, 13.4, 50)),
            "plum": (90, (74, 49, 53, 15.8, 27)),
        },
        outliers={
            41: {"weight_g": 0.45},
            128: {"sugar_brix": 1.55},
            217: {"firmness_n": 0.25, "sugar_brix": 1.3},
            305: {"height_mm": 1.45},
        },
        missing_cells={17: "sugar_brix", 190: "firmness_n", 266: "weight_g"},
    ),
    "pump_readings.csv": Sample(
        row_name=("reading", "R-{:04}"),
        group_header="mode",
        columns={
            "flow_m3_h": (1, 0.07, 0.03),
            "pressure_bar": (2, -0.03, 0.04),
            "power_kw": (2, 0.05, 0.03),
            "vibration_mm_s": (2, 0.02, 0.1),
            "bearing_temp_c": (1, 0.015, 0.035),
        },
        groups={
            "normal": (640, (82, 4.6, 15.0, 2.3, 56)),
            "peak": (300, (124, 3.7, 21.5, 3.6, 68)),
            "throttled": (260, (44, 5.9, 11.2, 3.9, 63)),
            "night": (300, (38, 2.2, 4.4, 1.3, 41)),
        },
        outliers={
            112: {"vibration_mm_s": 2.6, "bearing_temp_c": 1.35},
            390: {"pressure_bar": 0.4},
            655: {"flow_m3_h": 0.2},
            871: {"power_kw": 1.7},
            1204: {"bearing_temp_c": 1.6},
            1433: {"vibration_mm_s": 3.0},
        },
        missing_cells={58: "bearing_temp_c", 59: "bearing_temp_c", 60: "bearing_temp_c", 947: "flow_m3_h"},
    ),
    "shop_accounts.csv": Sample(
        row_name=("account", "A-{:04}"),
        group_header="plan",
        columns={
            "orders_per_year": (0, 0.22, 0.15),
            "basket_eur": (2, -0.08, 0.2),
            "items_per_order": (1, -0.06, 0.17),
            "discount_pct": (1, 0.0, 0.2),
            "returns_pct": (1, 0.0, 0.22),
        },
        groups={
            "standard": (330, (9, 46, 2.8, 4.5, 6.0)),
            "club": (240, (34, 31, 3.6, 19.0, 14.0)),
            "trade": (130, (22, 310, 21.0, 10.0, 2.5)),
        },
        outliers={
            73: {"basket_eur": 100.0},
            251: {"returns_pct": 5.0},
            468: {"orders_per_year": 7.0},
            612: {"items_per_order": 6.0},
        },
        missing_cells={29: "discount_pct", 344: "returns_pct", 590: "basket_eur"},
    ),
}


def generate_sample(sample: Sample) -> list[list[str]]:
    """Return the header and the rows as text."""
    rng = np.random.default_rng(0)
    _, shared_std, column_std = np.array(list(sample.columns.values())).T
    groups = rng.permutation([name for name, (rows, _) in sample.groups.items() for _ in range(rows)])
    name_header, name_pattern = sample.row_name
    table = [[name_header, sample.group_header, *sample.columns]]
    for number, group in enumerate(groups, start=1):
        log_noise = shared_std * rng.normal() + column_std * rng.normal(size=len(column_std))
        values = np.array(sample.groups[group][1]) * np.exp(log_noise)
        row = [name_pattern.format(number), str(group)]
        for (column, (decimals, _, _)), value in zip(sample.columns.items(), values, strict=True):
            value *= sample.outliers.get(number, {}).get(column, 1.0)
            row.append("" if sample.missing_cells.get(number) == column else f"{value:.{decimals}f}")
        table.append(row)
    return table


def main() -> None:
    for name, sample in SAMPLES.items():
        with (OUTPUT_DIRECTORY / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(generate_sample(sample))


if __name__ == "__main__":
    main()
