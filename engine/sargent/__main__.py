"""`python -m sargent`."""

from sargent.cli import main

raise SystemExit(main())
