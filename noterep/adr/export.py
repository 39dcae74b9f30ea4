"""`adr export`: the worklist as pages to read and sheets to fill in. It takes no lock and needs no engine."""

import re
from collections import Counter
from pathlib import Path

from noterep.adr.answers import read_texts
from noterep.adr.entries import Entry
from noterep.adr.marking import PairFinder
from noterep.adr.page import Page, render_page
from noterep.adr.settings import AdrSettings
from noterep.adr.sheet import write_sheet
from noterep.adr.tables import WORKLIST
from noterep.core.errors import InputError
from noterep.core.locations import make_writable, writing
from noterep.ingest.blocks import read_table
from noterep.ingest.records import of_current_versions
from noterep.job import Job
from noterep.warehouse.consistent import read_consistently
from noterep.warehouse.reader import Warehouse, open_published

PAIRS_PER_PAGE = 500
_OWN_NAME = re.compile(r"worklist(-\d+)?\.(html|csv)")
_ORDER = [
    ("total", "descending"),
    ("note_time", "descending"),
    *((key, "ascending") for key in ("note_id", "drug", "event")),
]


def export_worklist(job: Job[AdrSettings], out: Path) -> None:
    config = job.config
    warehouse = open_published(config.warehouse)
    if not warehouse.has(WORKLIST):
        raise InputError("There is no worklist yet. Run `noterep adr score` first.")
    make_writable(out)
    earlier = [path for path in out.iterdir() if _OWN_NAME.fullmatch(path.name)]
    for path in earlier:
        if path.suffix == ".csv" and not _is_blank_sheet(path):
            raise InputError(
                f"{path} has been filled in, and would be overwritten. Move it, or choose another --out."
            )
    entries, finder = (
        read_consistently(config.warehouse, _ranked),
        PairFinder(config.adr_settings, config.context),
    )
    counts = Counter(entry.row["category"] for entry in entries)
    starts = range(0, max(len(entries), 1), PAIRS_PER_PAGE)
    names = ["worklist", *(f"worklist-{number}" for number in range(2, len(starts) + 1))]
    with writing(out):
        for path in earlier:  # one that is left over might still show an erased patient
            path.unlink()
        for name, start in zip(names, starts, strict=True):
            page, own = (
                Page(name, names, start, counts, warehouse.state.timezone),
                entries[start : start + PAIRS_PER_PAGE],
            )
            (out / f"{name}.html").write_text(render_page(page, own, finder), "utf-8")
            # Excel takes a file without a byte-order mark for Windows-1252.
            with (out / f"{name}.csv").open("w", encoding="utf-8-sig", newline="") as sheet:
                write_sheet(sheet, own)
    job.progress.say(
        f"Wrote {len(entries):,} pairs to {out / 'worklist.html'} and {out / 'worklist.csv'}"
        + (f", and {len(names) - 1:,} more of each" if len(names) > 1 else "")
        + ". They hold patient data."
    )


def _ranked(warehouse: Warehouse) -> list[Entry]:
    rows = of_current_versions(WORKLIST).read(warehouse, WORKLIST.schema.names).sort_by(_ORDER).to_pylist()
    texts = read_texts(warehouse, rows)
    return [Entry(row, texts[row["version"]]) for row in rows]


def _is_blank_sheet(path: Path) -> bool:
    try:
        return not any(read_table(str(path), ("note_id", "answer"))["answer"].to_pylist())
    except InputError:  # a spreadsheet has saved it in its own way
        return False
