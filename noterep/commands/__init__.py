"""One thin file for each command. It wires the packages' steps together, and `cli.py` has its options."""
