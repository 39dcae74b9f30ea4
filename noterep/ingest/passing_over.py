"""The files of a source's folder that are not read: unfinished, empty, or of another type."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Self

from noterep.core.errors import InputError
from noterep.core.locations import filesystem
from noterep.core.threads import map_in_threads
from noterep.ingest.files import SourceFile, is_readable, is_workbook, open_input, reading, shown

# As browsers, file transfer programs, Hadoop and object stores' tools name what they are still writing.
_UNFINISHED = re.compile(
    r"[._](part\d*|partial|filepart|te?mp|crdownload|download|opdownload|incomplete|in-?progress|uploading"
    r"|_copying_|gstmp)$|\.(csv|tsv|txt|jsonl?|ndjson|parquet|gz)\.[0-9a-f]{8}$",
    re.IGNORECASE,
)
_PAPERWORK = re.compile(
    r"(.*/)?(read_?me|licen[cs]e|changelog|manifest|checksums?|(md5|sha\d+)(sums?)?)\.(txt|json)",
    re.IGNORECASE,
)
_MOST_BLANK_BYTES = 1024  # a larger file is not opened to see whether it is blank
_BLANKS = b" \t\r\n,;\0\xef\xbb\xbf\xff\xfe"  # with the bytes of byte-order marks
_NAMED_FILES = 3


@dataclass(frozen=True)
class Sifted:
    readable: list[SourceFile]
    unfinished: list[SourceFile]
    empty: list[SourceFile]
    others: list[SourceFile]

    @classmethod
    def union(cls, parts: list[Self]) -> Self:
        kinds = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(list(dict.fromkeys(chain(*lists))) for lists in kinds))

    @property
    def awaited(self) -> list[SourceFile]:
        """The files that may yet bring rows."""
        return self.unfinished + [file for file in self.empty if not _was_left_empty(file)]

    def remarks(self, *, named_after_tables: bool = False) -> Iterator[str]:
        other = "named after a table, but " * named_after_tables + "of another type"
        for kind, files in {
            "still being written": self.unfinished,
            "empty": self.empty,
            other: self.others,
        }.items():
            if files:
                names = ", ".join(shown(file.name) for file in files[:_NAMED_FILES])
                more = " and more" * (len(files) > _NAMED_FILES)
                yield f"{len(files):,} files are {kind}, and are skipped: {names}{more}"


def sift(location: str, files: list[SourceFile], *, with_workbooks: bool) -> Sifted:
    """Sorts the files of a folder or glob by whether they can be read. A file that is named alone always is."""
    sifted = Sifted([], [], [], [])
    small = [file for file in files if file.size <= _MOST_BLANK_BYTES and is_readable(file.name)]
    blank = {file for file, is_blank in zip(small, map_in_threads(_is_blank, small), strict=True) if is_blank}
    for file in files:
        is_wanted = is_readable(file.name) and (with_workbooks or not is_workbook(file.name))
        if file.is_table or file.path == location:
            sifted.readable.append(file)
        elif _UNFINISHED.search(file.name):
            sifted.unfinished.append(file)
        elif not is_wanted or _PAPERWORK.fullmatch(file.name):
            sifted.others.append(file)
        else:
            (sifted.empty if file in blank else sifted.readable).append(file)
    return sifted


def _is_blank(file: SourceFile) -> bool:
    if file.size:
        with suppress(InputError), reading(file.path), open_input(file.path) as stream:
            return not stream.read(1 << 20).strip(_BLANKS)
    return not file.size  # a damaged file is reported when it is read


def _was_left_empty(file: SourceFile) -> bool:
    """Tells whether Spark or Hadoop finished a folder after writing this file, as they do for a task without rows."""
    system, marker = filesystem(f"{file.path.rpartition('/')[0]}/_SUCCESS")
    info = system.get_file_info(marker)
    return info.is_file and info.mtime_ns >= file.modified
