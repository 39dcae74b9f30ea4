"""The tables that ingest writes, and the versions of the notes in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import NEVER, TIME, microseconds, with_columns
from noterep.engine.dataset import Dataset, Engine
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.selection import Selection
from noterep.warehouse.tables import Table

GIVEN = "given"  # the annotator of notes that came annotated

_TEXT, _FLAG = pa.string(), pa.bool_()
NOTE_FIELDS = [("note_id", _TEXT), ("patient_id", _TEXT), ("note_time", TIME), ("available_time", TIME)]
VERSION = ("version", pa.int64())

NOTES = Table(
    "notes",
    [
        *NOTE_FIELDS,
        ("note_type", _TEXT),
        ("deleted", _FLAG),
        ("text", _TEXT),
        VERSION,
        ("stated_time", TIME),
        ("digest", pa.int64()),
    ],
)
REPLACEMENTS = Table("replacements", [*NOTE_FIELDS[:3], VERSION, ("replaced_at", TIME)])
NOTE_TOKENS = Table(
    "note_tokens",
    [*NOTE_FIELDS, ("tokens", pa.list_(_TEXT)), VERSION, ("annotator", _TEXT), ("ingested", pa.int64())],
)
EVENTS = Table(
    "events",
    [
        ("patient_id", _TEXT),
        ("event_time", TIME),
        ("date_only", _FLAG),
        *((name, _TEXT) for name in ("kind", "code_system", "code")),
    ],
)
QUARANTINE = Table(
    "quarantine",
    [*((name, _TEXT) for name in ("source", "file", "reason", "patient_id", "row")), ("rows", pa.int64())],
)


def of_current_versions(table: Table, **allowed: Sequence[object]) -> Selection:
    """Selects a table's rows that are about a version of a note that has not been replaced."""
    return Selection(table, allowed, unless_in=REPLACEMENTS)


CURRENT_NOTES = of_current_versions(NOTES, deleted=[False])


@dataclass(frozen=True)
class Replacements:
    """When note versions were replaced."""

    versions: np.ndarray  # ascending
    times: np.ndarray

    @classmethod
    def read(cls, warehouse: Warehouse, where: pc.Expression | None = None) -> Self:
        rows = warehouse.read(REPLACEMENTS, ["version", "replaced_at"], where)
        first = rows.group_by("version").aggregate([("replaced_at", "min")]).sort_by("version")
        return cls(first["version"].to_numpy(), microseconds(first["replaced_at_min"]))

    def add_to(self, rows: pa.Table) -> pa.Table:
        """Adds `replaced_at` to rows that have a `version`. It is null for one that is current."""
        versions, times = rows["version"].to_numpy(), np.full(len(rows), NEVER)
        if len(self.versions):
            nearest = np.minimum(np.searchsorted(self.versions, versions), len(self.versions) - 1)
            times = np.where(self.versions[nearest] == versions, self.times[nearest], NEVER)
        return with_columns(rows, replaced_at=pa.array(times, TIME, mask=times == NEVER))


def scan_versions(
    engine: Engine,
    warehouse: Warehouse,
    table: str,
    columns: Sequence[str],
    where: pc.Expression | None = None,
    replaced_where: pc.Expression | None = None,
) -> Dataset:
    """Reads a table of note versions, and adds `version` and `replaced_at` to the columns."""
    replacements = engine.share(Replacements.read(warehouse, replaced_where))
    rows = warehouse.scan(engine, table, list(dict.fromkeys([*columns, "version"])), where)
    return rows.map(
        lambda part: replacements.value.add_to(part), rows.schema.append(pa.field("replaced_at", TIME))
    )


def scan_current_notes(
    engine: Engine, warehouse: Warehouse, columns: Sequence[str], where: pc.Expression | None = None
) -> Dataset:
    """Reads the notes that are neither replaced nor retracted."""
    standing = ~pc.field("deleted") if where is None else where & ~pc.field("deleted")
    notes = scan_versions(engine, warehouse, NOTES, columns, standing)
    return notes.filter(pc.field("replaced_at").is_null()).select(columns)
