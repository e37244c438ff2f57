import os
from pathlib import Path

import numpy as np
import pytest

from sargent.analysis.run import analyze
from sargent.analysis.settings import Settings
from sargent.tables.table import build_table_from_arrays

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(scope="session")
def shared():
    """The directory of public data beside the checkout."""
    directory = Path(__file__).resolve().parents[2] / "shared"
    if not directory.is_dir():
        abort_test = pytest.fail if os.environ.get("CI") else pytest.skip
        abort_test("The public data is not in ../shared.")
    return directory


@pytest.fixture(scope="session", autouse=True)
def isolate_state_directory(tmp_path_factory):
    """A window that a test starts must not find the user's own recovery files."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="module")
def shops():
    """Three clear groups, of 120, 60 and 30 rows, and a last row with no sales."""
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2, 0], [120, 60, 30, 1])
    sales = np.array([1_000, 1_000, 9_000])[group] * np.exp(0.08 * rng.normal(size=len(group)))
    sales[-1] = np.nan
    columns = {
        "name": [f"shop {row}" for row in range(len(group))],
        "sales": sales,
        "area": np.array([50, 200, 100])[group] + 5 * rng.normal(size=len(group)),
        "kind": np.array(["kiosk", "barn", "mall"])[group],
        "owner": rng.choice(["north", "south", ""], len(group)),
    }
    return build_table_from_arrays("shops", columns)


@pytest.fixture(scope="session")
def run():
    """Analyze an array whose columns are named x1, x2, …"""

    def analyze_rows(rows, **settings):
        columns = {f"x{j + 1}": np.ascontiguousarray(column, float) for j, column in enumerate(rows.T)}
        return analyze(build_table_from_arrays("rows", columns), Settings(**settings))

    return analyze_rows
