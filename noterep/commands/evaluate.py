"""`evaluate`: learning curves for the promoted feature sets, as tables, a report and an MLflow run."""

from pathlib import Path

from noterep.commands.featurize import featurize
from noterep.config import Config
from noterep.core.locations import make_writable
from noterep.core.tracking import check_tracking
from noterep.evaluation.evaluate import chosen_feature_sets, evaluate_promoted
from noterep.features.featurize import is_featurized
from noterep.job import Job, start_job
from noterep.warehouse.reader import Warehouse


def evaluate(job: Job[Config], out: Path) -> None:
    config = job.config.model_copy(update={"feature_sets": chosen_feature_sets(job.config)})
    check_tracking(config.tracking, config.warehouse)
    make_writable(out)
    # The cohort's file may have changed. This is a job of its own, so that the long part holds no lock.
    if not is_featurized(config, Warehouse(config.warehouse)):
        with start_job(config, "featurize") as catching_up:
            featurize(catching_up)
    evaluate_promoted(job, list(config.feature_sets), out)
