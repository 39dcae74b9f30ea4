"""Which patient ids were merged into which."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, as_array, with_columns
from noterep.core.errors import InputError
from noterep.ingest.columns import Columns
from noterep.ingest.files import SourceFile
from noterep.ingest.flaws import refuse_flaws
from noterep.ingest.settings import MergeSource
from noterep.ingest.sheets import read_sheets
from noterep.ingest.values import tidy
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import Table

MERGES = Table("merges", [("patient_id", pa.string()), ("merged_into", pa.string())])
_COLUMNS = Columns(("old_id", "new_id"))


@dataclass(frozen=True)
class Merges:
    survivors: Mapping[str, str] = field(default_factory=dict)  # by old id; none of them is itself merged

    @classmethod
    def stored(cls, warehouse: Warehouse) -> Self:
        return cls(dict(zip(*warehouse.read(MERGES, MERGES.schema.names).to_pydict().values(), strict=True)))

    @classmethod
    def read(cls, files: list[SourceFile], source: MergeSource) -> Self:
        """Reads the pairs, and follows each chain to its end. A bad row is an error: it would split a record."""
        into: dict[str, str] = {}
        for name, blocks in read_sheets(files, _COLUMNS, source):
            for table, malformed in blocks:
                refuse_flaws(table, name)
                olds, news = (tidy(table[column]) for column in _COLUMNS.required)
                if malformed or olds.null_count or news.null_count:
                    raise InputError(f"merges: a row of {name} does not have both an old_id and a new_id.")
                for old, new in zip(olds.to_pylist(), news.to_pylist(), strict=True):
                    if old != new and into.setdefault(old, new) != new:
                        into[old] = _further(into, into[old], new)
        return cls(_to_their_ends(into))

    @cached_property
    def table(self) -> pa.Table:
        return pa.table([list(self.survivors), list(self.survivors.values())], schema=MERGES.schema)

    def survivor(self, patient_id: str) -> str:
        return self.survivors.get(patient_id, patient_id)

    def follow(self, patient_ids: Column) -> pa.Array:
        """Gives each id's survivor, which is the id itself unless it was merged."""
        if not self.survivors:
            return as_array(patient_ids)
        encoded = as_array(patient_ids).dictionary_encode()
        return pa.array(map(self.survivor, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)

    def refiled(self, rows: pa.Table) -> pa.Table:
        """Files rows under the survivors of the ids that their source gave, which go to `filed_under`."""
        if not self.survivors and rows["filed_under"].null_count == len(rows):
            return rows
        given = pc.coalesce(rows["filed_under"], rows["patient_id"])
        patients = self.follow(given)
        return with_columns(
            rows, patient_id=patients, filed_under=pc.if_else(pc.equal(given, patients), None, given)
        )

    def with_pairs(self, pairs: Iterable[tuple[str, str]]) -> Self:
        """Gives these merges, with the patients of each pair of an old and a new id merged too."""
        into = dict(self.survivors)
        for old, new in pairs:
            while old in into:
                old = into[old]
            while new in into:
                new = into[new]
            if old != new:
                into[old] = new
        return type(self)(_to_their_ends(into))

    def every_id_of(self, patient_ids: Iterable[str]) -> pa.Array:
        """Gives all the ids that these patients have."""
        survivors = set(map(self.survivor, patient_ids))
        return pa.array(
            sorted({*survivors, *(old for old, new in self.survivors.items() if new in survivors)}),
            pa.string(),
        )


def _further(into: dict[str, str], one: str, other: str) -> str:
    """Picks, of two ids that one was merged into, the one that the other was merged into as well."""
    if one != into.get(other) and other != into.get(one):
        raise InputError("merges: an old_id has two new_ids, and neither is merged into the other.")
    return one if one == into.get(other) else other


def _to_their_ends(into: dict[str, str]) -> dict[str, str]:
    ends: dict[str, str] = {}
    for start in into:
        chain, last = dict[str, None](), start
        while last in into and last not in ends:
            if last in chain:
                raise InputError(f"merges: {len(chain):,} ids are merged into each other in a circle.")
            chain[last], last = None, into[last]
        ends |= dict.fromkeys(chain, ends.get(last, last))
    return ends
