"""One source's delivery, through Spark."""

from collections.abc import Callable
from datetime import datetime
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from noterep.config.sources import NoteSource, RecordSource
from noterep.errors import InputError
from noterep.pipeline.job import Job
from noterep.pipeline.records import Survey, table_frame
from noterep.pipeline.tally import QUARANTINED, Group, Tally
from noterep.session import partitions_for
from noterep.sources.canonical import EVENTS, MENTIONS, NOTES, Input
from noterep.sources.checking import MALFORMED
from noterep.sources.delivery import Delivery
from noterep.sources.formats.reader import Part, Reader
from noterep.stages import ingest as stages
from noterep.stages.arrow import to_arrow
from noterep.tokens import SEPARATOR
from noterep.warehouse import frames
from noterep.warehouse.tables import GIVEN

_SMALL_DELIVERY_BYTES = 256 << 20
_BYTES_WITHOUT_TEXT = 100  # of a note
_FEW_RETRACTIONS = 10  # so many are plausible in a small source, up to half of it


def prepare_delivery(job: Job, survey: Survey, arrival: datetime | None) -> Callable[[], None]:
    """Reads and judges the delivery, and gives the function that stores it."""
    spark, warehouse, kind, source = job.spark, job.warehouse, survey.reader.kind, survey.reader.source
    with job.progress.step(f"Reading {kind.name}"):
        groups = _learn_lookups(job, survey)
        rows = stages.without_old_rejects(_read(job, survey), warehouse.run)
        if isinstance(source, NoteSource):
            rows = job.keep(_resolve_notes(job, rows, source, survey.unpacked_bytes, arrival))
        else:
            stored = frames.read_frame(warehouse, spark, "events") if warehouse.has("events") else None
            rows = job.keep(stages.resolve_events(rows, stored, source.snapshot))
        columns = [name for name in Tally.COLUMNS if name in rows.columns]
        grouped = rows.groupBy(*columns, (F.col("rows") == 0).alias("implied"))
        counts = grouped.agg(F.sum("rows").alias("rows"), F.count("*").alias("times"))
        tally = Tally.of(kind.name, [*groups, *Tally.groups(row.asDict() for row in counts.collect())])
    tally.refuse_if_mostly_rejects(source.max_rejected_share)
    _refuse_if_shrunk(job, rows, tally, source)

    def store() -> None:
        size = survey.unpacked_bytes + _BYTES_WITHOUT_TEXT * tally.counts["retractions"]
        with job.progress.step(f"Storing {kind.name}"):
            _store(job, kind, rows, tally, size)
        rows.unpersist()
        job.counts[kind.name] = tally.counts
        for line in (str(tally), *(f"{kind.name}: {remark}" for remark in survey.remarks)):
            job.progress.say(line)

    return store


def _learn_lookups(job: Job, survey: Survey) -> list[Group]:
    """Executors read them, however large their files, and the driver gathers the little that is wanted."""
    reader, groups = survey.reader, list[Group]()
    for table, parts in survey.lookups.items():
        rows = to_arrow(_read_parts(job, reader, parts)) if parts else reader.schema(table).empty_table()
        groups += Tally.groups_in(reader.learn(table, rows))
    Tally.of(reader.kind.name, groups)  # raises what stopped one
    return groups


def _read(job: Job, survey: Survey) -> DataFrame:
    reader = survey.reader
    rows = _read_parts(job, reader, survey.fresh)
    if not reader.mapping.join:
        return rows
    if survey.earlier:
        rows = stages.with_earlier_rows(job.keep(rows), _read_parts(job, reader, survey.earlier))
    return stages.join(rows, reader, job.warehouse.erased(), partitions_for(job.spark, survey.unpacked_bytes))


def _read_parts(job: Job, reader: Reader, parts: list[Part]) -> DataFrame:
    spark, erased = job.spark, job.warehouse.erased()
    read = [
        stages.read_table(table_frame(job, reader, part), reader, part, erased)
        for part in parts
        if part.is_table
    ]
    if files := [part for part in parts if not part.is_table]:
        tasks = 2 * partitions_for(spark, sum(part.unpacked_bytes for part in files))
        read.append(stages.read_files(spark, reader, files, erased, tasks))
    return reduce(lambda some, more: some.union(more), read)


