"""`check`: what ingest would make of a sample of each source. It writes nothing, and shows no patient's data."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.answer_source import read_answer_files, tally_answers
from noterep.commands.ingest import check_inputs
from noterep.config import Config
from noterep.core.arrays import mask
from noterep.core.errors import InputError
from noterep.ingest.canonical import EVENT_INPUT, NOTE_INPUT, Input
from noterep.ingest.check import read_sample
from noterep.ingest.pending import catalog_engine
from noterep.ingest.remedies import about_no_admissions, about_nothing_stored
from noterep.ingest.settings import AnswerSource, RecordSource
from noterep.ingest.sheets import SAMPLED_BLOCKS, find_sheets
from noterep.ingest.source_settings import record_sources
from noterep.job import Job
from noterep.text.annotate import about_concepts
from noterep.timeline.cohort import judged_cohort, read_cohort_file
from noterep.timeline.summaries import about_cohort, about_events, about_notes, about_patients_without_notes
from noterep.warehouse.erased import Erased


def check(job: Job[Config]) -> None:
    """Shows its findings, and ends with the first error that would stop ingest or leave a source empty."""
    config = job.config
    _show("cohort", check_inputs(config, may_be_empty=False))
    with_notes = None  # all the patients who have notes, if that is known
    if not all(source.path for _, source in record_sources(config)):
        catalog_engine(job)  # before the first sample chooses an engine
    for kind, source in record_sources(config):
        with_notes = _check_records(job, kind, source, with_notes)
    for name, settings in config.all_cohorts.items():
        if settings.path:
            _show(key := config.key_of(name), find_sheets(settings.path).remarks())
            cohort, tally = read_cohort_file(config, name, Erased(""), SAMPLED_BLOCKS)
            print(tally)
            cohort = judged_cohort(config, name, cohort, tally)
            _show(key, about_cohort(cohort, config.timezone))
            _show(key, about_patients_without_notes(cohort.rows, with_notes))
    if config.sources.answers:
        _check_answers(config, config.sources.answers)


def _check_answers(config: Config, source: AnswerSource) -> None:
    """A sheet that nobody has filled in yet is no fault, but one that cannot be read is."""
    sifted = find_sheets(source.path)
    answers, case_rows, unreadable = read_answer_files(config, sifted.readable, SAMPLED_BLOCKS)
    print(tally := tally_answers(answers + case_rows))
    _show(
        "answers", [*sifted.remarks(), *unreadable.values(), "their notes and evidence are checked at ingest"]
    )
    tally_answers(answers).refuse_if_too_many_rejects(source)
    if not tally.has_news and tally.reasons:
        raise InputError(about_nothing_stored(tally, is_sample=False))
    if not tally.has_news and unreadable:
        raise InputError(f"answers: nothing would be stored. {next(iter(unreadable.values()))}")


def _check_records(
    job: Job[Config], kind: Input, source: RecordSource, with_notes: pa.Array | None
) -> pa.Array | None:
    sample, timezone = read_sample(job, kind, source), job.config.timezone
    _show(kind.name, [sample.extent])
    print(sample.tally)
    _show(kind.name, sample.remarks)
    rows = sample.rows.filter(~mask(sample.rows["deleted"]))
    if kind is EVENT_INPUT and not mask(pc.equal(rows["kind"], "admission")).any():
        _show(
            kind.name,
            [about_no_admissions(source) + ("" if sample.is_complete else " (judging by the sample)")],
        )
    if len(rows):
        _show(kind.name, (about_events if kind is EVENT_INPUT else about_notes)(rows, timezone))
        _show(kind.name, [about_concepts(job.config, rows["text"])] if kind is NOTE_INPUT else [])
    elif not sample.unjudged:
        raise InputError(about_nothing_stored(sample.tally, is_sample=not sample.is_complete))
    sample.tally.refuse_if_too_many_rejects(source)
    if kind is not EVENT_INPUT:
        return pc.unique(rows["patient_id"]) if sample.is_complete else None
    _show(kind.name, about_patients_without_notes(rows, with_notes))
    return with_notes


def _show(source: str, lines: Iterable[str]) -> None:
    for line in lines:
        print(f"{source}: {line}")
