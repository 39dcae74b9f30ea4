"""`evaluate`: learning curves for the promoted feature sets, as tables, a report and an MLflow run."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import mask, whole
from noterep.config import Config
from noterep.errors import InputError
from noterep.evaluation.findings import Described, Findings
from noterep.evaluation.plan import Rows, make_plan
from noterep.evaluation.relations import Pairs, read_relations
from noterep.evaluation.report import render_report
from noterep.evaluation.results import BASELINES, comparisons_table, results_table
from noterep.evaluation.standardized import Matrix
from noterep.evaluation.study import make_study
from noterep.evaluation.tracking import check_tracking, log_run
from noterep.pipeline.featurize import featurize
from noterep.pipeline.job import Job, start_job
from noterep.representations.vectors import stack_vectors
from noterep.warehouse.models import load_model
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import SCHEMAS, version_table

_KEYS = ["patient_id", "index_time"]
_BY_KEYS = [(key, "ascending") for key in _KEYS]
_WITHOUT_CONCEPT_VECTORS = ("bow", "concat")


def evaluate(job: Job, out: Path) -> None:
    config = _with_chosen_sets(job.config)
    check_tracking(config.tracking, config.warehouse)
    relations = [
        (path, *named) for path in config.evaluation.relations for named in read_relations(path).items()
    ]
    with _writing(out):
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    # The cohort's file may have changed. This is a job of its own, so that the long part holds no lock.
    with start_job(config, "featurize") as catching_up:
        featurize(catching_up)

    warehouse = Warehouse(config.warehouse)
    versions = {name: warehouse.state.feature_sets[name].promoted for name in config.feature_sets}
    tables = warehouse.delta_versions() | {
        f"feature_sets.{name}": number for name, number in versions.items()
    }
    findings = _study(job, warehouse, versions, _relatedness(job, warehouse, versions, relations))
    with _writing(out):
        files = [*findings.write_tables(out), out / "report.html"]
        files[-1].write_text(render_report(findings), "utf-8")
    for task, sentences in findings.verdicts.items():
        job.progress.say(f"{task}: {sentences[0]}")
    settings = config.model_dump(mode="json")
    log_run(
        config.tracking,
        config.warehouse,
        "evaluate",
        config=settings,
        tables=tables,
        metrics=findings.metrics(),
        artifacts=files,
    )
    job.progress.say(f"The report is {files[-1]}")


def _study(job: Job, warehouse: Warehouse, versions: dict[str, int], relatedness: pd.DataFrame) -> Findings:
    config, state = job.config, warehouse.state
    label_columns = state.cohort.labels if state.cohort else []
    cohort = warehouse.read("cohort", [*SCHEMAS["cohort"].names, *label_columns]).sort_by(_BY_KEYS)
    study = make_study(config, cohort, label_columns, warehouse.read("events"))
    n_notes = np.array([_column(warehouse, cohort, *version, "n_notes") for version in versions.items()])
    plan = make_plan(
        _rows(warehouse, cohort, versions, n_notes), study.labels, config.evaluation, config.seed
    )
    plan.skipped += study.skipped
    for message in (*study.remarks, *(f"Skipped {skipped}." for skipped in plan.skipped)):
        job.progress.say(message)

    def features() -> Iterator[tuple[str, str, Matrix]]:
        """One at a time: at the paper's scale each takes up to a gigabyte."""
        for name, number in versions.items():
            vectors = _column(warehouse, cohort, name, number, "vector")
            present = mask(vectors.is_valid())
            # The plan never uses a row without a vector, so any other may hold its place.
            matrix = stack_vectors(vectors.drop_null())[np.maximum(np.cumsum(present) - 1, 0)]
            yield name, f"Version {number}: {_spell(state.feature_sets[name].versions[number].spec)}", matrix
        yield "note_count", "Baseline: the number of notes", n_notes.max(axis=0).astype(np.float32)[:, None]
        yield "prior_codes", "Baseline: which CCS categories were coded in the lookback", study.prior_codes

    described, curves = [], {}
    if plan.tasks:
        from noterep.stages.evaluate import learning_curve

        spark = job.spark
        for name, description, matrix in features():
            described.append(Described(name, matrix.shape[1], description))
            with job.progress.step(f"Evaluating {name}"):
                curves[name] = learning_curve(spark, plan, matrix, config.evaluation.max_sparse_columns)
    results, comparisons = results_table(plan, curves), comparisons_table(plan, curves)
    return Findings(config.evaluation, plan, described, results, comparisons, relatedness, study.remarks)


