import csv
import runpy
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder

from sargentgui import assets

ROOT = Path(__file__).resolve().parents[2]


def test_the_wheel_holds_the_packages_and_finds_its_own_resources(tmp_path):
    [built] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    with ZipFile(built) as wheel:
        wheel.extractall(site)
    [record] = site.glob("*.dist-info")
    assert {path.name for path in site.iterdir()} == {"sargent", "sargentgui", record.name}
    assert (record / "licenses/LICENSE").is_file()
    assert (site / "sargent/py.typed").is_file()

    code = "from sargentgui.assets import *; print(get_icon_path(), *get_sample_paths().values(), sep='\\n')"
    paths = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=site, text=True).splitlines()
    assert len(paths) == 1 + len(assets.get_sample_paths())
    assert all(Path(path).is_file() and Path(path).is_relative_to(site) for path in paths)


def test_the_shipped_samples_match_their_generator():
    script = runpy.run_path(str(ROOT / "resources/packaging/make_samples.py"))
    shipped = {
        path.name: list(csv.reader(path.read_text("utf-8").splitlines())) for path in assets.get_sample_paths().values()
    }
    assert shipped == {name: script["generate_sample"](sample) for name, sample in script["SAMPLES"].items()}


def test_in_ci_a_skip_is_a_failure(tmp_path):
    (tmp_path / "test_one.py").write_text("import pytest\ndef test(): pytest.skip('no data')")
    (tmp_path / "test_all.py").write_text("import pytest\npytest.importorskip('no_such_module')")
    command = [sys.executable, "-m", "pytest", "-p", "no_skips", "--continue-on-collection-errors"]
    environment = {"PYTHONPATH": str(ROOT / "tests"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert process.returncode == 1
    assert "1 failed, 1 error" in process.stdout
