"""Parquet files, in blocks of bounded size however well their values pack."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from noterep.core.arrays import TIME
from noterep.core.errors import InputError
from noterep.core.locations import filesystem
from noterep.ingest.columns import Columns
from noterep.ingest.limits import refuse_if_overpacked, refuse_if_too_long
from noterep.ingest.values import as_text

_PIECE_BYTES = 128 << 20
_BLOCK_BYTES, _MOST_BLOCK_BYTES = 32 << 20, 256 << 20  # the second if every row had the longest values
_BLOCK_ROWS = 500_000
_LEAST_ROW_BYTES = 8
_SHORT_VALUE_BYTES = 64  # ids and codes, which a row's other costs cover


def divide_parquet(path: str, columns: Columns) -> list[tuple[tuple[int, ...], int]]:
    """Divides the row groups among tasks, and gives each share with about how many bytes it unpacks to."""
    file = _open(path)
    names = list(columns.names_in(file.schema_arrow.names, path).values())
    groups = range(file.num_row_groups)
    size = _unpacked_bytes(file, _value_lengths(path, file, groups[:1], names))
    step = max(1, _PIECE_BYTES * len(groups) // size)
    shares = [tuple(groups[start : start + step]) for start in groups[::step]]
    return [(share, size // len(shares)) for share in shares]


def read_parquet(path: str, groups: Sequence[int] | None, columns: Columns) -> Iterator[pa.Table]:
    file = _open(path)
    theirs = columns.names_in(file.schema_arrow.names, path)
    groups, names = range(file.num_row_groups) if groups is None else groups, list(theirs.values())
    lengths = _value_lengths(path, file, groups, names)
    longest = sum(pc.max(column).as_py() for column in lengths)
    refuse_if_too_long(path, "a row", longest)
    usual_rows = _BLOCK_BYTES * file.metadata.num_rows // _unpacked_bytes(file, lengths)
    rows = min(_BLOCK_ROWS, 1 + usual_rows, _MOST_BLOCK_BYTES // max(longest, 1))
    # Spark's INT96 times are instants, though they name no zone.
    instants = {column.path for column in file.schema if column.physical_type == "INT96"}
    for batch in file.iter_batches(rows, groups, names, use_threads=False):
        yield pa.table(
            {
                ours: batch[name].cast(TIME)
                if name in instants
                else _readable(batch[name], ours, f"{path}: {name}")
                for ours, name in theirs.items()
            }
        )


def _readable(column: pa.Array, ours: str, named: str) -> pa.Array:
    """Gives a binary column as text. A note that is not UTF-8 becomes a `data:` URL, to be read as an attachment is."""
    if column.type not in (pa.binary(), pa.large_binary()):
        return column
    with suppress(pa.ArrowInvalid):
        return as_text(column)
    if "text" not in ours.lower():
        raise InputError(f"{named} is a binary column that is not text in UTF-8. Export it as text.")
    return pa.array(map(_note_of, column.to_pylist()), pa.string())


def _note_of(cell: bytes | None) -> str | None:
    try:
        return as_text(pa.array([cell], pa.binary()))[0].as_py()
    except pa.ArrowInvalid:
        return f"data:;base64,{b64encode(cell or b'').decode()}"


def _open(path: str, **options: object) -> pq.ParquetFile:
    system, inner = filesystem(path)
    return pq.ParquetFile(
        inner, filesystem=system, coerce_int96_timestamp_unit="us", buffer_size=1 << 20, **options
    )


def _value_lengths(
    path: str, file: pq.ParquetFile, groups: Sequence[int], names: list[str]
) -> list[pa.ChunkedArray]:
    """Measures the values in each text column's dictionaries. The file's own sizes count a repeated value once."""
    used = {place: column for place, column in enumerate(file.schema) if column.path in names}
    texts = [column.path for column in used.values() if column.physical_type == "BYTE_ARRAY"]
    encoded = _open(path, metadata=file.metadata, read_dictionary=texts)
    lengths: dict[str, list[pa.Array]] = {name: [] for name in texts}
    for group in groups:
        about = file.metadata.row_group(group)
        for chunk in map(about.column, used):
            refuse_if_overpacked(path, chunk.total_compressed_size, chunk.total_uncompressed_size)
            refuse_if_too_long(path, "a row", chunk.total_uncompressed_size // max(about.num_rows, 1))
        first = next(encoded.iter_batches(1, [group], texts, use_threads=False), None)
        for name in texts:
            if first is not None and pa.types.is_dictionary(first[name].type) and len(first[name].dictionary):
                lengths[name].append(pc.binary_length(first[name].dictionary))
    return [pa.chunked_array(parts) for parts in lengths.values() if parts]


def _unpacked_bytes(file: pq.ParquetFile, lengths: list[pa.ChunkedArray]) -> int:
    stated = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
    means = (int(pc.mean(column).as_py()) for column in lengths)
    row_bytes = _LEAST_ROW_BYTES + sum(mean for mean in means if mean > _SHORT_VALUE_BYTES)
    return 1 + max(stated, row_bytes * file.metadata.num_rows)
