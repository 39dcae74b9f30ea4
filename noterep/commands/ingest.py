"""`ingest`: stores what is new in every source. All sources are read and judged before any is written."""

from collections.abc import Sequence
from datetime import datetime

from noterep.adr.answer_source import prepare_answers
from noterep.config import Config
from noterep.core.errors import InputError
from noterep.ingest.arrival import Arrival
from noterep.ingest.intake import Intake
from noterep.ingest.inventory import refuse_overlap
from noterep.ingest.linked_patients import with_linked_patients
from noterep.ingest.merges import Merges
from noterep.ingest.merging import changed_merges, erased_by_merge, follow_merges
from noterep.ingest.source_settings import about_older_readers, refuse_changed_settings
from noterep.job import Job
from noterep.timeline.cohort import check_cohort_times, prepare_cohort_file


def ingest(job: Job[Config], *, backfill: bool = False, as_of: datetime | None = None) -> None:
    """Takes in the sources and the cohorts' files. `as_of` makes it a refresh's delivery, which leaves the cohorts."""
    config, state = job.config, job.warehouse.state
    remarks = check_inputs(config, may_be_empty=bool(state.tables))
    refuse_changed_settings(config, state)
    update_merges(job)
    state.timezone = config.timezone
    intake = Intake(job, Arrival.now(state, as_of, backfill=backfill))
    # Answers come last, since they are checked against the stored notes.
    stores = [
        *(
            prepare_cohort_file(job, name, intake.patients_with_notes)
            for name in config.all_cohorts
            if not as_of
        ),
        intake.prepare(),
        prepare_answers(job, is_nightly=bool(as_of)),
    ]
    for store in filter(None, stores):
        store()
    for remark in (*(remarks if intake.has_news else ()), *about_older_readers(config, state)):
        job.progress.say(remark)


def update_merges(job: Job[Config], reloading: Sequence[str] = ()) -> None:
    """Makes the stored records and erasures follow the config's merges."""
    merges = changed_merges(job)
    if job.warehouse.erased():
        every_merge = with_linked_patients(job, merges or Merges.stored(job.warehouse))
        if len(ids := erased_by_merge(job.warehouse, every_merge)):
            print(f"{len(ids):,} patients are merged with one who was erased, and so are erased too.")
            from noterep.commands.erase import erase_patients  # it imports the models, which take a while

            erase_patients(job, ids, every_merge)
    if merges is not None:
        follow_merges(job, merges, reloading)


def check_inputs(config: Config, *, may_be_empty: bool) -> list[str]:
    """Refuses what is wrong with the inputs before any is opened, and gives remarks on the rest."""
    sources = [source for _, source in config.sources if source]
    if not sources and not may_be_empty:
        raise InputError("The config names no sources. Add `sources: {notes: {path: notes.csv}}`.")
    for path in filter(None, (each.path for each in (*config.all_cohorts.values(), *sources))):
        refuse_overlap(path, config.warehouse)
    return check_cohort_times(config)
