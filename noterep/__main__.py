"""`python -m noterep`."""

import sys

from noterep.cli import main

sys.exit(main())
