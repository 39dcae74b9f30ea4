"""A FHIR bulk export's NDJSON files, as blocks of flat rows."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from typing import Any

import pyarrow as pa

from noterep.core.errors import InputError
from noterep.core.hashing import fingerprint
from noterep.core.threads import map_in_threads
from noterep.ingest.blocks import Block, Piece, json_object, line_blocks, open_text
from noterep.ingest.columns import Columns
from noterep.ingest.files import SourceFile, reading, suffix_of
from noterep.ingest.formats.fhir.elements import Flat, Resource, at
from noterep.ingest.formats.mapping import UNMISSED, Read, Table
from noterep.ingest.limits import MAX_ROW_BYTES
from noterep.ingest.settings import Dialect, RecordSource

ANOTHER_TYPE = "another type of resource"

# What a resource raises that has not the shape that FHIR gives it, or holds half an emoji or broken HTML.
MISSHAPEN = (AttributeError, LookupError, TypeError, UnicodeError, AssertionError)
_FIRST_LINES = 20
_OF_EVERY_ROW = "type id copy updated version exported patient_id skip fault"
_DATE = re.compile(r"(?<![\da-f])(20\d\d)[-_./]?(0[1-9]|1[0-2])(?:[-_./]?([0-3]\d)|(?!\d))")


@dataclass(frozen=True)
class Resources:
    """The resources of some types, each with the function that gives its rows."""

    flatten: Mapping[str, Callable[[Resource], Iterable[Flat]]]
    fields: str  # parted by spaces
    source: RecordSource
    # Records account for every line of their files. Other resources, which records refer to, only pick theirs out.
    are_records: bool = False

    def table(self, read: Read) -> Table:
        name = " or ".join(kind for kind in self.flatten if kind != "Bundle")
        without_it = None if self.are_records else UNMISSED
        return Table(name, Columns(()), read, without_it, finds=self._files, blocks=self.blocks)

    def _files(self, files: list[SourceFile]) -> list[SourceFile]:
        """Picks the NDJSON files that may hold these resources.

        Servers may name files as they like, so one is passed over only if its name and its start agree on another type.
        """
        files = [file for file in files if suffix_of(file.name) in (".ndjson", ".jsonl")]
        wanted = map_in_threads(self._may_hold, files)
        return [file for file, is_wanted in zip(files, wanted, strict=True) if is_wanted]

    def blocks(self, piece: Piece, columns: Columns | None, dialect: Dialect) -> Iterator[Block]:
        schema = pa.schema((name, pa.string()) for name in f"{_OF_EVERY_ROW} {self.fields}".split())
        file, numbers, exported = fingerprint(piece.path), count(), self._date_of(piece.path)
        of_ours = re.compile("|".join(f'"{kind}"' for kind in self.flatten))
        is_first = True
        with reading(piece.path), open_text(piece.path, dialect, piece.until_byte) as text:
            for block in line_blocks(text, piece.path):
                lines = block if self.are_records else list(filter(of_ours.search, block))
                rows: list[Flat] = []
                malformed = []
                for line in lines:
                    place = {"copy": f"{file} {next(numbers)}", "exported": exported}
                    try:
                        rows += self._rows(json_object(line), place)
                    except MISSHAPEN:
                        malformed.append(line.strip())
                if is_first and len(malformed) == len(lines) > 1:
                    raise InputError(f"{piece.path}: not NDJSON, which has one whole resource on each line.")
                is_first = False
                # Encounters are read twice, and their broken lines are counted once.
                is_counted = self.are_records or "Encounter" not in self.flatten
                yield pa.Table.from_pylist(rows, schema), malformed if is_counted else []

    def _rows(self, resource: Any, place: Flat) -> list[Flat]:
        kind = resource.get("resourceType")
        if kind not in self.flatten:
            return [{"skip": ANOTHER_TYPE}] if self.are_records else []
        meta = resource.get("meta") or {}
        own = {"type": kind, "id": resource.get("id"), "updated": meta.get("lastUpdated")}
        own |= {"version": meta.get("versionId"), **place}
        rows = [own | row for row in self.flatten[kind](resource)]
        for row in rows:
            given = [value for value in row.values() if value is not None]
            "".join(given).encode()  # raises unless all is text
        return rows

    def _may_hold(self, file: SourceFile) -> bool:
        words = re.findall("[a-z]+", file.name.lower())
        if any(kind.lower() in words for kind in self.flatten):
            return True
        with reading(file.path), open_text(file.path, self.source) as text:
            lines = islice(iter(partial(text.readline, MAX_ROW_BYTES), ""), _FIRST_LINES)
            kinds = {str(at(json_object(line), "resourceType")) for line in lines}
        return len(kinds) != 1 or kinds.pop().lower() not in words

    def _date_of(self, path: str) -> str | None:
        """Finds the date of an export in the name of its file or folder, as a number such as 20240131."""
        dates = _DATE.findall(path.removeprefix(self.source.path))
        return "".join(dates[-1]).ljust(8, "0") if dates else None
