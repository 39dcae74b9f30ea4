"""`run`: the main job."""

from noterep.commands.ingest import ingest
from noterep.config import Config
from noterep.features.featurize import expect_vectors, featurize_all
from noterep.features.fit import check_can_fit, fit_changed
from noterep.job import Job
from noterep.text.annotate import configured_annotator


def run(job: Job[Config], *, backfill: bool = False) -> None:
    check_can_fit(job)
    if job.config.sources.notes:
        configured_annotator(job)  # a bad lexicon fails before anything is written
    expect_vectors(job, fitting=True)
    ingest(job, backfill=backfill)
    fit_changed(job)
    featurize_all(job)
