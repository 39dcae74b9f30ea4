"""Reads one patient's rows of a large table quickly, for a process that is asked again and again.

Each night's file has patients of every bucket, so the files' statistics rule out less and less of a table that grows.
"""

from collections.abc import Sequence
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from noterep.core.arrays import with_columns
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.scan import files_with
from noterep.warehouse.tables import Table

_GROUP = "group"


class PatientIndex:
    """Knows which row groups have each patient. Given an `earlier` one, it reads only the files that are new."""

    def __init__(self, warehouse: Warehouse, table: Table, earlier: Self | None = None) -> None:
        self._schema = warehouse.schema(table)
        self._published = warehouse.is_published(table, None) if warehouse.has(table) else pc.scalar(False)
        files = files_with(warehouse.every_row(table), self._published) if warehouse.has(table) else []
        known = earlier._files if earlier else {}
        self._files: dict[str, list[tuple[ds.Fragment, pa.Array]]] = {
            file.path: known.get(file.path) or self._with_patients(file) for file in files
        }
        self._groups = [each for groups in self._files.values() for each in groups]

    def read(self, patient_id: str, columns: Sequence[str]) -> pa.Table:
        """Reads some small columns of a patient's published rows, with each row's `group` for `read_again`."""
        holding = [
            number for number, (_, ids) in enumerate(self._groups) if ids.index(patient_id).as_py() >= 0
        ]
        return self._read(holding, columns, pc.field("patient_id") == patient_id)

    def read_again(self, rows: pa.Table, key: str, columns: Sequence[str]) -> pa.Table:
        """Reads large columns for some of the rows that `read` gave, which `key` tells apart."""
        return self._read(
            pc.unique(rows[_GROUP]).to_pylist(), columns, pc.field(key).isin(pc.unique(rows[key]))
        )

    def _read(self, groups: list[int], columns: Sequence[str], where: pc.Expression) -> pa.Table:
        where &= self._published
        parts = [
            with_columns(
                self._groups[number][0].to_table(self._schema, list(columns), where), **{_GROUP: number}
            )
            for number in groups
        ]
        none = with_columns(self._schema.empty_table().select(list(columns)), **{_GROUP: 0})
        return pa.concat_tables([none, *parts])

    def _with_patients(self, file: ds.ParquetFileFragment) -> list[tuple[ds.Fragment, pa.Array]]:
        return [
            (group, pc.unique(group.to_table(self._schema, ["patient_id"])["patient_id"]))
            for group in file.split_by_row_group()
        ]
