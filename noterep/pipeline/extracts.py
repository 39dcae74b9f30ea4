"""Which of a source's files are new or changed. All of this happens before Spark starts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice
from operator import itemgetter

from noterep.config.sources import Dialect, RecordSource
from noterep.errors import InputError
from noterep.hashing import fingerprint
from noterep.locations import is_within
from noterep.sources.columns import Columns
from noterep.sources.files import WHOLE_TABLE, SourceFile, content_digest, is_delta, list_files, whole_table
from noterep.sources.tables import Block, plan_pieces, read_piece
from noterep.threads import map_in_threads
from noterep.warehouse.foreign import describe_foreign, scan_foreign
from noterep.warehouse.state import FileState, SourceState
from noterep.warehouse.tables import OWN_FOLDERS


@dataclass(frozen=True)
class Extract:
    """A source that is small enough for the driver: the cohort, or the answers."""

    location: str
    columns: Columns
    dialect: Dialect
    state: SourceState
    news: list[SourceFile]

    def read(self, most_blocks: int | None = None) -> list[tuple[str, list[Block]]]:
        """Each new or changed file's name and blocks."""
        blocks = islice(((file, block) for file in self.news for block in self._blocks(file)), most_blocks)
        return [
            (self.location.rpartition("/")[2] if file.is_table else file.name, [block for _, block in own])
            for file, own in groupby(blocks, itemgetter(0))
        ]

    def _blocks(self, file: SourceFile) -> Iterator[Block]:
        if file.is_table:
            return ((table, []) for table in scan_foreign(file.path, self.columns))
        pieces = plan_pieces(file.path, self.columns, self.dialect)
        return (block for piece in pieces for block in read_piece(piece, self.columns, self.dialect))


def refuse_overlap(location: str, warehouse: str) -> None:
    """Upkeep and erasure delete any file that they do not know in a table's folder."""
    if is_within(warehouse, location) or any(
        is_within(location, f"{warehouse}/{table}") for table in OWN_FOLDERS
    ):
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
    stock, is_table = Stock(dialect, timezone, before), is_delta(location)
    files = [whole_table(location)] if is_table else list_files(location)
    changed = stock.take(files, lambda table: describe_foreign(table)[1])
    news = files if whole and stock.has_moved else changed
    columns = replace(columns, renamed=dialect.columns)
    return Extract(location, columns, dialect, stock.state(whole=whole or is_table), news)


class Stock:
    """A source's files now, beside those that were read before."""

    def __init__(self, dialect: Dialect, timezone: str, before: SourceState | None, run: int = 0) -> None:
        settings = [dialect.model_dump(include=set(Dialect.model_fields)), timezone]
        options = dialect.reading_options() if isinstance(dialect, RecordSource) else {}
        self._settings = fingerprint(*settings, options) if options else fingerprint(*settings)
        self._known = before.files if before and before.dialect == self._settings else {}
        self._seen: dict[str, FileState] = {}
        self._run = run

    def take(self, files: list[SourceFile], version_of: Callable[[str], str]) -> list[SourceFile]:
        """Those that are new or changed. `version_of` names the contents of a table."""

        def look_at(file: SourceFile) -> FileState:
            old = self._known.get(_key(file))
            if old and not file.is_table and (old.size, old.modified) == (file.size, file.modified):
                return old
            # A file that was only copied again must not undo the files that came after it.
            digest = (version_of if file.is_table else content_digest)(file.path)
            if old and old.digest == digest:
                return old
            return FileState(size=file.size, modified=file.modified, digest=digest, delivered=self._run)

        self._seen |= zip(map(_key, files), map_in_threads(look_at, files), strict=True)
        return [file for file in files if self._seen[_key(file)] != self._known.get(_key(file))]

    @property
    def has_moved(self) -> bool:
        """Whether any file came, changed or went."""
        return self._seen != self._known

    def delivery_of(self, file: SourceFile) -> int:
        return self._seen[_key(file)].delivered

    def state(self, *, whole: bool) -> SourceState:
        return SourceState(dialect=self._settings, files=self._seen if whole else self._known | self._seen)


def _key(file: SourceFile) -> str:
    return WHOLE_TABLE if file.is_table and file.name == WHOLE_TABLE else fingerprint(file.name)
