"""`ingest`: stores what is new in every source. All sources are read and judged before any is written."""

from datetime import datetime

from noterep.adr.answer_source import prepare_answers
from noterep.config import Config
from noterep.core.errors import InputError
from noterep.ingest.inventory import refuse_overlap
from noterep.ingest.load import arrival_time, find_deliveries, prepare_delivery
from noterep.job import Job
from noterep.timeline.cohort import check_index_time, prepare_cohort_file


def ingest(job: Job[Config], *, backfill: bool = False, as_of: datetime | None = None) -> None:
    """Takes in the sources and the cohort's file. `as_of` makes it a refresh's delivery, which leaves the cohort."""
    config, state = job.config, job.warehouse.state
    state.timezone = config.timezone
    remarks = check_inputs(config, may_be_empty=bool(state.tables))
    deliveries = find_deliveries(job)
    stores = [None if as_of else prepare_cohort_file(job)]
    stores += [prepare_delivery(job, each, arrival_time(state.as_of, as_of, backfill)) for each in deliveries]
    stores.append(prepare_answers(job))  # last, since they are checked against the stored notes
    for store in filter(None, stores):
        store()
    for remark in remarks if deliveries else ():
        job.progress.say(remark)


def check_inputs(config: Config, *, may_be_empty: bool) -> list[str]:
    """Refuses what is wrong with the inputs before any is opened, and gives remarks on the rest."""
    sources = [source for _, source in config.sources if source]
    if not sources and not may_be_empty:
        raise InputError("The config names no sources. Add `sources: {notes: {path: notes.csv}}`.")
    for path in filter(None, [config.cohort.path, *(source.path for source in sources)]):
        refuse_overlap(path, config.warehouse)
    return check_index_time(config)
