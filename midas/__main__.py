"""`python -m midas` is the `midas` command."""

import sys

from midas.cli.main import main

sys.exit(main())
