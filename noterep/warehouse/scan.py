"""Reads the rows of a table's Parquet files that meet a condition."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from noterep.core.arrays import offsets_of
from noterep.core.locations import filesystem
from noterep.engine.dataset import Dataset, Engine

_FOOTERS_AT_ONCE = 16  # on an object store each is a wait
_DECODING = 3  # about how much a row group grows when its dictionaries are spelled out


def rows_where(dataset: ds.Dataset, where: pc.Expression) -> ds.Dataset:
    files = files_with(dataset, where)
    return ds.FileSystemDataset(files, dataset.schema, dataset.format, dataset.filesystem).filter(where)


def row_groups(
    dataset: ds.Dataset, columns: Sequence[str], where: pc.Expression | None, is_sparse: bool = False
) -> Iterator[pa.Table]:
    """Reads one row group at a time. Arrow's own scanner reads ahead without limit when its consumer is slow.

    With `is_sparse` it first reads only the condition's columns, and passes over the groups that have no such row.
    """
    for file in map(_filterable, dataset.get_fragments(where)):
        if is_sparse:
            groups = file.split_by_row_group(where, dataset.schema)
            wanted = [group for group in groups if group.scanner(dataset.schema, [], where).count_rows()]
            file = file.subset(row_group_ids=[group.row_groups[0].id for group in wanted])
        yield from _read_groups(file, dataset.schema, columns, where)


def scan_row_groups(
    engine: Engine, dataset: ds.Dataset, folder: str, columns: Sequence[str], where: pc.Expression
) -> Dataset:
    """Deals the row groups out to tasks, in their order and in shares of about equal size."""
    schema = dataset.schema
    groups = [
        (file.path, group.id, _DECODING * group.total_byte_size)
        for file in files_with(dataset, where)
        for group in file.subset(where, schema).row_groups
    ]
    starts = offsets_of(np.array([size for *_, size in groups], np.int64))
    shares: list[list[tuple[str, int]]] = [[] for _ in range(engine.partitions_for(starts[-1]))]
    for (path, number, size), start in zip(groups, starts, strict=False):
        shares[int((start + size / 2) / starts[-1] * len(shares))].append((path, number))

    def read(share: list[tuple[str, int]]) -> Iterator[pa.Table]:
        system, root = filesystem(folder)
        for path, own in groupby(share, itemgetter(0)):
            file = _filterable(ds.ParquetFileFormat().make_fragment(f"{root}/{path}", system))
            chosen = file.subset(row_group_ids=[number for _, number in own])
            yield from _read_groups(chosen, schema, columns, where, use_threads=False)

    shares = list(filter(None, shares))
    return engine.map_items(shares, read, pa.schema(map(schema.field, columns)), len(shares))


def files_with(dataset: ds.Dataset, where: pc.Expression) -> list[ds.ParquetFileFragment]:
    with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as pool:
        return list(pool.map(_filterable, dataset.get_fragments(where)))


def _read_groups(
    file: ds.ParquetFileFragment,
    schema: pa.Schema,
    columns: Sequence[str],
    where: pc.Expression | None,
    use_threads: bool = True,
) -> Iterator[pa.Table]:
    for group in file.split_by_row_group(where, schema):
        yield group.to_table(schema, list(columns), where, use_threads=use_threads)


def _filterable(file: ds.ParquetFileFragment) -> ds.ParquetFileFragment:
    """Reads a file's footer, and makes its statistics usable.

    A file that deltalake rewrote with its defaults declares its strings as views. Arrow then fails to compare their
    statistics, unless it is told to read them as dictionaries.
    """
    file.ensure_complete_metadata()
    views = [field.name for field in file.physical_schema if pa.types.is_string_view(field.type)]
    if not views:
        return file
    return ds.ParquetFileFormat(dictionary_columns=views).make_fragment(
        file.path, file.filesystem, file.partition_expression
    )
