"""Build dist/Sargent, a folder that runs without Python: `python3 resources/packaging/build_folder.py`."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path.insert(0, str(ROOT))

import main  # noqa: E402


def build_bundle() -> int:
    main.set_up_venv("bundle")
    return subprocess.call([main.get_executable_path("pyinstaller"), "--noconfirm", HERE / "sargent.spec"], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main.run_entry_point(build_bundle))
