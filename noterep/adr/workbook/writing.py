"""Writes the open cases as a workbook with drop-down lists."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Border, Font, NamedStyle, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from noterep.adr.overlay import Row
from noterep.adr.scale import NO, QUESTIONS, YES
from noterep.adr.workbook.layout import COLUMNS, INSTRUCTIONS, TOPICS
from noterep.adr.workbook.stamp import stamp_of
from noterep.core.spreadsheets import guarded

_FIRST_ROW = 2  # nothing stands above the headings, which a sort would then move
_LONGEST_QUOTATION, _LONGEST_EVIDENCE = 600, 160
_LINE = Side("thin", color="D8DCE1")
_LOOK = {"border": Border(_LINE, _LINE, _LINE, _LINE), "alignment": Alignment(vertical="top", wrap_text=True)}
_STYLES = {"first_seen": "day", "case_id": "aside", "stamp": "aside"}  # of the columns that are not wrapped
_LINE_POINTS, _MOST_POINTS = 15, 400
_TEXT = "@"  # the format under which whatever is typed stays text


def write_workbook(path: Path, cases: list[Row], returned: Mapping[str, str], timezone: str) -> None:
    """Writes a row for each case, which has its `notes` and each answer's evidence.

    `returned` says, by the case's id, why an earlier row for it could not be used.
    """
    book = Workbook(write_only=True)
    sheet, zone = book.create_sheet("Cases"), ZoneInfo(timezone)
    for style in _styles():
        book.add_named_style(style)
    _lay_out(sheet, last_row=_FIRST_ROW + max(len(cases), 1) - 1)

    def cell(value: Any, style: str) -> WriteOnlyCell:
        own = WriteOnlyCell(sheet, _as_cell_text(value) if isinstance(value, str) else value)
        own.style = style
        return own

    sheet.append([cell(column.heading, "heading") for column in COLUMNS])
    for row, case in enumerate(cases, _FIRST_ROW):
        shown = _shown(case, returned.get(case["case_id"]), zone)
        sheet.row_dimensions[row].height = _height(shown)
        sheet.append(
            [cell(shown[name], _STYLES.get(name, "shown")) if name in shown else None for name, *_ in COLUMNS]
        )
    instructions = book.create_sheet("How to fill it in")
    for line in INSTRUCTIONS:
        instructions.append([line])
    book.save(path)


def _styles() -> Iterable[NamedStyle]:
    plain, quiet = Font("Calibri", 11), Font("Calibri", 9, color="59616B")
    yield NamedStyle("shown", plain, number_format=_TEXT, **_LOOK)
    yield NamedStyle("day", plain, number_format="yyyy-mm-dd", **_LOOK)
    yield NamedStyle("aside", quiet, alignment=Alignment("fill", "top"), number_format=_TEXT)
    bold = Font("Calibri", 11, bold=True, color="FFFFFF")
    yield NamedStyle("heading", bold, PatternFill("solid", "0B5C9C"), alignment=_LOOK["alignment"])


def _lay_out(sheet: Any, last_row: int) -> None:
    """Sets the columns' widths, lists and colours. An empty cell takes its column's style, and so costs nothing."""
    for place, column in enumerate(COLUMNS, 1):
        own = sheet.column_dimensions[letter := get_column_letter(place)]
        own.width = column.width
        if column.hint:
            own.fill, own.number_format = PatternFill("solid", "FFF9DB"), _TEXT
            own.border, own.alignment = _LOOK["border"], _LOOK["alignment"]
            rule = DataValidation(prompt=column.hint, showInputMessage=True, allow_blank=True)
            if column.choices:
                rule.type, rule.formula1 = "list", f'"{",".join(column.choices)}"'
                rule.showErrorMessage, rule.error = True, f"Choose one of: {', '.join(column.choices)}."
            rule.add(f"{letter}{_FIRST_ROW}:{letter}{last_row}")
            sheet.data_validations.append(rule)
    sheet.row_dimensions[1].height = 2 * _LINE_POINTS + 4
    sheet.freeze_panes = f"C{_FIRST_ROW}"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(COLUMNS))}{last_row}"


def _shown(case: Row, returned: str | None, zone: ZoneInfo) -> Row:
    return {name: case[name] for name in ("drug", "event", "patient_id", "case_id")} | {
        "quotation": _quoted(case["sentence"], _LONGEST_QUOTATION),
        "remark": " ".join(_remarks(case, returned)),
        "first_seen": case["first_time"].astimezone(zone).date(),
        "found": "\n".join(_answers(case)),
        "stamp": stamp_of(case),
    }


def _height(shown: Row) -> int:
    """Estimates the points that a row's wrapped text takes, since not every program fits rows when it opens a file."""
    lines = (
        sum(len(line) // column.width + 1 for line in shown[column.name].split("\n"))
        for column in COLUMNS
        if column.name in shown.keys() - _STYLES.keys()
    )
    return min(_LINE_POINTS * max(lines) + 4, _MOST_POINTS)


def _remarks(case: Row, returned: str | None) -> Iterable[str]:
    if returned:
        yield f"RETURNED: {returned}."
    if case["reopened_from"]:
        yield f"It was {case['reopened_from']} by {case['reviewer']}, and has new evidence:"
        news = {note["sentence"]: None for note in case["notes"] if note["note_id"] in case["new_note_ids"]}
        yield from (_quoted(sentence, _LONGEST_EVIDENCE) for sentence in list(news)[-3:])
    elif case["reviewer"]:
        yield f"It is {case['status']}, as {case['reviewer']} left it."
    if case["comment"]:
        yield f"Comment: {_quoted(case['comment'], _LONGEST_EVIDENCE)}"
    if case["past"]:
        yield "An old reaction."
    if case["linked"]:
        yield "No note blames the drug, but it is known to cause this."


def _answers(case: Row) -> Iterable[str]:
    if case["category"]:
        yield f"Total {case['total']}, {case['category']}"
    for number in QUESTIONS:
        if (answer := case[f"q{number}"]) in (YES, NO):
            evidence = _quoted(case[f"q{number}_evidence"], _LONGEST_EVIDENCE)
            yield f"{TOPICS[number]} {answer.capitalize()}. {evidence}".rstrip()


def _quoted(text: str | None, longest: int) -> str:
    words = " ".join((text or "").split())
    return words and f'"{words[:longest]}{"..." * (len(words) > longest)}"'


def _as_cell_text(text: str) -> str | None:
    """Drops what XML cannot hold. The guard is for the day when the workbook is saved as CSV."""
    return guarded(ILLEGAL_CHARACTERS_RE.sub(" ", text).translate({0xFFFE: None, 0xFFFF: None})) or None
