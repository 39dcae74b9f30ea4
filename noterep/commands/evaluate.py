"""`evaluate`: learning curves for the feature sets, as tables, a report and an MLflow run. It takes no lock."""

from pathlib import Path

from noterep.config import Config
from noterep.core.locations import make_writable
from noterep.core.tracking import check_tracking
from noterep.evaluation.evaluate import chosen_feature_sets, evaluate_newest
from noterep.features.featurize import JOIN_COPIES, require_fitted
from noterep.job import Job
from noterep.timeline.join import token_bytes
from noterep.warehouse.reader import Warehouse


def evaluate(job: Job[Config], out: Path) -> None:
    config, names = job.config, list(chosen_feature_sets(job.config))
    check_tracking(config.tracking, config.warehouse)
    make_writable(out)
    warehouse = Warehouse(config.warehouse)
    names = names if config.evaluation.feature_sets else config.expected_in(warehouse.state)
    require_fitted(warehouse.state, names)
    job.engines.expect(JOIN_COPIES * token_bytes(warehouse, config.tokens_asked_for))
    evaluate_newest(job, warehouse, names, out)
