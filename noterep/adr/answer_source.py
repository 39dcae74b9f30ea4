"""The source `answers`: sheets of answers about notes, and filled-in workbooks of cases.

It is small, so the driver reads and stores it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from noterep.adr.answer_file import ANSWER_COLUMNS, Row, read_answers
from noterep.adr.answer_versions import Stored, settle_answers
from noterep.adr.answers import current_answers, read_stored
from noterep.adr.returned import marks_of_reading
from noterep.adr.settings import AdrSettings, plain_name
from noterep.adr.tables import ANSWERS, ANSWERS_READ, CASES, KEY
from noterep.adr.workbook.deciding import decide
from noterep.adr.workbook.reading import CASE_COLUMNS, read_case_rows
from noterep.core.arrays import with_columns
from noterep.core.errors import InputError
from noterep.core.hashing import KeyFilter
from noterep.ingest.columns import MissingColumnsError
from noterep.ingest.files import SourceFile, shown
from noterep.ingest.inventory import Inventory
from noterep.ingest.limits import Allowance
from noterep.ingest.outcomes import QUARANTINED, Outcome
from noterep.ingest.records import QUARANTINE
from noterep.ingest.sheets import find_sheets, read_sheets
from noterep.ingest.tally import Group, Tally
from noterep.job import Job
from noterep.warehouse.erased import Erased
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.writer import Writer

if TYPE_CHECKING:
    from noterep.adr.finding.names import Names

_MOST_ROWS, _MOST_BYTES = 500_000, 128 << 20  # in one delivery; each row is held as Python objects
_TRIED_AGAIN = "It is skipped, and will be tried again."


class Delivery(NamedTuple):
    answers: list[Row]  # each of one question about a note
    case_rows: list[Row]  # of workbooks
    unreadable: dict[SourceFile, str]  # with the reason


def prepare_answers(job: Job[AdrSettings], *, is_nightly: bool = False) -> Callable[[], None] | None:
    """Reads and judges what is new, and gives the function that stores it once the notes are stored.

    Rejected rows go back to their reviewers. Too many of a sheet's stop the job, as with any source, but a nightly
    job only where `max_rejected_share` is set.
    """
    config, state = job.config, job.warehouse.state
    if not (source := config.sources.answers):
        return None
    sifted, before = find_sheets(source.path), state.sources.get("answers")
    files = sifted.readable
    inventory = Inventory(files, source, "UTC", before)
    delivery = read_answer_files(config, inventory.changed, has_cases=job.warehouse.has(CASES))
    if unreadable := delivery.unreadable:  # so that they are still news next time
        inventory = Inventory([file for file in files if file not in unreadable], source, "UTC", before)
    state.sources["answers"] = inventory.state(forget_missing=any(file.is_table for file in files))
    for remark in (*sifted.remarks(), *unreadable.values()):
        job.progress.say(f"answers: {remark}")
    if not inventory.changed:
        return None
    answers, case_rows = (_without_erased(rows, job.warehouse.erased()) for rows in delivery[:2])

    def check_rejects() -> None:
        if not is_nightly or source.max_rejected_share is not None:
            tally_answers(answers).refuse_if_too_many_rejects(source)

    def store() -> None:
        with job.progress.step("Storing answers"):
            answered = (row["note_id"] for row in answers if row["outcome"] != Outcome.SKIPPED)
            stored = read_stored(job.warehouse, answered)
            _reject_strange_names(config, answers, stored)
            new, said = settle_answers(answers, stored, last_file_wins=source.order == "name")
            check_rejects()
            if case_rows:
                decide(
                    job.warehouse, sorted(case_rows, key=itemgetter("file"), reverse=source.order == "name")
                )
            rows = answers + case_rows
            said += marks_of_reading(file.name for file in inventory.changed)
            _write(job.warehouse, new, said, [row for row in rows if row["outcome"] in QUARANTINED])
        job.counts["answers"] = (tally := tally_answers(rows)).counts
        job.progress.say(str(tally))
        if tally.outcomes[Outcome.REJECTED]:
            job.progress.say("answers: `noterep adr export` returns the rows that could not be used.")

    check_rejects()
    return store


def answers_with_news(config: AdrSettings, warehouse: Warehouse) -> pa.Table:
    """Gives the answers that would count if the files that are new were ingested, and writes nothing."""
    current = current_answers(warehouse)
    if not (source := config.sources.answers):
        return current
    inventory = Inventory(
        find_sheets(source.path).readable, source, "UTC", warehouse.state.sources.get("answers")
    )
    rows = _without_erased(read_answer_files(config, inventory.changed).answers, warehouse.erased())
    stored = read_stored(warehouse, (row["note_id"] for row in rows))
    _reject_strange_names(config, rows, stored)
    new, _ = settle_answers(rows, stored, last_file_wins=source.order == "name")
    news = pa.Table.from_pylist(new, ANSWERS.schema)
    return pa.concat_tables([current.filter(~KeyFilter(news.select(KEY)).matches(current)), news])


def read_answer_files(
    config: AdrSettings, files: list[SourceFile], most_blocks: int | None = None, *, has_cases: bool = True
) -> Delivery:
    """Reads the files' rows, and says why it skipped any file. One reviewer's sheet must not stop a folder of them."""
    source, names = config.sources.answers, config.adr_settings.names()
    assert source
    # Said outright, so that a backslash in an exported sheet's evidence is not taken for Spark's.
    source = source.model_copy(update={"escape": source.escape})
    as_exported = source.model_copy(update={"columns": {}})
    delivery, allowance = Delivery([], [], {}), Allowance(_MOST_ROWS, _MOST_BYTES)

    def read(file: SourceFile, spent: Allowance) -> None:
        try:
            sheets = read_sheets([file], ANSWER_COLUMNS, source, most_blocks, spent)
        except MissingColumnsError as no_answers:
            try:
                sheets = read_sheets([file], CASE_COLUMNS, as_exported, most_blocks, spent)
            except MissingColumnsError:
                raise InputError(f"{no_answers} A workbook of cases needs its column Decision.") from None
            if has_cases:
                delivery.case_rows.extend(read_case_rows(sheets))
            else:
                delivery.unreadable[file] = f"{shown(file.path)}: there are no cases yet. {_TRIED_AGAIN}"
        else:
            delivery.answers.extend(read_answers(sheets, names))

    for file in files:
        try:
            read(file, spent := replace(allowance))
            allowance = spent
        except InputError as error:
            if file.path == source.path:
                raise
            delivery.unreadable[file] = f"{error} {_TRIED_AGAIN}"
    return delivery


def tally_answers(rows: list[Row]) -> Tally:
    """Counts the rows' outcomes. A row that nothing has been held against yet counts as stored."""
    return Tally.of(
        "answers", [Group(Outcome(row["outcome"] or Outcome.STORED), row["reason"], 1) for row in rows]
    )


