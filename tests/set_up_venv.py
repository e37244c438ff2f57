"""Set up `.venv` with the `test` extra, for tests/run. Like main.py, it runs on Python 3.8 and newer."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import main

if __name__ == "__main__":
    sys.exit(main.run_entry_point(lambda: main.set_up_venv("test")))
