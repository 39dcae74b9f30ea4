"""Rows that people add while jobs run. They belong to no run, so nothing but erasure ever takes one away.

A journal is a folder of Parquet files that never change. Each addition is one file, and once there are many they are
joined into one. Whoever changes the folder holds a lease of its own for that moment, and not the warehouse's lock.
Readers hold nothing.
"""

import os
import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import fs

from noterep.core.arrays import as_array, mask, with_columns
from noterep.core.errors import InputError
from noterep.core.locations import filesystem, local_path
from noterep.core.permissions import using_umask, warehouse_umask
from noterep.warehouse.erased import Erased
from noterep.warehouse.lock import IsHeld, LockedError, lease

JOURNALS = "journals"
ENTRY_ID = "entry_id"  # the writer's own name for a row, which is unique
ENTRY = "entry"  # counts up, so that the order depends on nobody's clock
MOST_FILES = 64
_LEASE_SECONDS = 20.0
_FINISHED, _UNFINISHED = ".parquet", ".unfinished"
_one_thread = threading.Lock()  # the umask is the whole process's


class Journal:
    """One folder under `journals`. A row has `ENTRY_ID`, `patient_id`, and in `note_ids` the notes that it quotes."""

    def __init__(self, location: str, name: str) -> None:
        self._warehouse, self._location = location, f"{location}/{JOURNALS}/{name}"
        self._system, self._root = filesystem(self._location)
        self._files: dict[str, pa.Table] = {}
        self._rows: pa.Table | None = None
        self._is_held: IsHeld = lambda: False

    def read(self) -> pa.Table | None:
        """Gives the rows in their order, or None if there are none. While nothing changes it gives the same object."""
        files = self._files
        while (names := self._listed(_FINISHED)) != files.keys():
            with suppress(FileNotFoundError):  # it was joined with the others meanwhile
                files = {name: files[name] if name in files else self._read_file(name) for name in names}
        if files is not self._files:
            self._files, self._rows = files, _in_order(list(files.values()))
        return self._rows

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Keeps all other writers out for the time of a block, and waits for its turn."""
        deadline = time.monotonic() + 2 * _LEASE_SECONDS
        with _one_thread, using_umask(warehouse_umask(self._warehouse)), ExitStack() as held:
            while True:
                try:
                    self._is_held = held.enter_context(lease(self._location, _LEASE_SECONDS))
                    break
                except LockedError:
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(random.uniform(0.005, 0.05))  # two who come together both yield
            yield

    def add(self, rows: pa.Table) -> None:
        """Adds rows inside `changing`. They are on the disk when it returns."""
        before = self.read()
        if before is not None and len(self._files) >= MOST_FILES:
            self._replace_all(before)
        first = 1 if before is None else before[ENTRY][-1].as_py() + 1
        self._write(with_columns(rows, **{ENTRY: np.arange(first, first + len(rows))}))

    def count_erased(self, erased: Erased) -> int:
        return 0 if (rows := self.read()) is None else int(are_erased(rows, erased).sum())

    def purge(self, erased: Erased) -> None:
        """Removes what is erased from the disk. Whoever adds rows after this finds the erased list published."""
        with self.changing():
            rows = self.read()
            if rows is not None and (gone := are_erased(rows, erased)).any():
                self._replace_all(rows.filter(~gone))
            self._delete(self._listed(_UNFINISHED))

    def _replace_all(self, rows: pa.Table) -> None:
        old = set(self._files)
        if len(rows):
            self._write(rows)
        self._delete(old)

    def _write(self, rows: pa.Table) -> None:
        name = uuid.uuid4().hex
        unfinished, finished = (f"{self._root}/{name}{ending}" for ending in (_UNFINISHED, _FINISHED))
        try:
            pq.write_table(rows, unfinished, filesystem=self._system, write_statistics=False)
            self._flush(unfinished)
            if not self._is_held():
                raise InputError(f"Another process took over {self._location} meanwhile. Try again.")
            self._system.move(unfinished, finished)
        finally:
            self._delete({name + _UNFINISHED})
        # The first file also needs the folders that were made for it.
        self._flush(self._root, *([] if self._files else [f"{self._root}/..", f"{self._root}/../.."]))

    def _flush(self, *paths: str) -> None:
        """Makes files and folders outlast a power cut. On an object store they do as soon as they are written."""
        for path in paths if local_path(self._location) else ():
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def _delete(self, names: set[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                self._system.delete_file(f"{self._root}/{name}")

    def _listed(self, ending: str) -> set[str]:
        found = self._system.get_file_info(fs.FileSelector(self._root, allow_not_found=True))
        return {file.base_name for file in found if file.base_name.endswith(ending)}

    def _read_file(self, name: str) -> pa.Table:
        with pq.ParquetFile(f"{self._root}/{name}", filesystem=self._system) as file:
            return file.read(use_threads=False)


def journals(location: str) -> dict[str, Journal]:
    """Finds a warehouse's journals by their folders, so that none escapes erasure."""
    system, root = filesystem(f"{location}/{JOURNALS}")
    found = system.get_file_info(fs.FileSelector(root, allow_not_found=True))
    return {each.base_name: Journal(location, each.base_name) for each in found if not each.is_file}


def are_erased(rows: pa.Table, erased: Erased) -> np.ndarray:
    """Tells which of a journal's rows are about an erased patient, or quote an erased note."""
    gone, notes = erased.covers(rows.select(["patient_id"])), as_array(rows["note_ids"])
    quoted = mask(pc.is_in(notes.flatten(), erased.among("note_id", notes.flatten())))
    gone[pc.list_parent_indices(notes).to_numpy()[quoted]] = True
    return gone


def _in_order(files: list[pa.Table]) -> pa.Table | None:
    """Puts files together. A row is in two of them until the files that were joined have been deleted."""
    if not files:
        return None
    files.sort(key=lambda rows: rows[ENTRY][0].as_py())
    rows = pa.concat_tables(files, promote_options="permissive")
    if (np.diff(rows[ENTRY].to_numpy()) > 0).all():
        return rows
    rows = rows.sort_by([(ENTRY, "ascending"), (ENTRY_ID, "ascending")])
    return rows.take(pc.index_in(pc.unique(rows[ENTRY_ID]), rows[ENTRY_ID]))
