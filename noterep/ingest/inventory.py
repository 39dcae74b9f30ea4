"""Which of a source's files are new or changed. All of this happens on the driver, before an engine is chosen."""

from collections.abc import Callable

from noterep.core import delta
from noterep.core.errors import InputError
from noterep.core.hashing import fingerprint
from noterep.core.locations import is_within
from noterep.core.threads import map_in_threads
from noterep.ingest.files import ONLY_TABLE, SourceFile, content_digest
from noterep.ingest.settings import Dialect, RecordSource
from noterep.warehouse.state import FileState, SourceState
from noterep.warehouse.tables import OWN_FOLDERS


def refuse_overlap(location: str, warehouse: str) -> None:
    """Refuses a source among the warehouse's tables, where upkeep and erasure delete any file that they do not know."""
    if is_within(warehouse, location) or any(
        is_within(location, f"{warehouse}/{table}") for table in OWN_FOLDERS
    ):
        raise InputError(
            f"{location} overlaps the warehouse's tables. Give the warehouse a folder of its own."
        )


def _delta_contents(location: str) -> str:
    return delta.describe(location).contents


class Inventory:
    """A source's files now, beside those that were read before."""

    def __init__(
        self,
        files: list[SourceFile],
        dialect: Dialect,
        timezone: str,
        before: SourceState | None = None,
        run: int = 0,
        contents_of: Callable[[str], str] = _delta_contents,
    ) -> None:
        """Looks at each file. `contents_of` names the contents of a table, as a hash does those of a file."""
        names = set(Dialect.model_fields) - ({"escape"} if dialect.escape == "quote" else set())
        settings = [dialect.model_dump(include=names), timezone]
        options = dialect.reading_options() if isinstance(dialect, RecordSource) else {}
        self._settings = fingerprint(*settings, options) if options else fingerprint(*settings)
        self._known = before.files if before and before.dialect == self._settings else {}

        def look_at(file: SourceFile) -> FileState:
            old = self._known.get(_key(file))
            if old and not file.is_table and (old.size, old.modified) == (file.size, file.modified):
                return old
            # A file that was only copied again must not undo the files that came after it.
            digest = (contents_of if file.is_table else content_digest)(file.path)
            if old and old.digest == digest:
                return old
            return FileState(size=file.size, modified=file.modified, digest=digest, delivered=run)

        self._seen = dict(zip(map(_key, files), map_in_threads(look_at, files), strict=True))
        self.changed = [file for file in files if self._seen[_key(file)] != self._known.get(_key(file))]

    @property
    def differs(self) -> bool:
        """Whether any file came, changed or went."""
        return self._seen != self._known

    @property
    def fingerprint(self) -> str:
        """A name for the files' contents and the settings that they are read with."""
        return fingerprint(self._settings, {key: file.digest for key, file in self._seen.items()})

    def delivery_of(self, file: SourceFile) -> int:
        return self._seen[_key(file)].delivered

    def state(self, *, forget_missing: bool) -> SourceState:
        files = self._seen if forget_missing else self._known | self._seen
        return SourceState(dialect=self._settings, files=files)


def _key(file: SourceFile) -> str:
    return ONLY_TABLE if file.is_table and file.name == ONLY_TABLE else fingerprint(file.name)
