"""Reads the cases, and writes the committee's `report.html` and its tables. It takes no lock and needs no engine."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.committee import charts
from noterep.adr.committee.disclosure import Count
from noterep.adr.committee.figures import COLUMNS, GRADES, UNREVIEWED, Figures, Rate, count_figures
from noterep.adr.committee.period import Period
from noterep.adr.decisions.book import CaseBook
from noterep.adr.decisions.overlay import CONFIRMED, NEW
from noterep.adr.settings import AdrSettings
from noterep.adr.tables import CASES, DRUG, EXPOSURES
from noterep.core.errors import InputError
from noterep.core.spreadsheets import guarded, write_csv
from noterep.core.staging import staged
from noterep.evaluation.provenance import has_synthetic_notes
from noterep.evaluation.report import render
from noterep.job import Job
from noterep.warehouse.consistent import read_consistently
from noterep.warehouse.reader import Warehouse

_TIMES = ("first_time", "last_time")


def write_report(job: Job[AdrSettings], out: Path, period: Period, threshold: int) -> None:
    """Writes the report into `out`. Counts of fewer than `threshold` patients are hidden."""
    if threshold < 1:
        raise InputError("--hide-below must be at least 1.")
    cases, exposures, today = read_consistently(job.config.warehouse, _read)
    figures = count_figures(cases, exposures, period, threshold)
    page = render_report(figures, period, threshold, today, is_synthetic=has_synthetic_notes(job.config))
    with staged(out) as folder:
        (folder / "report.html").write_text(page, "utf-8")
        for name, columns in COLUMNS.items():
            rows = ([_cell(column, row[column]) for column in columns] for row in figures[name])
            write_csv(folder / f"{name}.csv", columns, rows)
    job.progress.say(f"Wrote {out / 'report.html'} and its tables.")


def render_report(
    figures: Figures, period: Period, threshold: int, today: pd.Timestamp, *, is_synthetic: bool = False
) -> str:
    return render(
        "noterep.adr",
        "committee.html",
        figures=figures,
        period=period,
        threshold=threshold,
        today=today,
        is_synthetic=is_synthetic,
        charts=charts,
    )


def _read(warehouse: Warehouse) -> tuple[pd.DataFrame, pd.DataFrame, pd.Timestamp]:
    """Reads the cases and the exposures as `count_figures` takes them, and gives the day that they stand on."""
    if not warehouse.has(CASES):
        raise InputError("There are no cases yet. Run `noterep adr score` first.")
    book, zone = CaseBook(warehouse), warehouse.state.timezone
    now = book.as_of or datetime.now(UTC)

    def in_local_time(rows: pa.Table) -> pd.DataFrame:
        frame = rows.to_pandas()
        return frame.assign(**{name: frame[name].dt.tz_convert(zone).dt.tz_localize(None) for name in _TIMES})

    columns = ["case_id", "patient_id", "drug", "drug_class", "event", *_TIMES, "past", "status", *GRADES]
    cases = in_local_time(book.cases.select([*columns, "reopened_from"]))
    cases["is_waiting"] = cases["status"] == NEW
    cases["status"] = (
        cases["status"].replace(NEW, UNREVIEWED).mask(cases["reopened_from"] == CONFIRMED, CONFIRMED)
    )
    drug = pc.field("drug_start")
    stating = book.notes.filter(
        (drug >= pc.field("start")) & (drug < pc.field("end")) & pc.field("event_start").is_valid()
    )
    cases["is_stated"] = cases["case_id"].isin(stating["case_id"].to_pylist())
    cases["days_waiting"] = (now - _open_since(book)).dt.days
    exposures = in_local_time(warehouse.read(EXPOSURES, EXPOSURES.schema.names, pc.field("kind") == DRUG))
    return cases, exposures.rename(columns={"name": "drug"}), pd.Timestamp(now).tz_convert(zone)


def _open_since(book: CaseBook) -> pd.Series:
    """Gives the time from which each case could be reviewed: that of its first note, or of the one that reopened it."""
    cases = book.cases.select(["case_id", "first_time", "new_note_ids"]).to_pandas()
    notes = book.notes.select(["case_id", "note_id", "available_time", "event_start"]).to_pandas()
    reopening = cases.explode("new_note_ids").merge(
        notes, left_on=["case_id", "new_note_ids"], right_on=["case_id", "note_id"]
    )
    since = cases["first_time"]
    for own in (notes.dropna(subset="event_start"), reopening):
        firsts = own.groupby("case_id")["available_time"].min().reindex(cases["case_id"])
        since = firsts.reset_index(drop=True).fillna(since)
    return since


def _cell(column: str, value: Any) -> Any:
    if column in ("drug", "drug_class", "event"):
        return guarded(value)
    if isinstance(value, Rate):
        return round(value.per_100, 2)
    if isinstance(value, Count):
        return value.value if value.is_exact else str(value)
    return float(f"{value:.6g}") if isinstance(value, float) else value
