"""`adr export`: the files for review and reporting that hold patient data. It takes no lock and needs no engine."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.answers.returned import read_returned, write_returned
from noterep.adr.answers.stored import read_texts
from noterep.adr.decisions.book import CaseBook
from noterep.adr.decisions.overlay import CONFIRMED, NEW
from noterep.adr.exporting.entries import Entry
from noterep.adr.exporting.line_listing import write_line_listing
from noterep.adr.exporting.page import Page, render_page
from noterep.adr.exporting.sheet import write_sheet
from noterep.adr.knowledge import Knowledge, knowledge_of
from noterep.adr.scale import QUESTIONS
from noterep.adr.settings import AdrSettings
from noterep.adr.tables import CASES, WORKLIST, Row
from noterep.adr.workbook.layout import COLUMNS
from noterep.adr.workbook.writing import write_workbook
from noterep.core.errors import InputError
from noterep.core.locations import make_writable
from noterep.core.staging import staged
from noterep.ingest.blocks import Piece, read_piece, read_table
from noterep.ingest.columns import Columns
from noterep.ingest.records import of_current_versions
from noterep.ingest.settings import Dialect
from noterep.job import Job
from noterep.warehouse.consistent import read_consistently
from noterep.warehouse.reader import Warehouse

WORKBOOK, LINE_LISTING, RETURNED = "cases.xlsx", "line-listing.csv", "returned.csv"
PAIRS_PER_PAGE = 500
_WORKLIST_NAME = re.compile(r"worklist(-\d+)?\.(html|csv)")
_ORDER = [
    ("total", "descending"),
    ("note_time", "descending"),
    *((key, "ascending") for key in ("note_id", "drug", "event")),
]


@dataclass(frozen=True)
class _Contents:
    to_review: list[Row]  # the cases whose rows were returned, and then the open ones
    confirmed: list[Row]
    returned: list[Row]
    reasons: dict[str, str]  # for which cases' rows were returned, by case
    entries: list[Entry]  # of the worklist
    timezone: str


def export_cases(job: Job[AdrSettings], out: Path) -> None:
    """Writes the workbook, the line listing, the worklist and any returned rows, in place of an earlier export."""
    contents = read_consistently(job.config.warehouse, _read)
    make_writable(out)
    with staged(out) as folder:
        write_workbook(folder / WORKBOOK, contents.to_review, contents.reasons, contents.timezone)
        write_line_listing(folder / LINE_LISTING, contents.confirmed, contents.timezone)
        if contents.returned:
            write_returned(folder / RETURNED, contents.returned)
        _write_worklist(folder, contents, knowledge_of(job))
        _clear(out)  # last, so that what someone saved meanwhile is seen
    say = job.progress.say
    say(f"Wrote {len(contents.to_review):,} cases to review to {out / WORKBOOK}.")
    say(f"Wrote {len(contents.confirmed):,} confirmed cases to {out / LINE_LISTING}.")
    if contents.returned:
        say(f"Wrote {len(contents.returned):,} rows that could not be used to {out / RETURNED}.")
    say(f"Wrote {len(contents.entries):,} pairs in notes to {out / 'worklist.html'} and its sheet.")
    say("All these files hold patient data.")


def _read(warehouse: Warehouse) -> _Contents:
    if not (warehouse.has(CASES) or warehouse.has(WORKLIST)):
        raise InputError("There is no worklist yet. Run `noterep adr score` first.")
    book = CaseBook(warehouse)
    returned = read_returned(book)
    reasons = {row["case_id"]: row["reason"] for row in returned if row["case_id"]}
    is_returned = pc.field("case_id").isin(pa.array(reasons, pa.string()))
    to_review = book.cases_with_notes(is_returned | (pc.field("status") == NEW))
    to_review.sort(key=lambda case: case["case_id"] not in reasons)
    _quote_evidence(warehouse, to_review)
    confirmed = book.standing().filter(pc.field("status") == CONFIRMED).to_pylist()
    return _Contents(to_review, confirmed, returned, reasons, _ranked(warehouse), warehouse.state.timezone)


def _quote_evidence(warehouse: Warehouse, cases: list[Row]) -> None:
    """Gives the words of their evidence to the answers that have only its place."""

    def unquoted() -> Iterator[tuple[Row, str, Row]]:
        for case in cases:
            notes = {note["note_id"]: note for note in case["notes"]}
            for name in (f"q{number}" for number in QUESTIONS):
                if (note := notes.get(case[f"{name}_note_id"])) and not case[f"{name}_evidence"]:
                    yield case, name, note

    wanted = list(unquoted())
    texts = read_texts(warehouse, [note for *_, note in wanted])
    for case, name, note in wanted:
        case[f"{name}_evidence"] = texts.get(note["version"], "")[case[f"{name}_start"] : case[f"{name}_end"]]


def _ranked(warehouse: Warehouse) -> list[Entry]:
    rows = of_current_versions(WORKLIST).read(warehouse, WORKLIST.schema.names).sort_by(_ORDER).to_pylist()
    texts = read_texts(warehouse, rows)
    return [Entry(row, texts[row["version"]]) for row in rows]


def _write_worklist(folder: Path, contents: _Contents, knowledge: Knowledge) -> None:
    """Writes a page and a sheet for each `PAIRS_PER_PAGE` pairs."""
    entries = contents.entries
    counts = Counter(entry.row["category"] for entry in entries)
    starts = range(0, max(len(entries), 1), PAIRS_PER_PAGE)
    names = ["worklist", *(f"worklist-{number}" for number in range(2, len(starts) + 1))]
    for name, start in zip(names, starts, strict=True):
        page, own = (
            Page(name, names, start, counts, contents.timezone),
            entries[start : start + PAIRS_PER_PAGE],
        )
        (folder / f"{name}.html").write_text(render_page(page, own, knowledge), "utf-8")
        # Excel takes a file without a byte-order mark for Windows-1252.
        with (folder / f"{name}.csv").open("w", encoding="utf-8-sig", newline="") as sheet:
            write_sheet(sheet, own)


def _clear(out: Path) -> None:
    """Removes an earlier export, which might show an erased patient, unless someone has filled any of it in."""
    earlier = [
        path
        for path in out.iterdir()
        if _WORKLIST_NAME.fullmatch(path.name) or path.name in (WORKBOOK, RETURNED)
    ]
    for path in earlier:
        if _is_filled_in(path):
            raise InputError(
                f"{path} has been filled in, and would be overwritten. Move it, or choose another --out."
            )
    for path in earlier:
        path.unlink()


def _is_filled_in(path: Path) -> bool:
    try:
        if path.name == WORKBOOK:  # in the columns that are meant for it, or in one that someone has added
            shown = [column.heading for column in COLUMNS if not column.hint]
            blocks = read_piece(Piece(str(path)), Columns(["Decision"], shown, keep_others=True), Dialect())
            return any(
                any(table[name].to_pylist())
                for table, _ in blocks
                for name in set(table.column_names) - set(shown)
            )
        is_sheet = path.suffix == ".csv" and path.name != RETURNED
        return is_sheet and any(read_table(str(path), ("note_id", "answer"))["answer"].to_pylist())
    except InputError:  # a spreadsheet has saved it in its own way
        return True
