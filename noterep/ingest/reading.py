"""From the parts of a source to rows in our columns, each either still open or with its outcome."""

from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core import delta
from noterep.core.arrays import as_array, joined, mask, slices, with_columns
from noterep.core.hashing import KeyFilter, hash_strings
from noterep.engine.dataset import ROWS_AT_ONCE, Dataset, Tables
from noterep.ingest.blocks import Block, drop_empty_rows
from noterep.ingest.formats.reader import Part, Reader
from noterep.ingest.growth import as_one_delivery
from noterep.ingest.outcomes import Outcome
from noterep.ingest.pending import Pending, catalog_engine
from noterep.ingest.settings import CATALOG, IngestSettings
from noterep.ingest.tally import Group, groups_in, raise_errors
from noterep.job import Job
from noterep.warehouse.erased import Erased

SMALL_DELIVERY_BYTES = 256 << 20  # up to here its keys fit on the driver, and in every task


def learn_lookups(job: Job[IngestSettings], pending: Pending, erased: Erased) -> list[Group]:
    """Gives the reader its lookups. Tasks read them, however large their files, and send the little that is wanted."""
    reader, groups = pending.reader, list[Group]()
    for table, parts in pending.lookups.items():
        rows = job.once(  # a reload asks for the same at each delivery
            (reader.kind.name, table, *(part for own in pending.lookups.values() for part in own)),
            partial(_read_lookup, job, reader, table, parts, erased),
        )
        groups += groups_in(reader.learn(table, rows))
    raise_errors(groups)
    return groups


def _read_lookup(
    job: Job[IngestSettings], reader: Reader, table: int, parts: list[Part], erased: Erased
) -> pa.Table:
    return read_parts(job, reader, parts, erased).collect() if parts else reader.schema(table).empty_table()


def read_delivery(job: Job[IngestSettings], pending: Pending, erased: Erased, run: int) -> Dataset:
    """Reads the fresh parts, and joins them with each other and with earlier ones where the format asks for that."""
    reader = pending.reader
    rows = read_parts(job, reader, pending.fresh, erased)
    if reader.mapping.join:
        rows = _joined(job, pending, rows, erased, run)
    return rows.map(partial(_without_old_rejects, run=run))


def _sharing_keys(candidates: Dataset, delivered: Dataset) -> Dataset:
    """Drops the candidates whose keys a small delivery lacks, so that they need not be shuffled."""
    wanted = candidates.engine.share(KeyFilter(delivered.collect()))
    return candidates.map(lambda rows: wanted.value(rows))


def with_every_key(rows: Dataset, key: str) -> Dataset:
    """Gives a row without a key one that no other kind of row has, so that it may go to any task."""

    def fill(part: pa.Table) -> pa.Table:
        if not part[key].null_count:
            return part
        hashes = pa.array(hash_strings(part["row"].fill_null("")) % 4096).cast(pa.string())
        return with_columns(
            part, **{key: pc.coalesce(part[key], pc.binary_join_element_wise("", hashes, "\0"))}
        )

    return rows.map(fill)


def _joined(job: Job[IngestSettings], pending: Pending, rows: Dataset, erased: Erased, run: int) -> Dataset:
    reader, has_earlier = pending.reader, bool(pending.earlier)
    if has_earlier:
        earlier = read_parts(job, reader, pending.earlier, erased).filter(pc.field("key").is_valid())
        if sum(part.unpacked_bytes for part in pending.fresh) < SMALL_DELIVERY_BYTES:
            rows, errors = rows.keep(), pa.table({"key": [Outcome.ERROR.value]})
            earlier = _sharing_keys(earlier, rows.select(["key"]).union(job.engine.from_table(errors)))
        rows = rows.union(earlier)

    if reader.mapping.join and (refer := reader.mapping.join.refer):
        is_open = pc.field("outcome").is_null()
        rows = with_every_key(rows, "key").map_by_key(
            "key",
            lambda keyed: [keyed.filter(~is_open), refer(keyed.filter(is_open))],
            rows.schema,
            pending.unpacked_bytes,
        )

    def join(keyed: pa.Table) -> Iterator[pa.Table]:
        if reader.has_stretches:
            keyed = as_one_delivery(keyed, joined(keyed, ["key", "file"]))
        if has_earlier:
            is_news = (pc.field("delivered") == run) | (pc.field("key") == Outcome.ERROR)
            keyed = keyed.filter(pc.field("key").isin(as_array(keyed.filter(is_news)["key"])))
        return _without(reader.join(keyed), erased)

    return with_every_key(rows, "key").map_by_key("key", join, reader.kind.schema, pending.unpacked_bytes)


def read_parts(job: Job[IngestSettings], reader: Reader, parts: list[Part], erased: Erased) -> Dataset:
    engine, schema = job.engine, reader.schema(parts[0].table)

    def read(part: Part, blocks: Iterable[Block] | None = None) -> Iterator[pa.Table]:
        rows = reader.read(part, reader.blocks(part) if blocks is None else blocks)
        # Rows that go to a join wait until after it, when all of them have their patient.
        return (
            rows
            if reader.mapping.join and part.table < len(reader.mapping.tables)
            else _without(rows, erased)
        )

    def read_table(part: Part, tables: Tables) -> Iterator[pa.Table]:
        blocks = (block for table in tables for block in slices(table, ROWS_AT_ONCE))
        return read(part, ((drop_empty_rows(block), []) for block in blocks))

    datasets = [
        _table_rows(job, reader, part).map_partitions(partial(read_table, part), schema)
        for part in parts
        if part.is_table
    ]
    if files := [part for part in parts if not part.is_table]:
        # Twice as many tasks, since files differ in size.
        tasks = engine.partitions_for(2 * sum(part.unpacked_bytes for part in files))
        datasets.append(engine.map_items(files, read, schema, tasks))
    return datasets[0].union(*datasets[1:])


def _table_rows(job: Job[IngestSettings], reader: Reader, part: Part) -> Dataset:
    """Opens a Delta table, or one of the catalog, under our column names."""
    location, columns = part.piece.path, reader.mapping.every_table[part.table].columns
    most_rows = (
        part.most_blocks and part.most_blocks * ROWS_AT_ONCE + 1
    )  # one more, to tell that there are more
    if not location.startswith(CATALOG):
        return job.engine.read_delta(
            location, columns.names_in(delta.describe(location).columns, location), most_rows
        )
    from noterep.engine.catalog import catalog_table

    spark, name = catalog_engine(job), location.removeprefix(CATALOG)
    table = catalog_table(spark.session, name)
    return spark.read_frame(table, columns.names_in(table.columns, name), most_rows)


def _without(tables: Iterable[pa.Table], erased: Erased) -> Iterator[pa.Table]:
    for rows in tables:
        if erased:
            covered = erased.covers(rows)
            kept = [name for name in ("note_id", "rows") if name in rows.column_names]
            yield with_columns(rows.select(kept).filter(covered), outcome=Outcome.ERASED)
            rows = erased.blank_doubtful(rows.filter(~covered))
        yield rows


def _without_old_rejects(rows: pa.Table, run: int) -> pa.Table:
    """Marks the rejects of a file that is read again, since they have been quarantined already."""
    is_old = mask(pc.and_(pc.equal(rows["outcome"], Outcome.REJECTED), pc.less(rows["delivered"], run)))
    if not is_old.any():
        return rows
    return with_columns(
        rows,
        outcome=pc.if_else(is_old, Outcome.REJECTED_BEFORE, rows["outcome"]),
        reason=pc.if_else(is_old, None, rows["reason"]),
    )