def _resolve_notes(
    job: Job, rows: DataFrame, source: NoteSource, size: int, arrival: datetime | None
) -> DataFrame:
    spark, warehouse = job.spark, job.warehouse
    stored = None
    if warehouse.has("notes"):
        stored = frames.read_versions(warehouse, spark, "notes")
        if size < _SMALL_DELIVERY_BYTES and not source.snapshot:
            rows = job.keep(rows)
            stored = stored.join(F.broadcast(rows.select("note_id")), "note_id", "left_semi")
        else:
            size += _BYTES_WITHOUT_TEXT * warehouse.count_rows("notes")
    delivery = Delivery.of(source, warehouse.run, arrival)
    return stages.resolve_notes(rows, stored, delivery, partitions_for(spark, size))


def _refuse_if_shrunk(job: Job, rows: DataFrame, tally: Tally, source: RecordSource) -> None:
    if not source.snapshot or not (gone := tally.outcomes["retraction"]):
        return
    what = "notes" if isinstance(source, NoteSource) else "events"
    if garbled := tally.reasons[MALFORMED]:
        raise InputError(
            f"{tally.source}: the snapshot lacks {gone:,} stored {what}, which may be among its {garbled:,} rows "
            "that do not have the header's columns, so nothing was stored. Fix those rows."
        )
    if isinstance(source, NoteSource):
        notes = frames.read_versions(job.warehouse, job.spark, "notes")
        losses = [(what, gone, notes.where(F.col("replaced_at").isNull() & ~F.col("deleted")).count())]
    else:
        losses = _lost_events(job, rows)
    for what, lost, before in losses:
        if lost > max(source.max_retracted_share * before, min(_FEW_RETRACTIONS, before / 2)):
            raise InputError(
                f"{tally.source}: the snapshot lacks {lost:,} of the {before:,} stored {what}, so nothing was "
                "stored. If it is complete, raise `max_retracted_share`."
            )


def _lost_events(job: Job, rows: DataFrame) -> list[tuple[str, int, int]]:
    """Kind by kind, since all deaths together are a small share. An event that only moved is no loss."""
    lost = F.when(F.col("outcome") == "retraction", 1).when(F.col("outcome") == "stored", -1).otherwise(0)
    losses = {row[0]: row[1] for row in rows.groupBy("kind").agg(F.sum(lost)).collect()}
    stored = frames.read_frame(job.warehouse, job.spark, "events").groupBy("kind").count().collect()
    return [(f"events of kind {kind}", losses.get(kind, 0), count) for kind, count in sorted(stored)]


def _store(job: Job, kind: Input, rows: DataFrame, tally: Tally, size: int) -> None:
    warehouse, outcome, partitions = job.warehouse, F.col("outcome"), partitions_for(job.spark, size)

    def write(table: str, frame: DataFrame, *, replace: bool = False) -> None:
        job.write(table, frames.shaped(frame, table), size, replace=replace)

    if tally.reasons:
        write("quarantine", rows.where(outcome.isin(*QUARANTINED)).withColumn("source", F.lit(kind.name)))
    if tally.outcomes["replaced"]:
        write("replacements", rows.where(outcome == "replaced").coalesce(partitions))
    if not (tally.counts["stored"] or tally.counts["retractions"] or tally.counts["returns"]):
        return
    new = rows.where(outcome.isin("stored", "correction"))
    table = "events" if kind is EVENTS else "notes"
    # Events have no versions, so one is retracted by writing all the others again.
    if anew := kind is EVENTS and bool(tally.counts["retractions"]):
        new = frames.shaped(rows.where(outcome.isin("stored", "unchanged")), table).distinct()
    write(table, frames.by_patient(new, partitions), replace=anew)
    if kind is NOTES:
        warehouse.state.last_prose = warehouse.run
    if kind is MENTIONS:
        columns = {
            "tokens": F.split("tokens", SEPARATOR),
            "annotator": F.lit(GIVEN),
            "ingested": F.lit(warehouse.run).cast("long"),
        }
        write("note_tokens", frames.by_patient(new.where(~F.col("deleted")), partitions).withColumns(columns))
