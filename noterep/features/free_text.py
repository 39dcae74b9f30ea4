"""Codes that are free text, such as a drug's name with a remark. Like words, they may name someone."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, as_array, complete_groups, mask, sums_by
from noterep.core.tokens import unjoin
from noterep.engine.dataset import Dataset, Tables
from noterep.timeline.codes import CODE

_COUNTS = pa.schema({"token": pa.string(), "n_patients": pa.int64()})


def is_free_text(tokens: Column) -> np.ndarray:
    return mask(pc.match_like(tokens, f"{CODE}% %"))


def without_rare_free_text(counts: pa.Table, notes: Dataset, fewest_patients: int) -> pa.Table:
    """Drops the rows whose `token` is free text that fewer patients have. Each patient's notes must lie together."""
    if not (is_free := is_free_text(counts["token"])).any():
        return counts

    def count(tables: Tables) -> Tables:
        yield _summed([*map(count_free_text, complete_groups(tables, "patient_id"))])

    totals = _summed([notes.select(["patient_id", "tokens"]).map_partitions(count, _COUNTS).collect()])
    common = as_array(totals.filter(pc.field("n_patients") >= fewest_patients)["token"])
    return counts.filter(~is_free | mask(pc.is_in(counts["token"], common)))


def count_free_text(notes: pa.Table) -> pa.Table:
    """Gives `n_patients` for each `token` of the notes that is free text."""
    lists = unjoin(notes["tokens"])
    pairs = pa.table(
        {"token": lists.flatten(), "patient": notes["patient_id"].take(lists.value_parent_indices())}
    )
    counts = (
        pairs.filter(is_free_text(pairs["token"]))
        .group_by("token")
        .aggregate([("patient", "count_distinct")])
    )
    return counts.rename_columns(_COUNTS.names)


def _summed(parts: list[pa.Table]) -> pa.Table:
    return sums_by(pa.concat_tables([_COUNTS.empty_table(), *parts]), ["token"], "n_patients")
