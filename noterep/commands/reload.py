"""`reload`: reads the sources again under today's settings, in place of what they stored."""

from collections.abc import Sequence

from noterep.commands.erase import purge_renamed
from noterep.commands.ingest import check_inputs, ingest, update_merges
from noterep.commands.undo import rebuild_from_notes
from noterep.config import Config
from noterep.core.errors import InputError
from noterep.features.featurize import expect_vectors
from noterep.ingest.identity import NOTE_RECORDS, records_of
from noterep.ingest.reload import replay_sources
from noterep.ingest.source_settings import record_sources, refuse_changed_settings
from noterep.job import Job
from noterep.text.annotate import expect_annotation
from noterep.text.stored import forget_annotations
from noterep.timeline.cohort import update_cohort
from noterep.warehouse.reader import open_published


def reload(job: Job[Config], sources: Sequence[str], *, force: bool = False) -> None:
    config = job.config
    known = [kind.name for kind, _ in record_sources(config)]
    if not known or set(sources) - set(known):
        raise InputError(
            f"`reload` takes the config's sources of notes and events: {', '.join(known) or 'it has none'}."
        )
    names = [name for name in known if name in sources or not sources]
    check_inputs(config, may_be_empty=False)
    open_published(config.warehouse)
    refuse_changed_settings(config, job.warehouse.state, but_for=names)
    if has_notes := NOTE_RECORDS in map(records_of, names):
        expect_annotation(job)
    expect_vectors(job)
    update_merges(job, reloading=names)
    erased_ids = replay_sources(job, names, force=force)
    if has_notes:
        forget_annotations(job.warehouse)
    ingest(job)
    for name in config.all_cohorts:
        if name in job.warehouse.state.cohorts:
            update_cohort(job, name)
    rebuild_from_notes(job, has_changed=has_notes)
    if len(erased_ids):
        purge_renamed(job, erased_ids, "reload")
