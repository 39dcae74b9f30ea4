"""The whole of `ingest` on HTML notes, beside only getting their text with BeautifulSoup; and on plain notes."""

import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from html import escape
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.csv
from bs4 import BeautifulSoup

from benchmarks.annotation import prose
from benchmarks.harness import Comparison, Measurement, Options, measure
from noterep.commands.ingest import ingest
from noterep.config import Config
from noterep.core.threads import available_cores
from noterep.job import start_job

NOTES = {"small": 10_000, "large": 50_000}
_SPAN = '<span style="font-size: 1.083333rem; font-family: Arial, monospace; color: #000000;{}" lang="en">{}</span>'
_VITALS = {"BP": "128/76", "Pulse": "72", "Temp": "36.8 &deg;C", "Resp": "16", "SpO2": "98%", "Pain": "No"}


def run(options: Options) -> Iterator[Comparison]:
    if not options.data:
        raise SystemExit("The benchmark markup needs NOTEREP_DATA, for its prose.")
    texts, cores = prose(options.data).to_pylist(), available_cores()
    pages = [as_html(text) for text in texts]
    for size in options.sizes:
        count, folder = NOTES[size], options.scratch / "markup"
        notes = list(islice(cycle(pages), count))
        theirs = measure_soup(notes, cores)
        for files in (1, 2 * cores):
            described = write_notes(folder, notes, files)
            peer = f"BeautifulSoup's `get_text` with lxml, in {cores} processes"
            remark = "the peer reads and stores nothing"
            yield Comparison("ingest HTML", described, measure_ingest(folder), peer, theirs, remark)
        described = write_notes(folder, list(islice(cycle(texts), 4 * count)), 2 * cores)
        ours = measure_ingest(folder)
        with patch("noterep.ingest.canonical.column_text", lambda _, written: written):
            theirs = measure_ingest(folder)
        yield Comparison("ingest plain notes", described, ours, "the same with no look for markup", theirs)


def as_html(text: str) -> str:
    """Writes a note as an EHR's editor does: a div for each paragraph, styled spans, and a table of vital signs."""
    divs = []
    for number, paragraph in enumerate(text.split("\n\n")):
        heading, rest = re.findall(r"(?s)([A-Z /]+:|)(.*)", paragraph)[0]
        spans = _SPAN.format(" font-weight: bold;", heading) * bool(heading) + _SPAN.format("", escape(rest))
        divs += [f'<div data-paragraph="{number}">{spans}</div>', f"<div>{_SPAN.format('', '&nbsp;')}</div>"]
    rows = "".join(
        "<tr>" + "".join(f"<td><div>{_SPAN.format('', cell)}</div></td>" for cell in row) + "</tr>"
        for row in _VITALS.items()
    )
    body = "\r\n".join([*divs, f"<table><tbody>{rows}</tbody></table>"])
    return f'<div class="note"><style>.note p {{ margin: 0; }}</style>{body}</div>'


def write_notes(folder: Path, texts: list[str], files: int) -> str:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "export").mkdir(parents=True)
    numbers = range(len(texts))
    notes = pa.table(
        {
            "note_id": numbers,
            "patient_id": [number // 20 for number in numbers],
            "note_time": ["2024-03-04 10:00"] * len(texts),
            "text": [f"Unit No: {number}\n{text}" for number, text in enumerate(texts)],
        }
    )
    for file in range(files):
        pyarrow.csv.write_csv(notes.take(list(numbers[file::files])), folder / f"export/{file}.csv")
    return f"{len(texts):,} notes, {notes.nbytes / 1e6:,.0f} MB in {files} CSV file{'s' * (files > 1)}"


def measure_ingest(folder: Path) -> Measurement:
    sources = {"notes": {"path": folder / "export"}}
    config = Config.model_validate({"warehouse": folder / "warehouse", "engine": "local", "sources": sources})

    def work() -> None:
        shutil.rmtree(folder / "warehouse", ignore_errors=True)
        with start_job(config, "ingest") as job:
            ingest(job)

    return measure(work, repeats=3)


def measure_soup(pages: list[str], cores: int) -> Measurement:
    """Times the peer in processes that have already started."""
    with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        texts_of = partial(pool.map, _soup_text, chunksize=100)
        list(texts_of(pages[: 200 * cores]))
        return Measurement(measure(lambda: list(texts_of(pages)), repeats=3).seconds)


def _soup_text(page: str) -> str:
    return BeautifulSoup(page, "lxml").get_text()
