"""Concept vectors that others trained: word2vec text and binary, GloVe text, and cui2vec's CSV."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import IO

import numpy as np

from noterep.core.errors import InputError
from noterep.ingest.files import open_input, reading

_HEADER = re.compile(r"\s*(\d{1,9})\s+(\d{1,5})\s*")  # word2vec's count and dimensions
_LONGEST_KEY = 4096

Record = tuple[str, str, np.ndarray]  # its place in the file, key, vector


def read_vectors(path: str, wanted: Collection[str]) -> dict[str, np.ndarray]:
    """Reads the vectors of the wanted keys. The whole file is checked, but only those are held."""
    name = path.lower().removesuffix(".gz")
    found: dict[str, np.ndarray] = {}
    seen: set[str] = set()
    with reading(path), io.BufferedReader(open_input(path)) as stream:
        if name.endswith(".bin"):
            records = _binary(stream, path)
        else:
            lines = io.TextIOWrapper(stream, "utf-8-sig")
            records = _delimited(lines, path) if name.endswith((".csv", ".tsv")) else _text(lines, path)
        for place, key, vector in records:
            if key in seen:
                raise InputError(f"{path}: {place} repeats an earlier key.")
            if not np.isfinite(vector).all():
                raise InputError(f"{path}: {place} holds a number that is not finite.")
            seen.add(key)
            if key in wanted:
                found[key] = vector
    if not seen:
        raise InputError(f"{path}: no vectors in it.")
    return found


def _text(lines: IO[str], path: str) -> Iterator[Record]:
    promised, dim, count = None, 0, 0
    for number, line in enumerate(lines, 1):
        fields = [field for field in line.rstrip("\n").replace("\t", " ").split(" ") if field]
        if not fields:
            continue
        if not dim and (header := _HEADER.fullmatch(line)):
            promised, dim = int(header[1]), int(header[2])
            continue
        dim = dim or len(fields) - 1
        # A key may hold spaces, so long as it does not end in what looks like one number too many.
        if len(fields) > dim + 1 and not _is_number(fields[-dim - 1]):
            fields[:-dim] = [" ".join(fields[:-dim])]
        count += 1
        yield _record(fields, dim, number, path)
    if promised not in (None, count):
        raise InputError(f"{path}: its first line promises {promised:,} vectors, but it holds {count:,}.")


def _delimited(lines: IO[str], path: str) -> Iterator[Record]:
    first = lines.readline()
    reader = csv.reader(chain([first], lines), delimiter=max(",;\t", key=first.count), skipinitialspace=True)
    dim = 0
    try:
        for row in reader:
            while row and not row[-1].strip():
                row.pop()
            if not row:
                continue
            if not dim:
                dim = len(row) - 1
                if _is_header(row):
                    continue
            yield _record([row[0].strip(), *row[1:]], dim, reader.line_num, path)
    except csv.Error:
        raise InputError(f"{path}: line {reader.line_num:,} is not valid CSV.") from None


def _is_header(row: list[str]) -> bool:
    """Tells whether a row is a header. R names the columns V1, V2 and so on; pandas numbers them."""
    return not any(map(_is_number, row[1:])) or row[1:] == [str(column) for column in range(len(row) - 1)]


def _binary(stream: io.BufferedReader, path: str) -> Iterator[Record]:
    header = _HEADER.fullmatch(stream.readline(64).decode("latin-1"))
    if not header:
        raise InputError(
            f"{path}: a word2vec binary file starts with its count and dimensions; this does not."
        )
    count, size = int(header[1]), 4 * int(header[2])
    for number in range(1, count + 1):
        key = bytearray()
        while (byte := stream.read(1)) not in (b" ", b"") and len(key) < _LONGEST_KEY:
            key += byte
        data = stream.read(size)
        if byte != b" " or len(data) < size:
            raise InputError(f"{path}: cut short or damaged at vector {number:,} of {count:,}.")
        # word2vec cuts long keys in the middle of a character.
        yield (
            f"vector {number:,}",
            key.lstrip(b"\n").decode(errors="surrogateescape"),
            np.frombuffer(data, "<f4"),
        )
    if stream.read(16).strip():
        raise InputError(f"{path}: it goes on after the {count:,} vectors that its first line promises.")


def _record(fields: Sequence[str], dim: int, line: int, path: str) -> Record:
    if dim == 0 or len(fields) != dim + 1:
        expected = f"{dim:,} numbers" if dim else "its numbers"
        raise InputError(f"{path}: line {line:,} has {len(fields):,} fields, not a key and {expected}.")
    try:
        with np.errstate(over="ignore"):
            return f"line {line:,}", fields[0], np.array(fields[1:], np.float32)
    except ValueError:
        raise InputError(f"{path}: line {line:,} is not a key and then numbers such as -0.25.") from None


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
