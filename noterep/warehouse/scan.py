"""Reads the rows of a table's Parquet files that meet a condition."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

_FOOTERS_AT_ONCE = 16  # on an object store each is a wait


def rows_where(dataset: ds.Dataset, where: pc.Expression) -> ds.Dataset:
    with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as pool:
        files = list(pool.map(_filterable, dataset.get_fragments(where)))
    return ds.FileSystemDataset(files, dataset.schema, dataset.format, dataset.filesystem).filter(where)


def row_groups(
    dataset: ds.Dataset, columns: Sequence[str], where: pc.Expression | None
) -> Iterator[pa.Table]:
    """One at a time. Arrow's own scanner reads ahead without limit when its consumer is slow."""
    for file in map(_filterable, dataset.get_fragments(where)):
        for group in file.split_by_row_group(where, dataset.schema):
            yield group.to_table(dataset.schema, list(columns), where)


def _filterable(file: ds.ParquetFileFragment) -> ds.ParquetFileFragment:
    """A file that deltalake rewrote with its defaults declares its strings as views.

    Arrow then fails to compare their statistics, unless it is told to read them as dictionaries.
    """
    file.ensure_complete_metadata()
    views = [field.name for field in file.physical_schema if pa.types.is_string_view(field.type)]
    if not views:
        return file
    return ds.ParquetFileFormat(dictionary_columns=views).make_fragment(
        file.path, file.filesystem, file.partition_expression
    )
