"""Reads the files in which a site gives one vector for each note."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.json
import pyarrow.parquet as pq

from noterep.core.arrays import as_array, mask, to_lists
from noterep.core.errors import InputError
from noterep.core.hashing import fingerprint
from noterep.engine.dataset import Dataset, Engine
from noterep.ingest.files import is_delta, list_files, open_input, open_seekable, reading, shown, suffix_of
from noterep.ingest.values import tidy

DESCRIPTION = "vectors.json"
_VECTOR = pa.list_(pa.float32())
_OFFERED = pa.schema({"note_id": pa.string(), "order": pa.int64(), "vector": _VECTOR})
_ROWS_AT_ONCE, _BYTES_AT_ONCE = 4096, 16 << 20
_NOT_NUMBERS = ("", "patient_id")  # in a file with a column for each number; pandas' index has no name


@dataclass(frozen=True)
class VectorFiles:
    path: str
    id_column: str
    vector_column: str
    width: int

    @classmethod
    def open(cls, path: str, id_column: str, vector_column: str) -> Self:
        """Finds how long the vectors are, by the first one."""
        for file in _listed(path):
            for _, _, vectors in _read(file, id_column, vector_column):
                if len(vectors):
                    return cls(path, id_column, vector_column, len(vectors[0]))
        raise InputError(f"{path} has no vectors.")

    def files(self) -> dict[str, bytes]:
        return {DESCRIPTION: json.dumps(vars(self)).encode()}

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> Self:
        return cls(**json.loads(files[DESCRIPTION]))

    @property
    def fingerprint(self) -> str:
        return fingerprint(vars(self))

    def listing(self) -> str:
        """Makes a short name that changes when any of the files does."""
        return fingerprint([(file.name, file.size, file.modified) for file in list_files(self.path)])

    def scan(self, engine: Engine, *, nothing: bool = False) -> Dataset:
        """Reads `note_id` and `vector`, with the rows' `order` by file name and place."""
        paths = [] if nothing else _listed(self.path)
        return engine.map_items(
            list(enumerate(paths)), lambda each: self._checked(*each), _OFFERED, len(paths)
        )

    def _checked(self, number: int, path: str) -> Iterator[pa.Table]:
        for places, ids, vectors in _read(path, self.id_column, self.vector_column):
            lengths = vectors.value_lengths().to_numpy()
            if len(wrong := np.flatnonzero(lengths != self.width)):
                raise InputError(
                    f"{shown(path)}: the vector in row {places[wrong[0]] + 1:,} has {lengths[wrong[0]]:,} numbers, "
                    f"and the first one that was read had {self.width:,}."
                )
            numbers = vectors.flatten().to_numpy(zero_copy_only=False).reshape(-1, self.width)
            if len(wrong := np.flatnonzero(~np.isfinite(numbers).all(axis=1))):
                raise InputError(
                    f"{shown(path)}: the vector in row {places[wrong[0]] + 1:,} has a missing or infinite number."
                )
            yield pa.table([ids, number << 40 | places, vectors], schema=_OFFERED)


def _listed(path: str) -> list[str]:
    if is_delta(path):  # whose folder also holds the rows of its older versions
        raise InputError(f"{path} is a Delta table. Write the vectors as Parquet, CSV or JSON Lines.")
    return [file.path for file in list_files(path) if file.size]


def _read(
    path: str, id_column: str, vector_column: str
) -> Iterator[tuple[np.ndarray, pa.Array, pa.ListArray]]:
    """Gives the places, ids and vectors of a file's rows, some at a time. A row that lacks either is passed over."""
    done = 0
    with reading(path):
        for rows in _batches(path, id_column):
            if id_column not in rows.schema.names:
                raise InputError(
                    f"{path} has no column {id_column}. Name the notes' ids in `vectors.columns.note_id`."
                )
            ids, vectors = tidy(rows[id_column]), _vectors(path, rows.drop_columns(id_column), vector_column)
            kept = mask(pc.and_(ids.is_valid(), pc.greater(vectors.value_lengths(), 0)))
            yield done + np.flatnonzero(kept), ids.filter(kept), vectors.filter(kept)
            done += len(rows)


def _batches(path: str, id_column: str) -> Iterator[pa.RecordBatch]:
    suffix = suffix_of(path)
    if suffix in (".parquet", ".pq"):
        return pq.ParquetFile(open_seekable(path)).iter_batches(_ROWS_AT_ONCE)
    if suffix in (".jsonl", ".ndjson"):
        return pyarrow.json.open_json(open_input(path), pyarrow.json.ReadOptions(block_size=_BYTES_AT_ONCE))
    if suffix in (".csv", ".tsv"):
        return csv.open_csv(
            open_input(path),
            csv.ReadOptions(block_size=_BYTES_AT_ONCE),
            csv.ParseOptions(delimiter="," if suffix == ".csv" else "\t", newlines_in_values=True),
            csv.ConvertOptions(column_types={id_column: pa.string()}, strings_can_be_null=True),
        )
    raise InputError(f"{path}: not a .parquet, .csv, .tsv or .jsonl file.")


def _vectors(path: str, rows: pa.RecordBatch, name: str) -> pa.ListArray:
    """Reads the vectors from a column of lists or of their text, or else from a column for each number."""
    try:
        if name not in rows.schema.names:
            columns = [rows[each] for each in rows.schema.names if each not in _NOT_NUMBERS]
            numbers = np.column_stack(
                [each.cast(pa.float64()).to_numpy(zero_copy_only=False) for each in columns]
            )
            return to_lists(numbers.astype(np.float32), np.isnan(numbers).all(axis=1))
        column = as_array(rows[name])
        if column.type in (pa.string(), pa.large_string()):
            if mask(pc.match_substring(column, "...")).any():
                raise InputError(f"{path} has vectors that were printed with `...` in place of most numbers.")
            bare = pc.utf8_trim(column, "[]{} \n")
            column = pc.split_pattern_regex(pc.if_else(pc.equal(bare, ""), None, bare), r"[,\s]+")
        return column.cast(pa.list_(pa.float64()), safe=False).cast(_VECTOR, safe=False)
    except InputError:
        raise
    except (pa.ArrowException, ValueError):
        raise InputError(
            f"{path} needs a column {name} with a list of numbers for each note, or else only columns of numbers "
            "beside the ids. Name another column in `vectors.columns.vector`."
        ) from None
