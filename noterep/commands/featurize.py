"""`featurize`: computes a vector for each cohort row."""

from noterep.config import Config
from noterep.features.featurize import expect_vectors, featurize_all
from noterep.job import Job


def featurize(job: Job[Config]) -> None:
    expect_vectors(job)
    featurize_all(job)
