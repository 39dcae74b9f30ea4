"""The source `answers`. It is small, so the driver reads and stores it."""

from collections.abc import Callable

import pyarrow as pa

from noterep.adr.answer_file import ANSWER_COLUMNS, Row, read_answers
from noterep.adr.answer_versions import settle_answers
from noterep.adr.answers import read_stored
from noterep.adr.settings import AdrSettings
from noterep.adr.tables import ANSWERS, ANSWERS_READ
from noterep.core.arrays import with_columns
from noterep.ingest.files import SourceFile
from noterep.ingest.inventory import Inventory
from noterep.ingest.outcomes import QUARANTINED, Outcome
from noterep.ingest.records import QUARANTINE
from noterep.ingest.sheets import list_sheets, read_sheets
from noterep.ingest.tally import Group, Tally
from noterep.job import Job
from noterep.warehouse.erased import Erased
from noterep.warehouse.writer import Writer


def prepare_answers(job: Job[AdrSettings]) -> Callable[[], None] | None:
    """Reads and judges what is new, and gives the function that stores it once the notes are stored."""
    config, state = job.config, job.warehouse.state
    if not (source := config.sources.answers):
        return None
    files = list_sheets(source.path)
    inventory = Inventory(files, source, "UTC", state.sources.get("answers"))
    state.sources["answers"] = inventory.state(forget_missing=files[0].is_table)
    if not inventory.changed:
        return None
    rows = _without_erased(read_answer_files(config, inventory.changed), job.warehouse.erased())
    tally_answers(rows).refuse_if_too_many_rejects(source)

    def store() -> None:
        with job.progress.step("Storing answers"):
            answered = (row["note_id"] for row in rows if row["outcome"] != Outcome.SKIPPED)
            stored = read_stored(job.warehouse, answered)
            new, said = settle_answers(rows, stored, last_file_wins=source.order == "name")
            tally = tally_answers(rows)
            tally.refuse_if_too_many_rejects(source)
            _write(job.warehouse, new, said, [row for row in rows if row["outcome"] in QUARANTINED])
        job.counts["answers"] = tally.counts
        job.progress.say(str(tally))

    return store


def read_answer_files(
    config: AdrSettings, files: list[SourceFile], most_blocks: int | None = None
) -> list[Row]:
    assert config.sources.answers
    sheets = read_sheets(files, ANSWER_COLUMNS, config.sources.answers, most_blocks)
    return read_answers(sheets, config.adr_settings.names())


def tally_answers(rows: list[Row]) -> Tally:
    """Counts the rows' outcomes. A row that nothing has been held against yet counts as stored."""
    return Tally.of(
        "answers", [Group(Outcome(row["outcome"] or Outcome.STORED), row["reason"], 1) for row in rows]
    )


def _without_erased(rows: list[Row], erased: Erased) -> list[Row]:
    """Blanks erased patients' rows. Only a file that names its patients, as the exported sheet does, tells which."""
    covered = erased.covers(pa.Table.from_pylist(rows, ANSWERS_READ.schema).select(["note_id", "patient_id"]))
    nothing = {"note_id": None, "outcome": Outcome.ERASED, "reason": None}
    return [dict(nothing) if is_erased else row for row, is_erased in zip(rows, covered, strict=True)]


def _write(warehouse: Writer, new: list[Row], said: list[Row], rejected: list[Row]) -> None:
    for table, rows in ((ANSWERS, new), (ANSWERS_READ, said)):
        if rows:
            warehouse.write(table, pa.Table.from_pylist(rows, table.schema))
    if rejected:
        bad = with_columns(pa.Table.from_pylist(rejected, QUARANTINE.schema), source="answers", rows=1)
        warehouse.write(QUARANTINE, warehouse.erased().blank_doubtful(bad))
