"""Every benchmark, or those named: `python benchmarks/run.py [NAME ...]`. Needs the `benchmark` extra."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

BENCHMARKS = {
    "lloyd": [],
    "sargent_distances": [],
    "search": [],
    "learning_speed": [],
    "shapes": [],
    "two_moons": [],
    "outliers": [],
    "reference": [],
    "neighbor_map": [],
    "tables": ["--large"],
    "analysis": [],
    "end_to_end": [],
    "automatic": [],
    "answers": [],
    "window": [],
}
# These would hold the peers' BLAS to an older processor, or make every start compile its modules.
_EXCLUDED_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")


def main(names: list[str]) -> None:
    environment = {name: value for name, value in os.environ.items() if name not in _EXCLUDED_VARIABLES}
    for name in names or BENCHMARKS:
        print(f"\n== {name}", flush=True)
        # A process each, so that no peer's threads are still spinning when the next is timed.
        command = [sys.executable, str(Path(__file__).with_name(f"{name}.py")), *BENCHMARKS[name]]
        if name == "window" and "DISPLAY" not in environment and shutil.which("xvfb-run"):
            command = ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24", *command]
        subprocess.run(command, env=environment, check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
