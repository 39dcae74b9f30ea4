"""The source `answers`. It is small, so the driver reads and stores it."""

from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa

from noterep.adr.answer_file import ANSWER_COLUMNS, Row, read_answers
from noterep.adr.answer_versions import settle_answers
from noterep.adr.answers import read_stored
from noterep.adr.settings import AdrSettings
from noterep.adr.tables import ANSWERS, ANSWERS_READ
from noterep.core.arrays import with_columns
from noterep.core.errors import InputError
from noterep.ingest.files import SourceFile
from noterep.ingest.inventory import Inventory
from noterep.ingest.limits import Allowance
from noterep.ingest.outcomes import QUARANTINED, Outcome
from noterep.ingest.records import QUARANTINE
from noterep.ingest.sheets import find_sheets, read_sheets
from noterep.ingest.tally import Group, Tally
from noterep.job import Job
from noterep.warehouse.erased import Erased
from noterep.warehouse.writer import Writer

_MOST_ROWS, _MOST_BYTES = 500_000, 128 << 20  # in one delivery; each row is held as Python objects


def prepare_answers(job: Job[AdrSettings]) -> Callable[[], None] | None:
    """Reads and judges what is new, and gives the function that stores it once the notes are stored."""
    config, state = job.config, job.warehouse.state
    if not (source := config.sources.answers):
        return None
    sifted, before = find_sheets(source.path), state.sources.get("answers")
    files = sifted.readable
    inventory = Inventory(files, source, "UTC", before)
    rows, unreadable = read_answer_files(config, inventory.changed)
    if unreadable:  # so that they are still news next time
        inventory = Inventory([file for file in files if file not in unreadable], source, "UTC", before)
    state.sources["answers"] = inventory.state(forget_missing=any(file.is_table for file in files))
    for remark in (*sifted.remarks(), *unreadable.values()):
        job.progress.say(f"answers: {remark}")
    if not inventory.changed:
        return None
    rows = _without_erased(rows, job.warehouse.erased())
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
) -> tuple[list[Row], dict[SourceFile, str]]:
    """Reads the files' rows, and says why it skipped any file. One reviewer's sheet must not stop a folder of them."""
    source, names = config.sources.answers, config.adr_settings.names()
    assert source
    # Said outright, so that a backslash in an exported sheet's evidence is not taken for Spark's.
    source = source.model_copy(update={"escape": source.escape})
    rows, unreadable, allowance = [], {}, Allowance(_MOST_ROWS, _MOST_BYTES)
    for file in files:
        try:
            sheets = read_sheets([file], ANSWER_COLUMNS, source, most_blocks, spent := replace(allowance))
            rows += read_answers(sheets, names)
            allowance = spent
        except InputError as error:
            if file.path == source.path:
                raise
            unreadable[file] = f"{error} It is skipped, and will be tried again."
    return rows, unreadable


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
