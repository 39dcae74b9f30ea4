"""`check`: what ingest would make of a sample of each source. It writes nothing, and shows no patient's data."""

from collections import Counter
from collections.abc import Iterator
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import Column, mask, microseconds, whole
from noterep.cohort import ccs
from noterep.cohort.splits import SPLITS, with_splits
from noterep.config.sources import Dialect
from noterep.errors import InputError
from noterep.pipeline.answers import tally_answers
from noterep.pipeline.cohort import check_index_time, tally_cohort
from noterep.pipeline.extracts import refuse_overlap, survey
from noterep.pipeline.job import Job
from noterep.pipeline.records import record_sources
from noterep.pipeline.sample import read_sample
from noterep.sources.answers import ANSWER_COLUMNS, read_answers
from noterep.sources.canonical import EVENTS, NOTES
from noterep.sources.cohort import COHORT_COLUMNS, read_cohort
from noterep.sources.columns import Columns
from noterep.sources.tables import Block
from noterep.text.annotator import Annotator

_ANNOTATED_NOTES = 2000
_SHEET_BLOCKS = 50  # of the cohort and the answers, which are seldom more than one


def check(job: Job) -> None:
    """Ends with the first error that would stop ingest, after the findings that led up to it."""
    config, sources = job.config, record_sources(job)
    if not sources and not config.sources.answers:
        raise InputError("The config names no sources. Add `sources: {notes: {path: notes.csv}}`.")
    check_index_time(config)
    patients = None  # all who have notes, if that is known
    for kind, source in sources:
        if source.path:
            refuse_overlap(source.path, config.warehouse)
        sample = read_sample(job, kind, source)
        megabytes = sum(file.size for file in sample.files) / 1e6
        size = f"{len(sample.files):,} " + (f"files, {megabytes:,.1f} MB" if megabytes else "tables")
        _show(
            kind.name,
            f"{size}; {'all' if sample.is_whole else 'a sample'} of it, as a first load would find it",
        )
        print(sample.tally)
        rows = sample.rows if kind is EVENTS else sample.rows.filter(~pc.field("deleted"))
        found = _about_events(job, rows) if kind is EVENTS else _about_notes(job, rows, kind is NOTES)
        _show(kind.name, *sample.remarks, *(found if len(rows) else ["nothing would be stored"]))
        sample.tally.refuse_if_mostly_rejects(source.max_rejected_share)
        if kind is EVENTS:
            _show(kind.name, *_without_notes(rows, patients))
        elif sample.is_whole:
            patients = pc.unique(rows["patient_id"])
    if config.cohort.path:
        _check_cohort(job, config.cohort.path, patients)
    if answers := config.sources.answers:
        files = _first_blocks(answers.path, ANSWER_COLUMNS, answers)
        print(tally := tally_answers(read_answers(files, config.adr_settings.names())))
        _show("answers", "their notes and evidence are checked at ingest")
        tally.refuse_if_mostly_rejects(answers.max_rejected_share)


def _show(source: str, *lines: str) -> None:
    for line in lines:
        print(f"{source}: {line}")


def _about_notes(job: Job, notes: pa.Table, has_text: bool) -> Iterator[str]:
    yield _extent(job, notes, "note_time")
    hours = (microseconds(notes["available_time"]) - microseconds(notes["note_time"])) / 3.6e9
    if hours.any():
        share, median = np.mean(hours > 0), np.median(hours[hours > 0])
        yield f"{share:.0%} are available later than their note_time, by a median of {median:,.1f} hours"
    else:
        yield "each is available at its note_time. If notes are signed later than that, set `lag`"
    if not has_text:
        return
    config = job.config
    texts = notes["text"].take(np.arange(0, len(notes), -(-len(notes) // _ANNOTATED_NOTES)))
    found = pc.list_value_length(
        Annotator.from_config(config.lexicon, config.context).annotate_batch(texts)
    ).to_numpy()
    yield (
        f"{np.mean(found == 0):.1%} of {len(found):,} notes have no concept; the median note has "
        f"{np.median(found):,.0f} mentions{' (by the lexicon, without Spark NLP)' if config.annotator else ''}"
    )


def _about_events(job: Job, events: pa.Table) -> Iterator[str]:
    yield _extent(job, events, "event_time")
    yield ", ".join(f"{count:,} {kind}" for kind, count in sorted(_counted(events["kind"]).items()))
    if undated := events["event_time"].null_count:
        yield f"{undated:,} deaths have no date, so those patients' labels are unknown"
    if len(diagnoses := events.filter(pc.field("kind") == "diagnosis")):
        categories = ccs.categories(diagnoses["code_system"], diagnoses["code"])
        yield (
            f"of {len(diagnoses):,} diagnoses, {np.sum(categories == ccs.UNMAPPED):,} are unmapped to CCS and "
            f"{np.sum(categories == ccs.AMBIGUOUS):,} are ambiguous for want of a code system"
        )


def _check_cohort(job: Job, path: str, patients: pa.Array | None) -> None:
    config = job.config
    refuse_overlap(path, config.warehouse)
    cohort = read_cohort(
        _first_blocks(path, COHORT_COLUMNS, config.cohort), config.timezone, config.cohort.date_order
    )
    print(tally := tally_cohort(cohort))
    tally.refuse_if_mostly_rejects(config.cohort.max_rejected_share)
    if len(cohort.rows) == 0:
        raise InputError(f"{path}: the cohort has no rows.")
    rows = with_splits(cohort.rows)
    splits = _counted(rows["split"])
    _show(
        "cohort", _extent(job, rows, "index_time"), ", ".join(f"{splits[name]:,} {name}" for name in SPLITS)
    )
    for label in cohort.labels:
        _show(
            "cohort",
            f"{label} is true in {mask(rows[label]).sum():,} rows, and blank in {rows[label].null_count:,}",
        )
    if cohort.ignored:
        _show(
            "cohort", f"not taken as labels, since they hold more than 0 and 1: {', '.join(cohort.ignored)}"
        )
    _show("cohort", *_without_notes(rows, patients))


def _first_blocks(location: str, columns: Columns, dialect: Dialect) -> list[tuple[str, list[Block]]]:
    return survey(location, dialect, columns, "UTC", None, whole=True).read(_SHEET_BLOCKS)


def _without_notes(rows: pa.Table, patients: pa.Array | None) -> Iterator[str]:
    """Many usually means that the ids are of another kind."""
    if patients is not None:
        own = pc.unique(rows["patient_id"])
        yield f"{len(own) - mask(pc.is_in(own, patients)).sum():,} of these {len(own):,} patients have no note"


def _extent(job: Job, rows: pa.Table, time: str) -> str:
    patients = f"{len(pc.unique(rows['patient_id'])):,} patients"
    if rows[time].null_count == len(rows):
        return patients
    first, last = (
        end.astimezone(ZoneInfo(job.config.timezone)) for end in pc.min_max(rows[time]).as_py().values()
    )
    return f"{patients}, {time} from {first:%Y-%m-%d} to {last:%Y-%m-%d}"


def _counted(column: Column) -> Counter[str]:
    values, counts = pc.value_counts(whole(column)).flatten()
    return Counter(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))
