"""The cohort file: index times, splits and labels."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import conform, with_columns
from noterep.errors import InputError
from noterep.sources.canonical import FATE, MALFORMED
from noterep.sources.checking import Checker, as_json
from noterep.sources.columns import Columns
from noterep.sources.tables import Block
from noterep.sources.times import TimeReader
from noterep.sources.values import read_choice, read_flags, tidy
from noterep.sources.versions import CONTRADICTED

COHORT_COLUMNS = Columns(("patient_id", "index_time"), ("split",), keep_others=True)
REJECTS = pa.schema([("patient_id", pa.string()), *FATE])
_KEYS = ["patient_id", "index_time"]
_SPLIT_WORDS = (
    dict.fromkeys(("train", "training"), "train")
    | dict.fromkeys(("validation", "valid", "val", "dev", "tuning"), "validation")
    | dict.fromkeys(("test", "testing", "heldout", "holdout"), "test")
)


@dataclass(frozen=True)
class CohortFile:
    rows: pa.Table
    labels: list[str]
    ignored: list[str]
    rejected: pa.Table
    duplicates: int


def read_cohort(
    files: Iterable[tuple[str, list[Block]]], timezone: str, date_order: str | None
) -> CohortFile:
    """`files` gives each file's name and blocks. A column is a label if it holds only flags and blanks."""
    files = list(files)
    is_label: dict[str, bool] = {}
    for table in (table for _, blocks in files for table, _ in blocks):
        for name in table.column_names:
            if name not in (*_KEYS, "split"):
                is_label[name] = is_label.get(name, True) and _holds_flags(table[name])
    labels = [name for name in is_label if is_label[name]]
    ignored = [name for name in is_label if not is_label[name]]
    good, bad = [], [REJECTS.empty_table()]
    for file, blocks in files:
        times = TimeReader(timezone, date_order)
        for table, malformed in blocks:
            used = table.select([name for name in table.column_names if name not in ignored])
            try:
                rows, rejected = _check(Checker(used, times), labels)
            except InputError as error:
                raise InputError(f"{file}: {error}") from None
            good.append(with_columns(rows, _file=file))  # no label starts with an underscore
            unsplit = with_columns(pa.table({"row": pa.array(malformed, pa.string())}), reason=MALFORMED)
            bad += [with_columns(part, file=file) for part in (rejected, unsplit)]
    if not good:
        raise InputError("The cohort has no rows.")
    rows = pa.concat_tables(good)
    distinct = rows.group_by([*_KEYS, "split", *labels]).aggregate([])
    claims = distinct.group_by(_KEYS).aggregate([([], "count_all")])
    torn = claims.filter(pc.field("count_all") > 1)
    contradicted = rows.join(torn, _KEYS, join_type="left semi")
    agreed = distinct.join(torn, _KEYS, join_type="left anti")
    as_given = as_json(contradicted.drop_columns("_file"))
    bad.append(with_columns(contradicted, file=contradicted["_file"], reason=CONTRADICTED, row=as_given))
    return CohortFile(
        rows=agreed,
        labels=labels,
        ignored=ignored,
        rejected=pa.concat_tables(
            conform(with_columns(part, rows=np.int64(1), outcome="rejected"), REJECTS) for part in bad
        ),
        duplicates=len(rows) - len(contradicted) - len(agreed),
    )


def _holds_flags(column: pa.ChunkedArray) -> bool:
    try:
        written = tidy(column)
    except pa.ArrowException:  # lists, bytes and the like
        return False
    return read_flags(written).null_count == written.null_count


def _check(checker: Checker, labels: list[str]) -> tuple[pa.Table, pa.Table]:
    return checker.split(
        patient_id=checker.read("patient_id", required=True),
        index_time=checker.time("index_time", required=True, late=False),
        split=checker.read("split", lambda words: read_choice(words, _SPLIT_WORDS)),
        **{name: checker.read(name, read_flags) for name in labels},
    )
