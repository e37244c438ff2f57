"""The script inside both programs of the PyInstaller folder; the program's name says which one it is."""

import runpy
import sys
from pathlib import Path

if sys.argv[1:4] == ["-P", "-m", "sargent.tables.readstat_process"]:
    # The reader of SPSS, Stata and SAS files starts this program as if it were the interpreter.
    runpy.run_module(sys.argv[3], run_name="__main__")
elif Path(sys.executable).stem == "sargent-gui":
    from sargentgui import app

    sys.exit(app.main())
else:
    from sargent import cli

    sys.exit(cli.main())
