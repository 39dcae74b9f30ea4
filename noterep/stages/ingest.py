"""From an extract's files to rows that each have an outcome."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from noterep.arrays import whole_groups, with_columns
from noterep.sources.canonical import NOTE_ROWS
from noterep.sources.delivery import Delivery, resolve
from noterep.sources.formats.reader import ERROR, Part, Reader
from noterep.sources.tables import drop_empty_rows
from noterep.stages.arrow import Batches, map_items, map_tables
from noterep.warehouse.erased import Erased
from noterep.warehouse.tables import RUN


def read_files(
    spark: SparkSession, reader: Reader, parts: Sequence[Part], erased: Erased, tasks: int
) -> DataFrame:
    def read(part: Part) -> Iterator[pa.Table]:
        return _unless_erased(reader.read(part, reader.blocks(part)), erased, reader, part)

    return map_items(spark, parts, read, reader.schema(parts[0].table), tasks)


def read_table(frame: DataFrame, reader: Reader, part: Part, erased: Erased) -> DataFrame:
    def read(batches: Batches) -> Iterator[pa.Table]:
        blocks = ((drop_empty_rows(pa.table(batch)), list[str]()) for batch in batches)
        return _unless_erased(reader.read(part, blocks), erased, reader, part)

    return map_tables(frame, read, reader.schema(part.table))


def with_earlier_rows(fresh: DataFrame, earlier: DataFrame) -> DataFrame:
    """Adds the rows of earlier deliveries that share a key with the fresh ones."""
    keys = fresh.select("key").union(fresh.sparkSession.range(1).select(F.lit(ERROR)))
    return fresh.unionByName(earlier.join(keys, "key", "left_semi"))


def join(keyed: DataFrame, reader: Reader, erased: Erased, partitions: int) -> DataFrame:
    return _by_key(
        keyed, "key", partitions, lambda rows: _without(reader.join(rows), erased), reader.kind.schema
    )


def without_old_rejects(rows: DataFrame, run: int) -> DataFrame:
    """A file that is read again has had its rejects quarantined already."""
    is_old = (F.col("outcome") == "rejected") & (F.col("delivered") < run)
    return rows.withColumns(
        {
            "outcome": F.when(is_old, "rejected before").otherwise(F.col("outcome")),
            "reason": F.when(is_old, None).otherwise(F.col("reason")),
        }
    )


def _unless_erased(
    tables: Iterator[pa.Table], erased: Erased, reader: Reader, part: Part
) -> Iterator[pa.Table]:
    """Rows that go to a join wait until after it, when all of them have their patient."""
    return (
        tables
        if reader.mapping.join and part.table < len(reader.mapping.tables)
        else _without(tables, erased)
    )


def _without(tables: Iterable[pa.Table], erased: Erased) -> Iterator[pa.Table]:
    for rows in tables:
        if erased:
            covered = erased.covers(rows)
            kept = [name for name in ("note_id", "rows") if name in rows.column_names]
            yield with_columns(rows.select(kept).filter(covered), outcome="erased")
            rows = erased.blank_doubtful(rows.filter(~covered))
        yield rows


def _by_key(
    rows: DataFrame,
    key: str,
    partitions: int,
    kernel: Callable[[pa.Table], Iterable[pa.Table]],
    schema: pa.Schema,
) -> DataFrame:
    """Gives the kernel all the rows of some keys at a time. A row without a key may go to any task."""

    def run(batches: Batches) -> Iterator[pa.Table]:
        return (result for groups in whole_groups(batches, key) for result in kernel(groups))

    rows = rows.withColumn(key, F.coalesce(key, F.sha1("row"), "outcome"))
    return map_tables(rows.repartition(partitions, key).sortWithinPartitions(key), run, schema)


def resolve_notes(
    delivered: DataFrame, stored: DataFrame | None, delivery: Delivery, partitions: int
) -> DataFrame:
    """A rejected row goes along, since it keeps a snapshot from retracting its note."""
    if stored is not None:
        held = stored.drop("text", "note_type").withColumnRenamed(RUN, "delivered")
        held = held.select(
            *(name for name in held.columns if name in delivered.columns), F.lit("held").alias("outcome")
        )
        delivered = delivered.unionByName(held, allowMissingColumns=True)
    return _by_key(delivered, "note_id", partitions, lambda notes: [resolve(notes, delivery)], NOTE_ROWS)


def resolve_events(delivered: DataFrame, stored: DataFrame | None, snapshot: bool) -> DataFrame:
    """An event is stored once, however often it is delivered. One that a snapshot lacks is a `retraction`."""
    if stored is not None:
        held = stored.select(*(name for name in stored.columns if name in delivered.columns))
        delivered = delivered.unionByName(held.withColumn("outcome", F.lit("held")), allowMissingColumns=True)
    same = Window.partitionBy("patient_id", "event_time", "kind", "code_system", "code", "row").orderBy(
        F.desc("outcome")
    )
    is_gone = (
        (F.col("outcome") == "held") & F.lead(F.lit(True)).over(same).isNull() if snapshot else F.lit(False)
    )
    outcome = F.coalesce(
        F.when(is_gone, "retraction"),
        "outcome",
        F.when(F.first("outcome").over(same) == "held", "unchanged").when(
            F.row_number().over(same) > 1, "duplicate"
        ),
        F.lit("stored"),
    )
    columns = {"outcome": outcome, "rows": F.coalesce("rows", F.lit(1))}
    return delivered.withColumns(columns).where(F.col("outcome") != "held")
