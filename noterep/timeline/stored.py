"""A cohort's rows with their settings, and how the warehouse keeps them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.settings import DEFAULT_COHORT
from noterep.timeline.rows import BY_KEYS, COHORT
from noterep.timeline.settings import Cohort
from noterep.warehouse.discard import discard_folder
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import BuiltFrom, CohortState, State
from noterep.warehouse.writer import Writer

_OF_LABELS = {"at", "index_time", "horizon", "data_end", "tasks"}


@dataclass(frozen=True)
class CohortRows:
    name: str
    rows: pa.Table  # by patient and time, with `split` and the columns below
    settings: Cohort
    test_after: datetime | None = None
    labels: Sequence[str] = ()  # the file's columns that hold only flags
    others: Sequence[str] = ()
    is_stored: bool = False


def stored_cohort(warehouse: Warehouse, name: str | None, where: pc.Expression | None = None) -> CohortRows:
    """Reads a cohort as the last job left it. Without a name it is the default one, or the only one."""
    name = warehouse.state.cohort_named(name)
    stored = warehouse.state.cohorts[name]
    rows = warehouse.read(stored.table, [*COHORT.schema.names, *stored.labels, *stored.others], where)
    settings = Cohort.model_validate(stored.settings or {})
    return CohortRows(
        name, rows.sort_by(BY_KEYS), settings, stored.test_after, stored.labels, stored.others, is_stored=True
    )


def save_rows(warehouse: Writer, cohort: CohortRows, inputs: BuiltFrom) -> None:
    """Writes a cohort's rows, unless they are the stored ones, whose vectors then stay current."""
    state, name = warehouse.state, cohort.name
    is_new = name not in state.cohorts
    table = state.cohorts.setdefault(name, CohortState(table=_first_table(name))).table
    if is_new or not cohort.rows.equals(stored_cohort(warehouse, name).rows):
        if not is_new and _has_other_types(warehouse.schema(table), cohort.rows.schema):
            discard_folder(state, table)
            table = f"cohorts/{name}.{warehouse.run}"
        warehouse.write(table, cohort.rows, replace=True)
    state.cohorts[name] = CohortState(table=table, labels=list(cohort.labels), others=list(cohort.others))
    save_settings(state, name, cohort.settings, cohort.test_after)
    state.record(table, inputs)


def save_settings(state: State, name: str, settings: Cohort, test_after: datetime | None) -> None:
    """Keeps what it takes to work out the cohort's labels where there is no config, as in a notebook."""
    path = settings.path and "file"  # the real one may hold credentials
    state.cohorts[name].settings = settings.model_dump(mode="json", include=_OF_LABELS) | {"path": path}
    state.cohorts[name].test_after = test_after


def folder_of(name: str, among: Collection[str], out: Path) -> Path:
    """Tells where in a command's folder a cohort's files go: at its top if it is the default or the only one."""
    return out if name == DEFAULT_COHORT or len(among) == 1 else out / "cohorts" / name


def _first_table(name: str) -> str:
    return str(COHORT) if name == DEFAULT_COHORT else f"cohorts/{name}"


def _has_other_types(stored: pa.Schema, wanted: pa.Schema) -> bool:
    """Tells whether a column has changed its type, which a Delta table's cannot."""
    return any(field.name in stored.names and stored.field(field.name).type != field.type for field in wanted)
