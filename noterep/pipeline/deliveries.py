"""One source's delivery, through Spark."""

from collections.abc import Callable
from datetime import datetime

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from noterep.arrays import TIME
from noterep.config.sources import NoteSource, Source
from noterep.errors import InputError
from noterep.pipeline.extracts import Extract
from noterep.pipeline.job import Job
from noterep.pipeline.tally import Tally
from noterep.session import partitions_for
from noterep.sources.canonical import EVENTS, MALFORMED, MENTIONS, NOTES, Input
from noterep.sources.delivery import Delivery
from noterep.stages import ingest as stages
from noterep.tokens import SEPARATOR
from noterep.warehouse import frames
from noterep.warehouse.tables import GIVEN

_SMALL_DELIVERY_BYTES = 256 << 20
_ONE_FILE_BYTES = 4 << 20
_FEW_RETRACTIONS = 10  # so many are plausible in a small source, up to half of it


def prepare_delivery(
    job: Job, kind: Input, source: Source, extract: Extract, arrival: datetime | None
) -> Callable[[], None]:
    """Reads and judges the delivery, and gives the function that stores it."""
    spark, warehouse = job.spark, job.warehouse
    partitions = partitions_for(spark, extract.unpacked_bytes)
    with job.progress.step(f"Reading {kind.name}"):
        rows = _read(job, kind, source, extract, partitions)
        if isinstance(source, NoteSource):
            rows = job.keep(_resolve_notes(job, rows, source, extract, arrival))
        else:
            stored = frames.read_frame(warehouse, spark, "events") if warehouse.has("events") else None
            rows = job.keep(stages.resolve_events(rows, stored))
        outcome = F.col("outcome")
        if isinstance(source, NoteSource):  # a snapshot's retractions and returns stand for no row of a file
            is_implied = (F.col("rows") == 0) & outcome.isin("stored", "correction")
            outcome = F.when(
                is_implied, F.when(F.col("deleted"), "retraction").otherwise("return")
            ).otherwise(outcome)
        tally = Tally.of(
            kind.name, rows.groupBy(outcome, "reason").agg(F.sum(F.greatest("rows", F.lit(1)))).collect()
        )
    tally.refuse_if_mostly_rejects(source.max_rejected_share)
    if isinstance(source, NoteSource):
        _refuse_if_shrunk(job, tally, source)

    def store() -> None:
        with job.progress.step(f"Storing {kind.name}"):
            _store(
                job,
                kind,
                rows,
                tally,
                partitions if extract.unpacked_bytes > _ONE_FILE_BYTES else 1,
            )
        rows.unpersist()
        job.counts[kind.name] = tally.counts
        job.progress.say(str(tally))

    return store


def _read(job: Job, kind: Input, source: Source, extract: Extract, partitions: int) -> DataFrame:
    reader = stages.Reader(kind, source, job.config.timezone, job.warehouse.erased())
    if extract.delta_columns:
        return reader.frame(frames.read_foreign(job.spark, extract.location, extract.delta_columns))
    return reader.files(job.spark, extract.pieces, 2 * partitions)


def _resolve_notes(
    job: Job, rows: DataFrame, source: NoteSource, extract: Extract, arrival: datetime | None
) -> DataFrame:
    spark, warehouse = job.spark, job.warehouse
    delivery = Delivery(
        warehouse.run, pa.scalar(arrival, TIME).value, source.order == "name", source.snapshot
    )
    stored, size = None, extract.unpacked_bytes
    if warehouse.has("notes"):
        stored = frames.read_versions(warehouse, spark, "notes")
        if size < _SMALL_DELIVERY_BYTES and not source.snapshot:
            rows = job.keep(rows)
            stored = stored.join(F.broadcast(rows.select("note_id")), "note_id", "left_semi")
        else:
            size += 100 * warehouse.count_rows("notes")
    return stages.resolve_notes(rows, stored, delivery, partitions_for(spark, size))


def _refuse_if_shrunk(job: Job, tally: Tally, source: NoteSource) -> None:
    if not source.snapshot or not (gone := tally.outcomes["retraction"]):
        return
    if garbled := tally.reasons[MALFORMED]:
        raise InputError(
            f"{tally.source}: the snapshot lacks {gone:,} stored notes, which may be among its {garbled:,} rows "
            "that do not have the header's columns, so nothing was stored. Fix those rows."
        )
    notes = frames.read_versions(job.warehouse, job.spark, "notes")
    before = notes.where(F.col("replaced_at").isNull() & ~F.col("deleted")).count()
    if gone > max(source.max_retracted_share * before, min(_FEW_RETRACTIONS, before / 2)):
        raise InputError(
            f"{tally.source}: the snapshot lacks {gone:,} of the {before:,} stored notes, so nothing was stored. "
            "If it is complete, raise `max_retracted_share`."
        )


def _store(job: Job, kind: Input, rows: DataFrame, tally: Tally, partitions: int) -> None:
    warehouse, outcome = job.warehouse, F.col("outcome")
    if tally.reasons:
        warehouse.write(
            "quarantine",
            frames.shaped(
                rows.where(F.col("reason").isNotNull()).withColumn("source", F.lit(kind.name)), "quarantine"
            ),
        )
    if tally.outcomes["replaced"]:
        warehouse.write(
            "replacements",
            frames.shaped(rows.where(outcome == "replaced").coalesce(partitions), "replacements"),
        )
    if not (tally.counts["stored"] or tally.counts["retractions"] or tally.counts["returns"]):
        return
    new = rows.where(outcome.isin("stored", "correction"))
    table = "events" if kind is EVENTS else "notes"
    warehouse.write(table, frames.by_patient(frames.shaped(new, table), partitions))
    if kind is NOTES:
        warehouse.state.last_prose = warehouse.run
    if kind is MENTIONS:
        given = frames.by_patient(new.where(~F.col("deleted")), partitions)
        columns = {
            "tokens": F.split("tokens", SEPARATOR),
            "annotator": F.lit(GIVEN),
            "ingested": F.lit(warehouse.run).cast("long"),
        }
        warehouse.write("note_tokens", frames.shaped(given.withColumns(columns), "note_tokens"))
