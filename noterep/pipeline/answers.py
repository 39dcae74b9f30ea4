"""The source `answers`. It is small, so the driver reads and stores it."""

from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa

from noterep.arrays import with_columns
from noterep.config.adr import Adr
from noterep.pipeline.extracts import refuse_overlap, survey
from noterep.pipeline.job import Job
from noterep.pipeline.tally import QUARANTINED, Tally
from noterep.sources.answers import ANSWER_COLUMNS, BLANK, Row, attach_notes, read_answers, settle_answers
from noterep.warehouse.answers import current_notes, every_answer, read_texts
from noterep.warehouse.tables import SCHEMAS


def prepare_answers(job: Job) -> Callable[[], None] | None:
    """Reads and judges what is new, and gives the function that stores it once the notes are stored."""
    config, state = job.config, job.warehouse.state
    if not (source := config.sources.answers):
        return None
    refuse_overlap(source.path, config.warehouse)
    columns = replace(ANSWER_COLUMNS, renamed=source.columns)
    extract = survey(source.path, source, columns, "UTC", state.sources.get("answers"), whole=False)
    state.sources["answers"] = extract.state
    if not extract.is_news:
        return None
    from noterep.pipeline.cohort import blocks_of

    rows = read_answers(blocks_of(job, extract, columns, source), (config.adr or Adr()).names())
    tally_answers(rows).refuse_if_mostly_rejects(source.max_rejected_share)

    def store() -> None:
        with job.progress.step("Storing answers"):
            new = _settle(job, rows, last_file_wins=source.order == "name")
            tally = tally_answers(rows)
            tally.refuse_if_mostly_rejects(source.max_rejected_share)
            _write(job, new, [row for row in rows if row["outcome"] in QUARANTINED])
        job.counts["answers"] = tally.counts
        job.progress.say(str(tally))

    return store


def tally_answers(rows: list[Row]) -> Tally:
    """A row that nothing has been held against yet counts as stored."""
    return Tally.of("answers", ((row["outcome"] or "stored", row["reason"], 1) for row in rows))


def _settle(job: Job, rows: list[Row], *, last_file_wins: bool) -> list[Row]:
    warehouse = job.warehouse
    notes = current_notes(warehouse, (row["note_id"] for row in rows if row["outcome"] != BLANK))
    texts = read_texts(warehouse, list(notes.values()))
    attach_notes(rows, {name: note | {"text": texts[note["version"]]} for name, note in notes.items()})
    return settle_answers(rows, every_answer(warehouse).to_pylist(), last_file_wins=last_file_wins)


def _write(job: Job, new: list[Row], rejected: list[Row]) -> None:
    warehouse = job.warehouse
    if new:
        warehouse.write("answers", pa.Table.from_pylist(new, SCHEMAS["answers"]))
    if rejected:
        rows = with_columns(pa.Table.from_pylist(rejected, SCHEMAS["quarantine"]), source="answers", rows=1)
        warehouse.write("quarantine", warehouse.erased().blank_doubtful(rows))
