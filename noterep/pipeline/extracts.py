"""Which of a source's files are new or changed. All of this happens before Spark starts."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from noterep.config.sources import Dialect
from noterep.errors import InputError
from noterep.hashing import fingerprint
from noterep.locations import local_path
from noterep.sources.columns import Columns
from noterep.sources.files import SourceFile, content_digest, is_delta, list_files
from noterep.sources.tables import Piece, plan_pieces
from noterep.threads import map_in_threads
from noterep.warehouse.foreign import describe_foreign
from noterep.warehouse.state import FileState, SourceState
from noterep.warehouse.tables import SCHEMAS

_DELTA_BYTES = 1 << 30  # stands in for a size that only Spark knows; it just sets the number of tasks


@dataclass(frozen=True)
class Extract:
    location: str
    state: SourceState
    pieces: list[tuple[str, Piece]]  # to be read, with their files' names
    delta_columns: dict[str, str] | None  # ours: theirs, if it is a Delta table that is to be read
    unpacked_bytes: int  # roughly

    @property
    def is_news(self) -> bool:
        return bool(self.pieces or self.delta_columns)


def refuse_overlap(location: str, warehouse: str) -> None:
    """Upkeep and erasure delete any file that they do not know in a table's folder."""
    source, root = (
        PurePosixPath(local_path(location) or location),
        PurePosixPath(local_path(warehouse) or warehouse),
    )
    if root.is_relative_to(source) or any(source.is_relative_to(root / table) for table in SCHEMAS):
        raise InputError(
            f"{location} overlaps the warehouse's tables. Give the warehouse a folder of its own."
        )


def survey(
    location: str,
    dialect: Dialect,
    columns: Columns,
    timezone: str,
    before: SourceState | None,
    *,
    whole: bool,
) -> Extract:
    """A source that is read `whole` is read entirely if any of its files came, changed or went."""
    settings = fingerprint(dialect.model_dump(include=set(Dialect.model_fields)), timezone)
    known = before.files if before and before.dialect == settings else {}
    if is_delta(location):
        header, version = describe_foreign(location)
        theirs = {ours: header[position] for ours, position in columns.locate(header, location).items()}
        states = {"delta": FileState(size=0, modified=0, digest=version)}
        return Extract(
            location,
            SourceState(dialect=settings, files=states),
            [],
            None if states == known else theirs,
            _DELTA_BYTES,
        )

    def look_at(file: SourceFile) -> FileState:
        old = known.get(fingerprint(file.name))
        if old and (old.size, old.modified) == (file.size, file.modified):
            return old
        # A file that was only copied again must not undo the files that came after it.
        digest = content_digest(file.path)
        return (
            old
            if old and old.digest == digest
            else FileState(size=file.size, modified=file.modified, digest=digest)
        )

    files = list_files(location)
    states = dict(
        zip([fingerprint(file.name) for file in files], map_in_threads(look_at, files), strict=True)
    )
    changed = [file for file, key in zip(files, states, strict=True) if states[key] != known.get(key)]
    if whole and states != known:
        changed = files
    plans = map_in_threads(lambda file: plan_pieces(file.path, columns, dialect), changed)
    return Extract(
        location,
        SourceState(dialect=settings, files=states if whole else known | states),
        [(file.name, piece) for file, pieces in zip(changed, plans, strict=True) for piece in pieces],
        None,
        sum(
            file.size * (5 if file.name.lower().endswith((".gz", ".parquet", ".pq")) else 1)
            for file in changed
        ),
    )
