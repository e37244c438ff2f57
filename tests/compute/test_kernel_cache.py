import re
from pathlib import Path

import sargent
from sargent.compute.jit import SHARED_SOURCE_PATTERNS

PACKAGE_DIRECTORY = Path(sargent.__file__).parent


def test_shared_checksum_covers_the_files_that_export_only_intrinsics():
    shared_paths = {path for pattern in SHARED_SOURCE_PATTERNS for path in PACKAGE_DIRECTORY.glob(pattern)}
    sources = {path: path.read_text("utf-8") for path in PACKAGE_DIRECTORY.rglob("*.py")}
    intrinsic_paths = {
        path for path, source in sources.items() if re.search(r"\bbuilder\.", source) and "@jit_" not in source
    }
    assert intrinsic_paths and intrinsic_paths <= shared_paths
    assert not {"options.py", "progress.py", "parallel.py"} & {path.name for path in shared_paths}
