"""The source `answers`. It is small, so the driver reads and stores it."""

from collections.abc import Callable

import pyarrow as pa

from noterep.arrays import with_columns
from noterep.pipeline.extracts import refuse_overlap, survey
from noterep.pipeline.job import Job
from noterep.pipeline.tally import QUARANTINED, Tally
from noterep.sources.answer_versions import settle_answers
from noterep.sources.answers import ANSWER_COLUMNS, BLANK, Row, read_answers
from noterep.warehouse.answers import read_record
from noterep.warehouse.erased import Erased
from noterep.warehouse.tables import ADR_SAID, SCHEMAS
from noterep.warehouse.writer import Writer


def prepare_answers(job: Job) -> Callable[[], None] | None:
    """Reads and judges what is new, and gives the function that stores it once the notes are stored."""
    config, state = job.config, job.warehouse.state
    if not (source := config.sources.answers):
        return None
    refuse_overlap(source.path, config.warehouse)
    extract = survey(source.path, source, ANSWER_COLUMNS, "UTC", state.sources.get("answers"), whole=False)
    state.sources["answers"] = extract.state
    if not extract.news:
        return None
    rows = read_answers(extract.read(), config.adr_settings.names())
    rows = _without_erased(rows, job.warehouse.erased())
    tally_answers(rows).refuse_if_mostly_rejects(source.max_rejected_share)

    def store() -> None:
        with job.progress.step("Storing answers"):
            record = read_record(job.warehouse, (row["note_id"] for row in rows if row["outcome"] != BLANK))
            new, said = settle_answers(rows, record, last_file_wins=source.order == "name")
            tally = tally_answers(rows)
            tally.refuse_if_mostly_rejects(source.max_rejected_share)
            _write(job.warehouse, new, said, [row for row in rows if row["outcome"] in QUARANTINED])
        job.counts["answers"] = tally.counts
        job.progress.say(str(tally))

    return store


def tally_answers(rows: list[Row]) -> Tally:
    """A row that nothing has been held against yet counts as stored."""
    return Tally.of("answers", ((row["outcome"] or "stored", row["reason"], 1) for row in rows))


def _without_erased(rows: list[Row], erased: Erased) -> list[Row]:
    """Only a file that names its patients, as the exported sheet does, can tell which rows are theirs."""
    covered = erased.covers(pa.Table.from_pylist(rows, SCHEMAS[ADR_SAID]).select(["note_id", "patient_id"]))
    nothing = {"note_id": None, "outcome": "erased", "reason": None}
    return [dict(nothing) if is_erased else row for row, is_erased in zip(rows, covered, strict=True)]


def _write(warehouse: Writer, new: list[Row], said: list[Row], rejected: list[Row]) -> None:
    for table, rows in (("answers", new), (ADR_SAID, said)):
        if rows:
            warehouse.write(table, pa.Table.from_pylist(rows, SCHEMAS[table]))
    if rejected:
        bad = with_columns(pa.Table.from_pylist(rejected, SCHEMAS["quarantine"]), source="answers", rows=1)
        warehouse.write("quarantine", warehouse.erased().blank_doubtful(bad))
