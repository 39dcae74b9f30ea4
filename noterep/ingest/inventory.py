"""Which of a source's files are new or changed. All of this happens on the driver, before an engine is chosen."""

from collections.abc import Callable, Mapping
from typing import Any

from noterep.core import delta
from noterep.core.errors import InputError
from noterep.core.hashing import fingerprint
from noterep.core.locations import is_within
from noterep.core.threads import map_in_threads
from noterep.ingest.files import ONLY_TABLE, SourceFile, content_digest
from noterep.ingest.settings import Dialect
from noterep.warehouse.state import FileState, SourceState
from noterep.warehouse.tables import OWN_FOLDERS

_DIALECT = ("columns", "encoding", "quoted", "date_order")


def refuse_overlap(location: str, warehouse: str) -> None:
    """Refuses a source among the warehouse's tables, where upkeep and erasure delete any file that they do not know."""
    if is_within(warehouse, location) or any(
        is_within(location, f"{warehouse}/{table}") for table in OWN_FOLDERS
    ):
        raise InputError(
            f"{location} overlaps the warehouse's tables. Give the warehouse a folder of its own."
        )


def fingerprint_of(settings: Mapping[str, Any]) -> str:
    """Names the settings that a source is read with, as `Dialect.reading_settings` gives them."""
    options = {name: value for name, value in settings.items() if name not in (*_DIALECT, "timezone")}
    return fingerprint(
        {name: settings[name] for name in _DIALECT}, settings["timezone"], *filter(None, [options])
    )


def path_key(file: SourceFile) -> str:
    """Names a file's place in its source by a hash, since the name may hold a patient's."""
    return ONLY_TABLE if file.is_table and file.name == ONLY_TABLE else fingerprint(file.name)


def digest_of(file: SourceFile, until_byte: int | None = None, *, unzipped: bool = False) -> str:
    """Names a file's contents, or those of its first bytes. Under another partition the same bytes are other rows."""
    if file.is_table:
        return delta.describe(file.path).contents
    digest = content_digest(file.path, until_byte, unzipped=unzipped)
    return fingerprint(digest, file.partition) if file.partition else digest


def look_at(
    files: list[SourceFile], known: Mapping[str, FileState], digest: Callable[[SourceFile], str] = digest_of
) -> dict[str, FileState]:
    """Gives each file's state by its path's key. One whose bytes are those that its path last had keeps its state."""

    def state_of(file: SourceFile) -> FileState:
        old = known.get(path_key(file))
        if old and not file.is_table and (old.size, old.modified) == (file.size, file.modified):
            return old
        contents = digest(file)
        return (
            old
            if old and old.digest == contents
            else FileState(size=file.size, modified=file.modified, digest=contents)
        )

    return dict(zip(map(path_key, files), map_in_threads(state_of, files), strict=True))


class Inventory:
    """The files of a source that people keep by hand, beside those that were read before."""

    def __init__(
        self, files: list[SourceFile], dialect: Dialect, timezone: str, before: SourceState | None = None
    ) -> None:
        self._settings = fingerprint_of(dialect.reading_settings(timezone))
        self._known = before.files if before and before.dialect == self._settings else {}
        self._seen = look_at(files, self._known)
        read = {file.digest for file in self._known.values()}

        def is_changed(key: str) -> bool:  # a file that only moved must not undo those that came after it
            return (
                self._seen[key] != self._known[key]
                if key in self._known
                else self._seen[key].digest not in read
            )

        self.changed = [file for file in files if is_changed(path_key(file))]

    @property
    def fingerprint(self) -> str:
        """A name for the files' contents and the settings that they are read with."""
        return fingerprint(self._settings, {key: file.digest for key, file in self._seen.items()})

    def state(self, *, forget_missing: bool) -> SourceState:
        files = self._seen if forget_missing else self._known | self._seen
        return SourceState(dialect=self._settings, files=files)
