"""The cohort file: index times, splits, labels and other columns."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, conform, greatest_by, mask, with_columns
from noterep.core.errors import InputError
from noterep.ingest.blocks import Block
from noterep.ingest.checking import Checker, as_json, checking, rejects
from noterep.ingest.columns import Columns
from noterep.ingest.merges import Merges
from noterep.ingest.outcomes import OUTCOME_FIELDS, Outcome
from noterep.ingest.times import TimeReader
from noterep.ingest.values import as_text, read_choice, read_flags, read_numbers, tidy
from noterep.ingest.versions import CONTRADICTED
from noterep.timeline.rows import KEYS, SPLITS

COHORT_COLUMNS = Columns(("patient_id", "index_time"), ("split",), keep_others=True)
REJECTS = pa.schema([("patient_id", pa.string()), *OUTCOME_FIELDS])
_OF_FEATURES = ("fitted_on", "n_notes", "vector")
_SPLIT_WORDS = (
    dict.fromkeys(("train", "training"), "train")
    | dict.fromkeys(("validation", "valid", "val", "dev", "tuning"), "validation")
    | dict.fromkeys(("test", "testing", "heldout", "holdout"), "test")
)


@dataclass(frozen=True)
class CohortFile:
    rows: pa.Table
    labels: list[str]
    others: list[str]
    ignored: list[str]
    rejected: pa.Table
    duplicates: int

    @property
    def remarks(self) -> list[str]:
        columns = {
            "not taken as labels, since they hold more than 0 and 1": self.others,
            "left out, since they hold lists or bytes, or have a name that the features use": self.ignored,
        }
        return [f"{why}: {', '.join(names)}" for why, names in columns.items() if names]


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
    ignored: dict[str, None] = {}
    for table in (table for _, blocks in files for table, _ in blocks):
        for name in table.column_names:
            if name not in (*KEYS, "split") and not name.startswith("_"):
                written = _written(table[name])
                is_flags = written is not None and read_flags(written).null_count == written.null_count
                is_label[name] = is_label.get(name, True) and is_flags
                if written is None or name in _OF_FEATURES:
                    ignored[name] = None
    labels = [name for name in is_label if is_label[name] and name not in ignored]
    others = [name for name in is_label if not is_label[name] and name not in ignored]
    good, bad = [], []
    for file, blocks in files:
        times = TimeReader(timezone, date_order)
        for table, malformed in blocks:
            used = table.select([name for name in table.column_names if name not in ignored])
            with checking(file):
                rows, rejected = _check(Checker(used, times), labels, others)
            good.append(with_columns(rows, _file=file))  # no label starts with an underscore
            bad.append(rejects(rejected, malformed, file))
    if not good:
        raise InputError("The cohort has no rows.")
    rows = _merged(pa.concat_tables(good), merges or Merges())
    distinct = _distinct(rows, [*KEYS, "split", *labels], others)
    claims = distinct.group_by(list(KEYS)).aggregate([([], "count_all")])
    torn = claims.filter(pc.field("count_all") > 1)
    contradicted = rows.join(torn, list(KEYS), join_type="left semi")
    agreed = distinct.join(torn, list(KEYS), join_type="left anti")
    as_given = as_json(contradicted.drop_columns("_file"))
    torn_rows = contradicted.select(["patient_id", "_file"]).rename_columns(["patient_id", "file"])
    bad.append(with_columns(torn_rows, rows=1, outcome=Outcome.REJECTED, reason=CONTRADICTED, row=as_given))
    return CohortFile(
        rows=with_columns(agreed, **{name: _typed(name, agreed[name]) for name in others}),
        labels=labels,
        others=others,
        ignored=list(ignored),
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


def _written(column: pa.ChunkedArray) -> pa.Array | None:
    try:
        return tidy(column)
    except pa.ArrowException:  # lists, bytes and the like
        return None


def _distinct(rows: pa.Table, keys: list[str], others: list[str]) -> pa.Table:
    """Makes one row of those that agree in some columns. Each other column is null where they differ in it."""
    found = rows.group_by(keys).aggregate([(name, "min_max") for name in others])
    ends = {
        name: as_array(column).flatten()
        for name, column in zip(others, found.columns[len(keys) :], strict=True)
    }
    agreed = {name: pc.if_else(pc.equal(low, high), low, None) for name, (low, high) in ends.items()}
    return with_columns(found.select(range(len(keys))), **agreed)


def _typed(name: str, text: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Gives a column as numbers if it holds only those, and else as text."""
    numbers = read_numbers(as_array(text))
    return text if holds_codes(name, text) or numbers.null_count > text.null_count else numbers


def holds_codes(name: str, text: pa.ChunkedArray) -> bool:
    """Tells whether a column's digits are ids or codes, such as 02139, and no quantities."""
    return name.endswith("_id") or bool(mask(pc.match_substring_regex(text, r"^0\d|^\d{16}")).any())


def _check(checker: Checker, labels: list[str], others: list[str]) -> tuple[pa.Table, pa.Table]:
    return checker.split(
        patient_id=checker.read("patient_id", required=True),
        index_time=checker.time("index_time", required=True, late=False),
        split=checker.read("split", lambda words: read_choice(words, _SPLIT_WORDS)),
        **{name: checker.read(name, read_flags) for name in labels},
        **{name: checker.read(name, as_text) for name in others},
    )
