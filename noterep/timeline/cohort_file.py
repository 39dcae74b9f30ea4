"""The cohort file: index times, splits and labels."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import conform, greatest_by, mask, with_columns
from noterep.core.errors import InputError
from noterep.ingest.blocks import Block
from noterep.ingest.checking import Checker, as_json, checking, rejects
from noterep.ingest.columns import Columns
from noterep.ingest.merges import Merges
from noterep.ingest.outcomes import OUTCOME_FIELDS, Outcome
from noterep.ingest.times import TimeReader
from noterep.ingest.values import read_choice, read_flags, tidy
from noterep.ingest.versions import CONTRADICTED
from noterep.timeline.rows import KEYS, SPLITS

COHORT_COLUMNS = Columns(("patient_id", "index_time"), ("split",), keep_others=True)
REJECTS = pa.schema([("patient_id", pa.string()), *OUTCOME_FIELDS])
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

    @property
    def remarks(self) -> list[str]:
        ignored = ", ".join(self.ignored)
        return [f"not taken as labels, since they hold more than 0 and 1: {ignored}"] if ignored else []


def read_cohort(
    files: Iterable[tuple[str, list[Block]]],
    timezone: str,
    date_order: str | None,
    merges: Merges | None = None,
) -> CohortFile:
    """Reads and checks the cohort's rows and labels.

    `files` gives each file's name and blocks. A column is a label if it holds only flags and blanks.
    """
    files = list(files)
    is_label: dict[str, bool] = {}
    for table in (table for _, blocks in files for table, _ in blocks):
        for name in table.column_names:
            if name not in (*KEYS, "split") and not name.startswith("_"):
                is_label[name] = is_label.get(name, True) and _holds_flags(table[name])
    labels = [name for name in is_label if is_label[name]]
    ignored = [name for name in is_label if not is_label[name]]
    good, bad = [], []
    for file, blocks in files:
        times = TimeReader(timezone, date_order)
        for table, malformed in blocks:
            used = table.select([name for name in table.column_names if name not in ignored])
            with checking(file):
                rows, rejected = _check(Checker(used, times), labels)
            good.append(with_columns(rows, _file=file))  # no label starts with an underscore
            bad.append(rejects(rejected, malformed, file))
    if not good:
        raise InputError("The cohort has no rows.")
    rows = _merged(pa.concat_tables(good), merges or Merges())
    distinct = rows.group_by([*KEYS, "split", *labels]).aggregate([])
    claims = distinct.group_by(list(KEYS)).aggregate([([], "count_all")])
    torn = claims.filter(pc.field("count_all") > 1)
    contradicted = rows.join(torn, list(KEYS), join_type="left semi")
    agreed = distinct.join(torn, list(KEYS), join_type="left anti")
    as_given = as_json(contradicted.drop_columns("_file"))
    torn_rows = contradicted.select(["patient_id", "_file"]).rename_columns(["patient_id", "file"])
    bad.append(with_columns(torn_rows, rows=1, outcome=Outcome.REJECTED, reason=CONTRADICTED, row=as_given))
    return CohortFile(
        rows=agreed,
        labels=labels,
        ignored=ignored,
        rejected=pa.concat_tables(conform(part, REJECTS) for part in bad),
        duplicates=len(rows) - len(contradicted) - len(agreed),
    )


def _merged(rows: pa.Table, merges: Merges) -> pa.Table:
    """Files rows under their patients' surviving ids, with the survivor's split, or else the most held-out one."""
    given, patients = rows["patient_id"], merges.follow(rows["patient_id"])
    is_merged = mask(pc.not_equal(given, patients))
    if not is_merged.any():
        return rows
    ranks = pc.index_in(rows["split"], pa.array(SPLITS)).fill_null(-1).to_numpy()
    best = greatest_by(patients, np.where(is_merged | (ranks < 0), ranks, len(SPLITS) + ranks))
    splits = pc.take(SPLITS, pa.array(best % len(SPLITS), mask=best < 0))
    is_open = is_merged | mask(
        pc.and_(pc.is_in(patients, patients.filter(is_merged)), rows["split"].is_null())
    )
    return with_columns(rows, patient_id=patients, split=pc.if_else(is_open, splits, rows["split"]))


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
