"""`train`: fits each model of the config, and puts it to use."""

from noterep.config import Config
from noterep.core.errors import InputError
from noterep.core.tracking import check_tracking
from noterep.features.featurize import expect_vectors, require_fitted
from noterep.job import Job
from noterep.models.scores import update_scores
from noterep.models.train import train_model
from noterep.timeline.cohort import update_cohorts
from noterep.warehouse.reader import Warehouse


def train(job: Job[Config]) -> None:
    config = job.config
    if not config.models:
        raise InputError("The config names no models. Add one, as in `models: {mortality: {}}`.")
    check_tracking(config.tracking, config.warehouse)
    require_fitted(
        Warehouse(config.warehouse).state,
        {each for name in config.models for each in config.features_of(name)},
    )
    expect_vectors(job)
    update_cohorts(job)
    for name in config.models:
        with job.failing_alone():
            train_model(job, name)
            if as_of := job.warehouse.state.last_refresh:  # so that the scores are always the served model's
                update_scores(job, name, as_of)
