"""`run`: the main job."""

from noterep.pipeline.featurize import featurize
from noterep.pipeline.fit import check_can_fit, fit_changed
from noterep.pipeline.ingest import ingest
from noterep.pipeline.job import Job


def run(job: Job, *, backfill: bool = False) -> None:
    check_can_fit(job)
    if job.config.sources.notes:
        _ = job.annotator  # a bad lexicon fails before anything is written
    ingest(job, backfill=backfill)
    fit_changed(job)
    featurize(job)
