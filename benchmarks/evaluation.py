"""The learning-curve protocol on each engine, warm, beside the same protocol written with LogisticRegressionCV."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from joblib.externals.loky import get_reusable_executor
from scipy import sparse
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import Comparison, Options, hospital, measure
from noterep.commands.run import run as run_job
from noterep.core.threads import available_cores
from noterep.engine.local import LocalEngine
from noterep.engine.session import spark_session
from noterep.engine.spark import SparkEngine
from noterep.evaluation.logistic import GRID
from noterep.evaluation.plan import Plan, Rows, Task, make_plan
from noterep.evaluation.protocol import learning_curve
from noterep.evaluation.standardized import Matrix
from noterep.evaluation.study import make_study
from noterep.evaluation.subsamples import Subsample
from noterep.features.vectors import stack_vectors
from noterep.features.versions import version_table
from noterep.job import start_job
from noterep.timeline.stored import stored_cohort
from noterep.warehouse.reader import Warehouse

NOTES = {"small": 30_000, "large": 250_000}
SETTINGS = {
    "small": "evaluation={tasks: [er_visit, ccs_98], sizes: [125, 250], repeats: 20}",
    "large": "evaluation={tasks: [er_visit, ccs_98], repeats: 5}",
}
FEATURE_SETS = ["feature_sets={glove: {kind: glove}, bow: {kind: bow}}", "warehouse=evaluation"]


def run(options: Options) -> Iterator[Comparison]:
    spark = spark_session()
    engines = {"local": LocalEngine(), "Spark": SparkEngine(spark)}
    for size in options.sizes:
        config = hospital(options, NOTES[size], settings=[*FEATURE_SETS, SETTINGS[size]])
        with start_job(config, "run") as job:
            run_job(job)
        warehouse, most = Warehouse(config.warehouse), config.evaluation.max_sparse_columns
        for name in config.feature_sets:
            table = version_table(name, warehouse.state.feature_sets[name].promoted, "features")
            rows = warehouse.read(table).drop_null().sort_by("patient_id")
            train, test = (rows["split"].to_numpy() == split for split in ("train", "test"))
            cohort = replace(stored_cohort(warehouse, None), rows=rows)
            labels = make_study(warehouse, cohort, config.evaluation.tasks, config.lookback).labels
            plan = make_plan(Rows(np.arange(len(rows)), train, test), labels, config.evaluation, config.seed)
            features = stack_vectors(rows["vector"])

            theirs = measure(partial(_with_scikit_learn, plan, features, most), repeats=1 + (size == "small"))
            for label, engine in engines.items():
                ours = measure(partial(learning_curve, engine, plan, features, most), repeats=2)
                gaps = [ours.result[point].auroc.mean() - auroc for point, auroc in theirs.result.items()]
                sizes = [size for _, size in ours.result]
                yield Comparison(
                    f"evaluation, {label}",
                    f"{name}, {features.shape[1]:,} columns, {len(sizes) * config.evaluation.repeats} fits "
                    f"at N = {min(sizes):,} to {max(sizes):,}",
                    ours,
                    "LogisticRegressionCV",
                    theirs,
                    f"mean AUROC differs by {np.mean(gaps):+.4f}, and by at most {np.abs(gaps).max():.4f} at one N",
                )
    spark.stop()
    get_reusable_executor().shutdown()  # or else this process would wait minutes for the idle workers


def _with_scikit_learn(plan: Plan, features: Matrix, most: int) -> dict[tuple[str, int], float]:
    """A process for each core, each with one BLAS thread."""
    points = [(task, size) for task in plan.tasks.values() for size in reversed(task.subsamples)]
    fits = (
        delayed(_auroc)(features, task, each, most) for task, size in points for each in task.subsamples[size]
    )
    aurocs = np.reshape(Parallel(available_cores())(fits), (len(points), -1)).mean(axis=1)
    return {(task.name, size): auroc for (task, size), auroc in zip(points, aurocs, strict=True)}


def _auroc(features: Matrix, task: Task, subsample: Subsample, most: int) -> float:
    training, test = features[subsample.rows], features[task.test_rows]
    if sparse.issparse(features):
        columns = np.argsort(-training.sum(axis=0), kind="stable")[:most]
        training, test = training[:, columns], test[:, columns]
    folds = PredefinedSplit(subsample.folds)
    model = make_pipeline(
        StandardScaler(with_mean=not sparse.issparse(features)),
        LogisticRegressionCV(Cs=GRID, cv=folds, scoring="neg_log_loss"),
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit(training, task.outcome[subsample.rows])
    return roc_auc_score(task.outcome[task.test_rows], model.decision_function(test))
