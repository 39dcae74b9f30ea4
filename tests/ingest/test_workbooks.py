import csv
import io
import re
import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from noterep.adr.answers.reading import ANSWER_COLUMNS, read_answers
from noterep.adr.exporting.entries import Entry
from noterep.adr.exporting.sheet import write_sheet
from noterep.adr.tables import WORKLIST
from noterep.core.errors import InputError
from noterep.ingest.blocks import Piece, read_piece, read_table
from noterep.ingest.flaws import Flaw
from noterep.ingest.patient_list import read_patient_list
from noterep.ingest.settings import Dialect
from noterep.ingest.sheets import list_sheets, read_sheets
from noterep.timeline.cohort_file import COHORT_COLUMNS, read_cohort
from tests.ingest.exports import cells, sample

HEADER = ["Patient ID", "index_time", "sick"]


def save(folder, *sheets, edit=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book.worksheets[-1])
    book.save(folder / "book.xlsx")
    return str(folder / "book.xlsx")


def cohort_of(path):
    cohort = read_cohort(read_sheets(list_sheets(path), COHORT_COLUMNS, Dialect()), "UTC", None)
    rows = [(row["patient_id"], f"{row['index_time']:%F %R}", row["sick"]) for row in cohort.rows.to_pylist()]
    return sorted(rows), cohort.rejected["reason"].to_pylist()


def test_a_cohort_as_people_keep_it(tmp_path):
    rows = [[], ["Cohort, May"], [], HEADER, [7, date(2024, 3, 4), True], [], HEADER]
    rows += [[123456789012345.0, datetime(2024, 3, 4, 10, 30), 0], ["007", "2024-03-04", "#N/A"]]
    rows += [
        [12345678901234567, date(2024, 3, 4), 1],
        ["#REF!", date(2024, 3, 4), 1],
        ["=A1", date(2024, 3, 4), 1],
    ]
    assert cohort_of(save(tmp_path, [["About this book"]], [[None, *row] for row in rows])) == (
        [
            ("007", "2024-03-04 00:00", None),
            ("123456789012345", "2024-03-04 10:30", False),
            ("7", "2024-03-04 00:00", True),
        ],
        [Flaw.ROUNDED, Flaw.ERROR_CELL, Flaw.ERROR_CELL],
    )


@pytest.mark.parametrize(
    ("number", "number_format", "text"),
    [
        (42, "00000", "00042"),
        (42, "00000_)", "00042"),
        (42, "[Blue]_(* #00000_);\\(00000\\)", "00042"),
        (7, '"P_"000', "P_007"),
        (123456, "0000", "123456"),
        (1234567, r"000\-00\-0000", "001-23-4567"),
        (7, '"P"000', "P007"),
        (8.4, "000.00", "008.40"),
        (8.45, "000", "8.45"),
        (1234, "#,##0.00", "1234"),
        (7, "0.00", "7"),
    ],
)
def test_a_number_keeps_the_zeros_that_its_format_shows(tmp_path, number, number_format, text):
    path = save(
        tmp_path,
        [[], [None, "id"], [None, number]],
        edit=lambda sheet: setattr(sheet["B3"], "number_format", number_format),
    )
    assert read_table(path, ["id"])["id"].to_pylist() == [text]


def test_a_calculated_formula_gives_its_value_even_if_that_is_empty(tmp_path):
    path = save(tmp_path, [["id", "answer"], ["=1", "=2"]])
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    with zipfile.ZipFile(path, "w") as book:
        for name, xml in parts.items():
            xml = re.sub(rb"<f>1</f><v ?(/>|></v>)", b"<f>1</f><v>7</v>", xml)
            book.writestr(name, re.sub(rb"><f>2</f><v ?(/>|></v>)", b' t="str"><f>2</f><v></v>', xml))
    (row,) = read_table(path, ["id", "answer"]).to_pylist()
    assert (row["id"], row["answer"] or "") == ("7", "")


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    rows = [HEADER, ["a", date(2024, 3, 4), 1], ["b", date(2024, 3, 4), None]]
    found, _ = cohort_of(save(tmp_path, rows, edit=lambda sheet: sheet.merge_cells("C2:C3")))
    assert [row[2] for row in found] == [True, True]


def test_of_two_sheets_with_the_columns_only_a_hidden_one_is_passed_over(tmp_path):
    sheets = [["id"], ["a"]], [["id"], ["b"]]
    with pytest.raises(InputError, match="2 sheets have the columns"):
        read_table(save(tmp_path, *sheets), ["id"])
    path = save(tmp_path, *sheets, edit=lambda sheet: setattr(sheet, "sheet_state", "hidden"))
    assert read_table(path, ["id"])["id"].to_pylist() == ["a"]


def test_a_stray_cell_in_the_far_corner_is_refused(tmp_path):
    with pytest.raises(InputError, match="stray cells"):
        read_table(save(tmp_path, [["id"]], edit=lambda sheet: sheet.cell(1_048_576, 16_384, "x")), ["id"])


@pytest.mark.parametrize(
    "rows",
    [[["007"], [], [8]], [[], [None, "007"], [None, 8]], [["name", "patient_id"], ["x", "007"], ["y", 8]]],
)
def test_lists_of_patients(tmp_path, rows):
    assert read_patient_list(save(tmp_path, rows, [])).to_pylist() == ["007", "8"]


@pytest.mark.parametrize("rows", [[[7, 8]], [[12345678901234567]], []])
def test_a_list_of_patients_in_doubt_is_refused(tmp_path, rows):
    with pytest.raises(InputError):
        read_patient_list(save(tmp_path, rows))


def test_notes_in_a_workbook_that_the_path_names(tmp_path):
    save(tmp_path, [["note_id", "patient_id", "note_time", "text"], [1, 7, date(2024, 3, 4), "a_x000D_\nb"]])
    found = sample(tmp_path / "*.xlsx", "notes")
    assert cells(found, "patient_id", "note_time", "text") == [("7", "03-04 23:59", "a\r\nb")]


@pytest.mark.parametrize("note_id", ["7", "007", "12345678901234567890", "1-2", "=A1", "TRUE"])
def test_the_exported_sheet_reads_the_same_when_saved_as_a_workbook(tmp_path, note_id):
    pair = dict.fromkeys(WORKLIST.schema.names) | {
        "patient_id": "042",
        "note_id": note_id,
        "drug": "warfarin",
        "event": "bleeding",
    }
    write_sheet(text := io.StringIO(), [Entry(pair, "Melena on warfarin.")])
    rows = list(csv.reader(io.StringIO(text.getvalue())))
    for row in rows[1:]:
        row[rows[0].index("answer")] = "yes"
    path = save(tmp_path, [[int(cell) if cell.isdigit() else cell or None for cell in row] for row in rows])
    answers = read_answers([("book", read_piece(Piece(path), ANSWER_COLUMNS, Dialect()))], {})
    found = [(row["patient_id"], row["note_id"], row["question"], row["answer"]) for row in answers]
    assert found == [("042", note_id, question, "yes") for question in range(1, 11)]
