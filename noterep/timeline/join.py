"""The point-in-time join: one shuffle brings each patient's rows and notes together, and a kernel does the rest."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, run_offsets, with_columns
from noterep.core.hashing import KeyFilter
from noterep.core.tokens import SEPARATOR
from noterep.engine.dataset import Dataset, Engine
from noterep.engine.local import LocalEngine
from noterep.ingest.records import EVENTS, GIVEN, NOTE_TOKENS, NOTE_WORDS, scan_versions, words_of
from noterep.timeline.codes import CODE_RECORDS, scan_codes
from noterep.timeline.encoded import encoded_bytes, scan_encoded
from noterep.timeline.windows import NOTE_COLUMNS, Windows
from noterep.warehouse.data_files import by_patient
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import BUCKET, RUN, buckets_of, in_buckets_of

_UNPACKING = 5  # about how much more room tokens take in memory than on the disk
_EVENT_BYTES = 100
_PATIENTS_AT_ONCE = 4096
_MARKS = ("index_time", "note_id", "kind")  # the column that only rows, only notes and only events have


def by_annotator(annotator: str) -> pc.Expression:
    """Makes the condition for one annotator's tokens, with those of the notes that came annotated."""
    return pc.field("annotator").isin([annotator, GIVEN])


def token_bytes(warehouse: Warehouse, tokens: Collection[str] = ()) -> int:
    """Estimates how much memory all the stored concepts would take, with the words and codes that `tokens` names."""
    size = _UNPACKING * warehouse.stored_bytes(NOTE_TOKENS)
    size += warehouse.stored_bytes(NOTE_WORDS) if "words" in tokens else 0
    return size + (_EVENT_BYTES * warehouse.count_rows(EVENTS) if "codes" in tokens else 0)


@dataclass(frozen=True)
class Join:
    """Which stored tokens the rows meet."""

    warehouse: Warehouse
    annotator: str
    lookback: timedelta
    run: int | None = None  # the notes as they were stored after this run; by default as they are now
    encodings: tuple[str, ...] = ()  # whose vectors come with the notes
    tokens: tuple[str, ...] = ("concepts",)  # or words, or codes
    events_run: int | None = None  # the same as `run`, for codes

    def map_windows(
        self,
        rows: Dataset,
        notes: Dataset,
        kernel: Callable[[Windows], Iterable[pa.Table]],
        schema: pa.Schema,
        events: Dataset | None = None,
    ) -> Dataset:
        """Gives the kernel some patients' rows and notes at a time, in the order in which patients are stored."""
        sides = [rows, notes, *([events] if events else [])]
        columns, lookback = [side.schema.names for side in sides], self.lookback

        def run(mixed: pa.Table) -> Iterable[pa.Table]:
            own_rows, own_notes, *own_events = (
                mixed.select(names).filter(mixed[mark].is_valid())
                for names, mark in zip(columns, _MARKS, strict=False)
            )
            return kernel(Windows(own_rows, _with_words(own_notes), lookback, *own_events))

        size = token_bytes(self.warehouse, [*self.tokens, *["codes"] * bool(events)])
        size += encoded_bytes(self.warehouse, self.encodings)
        return by_patient(Dataset.union(*sides), size, "index_time").map_groups("patient_id", run, schema)

    def sides(self, engine: Engine, rows: pa.Table) -> tuple[Dataset, Dataset]:
        """Gives what `map_windows` takes, for rows that the driver has: the rows, and their patients' notes."""
        return engine.from_table(rows), self.notes(engine, rows)

    def windows(self, rows: pa.Table) -> Iterator[Windows]:
        """Gives the driver a few thousand patients at a time, for a reader that may stop early or holds little."""
        rows = with_columns(rows, **{BUCKET: buckets_of(rows["patient_id"])})
        rows = rows.sort_by([(name, "ascending") for name in (BUCKET, "patient_id", "index_time")])
        starts = run_offsets(rows["patient_id"])
        for start, end in pairwise([*starts[:-1:_PATIENTS_AT_ONCE], starts[-1]]):
            some = rows[start:end].drop_columns(BUCKET)
            yield Windows(some, _with_words(self.notes(LocalEngine(), some).collect()), self.lookback)

    def notes(self, engine: Engine, rows: pa.Table | None = None) -> Dataset:
        """Reads the note versions of these rows' patients, or else of everyone, with the tokens as one string.

        Words, codes and vectors are further rows, if they are asked for.
        """
        where = pc.scalar(True) if rows is None else in_buckets_of(rows["patient_id"])
        stored, replaced = where & _up_to("ingested", self.run), where & _up_to(RUN, self.run)
        parts = [scan_encoded(engine, self.warehouse, each, stored, replaced) for each in self.encodings]
        if self.reads_notes:
            parts.append(self._concepts(engine, stored, replaced))
        if "words" in self.tokens:
            own = stored & (pc.field("annotator") == words_of(self.annotator))
            parts.append(
                self.warehouse.scan(engine, NOTE_WORDS, ["patient_id", "note_id", "version", "words"], own)
            )
        if "codes" in self.tokens:
            codes = scan_codes(engine, self.warehouse, where & _up_to(RUN, self.events_run))
            parts.append(
                codes.map(
                    lambda part: with_columns(part, note_id=""),
                    CODE_RECORDS.append(pa.field("note_id", pa.string())),
                )
            )
        notes = Dataset.union(*parts)
        return notes if rows is None else with_patients_of(rows, notes)

    @property
    def reads_notes(self) -> bool:
        return self.tokens != ("codes",)

    def _concepts(self, engine: Engine, where: pc.Expression, replaced: pc.Expression) -> Dataset:
        """Reads each note's times, with its concepts if they are asked for."""
        stored = [name for name in NOTE_COLUMNS if name != "replaced_at"]
        notes = scan_versions(
            engine, self.warehouse, NOTE_TOKENS, stored, where & by_annotator(self.annotator), replaced
        )
        fields = [
            (name, pa.string() if name == "tokens" else notes.schema.field(name).type)
            for name in [*NOTE_COLUMNS, *["version"] * ("words" in self.tokens)]
        ]
        is_asked = "concepts" in self.tokens
        return notes.map(
            lambda part: with_columns(
                part, tokens=pc.binary_join(part["tokens"], SEPARATOR) if is_asked else ""
            ),
            pa.schema(fields),
        )


def with_patients_of(rows: pa.Table, records: Dataset) -> Dataset:
    """Drops other patients' records before they are shuffled."""
    wanted = records.engine.share(KeyFilter(rows.select(["patient_id"])))
    return records.map(lambda part: wanted.value(part))


def _up_to(column: str, run: int | None) -> pc.Expression:
    return pc.scalar(True) if run is None else pc.field(column) <= run


def _with_words(rows: pa.Table) -> pa.Table:
    """Moves the words from their own rows to those of their notes."""
    if "words" not in rows.column_names:
        return rows
    is_words = rows["words"].is_valid()
    notes = rows.drop_columns("words").filter(pc.invert(is_words))
    versions = as_array(pc.if_else(is_words, rows["version"], None))
    # A vector's row has its note's version too, and no tokens.
    owners = pc.if_else(notes["tokens"].is_valid(), notes["version"], None)
    places = pc.index_in(owners, versions, skip_nulls=True)
    return with_columns(notes, words=rows["words"].take(places))
