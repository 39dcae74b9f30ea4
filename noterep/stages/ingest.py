"""From an extract's files to rows that each have an outcome."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from noterep.arrays import whole_groups, with_columns
from noterep.config.sources import Dialect
from noterep.errors import InputError
from noterep.sources.canonical import NOTE_ROWS, Input
from noterep.sources.delivery import Delivery, resolve
from noterep.sources.tables import Block, Piece, drop_empty_rows, read_piece
from noterep.sources.times import TimeReader
from noterep.stages.arrow import Batches, map_items, map_tables
from noterep.warehouse.erased import Erased


@dataclass(frozen=True)
class Reader:
    kind: Input
    dialect: Dialect
    timezone: str
    erased: Erased

    def files(self, spark: SparkSession, pieces: Sequence[tuple[str, Piece]], tasks: int) -> DataFrame:
        def read(named: tuple[str, Piece]) -> Iterator[pa.Table]:
            return self._check(
                named[0], read_piece(named[1], self.kind.columns_in(self.dialect), self.dialect)
            )

        return map_items(spark, pieces, read, self.kind.schema, tasks)

    def frame(self, frame: DataFrame) -> DataFrame:
        def read(batches: Batches) -> Iterator[pa.Table]:
            return self._check(self.kind.name, ((drop_empty_rows(pa.table(batch)), []) for batch in batches))

        return map_tables(frame, read, self.kind.schema)

    def _check(self, file: str, blocks: Iterable[Block]) -> Iterator[pa.Table]:
        try:
            for rows in self.kind.checked(blocks, file, TimeReader(self.timezone, self.dialect.date_order)):
                if self.erased:
                    covered = self.erased.covers(rows)
                    kept = [name for name in ("note_id", "rows") if name in rows.column_names]
                    yield with_columns(rows.select(kept).filter(covered), outcome="erased")
                    rows = self.erased.blank_doubtful(rows.filter(~covered))
                yield rows
        except InputError as error:
            # Spark would retry a task that raises, and bury the message in stack traces.
            yield pa.table({"outcome": ["error"], "reason": [str(error)], "rows": [0]})


def resolve_notes(
    delivered: DataFrame, stored: DataFrame | None, delivery: Delivery, partitions: int
) -> DataFrame:
    # A rejected row keeps a snapshot from retracting its note; one without an id may go to any task.
    rows = delivered.withColumn("note_id", F.coalesce("note_id", F.sha1("row"), "outcome"))
    if stored is not None:
        columns = [
            "note_id",
            "patient_id",
            "note_time",
            "stated_time",
            "available_time",
            "deleted",
            "digest",
            "version",
            "replaced_at",
        ]
        rows = rows.unionByName(
            stored.select(*columns, F.lit("held").alias("outcome")), allowMissingColumns=True
        )

    def resolve_batches(batches: Batches) -> Iterator[pa.Table]:
        return (resolve(notes, delivery) for notes in whole_groups(batches, "note_id"))

    return map_tables(
        rows.repartition(partitions, "note_id").sortWithinPartitions("note_id"), resolve_batches, NOTE_ROWS
    )


def resolve_events(delivered: DataFrame, stored: DataFrame | None) -> DataFrame:
    """An event is stored once, however often it is delivered."""
    if stored is not None:
        held = stored.select(*(name for name in stored.columns if name in delivered.columns))
        delivered = delivered.unionByName(held.withColumn("outcome", F.lit("held")), allowMissingColumns=True)
    same = Window.partitionBy("patient_id", "event_time", "kind", "code_system", "code", "row").orderBy(
        F.desc("outcome")
    )
    outcome = F.coalesce(
        "outcome",
        F.when(F.first("outcome").over(same) == "held", "unchanged").when(
            F.row_number().over(same) > 1, "duplicate"
        ),
        F.lit("stored"),
    )
    return delivered.withColumn("outcome", outcome).where(F.col("outcome") != "held")
