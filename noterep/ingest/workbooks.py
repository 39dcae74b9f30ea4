"""Excel workbooks, as the text that their cells show."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, time
from typing import Any

import pyarrow as pa

from noterep.core.errors import InputError
from noterep.ingest.columns import TITLE_LINES, Columns
from noterep.ingest.files import open_seekable
from noterep.ingest.flaws import Flaw

_MOST_BYTES, _MOST_CELLS = 256 << 20, 10_000_000
_BLOCK_ROWS = 100_000
_LEAST_ROUNDED = 1e15
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,7})(\d{1,10})"[^<>/]{0,99}>')
_SHARED_TEXT = re.compile(rb' t="s"[^<>]{0,99}><(?:\w+:)?v>(\d{1,10})<')
_SHARED_TEXT_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_PADDING_FORMAT = re.compile(rb'formatCode="[^".,]{0,99}00')
# What only aligns or colours a number: a space as wide as a character, a filling, and a colour or a locale.
_UNSHOWN = re.compile(r'("[^"]*"|\\.)|[_*].|\[(?:[A-Za-z]+\d*|\$-\w+)\]')
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|([- /()])|(0)')

Cells = list[list[str | None]]


def read_workbook(path: str, columns: Columns, *, may_lack_header: bool = False) -> Iterator[pa.Table]:
    """Reads the one sheet that has the columns, from below its header.

    If `may_lack_header`, a workbook that has only one column is taken to be the required one.
    """
    with open_seekable(path) as file:
        _refuse_if_large(path, file.size())
        data = file.read()
    try:
        header, rows = _read(path, data, columns, may_lack_header)
    except (InputError, ImportError):
        raise
    except Exception:  # the readers of zip, XML and cells each raise many types, which may quote a cell
        raise InputError(f"{path}: the workbook is damaged, cut short, or has a password.") from None
    positions = columns.locate(header, path)
    first = next(iter(positions.values()))
    rows = [row for row in rows if row[first] != header[first] or _names(row) != header]
    for start in range(0, max(len(rows), 1), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        yield pa.table(
            {name: pa.array([row[place] for row in block], pa.string()) for name, place in positions.items()}
        )


def _read(path: str, data: bytes, columns: Columns, may_lack_header: bool) -> tuple[list[str], Cells]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    needs_formats = _survey(path, data)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    filled, found, nearest = [], [], list[str]()
    for about in sheets:
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
        is_visible = about.visible == SheetVisibleEnum.Visible
        filled += [sheet] * (is_visible and sheet.start is not None)
        top = sheet.start[0] if sheet.start else 0
        for number, row in enumerate(sheet.to_python(skip_empty_area=False, nrows=top + TITLE_LINES)):
            header = _names(row)
            nearest = min(nearest, header, key=lambda names: len(columns.missing(names)))
            if not columns.missing(header):
                found.append((is_visible, sheet, header, number + 1))
                break
    found = [each for each in found if each[0]] or found
    if len(found) > 1:
        raise InputError(f"{path}: {len(found)} sheets have the columns. Keep one, or save each on its own.")
    if found:
        _, sheet, header, first_row = found[0]
    elif may_lack_header and len(filled) == 1 and filled[0].width == 1:
        sheet, first_row = filled[0], 0
        header = [""] * sheet.total_width + [columns.required[0]]
    else:
        return nearest, []
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    cells = [[_as_text(value) for value in row] for row in values]
    if needs_formats:
        _apply_formats(data, sheet.name, values, cells)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:  # one cell that stands for several rows
        for below in cells[top + 1 : bottom + 1] if top >= first_row and left < len(header) else ():
            below[left] = cells[top][left]
    return header, cells[first_row:]


def _names(row: list[Any]) -> list[str]:
    return [cell if isinstance(cell, str) else "" for cell in row]


def _survey(path: str, data: bytes) -> bool:
    """Refuses a workbook past the limits, and tells whether it may have padded numbers or uncalculated formulas.

    Calamine takes room for every cell up to a sheet's last row and column, and for each use of a shared text.
    """
    needs_formats, cells = False, 0
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [part for part in archive.infolist() if part.filename.lower().endswith((".xml", ".rels"))]
        _refuse_if_large(path, sum(part.file_size for part in parts))
        shared = b"".join(archive.read(part) for part in parts if "sharedstrings" in part.filename.lower())
        lengths, text_bytes = dict(enumerate(map(len, _SHARED_TEXT_END.split(shared)))), 0
        for part in parts:
            xml, last_row, letters = archive.read(part), 0, {b"A"}
            for cell in _FILLED_CELL.finditer(xml):
                letters.add(cell[1])
                last_row = max(last_row, int(cell[2]))
            cells += last_row * max(map(_column_number, letters))
            text_bytes += sum(lengths.get(int(use[1]), 0) for use in _SHARED_TEXT.finditer(xml))
            needs_formats |= bool(_UNCALCULATED.search(xml) or _PADDING_FORMAT.search(xml))
    _refuse_if_large(path, text_bytes, cells)
    return needs_formats


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _refuse_if_large(path: str, size: int, cells: int = 0) -> None:
    if size > _MOST_BYTES or cells > _MOST_CELLS:
        raise InputError(
            f"{path}: a workbook may unpack to {_MOST_BYTES >> 20} MB and span {_MOST_CELLS:,} cells, and this "
            "one is larger. Clear any stray cells far from the table, or save it as CSV."
        )


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return Flaw.ROUNDED.marked(f"{value:.0f}") if abs(value) >= _LEAST_ROUNDED else f"{value:.15g}"
    if isinstance(value, date | time):
        return value.isoformat()
    if error := getattr(value, "value", None):
        return None if error == "#N/A" else Flaw.ERROR_CELL.marked(error)  # a lookup that found nothing
    return str(value)


def _apply_formats(data: bytes, sheet_name: str, values: list[list[Any]], cells: Cells) -> None:
    """Adds what calamine does not tell: zeros that a number's format shows, and formulas that have no value."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about features that it would lose in saving
        sheet = openpyxl.load_workbook(io.BytesIO(data), read_only=True)[sheet_name]
        sheet.reset_dimensions()  # which many programs state wrongly
        for row, own_values, own_cells in zip(sheet.rows, values, cells, strict=False):
            for place, (cell, value) in enumerate(zip(row, own_values, strict=False)):
                if value is None and cell.data_type == "f":
                    own_cells[place] = Flaw.ERROR_CELL.marked("=")
                elif type(value) in (int, float) and 0 <= value < _LEAST_ROUNDED:
                    own_cells[place] = _padded(value, cell.number_format) or own_cells[place]


def _padded(number: float, number_format: str) -> str | None:
    """Writes a number as a format such as 00000, 000-00-0000, "P"0000 or 000.0 shows it, or else gives None."""
    whole, _, decimals = _UNSHOWN.sub(r"\1", number_format).partition(";")[0].partition(".")
    whole = whole.lstrip("#")
    if "00" not in whole or _FORMAT_PART.sub("", whole) or decimals.strip("0"):
        return None
    if round(number, len(decimals)) != number:
        return None
    parts = _FORMAT_PART.findall(whole)
    places = sum(bool(part[-1]) for part in parts)
    digits, point, fraction = f"{number:.{len(decimals)}f}".partition(".")
    digits = digits.zfill(places)
    spare = len(digits) - places  # they go with the first place
    filling = iter([digits[: spare + 1], *digits[spare + 1 :]])
    return "".join(next(filling) if part[-1] else "".join(part) for part in parts).strip() + point + fraction
