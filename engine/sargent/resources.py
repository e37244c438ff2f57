"""The paths of this installation's icons, samples, manual and executables."""

import os
import sys
from importlib.resources import files
from pathlib import Path


def get_resource_path(relative_path: str) -> Path:
    """Locate a file of `resources/`, which is inside `sargentgui` in a wheel and beside it in a checkout."""
    package = Path(str(files("sargentgui")))
    root = package if (package / "resources").is_dir() else package.parent
    return root / "resources" / relative_path


def get_manual_directory() -> Path:
    """Locate `docs/`, which is beside `resources/` in a wheel as in a checkout."""
    return get_resource_path("").with_name("docs")


def find_executable(name: str) -> Path | None:
    """Return this installation's program `name`, never another one that is on PATH."""
    filename = f"{name}.exe" if os.name == "nt" else name
    candidates = (program.with_name(filename) for program in (Path(sys.argv[0] or "-").resolve(), Path(sys.executable)))
    return next(filter(Path.is_file, candidates), None)