def _with_chosen_sets(config: Config) -> Config:
    names = config.evaluation.feature_sets or list(config.feature_sets)
    if unknown := [name for name in names if name not in config.feature_sets]:
        raise InputError(f"evaluation.feature_sets: {', '.join(unknown)} is not under `feature_sets`.")
    if taken := [name for name in names if name in BASELINES]:
        raise InputError(f"feature_sets: {taken[0]} is the name of a baseline. Choose another.")
    if not names:
        raise InputError("feature_sets: there is none to evaluate.")
    return config.model_copy(update={"feature_sets": {name: config.feature_sets[name] for name in names}})


def _column(warehouse: Warehouse, cohort: pa.Table, name: str, number: int, column: str) -> pa.ChunkedArray:
    """A column of a version's features, in the cohort's order."""
    rows = warehouse.read(version_table(name, number, "features"), [*_KEYS, column]).sort_by(_BY_KEYS)
    if not all(rows[key].equals(cohort[key]) for key in _KEYS):
        raise InputError(f"Another job replaced the features of {name} meanwhile. Run this one again.")
    return rows[column]


def _rows(warehouse: Warehouse, cohort: pa.Table, versions: dict[str, int], n_notes: np.ndarray) -> Rows:
    patients = whole(cohort["patient_id"])
    train, test = (mask(pc.equal(cohort["split"], split)) for split in ("train", "test"))
    fitted = pa.concat_tables(
        warehouse.read(version_table(*version, "training_rows"), ["patient_id"])
        for version in versions.items()
    )
    left_out = {
        "No notes in the lookback": ~n_notes.any(axis=0),
        "Notes that some feature set cannot read": ~n_notes.all(axis=0),
        "Test rows that a feature set was fitted on": test
        & mask(pc.is_in(patients, whole(fitted["patient_id"]))),
    }
    return Rows(patients.dictionary_encode().indices.to_numpy(), train, test, left_out)


def _relatedness(
    job: Job, warehouse: Warehouse, versions: dict[str, int], relations: list[tuple[str, str, Pairs]]
) -> pd.DataFrame:
    from noterep.evaluation.relatedness import Relatedness, relatedness

    rows = []
    for name, number in versions.items():
        if (
            relations
            and warehouse.state.feature_sets[name].versions[number].spec["kind"]
            not in _WITHOUT_CONCEPT_VECTORS
        ):
            with job.progress.step(f"Testing the relatedness of {name}"):
                model = load_model(warehouse, name, number)
                tokens, vectors = model.tokens.to_pylist(), model.concept_vectors()
                for path, relation, pairs in relations:
                    rows.append(
                        (name, relation, *astuple(relatedness(tokens, vectors, pairs, f"{path}, for {name}")))
                    )
    return pd.DataFrame(
        rows, columns=["feature_set", "relation", *(field.name for field in fields(Relatedness))]
    )


def _spell(spec: dict) -> str:
    """A feature set's settings, less its paths, which may hold credentials."""
    if "parts" in spec:
        return " + ".join(map(_spell, spec["parts"]))
    settings = {key: value for key, value in spec.items() if key not in ("kind", "path")}
    spelled = (
        f"{key} {'+'.join(value) if isinstance(value, list) else value}" for key, value in settings.items()
    )
    return spec["kind"] + (f" ({', '.join(spelled)})" if settings else "")


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from None
