"""`export`: the promoted features with their labels, and the concept vectors, as files for other tools."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from noterep.core.arrays import joined, mask, with_columns
from noterep.core.errors import InputError
from noterep.core.sorting import Placed, SortedOnDisk
from noterep.core.staging import new_file
from noterep.evaluation.settings import EvaluationSettings
from noterep.evaluation.study import make_study, require_tasks
from noterep.features.base import Representation
from noterep.features.exports import (
    MEDS_SPLITS,
    label_arrays,
    subject_ids,
    wall_clock,
    write_npz,
    write_word2vec,
)
from noterep.features.featurize import has_rows_of
from noterep.features.versions import features_table, fitted_on, load_model
from noterep.timeline.rows import COHORT, KEYS
from noterep.timeline.stored import CohortRows, folder_of, stored_cohort
from noterep.warehouse.reader import Warehouse

_ROWS_PER_GROUP = 10_000
_KEYS = COHORT.schema.names
_FEATURES = ["n_notes", "vector"]


def export_promoted(
    config: EvaluationSettings, warehouse: Warehouse, names: Sequence[str], out: Path, formats: Sequence[str]
) -> list[str]:
    """Writes the files of each of the config's cohorts, and gives what there is to say of them."""
    state, remarks = warehouse.state, []
    for name in names:
        state.version_of(name)  # for its message
    numbers = {name: state.feature_sets[name].promoted for name in names}
    for name, cohort_name in product(names, config.all_cohorts):
        if cohort_name not in state.cohorts or not has_rows_of(state, name, numbers[name], cohort_name):
            raise _not_featurized(name)
    cohorts = [
        replace(stored_cohort(warehouse, name), settings=each) for name, each in config.all_cohorts.items()
    ]
    require_tasks(cohorts, config.evaluation.tasks or (), "evaluation.tasks")
    for cohort in cohorts:
        folder = folder_of(cohort.name, config.all_cohorts, out)
        said = _export_cohort(config, warehouse, cohort, numbers, folder, formats, scratch=out)
        remarks += [f"{cohort.name}: {remark}" for remark in said] if len(cohorts) > 1 else said
    for name in names if "word2vec" in formats else ():
        remarks += _write_concept_vectors(out / name, name, load_model(warehouse, name, numbers[name]))
    return remarks


def _export_cohort(
    config: EvaluationSettings,
    warehouse: Warehouse,
    cohort: CohortRows,
    numbers: Mapping[str, int],
    out: Path,
    formats: Sequence[str],
    *,
    scratch: Path,
) -> list[str]:
    seen = {name: fitted_on(warehouse, name, number, cohort) for name, number in numbers.items()}
    seen_by_any = np.any(list(seen.values()), axis=0)
    labels, tasks, remarks = _labels(config, warehouse, cohort)
    if count := (seen_by_any & mask(pc.equal(labels["split"], "test"))).sum():
        remarks.append(
            f"{count:,} test rows are of patients that a feature set was fitted on. Do not test on them."
        )
    if "parquet" in formats:
        pq.write_table(with_columns(labels, fitted_on=seen_by_any), new_file(out, "labels.parquet"))
    if "meds" in formats:
        remarks += _write_meds(
            out / "meds", labels, tasks, warehouse.state.timezone, has_splits=not cohort.test_after
        )
    for name, number in numbers.items() if {"parquet", "numpy"} & set(formats) else ():
        # Not in the system's folder for temporary files, which may be small or lie in memory.
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            features = _in_order_of(
                labels, warehouse, name, features_table(name, number, cohort.name), Path(folder)
            )
            if "parquet" in formats:
                _write_parquet(out / name, with_columns(labels, fitted_on=seen[name]), features)
            if "numpy" in formats:
                arrays = label_arrays(labels, tasks, warehouse.state.timezone) | {"fitted_on": seen[name]}
                if sparse := pa.types.is_struct(features.schema.field("vector").type):
                    arrays["tokens"] = np.array(load_model(warehouse, name, number).tokens.to_pylist(), str)
                write_npz(new_file(out / name, "features.npz"), arrays, features, sparse)
    return [*remarks, f"Exported {len(labels):,} rows of {', '.join(numbers)}, with {len(tasks)} labels."]


def _not_featurized(name: str) -> InputError:
    return InputError(f"{name} has no features for the stored cohort. Run `noterep featurize`.")


def _in_order_of(
    labels: pa.Table, warehouse: Warehouse, name: str, table: str, scratch: Path
) -> SortedOnDisk:
    """Lines the stored features up with the labels' rows. They are stored by a hash of the patient's id."""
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


def _labels(
    config: EvaluationSettings, warehouse: Warehouse, cohort: CohortRows
) -> tuple[pa.Table, list[str], list[str]]:
    """Gives the cohort with a column for each task that `evaluate` would take, those tasks, and remarks on them.

    A label is null where the outcome is unknown. The cohort's other columns follow the labels.
    """
    study = make_study(warehouse, cohort, config.evaluation.tasks, config.lookback)
    remarks = list(study.remarks) if set(study.labels) - set(cohort.labels) else []
    columns = {
        task: pa.array(labels.outcome, mask=labels.is_unknown) for task, labels in study.labels.items()
    }
    others = {name: cohort.rows[name] for name in (*cohort.labels, *cohort.others) if name not in columns}
    return with_columns(cohort.rows.select(_KEYS), **columns, **others), list(columns), remarks


def _write_meds(
    out: Path, labels: pa.Table, tasks: Sequence[str], timezone: str, *, has_splits: bool
) -> list[str]:
    subjects, are_ids = subject_ids(labels["patient_id"])
    splits = pc.take(list(MEDS_SPLITS.values()), pc.index_in(labels["split"], pa.array(list(MEDS_SPLITS))))
    keys = pa.table({"subject_id": subjects, "prediction_time": wall_clock(labels["index_time"], timezone)})

    def by_subject(**columns: pa.ChunkedArray) -> pa.Table:
        table = pa.table({"subject_id": subjects, **columns})
        return table.group_by(table.column_names).aggregate([]).sort_by("subject_id")

    if has_splits:
        pq.write_table(by_subject(split=splits), new_file(out, "metadata/subject_splits.parquet"))
    if not are_ids:
        pq.write_table(
            by_subject(patient_id=labels["patient_id"]), new_file(out, "metadata/patient_ids.parquet")
        )
    for task in tasks:
        known = with_columns(keys, boolean_value=labels[task]).drop_null()
        known = known.sort_by([(name, "ascending") for name in keys.column_names])
        pq.write_table(known, new_file(out, f"labels/{task}/0.parquet"))
    hashed = "MEDS needs whole numbers for ids, so it gets hashes, which patient_ids.parquet translates."
    unsplit = (
        "MEDS splits by patient, so it gets no splits. Part its labels by prediction_time at `test_after`."
    )
    return [hashed] * (not are_ids) + [unsplit] * (not has_splits)


def _write_concept_vectors(out: Path, name: str, model: Representation) -> list[str]:
    try:
        vectors = model.concept_vectors()
    except InputError as error:  # not every kind has them
        return [f"{name}: {error}"]
    order = pc.sort_indices(model.tokens).to_numpy()
    with new_file(out, "concept_vectors.txt").open("wb") as file:
        write_word2vec(model.tokens.take(order).to_pylist(), vectors[order], file)
    return []
