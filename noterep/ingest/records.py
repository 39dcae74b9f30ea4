"""The tables that ingest writes. Notes and events are records: each has versions, which are only ever added."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import NEVER, TIME, microseconds, with_columns
from noterep.engine.dataset import Dataset, Engine
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.selection import Selection
from noterep.warehouse.tables import RUN, Table

GIVEN = "given"  # the annotator of notes that came annotated

_TEXT, _FLAG = pa.string(), pa.bool_()
NOTE_FIELDS = [("note_id", _TEXT), ("patient_id", _TEXT), ("note_time", TIME), ("available_time", TIME)]
VERSION = ("version", pa.int64())

_DELIVERED = ("delivered", pa.int64())  # the run that delivered it; null stands for its own `_run`
_OF_A_VERSION = [
    VERSION,
    ("stated_time", TIME),
    ("digest", pa.int64()),
    _DELIVERED,
    ("filed_under", _TEXT),  # the patient id that the source gave, where that was merged into another
]
_ENDING = [VERSION, ("replaced_at", TIME), _DELIVERED, ("by_merge", _FLAG)]

NOTES = Table(
    "notes", [*NOTE_FIELDS, ("note_type", _TEXT), ("deleted", _FLAG), ("text", _TEXT), *_OF_A_VERSION]
)
REPLACEMENTS = Table("replacements", [*NOTE_FIELDS[:3], *_ENDING])
NOTE_TOKENS = Table(
    "note_tokens",
    [*NOTE_FIELDS, ("tokens", pa.list_(_TEXT)), VERSION, ("annotator", _TEXT), ("ingested", pa.int64())],
)
# Only for the annotators that some feature set needs words of. `core/words.py` describes `words`.
NOTE_WORDS = Table(
    "note_words",
    [*NOTE_FIELDS[:2], ("words", pa.binary()), VERSION, ("annotator", _TEXT), ("ingested", pa.int64())],
)
EVENTS = Table(
    "events",
    [
        ("patient_id", _TEXT),
        ("event_time", TIME),
        ("date_only", _FLAG),
        *((name, _TEXT) for name in ("kind", "code_system", "code")),
        ("available_time", TIME),
        ("encounter_id", _TEXT),
        ("value", pa.float64()),
        *((name, _TEXT) for name in ("value_text", "flag", "event_id")),
        ("deleted", _FLAG),
        ("slot", pa.int32()),  # tells apart the values that one code has at one time
        *_OF_A_VERSION,
    ],
)
EVENT_REPLACEMENTS = Table("event_replacements", [("patient_id", _TEXT), *_ENDING])
QUARANTINE = Table(
    "quarantine",
    [
        *((name, _TEXT) for name in ("source", "file", "reason", "patient_id", "row")),
        ("rows", pa.int64()),
        _DELIVERED,
    ],
)
BOOKKEEPING = (*dict(_OF_A_VERSION), "slot")


def words_of(annotator: str) -> str:
    """Names an annotator's words, in the column `annotator` and wherever else its fingerprint names its mentions."""
    return f"{annotator}+words"


def replacements_of(table: str) -> Table:
    """Gives the table that says when the versions in another table ended."""
    return EVENT_REPLACEMENTS if table == EVENTS else REPLACEMENTS


def of_current_versions(table: Table, **allowed: Sequence[object]) -> Selection:
    """Selects a table's rows that are about a version of a record that has not been replaced."""
    return Selection(table, allowed, unless_in=replacements_of(table))


CURRENT_NOTES = of_current_versions(NOTES, deleted=[False])
CURRENT_EVENTS = of_current_versions(EVENTS, deleted=[False])


def with_delivered(rows: pa.Table) -> pa.Table:
    """Fills in the run that delivered each stored row."""
    return with_columns(rows, delivered=pc.coalesce(rows["delivered"], rows[RUN]))


@dataclass(frozen=True)
class Replacements:
    """When versions were replaced."""

    versions: np.ndarray  # ascending
    times: np.ndarray

    @classmethod
    def read(cls, warehouse: Warehouse, table: str, where: pc.Expression | None = None) -> Self:
        """Reads them for the versions that are in a table."""
        return cls.of(warehouse.read(replacements_of(table), ["version", "replaced_at"], where))

    @classmethod
    def of(cls, rows: pa.Table) -> Self:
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
    """Reads a table of versions, and adds `version` and `replaced_at` to the columns."""
    replacements = engine.share(Replacements.read(warehouse, table, replaced_where))
    rows = warehouse.scan(engine, table, list(dict.fromkeys([*columns, "version"])), where)
    return rows.map(
        lambda part: replacements.value.add_to(part), rows.schema.append(pa.field("replaced_at", TIME))
    )


def scan_current(
    engine: Engine,
    warehouse: Warehouse,
    table: Table,
    columns: Sequence[str],
    where: pc.Expression | None = None,
) -> Dataset:
    """Reads the notes or events that are neither replaced nor retracted."""
    present = ~pc.field("deleted") if where is None else where & ~pc.field("deleted")
    records = scan_versions(engine, warehouse, table, columns, present)
    return records.filter(pc.field("replaced_at").is_null()).select(columns)


def stream_current(
    warehouse: Warehouse, table: Table, columns: Sequence[str], where: pc.Expression | None = None
) -> Iterator[pa.Table]:
    """Does what `scan_current` does on the driver, a row group at a time."""
    replacements = Replacements.read(warehouse, table)
    present = ~pc.field("deleted") if where is None else where & ~pc.field("deleted")
    for rows in warehouse.stream(table, [*columns, "version"], present):
        yield replacements.add_to(rows).filter(pc.field("replaced_at").is_null()).select(list(columns))