def _reject_strange_names(config: AdrSettings, rows: list[Row], stored: Stored) -> None:
    """Rejects the answers about a drug or event that neither noterep nor their note knows, such as `warfrin`."""
    listed = {*config.adr_settings.names().values(), *stored.found_names}

    @cache
    def names() -> "Names":
        from noterep.adr.finding.names import Names

        return Names(config.adr_settings, config.context)

    @cache
    def is_known(name: str) -> bool:
        return bool(names().drug(name) or names().event(name))

    for row in rows:
        if row["outcome"] is None and (text := stored.notes.get(row["note_id"], {}).get("text")):
            for kind in ("drug", "event"):
                name = row[kind]
                if name and name not in listed and name not in plain_name(text) and not is_known(name):
                    row["outcome"] = Outcome.REJECTED
                    row["reason"] = f"the {kind} is unknown, and is not in the note"


def _without_erased(rows: list[Row], erased: Erased) -> list[Row]:
    """Blanks erased patients' rows. Only a file that names its patients, as the exported ones do, tells which."""
    covered = erased.covers(pa.Table.from_pylist(rows, ANSWERS_READ.schema).select(["note_id", "patient_id"]))
    nothing = {"note_id": None, "file": "", "outcome": Outcome.ERASED, "reason": None}
    return [dict(nothing) if is_erased else row for row, is_erased in zip(rows, covered, strict=True)]


def _write(warehouse: Writer, new: list[Row], said: list[Row], rejected: list[Row]) -> None:
    for table, rows in ((ANSWERS, new), (ANSWERS_READ, said)):
        if rows:
            warehouse.write(table, pa.Table.from_pylist(rows, table.schema))
    if rejected:
        bad = with_columns(pa.Table.from_pylist(rejected, QUARANTINE.schema), source="answers", rows=1)
        warehouse.write(QUARANTINE, warehouse.erased().blank_doubtful(bad))
