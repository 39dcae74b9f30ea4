"""`python -m noterep`."""

from noterep.cli import console

console()
