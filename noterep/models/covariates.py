"""A cohort's columns as inputs of a model."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from noterep.core.arrays import Column, as_array, with_columns
from noterep.core.errors import InputError
from noterep.ingest.values import as_text, read_flags, read_numbers, tidy
from noterep.timeline.cohort_file import holds_codes
from noterep.timeline.rows import KEYS

_MOSTLY = 0.8  # of a column's values are numbers, if it is a number
_FEWEST_PATIENTS = 10  # with a value of a text column, so that no name or id enters a model


class Covariate(BaseModel, frozen=True):
    """A number, taken as its distance from the training mean, or text, with an input for each common value."""

    column: str
    mean: float | None = None
    levels: tuple[str, ...] = ()

    @classmethod
    def fit(cls, column: str, training_rows: pa.Table) -> "Covariate":
        values = training_rows[column]
        numbers, given = _numbers(values).drop_null(), len(values) - values.null_count
        is_coded = values.type == pa.string() and holds_codes(column, values)
        if len(numbers) > _MOSTLY * given and not is_coded:
            return cls(column=column, mean=pc.mean(numbers).as_py())
        rows = pa.table({"level": _levels(values), "patient": training_rows["patient_id"]}).drop_null()
        counts = rows.group_by("level").aggregate([("patient", "count_distinct")])
        common = counts.filter(pc.field("patient_count_distinct") >= _FEWEST_PATIENTS)["level"]
        if len(common) == 0:
            raise InputError(
                f"The covariate {column} is not a number, and none of its values is in {_FEWEST_PATIENTS} "
                "training patients."
            )
        return cls(column=column, levels=tuple(sorted(common.to_pylist())))

    @property
    def width(self) -> int:
        return len(self.levels) or 1

    def encode(self, values: Column) -> np.ndarray:
        if self.levels:
            found = pc.index_in(_levels(values), pa.array(self.levels)).fill_null(-1).to_numpy()
            return (found[:, None] == np.arange(self.width)).astype(np.float64)
        numbers = _numbers(values)
        if numbers.null_count == len(values) > tidy(values).null_count:
            raise InputError(f"The covariate {self.column} was trained as a number, and now holds only text.")
        return (numbers.fill_null(self.mean).to_numpy() - self.mean)[:, None]


def last_known(rows: pa.Table, cohort: pa.Table, columns: Sequence[str]) -> pa.Table:
    """Gives each row the columns of its patient's newest cohort row by its time, or nulls if there is none."""
    asked = with_columns(rows.select(KEYS), place=np.arange(len(rows)))
    given = with_columns(cohort.select(KEYS), source=np.arange(len(cohort))).rename_columns(
        {"index_time": "since"}
    )
    pairs = asked.join(given, "patient_id", join_type="inner").filter(
        pc.field("since") <= pc.field("index_time")
    )
    sources = np.full(len(rows), -1)
    np.maximum.at(
        sources, pairs["place"].to_numpy(), pairs["source"].to_numpy()
    )  # a cohort is in order of time
    return cohort.select(columns).take(pa.array(sources, mask=sources < 0))


def _numbers(values: Column) -> pa.Array:
    """Reads numbers and flags, and a bound such as `> 89` as its number. Anything else is null."""
    written = pc.replace_substring_regex(as_text(tidy(values)), r"^[<>≤≥=\s]+|\+$", "")
    return pc.coalesce(read_numbers(written), read_flags(written).cast(pa.float64()))


def _levels(values: Column) -> pa.Array:
    return as_array(pc.utf8_lower(as_text(tidy(values))))
