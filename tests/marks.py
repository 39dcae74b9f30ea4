"""Marks that several files of tests share."""

import pytest

# For a long test of logic that the engines share: CI runs it locally, and `make test-exhaustive` on Spark.
exhaustive_on_spark = pytest.mark.parametrize(
    "engine", ["local", pytest.param("spark", marks=pytest.mark.exhaustive)], indirect=True
)
