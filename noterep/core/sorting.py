"""Puts more rows in order than fit in memory, when each row's final place is known."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

_BYTES_AT_ONCE = 16 << 20
_MANY_FILES = 256  # with more, ranges grow, or else the time would go into opening each file for a few rows

Placed = tuple[np.ndarray, pa.Table]  # some rows, after the place of each


class SortedOnDisk:
    """Rows in the order of their places, which are 0, 1, 2 and so on. Each iteration gives all, a range at a time.

    The rows are spilled as sorted files. A range of places is then one slice of each file.
    """

    def __init__(self, parts: Iterable[Placed], schema: pa.Schema, folder: Path) -> None:
        self.schema = schema
        self._places: dict[Path, np.ndarray] = {}
        for number, (places, rows) in enumerate(_gathered(parts)):
            order, path = np.argsort(places), folder / f"{number}.arrow"
            with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, schema) as writer:
                writer.write_table(rows.take(order).combine_chunks())
            self._places[path] = places[order]

    def __len__(self) -> int:
        return sum(map(len, self._places.values()))

    def __iter__(self) -> Iterator[pa.Table]:
        if not self._places:
            return
        size = sum(path.stat().st_size for path in self._places)
        at_once = _BYTES_AT_ONCE * max(1, len(self._places) // _MANY_FILES)
        step = max(1, at_once * len(self) // size)
        for start in range(0, len(self), step):
            places, rows = _joined([self._slice(path, start, start + step) for path in self._places])
            yield rows.take(np.argsort(places))

    def _slice(self, path: Path, start: int, end: int) -> Placed:
        first, last = np.searchsorted(self._places[path], [start, end])
        with pa.memory_map(str(path)) as file:
            mapped = pa.ipc.open_file(file).get_batch(0).slice(first, last - first)
            copies = [pa.concat_arrays([column]) for column in mapped.columns]  # so that the map can go
        return self._places[path][first:last], pa.table(copies, schema=self.schema)


def _gathered(parts: Iterable[Placed]) -> Iterator[Placed]:
    """Joins small parts, so that there are few files."""
    waiting, size = list[Placed](), 0
    for places, rows in parts:
        if len(rows):
            waiting.append((places, rows))
            size += rows.nbytes
        if size >= _BYTES_AT_ONCE:
            yield _joined(waiting)
            waiting, size = [], 0
    if waiting:
        yield _joined(waiting)


def _joined(parts: list[Placed]) -> Placed:
    places, rows = zip(*parts, strict=True)
    return np.concatenate(places), pa.concat_tables(rows)
