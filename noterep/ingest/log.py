"""The table `deliveries`: what became of each path of a source at each run, and when that run's files arrived.

It tells a delivery from a file that only moved, and lets `reload` replay the deliveries.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.hashing import fingerprint
from noterep.ingest.arrival import Arrival, Mode
from noterep.ingest.files import SourceFile, format_of, is_gzip, is_readable, unzipped_crc, unzipped_size
from noterep.ingest.inventory import digest_of, path_key
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import DELIVERIES, FileState
from noterep.warehouse.writer import Writer


@dataclass(frozen=True)
class Entry:
    """A path that came, changed or went."""

    source: str
    run: int
    arrival: datetime
    clock: datetime
    mode: str
    path: str  # a hash
    digest: str | None = None  # None if it went
    delivered: int = 0  # the run that delivered these bytes, which is an earlier one if they only moved
    name: str | None = None  # a hash of the path's last step
    size: int = 0
    modified: int = 0
    grew_from: str | None = None  # the digest that the path had, if it only gained bytes at its end
    undone: bool = False
    # What a gzip's end says of its contents, by which they are known again once it is unzipped.
    unzipped_size: int | None = None
    unzipped_check: str | None = None

    @property
    def is_news(self) -> bool:
        return self.delivered == self.run and not self.undone

    @property
    def arrived(self) -> Arrival:
        return Arrival(self.run, self.arrival, self.clock, Mode(self.mode))


Folder = dict[str, Entry]  # a source's files at one time, by path


def read_log(warehouse: Warehouse, source: str | None = None) -> list[Entry]:
    where = None if source is None else pc.field("source") == source
    rows = warehouse.read(DELIVERIES, DELIVERIES.schema.names, where)
    return [Entry(**row) for row in rows.sort_by([("run", "ascending"), ("path", "ascending")]).to_pylist()]


def write_log(warehouse: Writer, entries: Sequence[Entry], *, anew: bool = False) -> None:
    if entries:
        rows = pa.Table.from_pylist(list(map(asdict, entries)), DELIVERIES.schema)
        warehouse.write(DELIVERIES, rows, replace=anew, about_no_patient=True)


def folder_after(log: Sequence[Entry], before: Folder | None = None) -> Folder:
    """Gives the files that a source had after some entries."""
    latest = (before or {}) | {entry.path: entry for entry in log}
    return {path: entry for path, entry in latest.items() if entry.digest}


def history(log: Sequence[Entry]) -> Iterator[tuple[Arrival, Folder, Folder]]:
    """Gives each run at which a source changed, with its files before and after."""
    folder: Folder = {}
    for _, own in groupby(log, lambda entry: entry.run):
        entries = list(own)
        before, folder = folder, folder_after(entries, folder)
        yield entries[0].arrived, before, folder


def delivery_of(entry: Entry, log: Sequence[Entry]) -> Entry:
    """Finds the entry with which a file's bytes were delivered, which is another if they have moved since."""
    if entry.run == entry.delivered:
        return entry
    return next((each for each in log if (each.digest, each.run) == (entry.digest, entry.delivered)), entry)


def digest_by(log: Sequence[Entry]) -> Callable[[SourceFile], str]:
    """Makes the function that names a file's contents. A delivered file keeps it when it is zipped or unzipped."""
    sizes, known = {entry.size % (1 << 32) for entry in log if entry.size}, {entry.digest for entry in log}
    zipped_sizes = {entry.unzipped_size for entry in log if entry.unzipped_size}
    zipped = {entry.unzipped_check: entry.digest for entry in log if entry.unzipped_check}

    def digest(file: SourceFile) -> str:
        own = digest_of(file)
        if file.is_table or not log or own in known:
            return own
        size = unzipped_size(file)
        if is_gzip(file.path):
            unzipped = digest_of(file, unzipped=True) if size in sizes else None
            return unzipped if unzipped and unzipped in known else own
        return (size in zipped_sizes and zipped.get(_unzipped_check(file))) or own

    return digest


def _unzipped_check(file: SourceFile) -> str:
    return fingerprint(unzipped_size(file), unzipped_crc(file.path), file.partition)


def changes(
    log: Sequence[Entry], files: Sequence[SourceFile], seen: Mapping[str, FileState], blank: Entry
) -> list[Entry]:
    """Makes the entries for a source's files as they are now. `blank` has their source, run and arrival."""
    last = {entry.path: entry for entry in log if entry.digest}
    there = folder_after(log)
    left = {path for path, entry in there.items() if path not in seen or seen[path].digest != entry.digest}
    had_it = defaultdict(list)
    for entry in log:
        had_it[entry.digest].append(entry)

    def origin_of(entry: Entry, names: set[str]) -> Entry | None:
        """Finds the earlier delivery that a file is, if it only moved, came back, or was copied under its name."""
        if entry.path in last and last[entry.path].digest == entry.digest:
            return last[entry.path]
        if any(each.path == entry.path for each in had_it[entry.digest]):
            return None  # the path has returned to earlier bytes
        for each in reversed(had_it[entry.digest]):
            has_left = each.path in left and there[each.path].digest == entry.digest
            if has_left or each.name in names or each.modified == entry.modified:
                return each
        return None

    entries = [replace(blank, path=path) for path in sorted(left - set(seen))]
    for file in files:
        path, state = path_key(file), seen[path_key(file)]
        if path in there and path not in left:
            continue
        name = fingerprint(step := file.name.rpartition("/")[2])
        entry = replace(
            blank, path=path, digest=state.digest, name=name, size=state.size, modified=state.modified
        )
        if is_gzip(file.path) and not file.is_table:
            entry = replace(entry, unzipped_size=unzipped_size(file), unzipped_check=_unzipped_check(file))
        if origin := origin_of(entry, {name, *map(fingerprint, [step.removesuffix(".gz"), f"{step}.gz"])}):
            entries.append(
                replace(
                    entry, delivered=origin.delivered, undone=origin.undone, size=origin.size or entry.size
                )
            )
        else:
            has_grown = path in last and _starts_with(file, last[path])
            entries.append(
                replace(entry, delivered=entry.run, grew_from=last[path].digest if has_grown else None)
            )
    return entries


def _starts_with(file: SourceFile, earlier: Entry) -> bool:
    is_text = is_readable(file.name) and format_of(file.name) in ("delimited", "jsonl")
    is_plain = is_text and not is_gzip(file.name)
    return is_plain and 0 < earlier.size < file.size and digest_of(file, earlier.size) == earlier.digest
