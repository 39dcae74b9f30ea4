"""`export`: the promoted features with their labels, and the concept vectors, as files for other tools."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from noterep.core.arrays import with_columns
from noterep.core.errors import InputError
from noterep.core.locations import writing
from noterep.evaluation.promoted import Promoted
from noterep.evaluation.settings import EvaluationSettings
from noterep.evaluation.study import make_study
from noterep.features.exports import MEDS_SPLITS, as_arrays, subject_ids, wall_clock, write_word2vec
from noterep.features.versions import version_table
from noterep.job import Job
from noterep.timeline.rows import BY_KEYS, COHORT
from noterep.warehouse.reader import open_published

_ROWS_PER_GROUP = 10_000
_KEYS = COHORT.schema.names


def export_promoted(
    job: Job[EvaluationSettings], names: Sequence[str], out: Path, formats: Sequence[str]
) -> None:
    """Writes the files. It only reads the warehouse, so it takes no lock and needs no engine."""
    promoted = _promoted(job, names)
    labels = _labels(job, promoted)
    with writing(out):
        if "parquet" in formats:
            pq.write_table(labels, _new_file(out, "labels.parquet"))
        if "meds" in formats:
            _write_meds(job, out / "meds", labels, promoted.warehouse.state.timezone)
        for name in promoted.numbers:
            if {"parquet", "numpy"} & set(formats):
                _write_features(out / name, promoted, name, labels, formats)
            if "word2vec" in formats:
                _write_concept_vectors(job, out / name, promoted, name)
    job.progress.say(
        f"Exported {len(labels):,} rows of {', '.join(promoted.numbers)}, with {len(_tasks(labels))} labels. "
        "The files hold patient ids, and erasure does not reach them."
    )


def _promoted(job: Job[EvaluationSettings], names: Sequence[str]) -> Promoted:
    warehouse = open_published(job.config.warehouse)
    state = warehouse.state
    for name in names:
        state.version_of(name)  # for its message
        features = version_table(name, state.feature_sets[name].promoted, "features")
        if state.has_read(features, COHORT) < max(1, state.last_written(COHORT)):
            raise InputError(f"{name} has no features for the stored cohort. Run `noterep featurize`.")
    return Promoted(warehouse, names)


def _tasks(labels: pa.Table) -> list[str]:
    return labels.column_names[len(_KEYS) :]


def _write_features(
    out: Path, promoted: Promoted, name: str, labels: pa.Table, formats: Sequence[str]
) -> None:
    features = promoted.warehouse.read(version_table(name, promoted.numbers[name], "features"))
    features = features.sort_by(BY_KEYS)
    features = with_columns(labels, n_notes=features["n_notes"], vector=features["vector"])
    if "parquet" in formats:
        pq.write_table(features, _new_file(out, "features.parquet"), row_group_size=_ROWS_PER_GROUP)
    if "numpy" in formats:
        arrays = as_arrays(features, _tasks(labels), promoted.warehouse.state.timezone)
        if "X" not in arrays:
            arrays["tokens"] = np.array(promoted.model(name).tokens.to_pylist(), str)
        np.savez(_new_file(out, "features.npz"), **arrays)  # type: ignore[arg-type]


def _labels(job: Job[EvaluationSettings], promoted: Promoted) -> pa.Table:
    """Gives the cohort with a column for each task that `evaluate` would take, null where the outcome is unknown."""
    study = make_study(job.config, promoted.cohort, promoted.label_columns, promoted.warehouse)
    if taken := {"n_notes", "vector"} & set(study.labels):
        raise InputError(
            f"The cohort has a label named {taken.pop()}, as the features have a column. Rename it."
        )
    if set(study.labels) - set(promoted.label_columns):
        for remark in study.remarks:
            job.progress.say(remark)
    if fitted_on := promoted.fitted_test_rows().sum():
        job.progress.say(
            f"{fitted_on:,} test rows are of patients that a feature set was fitted on. Do not test on them."
        )
    columns = {
        task: pa.array(labels.outcome, mask=np.any(list(labels.unknown.values()), axis=0))
        for task, labels in study.labels.items()
    }
    return pa.table({name: promoted.cohort[name] for name in _KEYS} | columns)


def _write_meds(job: Job[EvaluationSettings], out: Path, labels: pa.Table, timezone: str) -> None:
    subjects, are_ids = subject_ids(labels["patient_id"])
    splits = pc.take(list(MEDS_SPLITS.values()), pc.index_in(labels["split"], pa.array(list(MEDS_SPLITS))))
    keys = pa.table({"subject_id": subjects, "prediction_time": wall_clock(labels["index_time"], timezone)})

    def by_subject(**columns: pa.ChunkedArray) -> pa.Table:
        table = pa.table({"subject_id": subjects, **columns})
        return table.group_by(table.column_names).aggregate([]).sort_by("subject_id")

    pq.write_table(by_subject(split=splits), _new_file(out, "metadata/subject_splits.parquet"))
    if not are_ids:
        job.progress.say(
            "MEDS needs whole numbers for ids, so it gets hashes, which patient_ids.parquet translates."
        )
        pq.write_table(
            by_subject(patient_id=labels["patient_id"]), _new_file(out, "metadata/patient_ids.parquet")
        )
    for task in _tasks(labels):
        known = with_columns(keys, boolean_value=labels[task]).drop_null()
        known = known.sort_by([(name, "ascending") for name in keys.column_names])
        pq.write_table(known, _new_file(out, f"labels/{task}/0.parquet"))


def _write_concept_vectors(job: Job[EvaluationSettings], out: Path, promoted: Promoted, name: str) -> None:
    model = promoted.model(name)
    try:
        vectors = model.concept_vectors()
    except InputError as error:  # not every kind has them
        job.progress.say(f"{name}: {error}")
        return
    order = pc.sort_indices(model.tokens).to_numpy()
    with _new_file(out, "concept_vectors.txt").open("wb") as file:
        write_word2vec(model.tokens.take(order).to_pylist(), vectors[order], file)


def _new_file(out: Path, name: str) -> Path:
    (out / name).parent.mkdir(parents=True, exist_ok=True)
    return out / name
