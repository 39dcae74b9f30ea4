"""`undo`: takes back what was delivered from a run on. Erasures, merges and reviewers' answers stay."""

from noterep.adr.score import expect_scoring, rebuild_worklist
from noterep.adr.tables import WORKLIST
from noterep.config import Config
from noterep.features.encodings.encode import encode_all
from noterep.features.featurize import expect_vectors, rebuild_vectors
from noterep.ingest.undo import take_back_deliveries
from noterep.job import Job
from noterep.models.scores import rescore_all
from noterep.text.annotate import catch_up_all, expect_annotation
from noterep.text.stored import drop_annotations
from noterep.warehouse.reader import open_published


def undo(job: Job[Config], run: int) -> None:
    open_published(job.config.warehouse)
    expect_annotation(job)
    expect_vectors(job)
    if job.warehouse.has(WORKLIST):
        expect_scoring(job)
    if notes := take_back_deliveries(job, run):
        drop_annotations(job, notes)
    rebuild_from_notes(job, has_changed=bool(notes))


def rebuild_from_notes(job: Job[Config], *, has_changed: bool) -> None:
    """Brings all that is served up to date after a repair, so that nothing is left of what it mended."""
    catch_up_all(job)
    encode_all(job)
    rebuild_vectors(job, anew=has_changed)
    rescore_all(job)
    rebuild_worklist(job)
    if has_changed and job.warehouse.state.feature_sets:
        job.progress.say(
            "Fitted versions keep their weights. `noterep fit` makes new ones from the notes as they now are."
        )
