"""`status`: what the warehouse has published. It takes no lock and needs no engine."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from rich.console import Console
from rich.table import Table

from noterep.adr.models import model_of
from noterep.config import Config
from noterep.features.latest import refreshed_as_of
from noterep.ingest.source_settings import about_older_readers
from noterep.job import Job
from noterep.warehouse.reader import Warehouse, open_published

_LAST_RUNS = 10


def status(job: Job[Config]) -> None:
    warehouse = open_published(job.config.warehouse)
    state = warehouse.state
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200

    def spell(time: datetime) -> str:
        return f"{time.astimezone(ZoneInfo(state.timezone)):%Y-%m-%d %H:%M}"

    console.print(
        f"{warehouse.location}: format {state.format_version}, run {state.run}, times in {state.timezone}"
    )
    if state.erasure:
        console.print(
            "An erasure was cut short. Its patients are hidden, and the next job removes their data."
        )
    for remark in about_older_readers(job.config, state):
        console.print(remark)
    console.print(_table(["table", "rows", "files", "MB"], _tables(warehouse)))
    versions = [
        (
            name,
            f"{number}{' (promoted)' if number == stored.promoted else ''}",
            f"{spell(version.created)}, run {version.run}",
            ", ".join(f"{key}: {value}" for key, value in version.spec.items()),
            version.annotator,
            version.code,
            spell(as_of) if (as_of := refreshed_as_of(state, name, number)) else "",
        )
        for name, stored in state.feature_sets.items()
        for number, version in stored.versions.items()
    ]
    console.print(
        _table(
            ["feature set", "version", "fitted", "settings", "annotator", "code", "refreshed as of"], versions
        )
    )
    if model := model_of(state):
        fitted = (
            model.encoder,
            f"{spell(model.created)}, run {model.run}",
            ", ".join(map(str, model.questions)),
            model.causality["best"] if model.causality else "none",
        )
        console.print(_table(["ADR encoder", "fitted", "questions", "causality model"], [fitted]))
    runs = [
        (
            str(run["run"]),
            run["command"],
            spell(run["finished"]),
            f"{(run['finished'] - run['started']).total_seconds():.0f}",
            _counts(run["counts"]),
        )
        for run in warehouse.runs().to_pylist()[-_LAST_RUNS:]
    ]
    console.print(_table(["run", "command", "finished", "seconds", "counts"], runs))


def _tables(warehouse: Warehouse) -> Iterable[Sequence[str]]:
    for table in sorted(warehouse.state.tables):
        files = warehouse.data_files(table)
        yield (
            table,
            f"{warehouse.count_rows(table):,}",
            f"{len(files):,}",
            f"{sum(files.values()) / 1e6:,.1f}",
        )


def _counts(recorded: str) -> str:
    return "\n".join(
        f"{subject}: "
        + ", ".join(
            f"{count:,} {name.replace('_', ' ')}"
            for name, count in counts.items()
            if isinstance(count, int) and count
        )
        for subject, counts in json.loads(recorded).items()
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=None, padding=(0, 2, 0, 0), title=" ")
    for name in header:
        table.add_column(
            name, overflow="fold", justify="right" if name in ("rows", "files", "MB", "seconds") else "left"
        )
    for row in rows:
        table.add_row(*row)
    return table
