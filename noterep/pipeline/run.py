"""`run`: the main job."""

from noterep.evaluation.tracking import check_tracking
from noterep.pipeline.featurize import featurize
from noterep.pipeline.fit import fit_changed
from noterep.pipeline.ingest import ingest
from noterep.pipeline.job import Job


def run(job: Job, *, backfill: bool = False) -> None:
    check_tracking(job.config.tracking, job.config.warehouse)
    # A bad lexicon or a missing file of vectors fails before anything is written.
    if job.config.sources.notes:
        _ = job.annotator
    for spec in job.config.feature_sets.values():
        for path in spec.files:
            job.digest_of(path)
    ingest(job, backfill=backfill)
    fit_changed(job)
    featurize(job)
