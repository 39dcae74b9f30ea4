"""Times each stage beside its peer: `python -m benchmarks --help`."""
