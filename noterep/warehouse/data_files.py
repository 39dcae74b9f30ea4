"""Writes a table's Parquet files. Tasks do that, and the driver then commits what they list to Delta's log."""

import json
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import fs

from noterep.core.arrays import conform, slices, with_columns
from noterep.core.locations import filesystem
from noterep.engine.dataset import Dataset
from noterep.warehouse.tables import BUCKET, BUCKETS, RUN, buckets_of

WRITTEN = pa.schema({"target": pa.int32(), "path": pa.string(), "size": pa.int64(), "stats": pa.string()})


@dataclass(frozen=True)
class Target:
    """Where some of a task's rows go."""

    folder: str
    schema: pa.Schema  # as it is stored
    rows_of: Callable[[pa.Table], pa.Table]
    prefix: str = field(default_factory=lambda: f"part-{uuid.uuid4().hex[:16]}-")  # of its files' names

    def delete_files(self) -> None:
        """Deletes what the tasks wrote here, which must never have been committed."""
        system, root = filesystem(self.folder)
        for file in system.get_file_info(fs.FileSelector(root, allow_not_found=True)):
            if file.base_name.startswith(self.prefix):
                system.delete_file(file.path)


def by_patient(rows: Dataset, size: float, *then_by: str, or_else: str = "patient_id") -> Dataset:
    """Gives each partition a range of buckets, in order. So in a file, each patient's rows lie together.

    Rows without a patient are spread by the column `or_else`.
    """
    partitions = min(rows.engine.partitions_for(size), BUCKETS)
    bucketed = rows.map(
        lambda part: with_columns(
            part, **{BUCKET: buckets_of(pc.coalesce(part["patient_id"], part[or_else]))}
        ),
        pa.unify_schemas([rows.schema, pa.schema({BUCKET: pa.int32()})]),
    )
    order = [BUCKET, "patient_id", *then_by]
    return bucketed.shuffle(lambda part: part[BUCKET].to_numpy() * partitions // BUCKETS, partitions, order)


def row_group_bytes(columns: Iterable[str]) -> int:
    """Tells how large a row group may be. It is small, so that reading one patient reads little else."""
    return (1 if "vector" in columns else 16) << 20


def write_files(targets: Sequence[Target], run: int, parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Writes one file for each target that gets any rows, and lists those files."""
    with ExitStack() as streams:
        files = [_DataFile(target, streams) for target in targets]
        for part in parts:
            for target, file in zip(targets, files, strict=True):
                if len(rows := target.rows_of(part)):
                    file.add(_stamped(rows, run, target.schema))
        written = [
            {"target": number, **entry} for number, file in enumerate(files) if (entry := file.finish())
        ]
    yield pa.Table.from_pylist(written, WRITTEN)


def _stamped(rows: pa.Table, run: int, schema: pa.Schema) -> pa.Table:
    rows = with_columns(rows, **{RUN: run})
    if BUCKET not in schema.names:
        return conform(rows, schema)
    buckets = buckets_of(rows["patient_id"])
    rows = conform(with_columns(rows, **{BUCKET: buckets}), schema)
    return rows.take(np.argsort(buckets, kind="stable")) if (np.diff(buckets) < 0).any() else rows


class _DataFile:
    def __init__(self, target: Target, streams: ExitStack) -> None:
        self._target, self._streams = target, streams
        # Words are hashes, which take several times as long to pack and unpack as to write and read.
        self._is_packed = "words" not in target.schema.names
        # A task that runs twice writes two, and one is committed.
        self._name = f"{target.prefix}{uuid.uuid4().hex[:16]}{'.zstd' * self._is_packed}.parquet"
        self._group_bytes = row_group_bytes(target.schema.names)
        self._waiting, self._waiting_bytes = list[pa.Table](), 0
        self._ranges: dict[str, list[int]] = {
            name: [] for name in (RUN, BUCKET) if name in target.schema.names
        }
        self._rows = 0
        self._writer: pq.ParquetWriter | None = None

    def add(self, rows: pa.Table) -> None:
        self._rows += len(rows)
        for name, ends in self._ranges.items():
            ends += rows[name][0].as_py(), rows[name][-1].as_py()
        self._waiting.append(rows)
        self._waiting_bytes += rows.nbytes
        if self._waiting_bytes >= self._group_bytes:
            self._flush()

    def finish(self) -> dict[str, object] | None:
        """Ends the file, and gives its entry for Delta's log, or None if it got no rows."""
        if self._waiting:
            self._flush()
        if self._writer is None:
            return None
        self._writer.close()
        stats = {
            "numRecords": self._rows,
            "minValues": {name: min(ends) for name, ends in self._ranges.items()},
            "maxValues": {name: max(ends) for name, ends in self._ranges.items()},
            "nullCount": dict.fromkeys(self._ranges, 0),
        }
        return {"path": self._name, "size": self._stream.tell(), "stats": json.dumps(stats)}

    def _flush(self) -> None:
        self._writer = self._writer or self._open()
        rows, groups = pa.concat_tables(self._waiting), max(1, round(self._waiting_bytes / self._group_bytes))
        for group in slices(rows, -(-len(rows) // groups)):
            self._writer.write_table(group, row_group_size=len(group))
        self._waiting, self._waiting_bytes = [], 0

    def _open(self) -> pq.ParquetWriter:
        system, root = filesystem(self._target.folder)
        if system.type_name != "s3":  # which has no folders
            system.create_dir(root)
        self._stream = self._streams.enter_context(system.open_output_stream(f"{root}/{self._name}", None))
        repeating = [column.name for column in self._target.schema if _repeats(column)]
        writer = pq.ParquetWriter(
            self._stream,
            self._target.schema,
            compression="zstd" if self._is_packed else "none",
            use_dictionary=[*repeating, *(f"{name}.list.element" for name in repeating)],
            dictionary_pagesize_limit=8 << 20,
            write_statistics=repeating,
            store_schema=False,
        )
        return self._streams.enter_context(writer)


def _repeats(field: pa.Field) -> bool:
    """Tells whether a column has values that come again, unlike text, weights and vectors."""
    kind = field.type.value_type if pa.types.is_list(field.type) else field.type
    return field.name != "text" and not (pa.types.is_floating(kind) or pa.types.is_binary(kind))
