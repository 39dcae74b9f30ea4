"""`export`: the promoted features with their labels, and the concept vectors, as files for other tools."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from noterep.core.arrays import joined, with_columns
from noterep.core.errors import InputError
from noterep.core.sorting import Placed, SortedOnDisk
from noterep.core.staging import new_file
from noterep.evaluation.promoted import Promoted
from noterep.evaluation.settings import EvaluationSettings
from noterep.evaluation.study import make_study
from noterep.features.exports import (
    MEDS_SPLITS,
    label_arrays,
    subject_ids,
    wall_clock,
    write_npz,
    write_word2vec,
)
from noterep.features.versions import version_table
from noterep.timeline.rows import COHORT, KEYS
from noterep.warehouse.reader import Warehouse

_ROWS_PER_GROUP = 10_000
_KEYS = COHORT.schema.names
_FEATURES = ["n_notes", "vector"]


def export_promoted(
    config: EvaluationSettings, warehouse: Warehouse, names: Sequence[str], out: Path, formats: Sequence[str]
) -> list[str]:
    """Writes the files, and gives what there is to say of them."""
    promoted = _promoted(warehouse, names)
    labels, remarks = _labels(config, promoted)
    if "parquet" in formats:
        pq.write_table(labels, new_file(out, "labels.parquet"))
    if "meds" in formats:
        remarks += _write_meds(out / "meds", labels, warehouse.state.timezone)
    for name in promoted.numbers:
        if {"parquet", "numpy"} & set(formats):
            # Not in the system's folder for temporary files, which may be small or lie in memory.
            with tempfile.TemporaryDirectory(dir=out) as scratch:
                features = _in_order_of(labels, promoted, name, Path(scratch))
                if "parquet" in formats:
                    _write_parquet(out / name, labels, features)
                if "numpy" in formats:
                    _write_numpy(out / name, promoted, name, labels, features)
        if "word2vec" in formats:
            remarks += _write_concept_vectors(out / name, promoted, name)
    return [
        *remarks,
        f"Exported {len(labels):,} rows of {', '.join(names)}, with {len(_tasks(labels))} labels.",
    ]


def _promoted(warehouse: Warehouse, names: Sequence[str]) -> Promoted:
    state = warehouse.state
    for name in names:
        state.version_of(name)  # for its message
        features = version_table(name, state.feature_sets[name].promoted, "features")
        if state.has_read(features, COHORT) < max(1, state.last_written(COHORT)):
            raise _not_featurized(name)
    return Promoted(warehouse, names)


def _not_featurized(name: str) -> InputError:
    return InputError(f"{name} has no features for the stored cohort. Run `noterep featurize`.")


def _tasks(labels: pa.Table) -> list[str]:
    return labels.column_names[len(_KEYS) :]


def _in_order_of(labels: pa.Table, promoted: Promoted, name: str, scratch: Path) -> SortedOnDisk:
    """Lines the stored features up with the labels' rows. They are stored by a hash of the patient's id."""
    warehouse, table = promoted.warehouse, version_table(name, promoted.numbers[name], "features")
    # Unlike Arrow's `index_in`, an index builds its hash table once.
    keys = pd.Index(joined(labels, KEYS).to_numpy(), dtype=object)

    def placed() -> Iterator[Placed]:
        for rows in warehouse.stream(table, [*KEYS, *_FEATURES]):
            places = keys.get_indexer(pd.Index(joined(rows, KEYS).to_numpy(), dtype=object))
            if (places < 0).any():
                raise _not_featurized(name)
            yield places, rows.select(_FEATURES)

    features = SortedOnDisk(placed(), pa.schema(map(warehouse.schema(table).field, _FEATURES)), scratch)
    if len(features) != len(labels):
        raise _not_featurized(name)
    return features


def _write_parquet(out: Path, labels: pa.Table, features: SortedOnDisk) -> None:
    schema, done = pa.schema([*labels.schema, *features.schema]), 0
    with pq.ParquetWriter(new_file(out, "features.parquet"), schema) as file:
        for part in features:
            rows = pa.table([*labels.slice(done, len(part)).columns, *part.columns], schema=schema)
            file.write_table(rows, row_group_size=_ROWS_PER_GROUP)
            done += len(part)


def _write_numpy(out: Path, promoted: Promoted, name: str, labels: pa.Table, features: SortedOnDisk) -> None:
    arrays = label_arrays(labels, _tasks(labels), promoted.warehouse.state.timezone)
    if sparse := pa.types.is_struct(features.schema.field("vector").type):
        arrays["tokens"] = np.array(promoted.model(name).tokens.to_pylist(), str)
    write_npz(new_file(out, "features.npz"), arrays, features, sparse)


def _labels(config: EvaluationSettings, promoted: Promoted) -> tuple[pa.Table, list[str]]:
    """Gives the cohort with a column for each task that `evaluate` would take, and remarks on them.

    A label is null where the outcome is unknown.
    """
    study = make_study(config, promoted.cohort, promoted.label_columns, promoted.warehouse)
    if taken := set(_FEATURES) & set(study.labels):
        raise InputError(
            f"The cohort has a label named {taken.pop()}, as the features have a column. Rename it."
        )
    remarks = list(study.remarks) if set(study.labels) - set(promoted.label_columns) else []
    if fitted_on := promoted.fitted_test_rows().sum():
        remarks.append(
            f"{fitted_on:,} test rows are of patients that a feature set was fitted on. Do not test on them."
        )
    columns = {
        task: pa.array(labels.outcome, mask=np.any(list(labels.unknown.values()), axis=0))
        for task, labels in study.labels.items()
    }
    return pa.table({name: promoted.cohort[name] for name in _KEYS} | columns), remarks


def _write_meds(out: Path, labels: pa.Table, timezone: str) -> list[str]:
    subjects, are_ids = subject_ids(labels["patient_id"])
    splits = pc.take(list(MEDS_SPLITS.values()), pc.index_in(labels["split"], pa.array(list(MEDS_SPLITS))))
    keys = pa.table({"subject_id": subjects, "prediction_time": wall_clock(labels["index_time"], timezone)})

    def by_subject(**columns: pa.ChunkedArray) -> pa.Table:
        table = pa.table({"subject_id": subjects, **columns})
        return table.group_by(table.column_names).aggregate([]).sort_by("subject_id")

    pq.write_table(by_subject(split=splits), new_file(out, "metadata/subject_splits.parquet"))
    if not are_ids:
        pq.write_table(
            by_subject(patient_id=labels["patient_id"]), new_file(out, "metadata/patient_ids.parquet")
        )
    for task in _tasks(labels):
        known = with_columns(keys, boolean_value=labels[task]).drop_null()
        known = known.sort_by([(name, "ascending") for name in keys.column_names])
        pq.write_table(known, new_file(out, f"labels/{task}/0.parquet"))
    hashed = "MEDS needs whole numbers for ids, so it gets hashes, which patient_ids.parquet translates."
    return [] if are_ids else [hashed]


def _write_concept_vectors(out: Path, promoted: Promoted, name: str) -> list[str]:
    model = promoted.model(name)
    try:
        vectors = model.concept_vectors()
    except InputError as error:  # not every kind has them
        return [f"{name}: {error}"]
    order = pc.sort_indices(model.tokens).to_numpy()
    with new_file(out, "concept_vectors.txt").open("wb") as file:
        write_word2vec(model.tokens.take(order).to_pylist(), vectors[order], file)
    return []
