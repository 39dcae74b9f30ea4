"""`fit`: makes a new version of each feature set."""

from noterep.config import Config
from noterep.features.featurize import expect_vectors
from noterep.features.fit import check_can_fit, fit_all
from noterep.job import Job


def fit(job: Job[Config]) -> None:
    check_can_fit(job)
    expect_vectors(job, fitting=True)
    fit_all(job)
