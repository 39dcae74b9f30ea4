"""Runs kernels over partitioned Arrow tables, in this process or on Spark. `dataset.py` has the interface."""
