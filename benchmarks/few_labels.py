"""AUROC from 125 labels: `recommended` beside word tf-idf and MiniLM, and codes beside notes.

`--peer minilm=DIR` takes MiniLM's vectors from eicu.parquet, codiesp.parquet and vaers.parquet there, in place of
encoding the notes. `--peer clinosim=DIR` adds that simulator's FHIR export, of 2022 and 2023.
"""

import shutil
from collections.abc import Iterator
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.sparse import issparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import noterep
from benchmarks.harness import Comparison, Options
from noterep.cli import main
from noterep.config import Config, load_config
from noterep.engine.local import LocalEngine
from noterep.evaluation.featurized import Featurized
from noterep.evaluation.metrics import rank
from noterep.evaluation.plan import Plan, Task, make_plan
from noterep.evaluation.protocol import Curve, Scores, learning_curve
from noterep.evaluation.results import mean_auroc, paired_difference
from noterep.evaluation.standardized import Matrix
from noterep.evaluation.study import make_study
from noterep.features.settings import RECOMMENDED
from noterep.timeline.stored import stored_cohort
from noterep.warehouse.reader import Warehouse

LABELS = 125
PENALTIES = (0.1, 1, 10, 100)  # as C, for rows of about unit length
WITH_CODES = {
    "codes": {"kind": "lsa", "tokens": ["codes"]},
    "both": {"kind": "lsa", "tokens": ["concepts", "words", "codes"]},
}
READMISSION = {
    "at": "discharge",
    "test_after": "2023-05-01",
    "tasks": {"back": {"events": ["admission", "er_visit"], "horizon": "30d"}},
}


def run(options: Options) -> Iterator[Comparison]:
    gaps: dict[str, list[tuple[float, float]]] = {"word tf-idf": [], "MiniLM": []}
    for name in ("eicu", "codiesp", "vaers") if options.data else ():
        config = _fitted(options, name, _public_settings(options, name))
        featurized, plan = _planned(config)
        ours = _curve(config, featurized, plan, "recommended")
        for peer, matrix in zip(
            gaps, (_tf_idf(config), featurized.matrix("minilm")), strict=True
        ):
            theirs = {(task.name, LABELS): _at_its_best(matrix, task) for task in plan.tasks.values()}
            gap, _, high = paired_difference(list(plan.tasks.values()), ours, theirs, LABELS)
            gaps[peer].append((gap, high - gap))
            yield _compared("recommended", name, plan, ours, peer, theirs)
        if "codes" in config.feature_sets:
            yield from _codes_and_notes(name, config, featurized, plan)
    for peer, own in gaps.items() if options.data else ():
        gap, margin = np.mean([gap for gap, _ in own]), np.linalg.norm([each for _, each in own]) / len(own)
        remark = f"{gap:+.3f} ({gap - margin:+.3f} to {gap + margin:+.3f})"
        yield Comparison("recommended", "the mean of the three", None, peer, remark=remark)
    if export := options.peers.get("clinosim"):
        source = {"path": str(export), "format": "fhir"}
        settings = {
            "sources": {"notes": source, "events": source},
            "cohort": READMISSION,
            "feature_sets": WITH_CODES,
        }
        config = _fitted(options, "clinosim", settings)
        yield from _codes_and_notes("clinosim", config, *_planned(config))


def _public_settings(options: Options, name: str) -> dict:
    assert options.data
    folder, vectors = options.data / name, options.peers.get("minilm")
    sources = {path.name.partition(".")[0]: {"path": str(path)} for path in folder.glob("*.csv.gz")}
    minilm = (
        {"vectors": {"path": str(vectors / f"{name}.parquet")}}
        if vectors
        else {"model": "sentence-transformers/all-MiniLM-L6-v2"}
    )
    feature_sets = {"minilm": {"kind": "encoder"} | minilm} | (WITH_CODES if "events" in sources else {})
    return {"sources": sources, "cohort": {"path": str(folder / "cohort.csv")}, "feature_sets": feature_sets}


def _fitted(options: Options, name: str, settings: dict) -> Config:
    shutil.rmtree(folder := Path(options.scratch, "few_labels", name), ignore_errors=True)
    folder.mkdir(parents=True)
    settings |= {"evaluation": {"sizes": [LABELS]}, "tracking": {"enabled": False}}
    settings["feature_sets"] = {"recommended": RECOMMENDED} | settings["feature_sets"]
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))
    with redirect_stderr(said := StringIO()):
        if main(["run", str(folder / "config.yaml")]):
            raise SystemExit(said.getvalue())
    return load_config(folder / "config.yaml")


def _planned(config: Config) -> tuple[Featurized, Plan]:
    """Draws the subsamples as `evaluate` does. A row stays even if some feature set has no vector for it."""
    warehouse = Warehouse(config.warehouse)
    cohort = stored_cohort(warehouse, None)
    featurized = Featurized(warehouse, cohort, dict.fromkeys(config.feature_sets, 1), LocalEngine)
    labels = make_study(warehouse, cohort, None, config.lookback).labels
    return featurized, make_plan(
        featurized.rows(needs_every_vector=False), labels, config.evaluation, config.seed
    )


def _curve(config: Config, featurized: Featurized, plan: Plan, name: str) -> Curve:
    return learning_curve(LocalEngine(), plan, featurized.matrix(name), config.evaluation.max_sparse_columns)


def _codes_and_notes(name: str, config: Config, featurized: Featurized, plan: Plan) -> Iterator[Comparison]:
    notes, codes, both = (_curve(config, featurized, plan, each) for each in ("recommended", *WITH_CODES))
    yield _compared("notes and codes", name, plan, both, "codes alone", codes)
    yield _compared("notes and codes", name, plan, both, "notes alone", notes)


def _compared(stage: str, name: str, plan: Plan, ours: Curve, peer: str, theirs: Curve) -> Comparison:
    tasks = list(plan.tasks.values())
    gap, low, high = paired_difference(tasks, ours, theirs, LABELS)
    levels = " against ".join(f"{mean_auroc(tasks, curve, LABELS):.3f}" for curve in (ours, theirs))
    remark = f"AUROC {levels}: {gap:+.3f} ({low:+.3f} to {high:+.3f})"
    return Comparison(stage, f"{name}, {len(tasks)} tasks", None, peer, remark=remark)


def _tf_idf(config: Config) -> Matrix:
    """Weights the words that each row sees, with a vocabulary from the rows that `recommended` was fitted on."""
    store = noterep.open(config.warehouse)
    notes = store.table("notes", columns=["patient_id", "available_time", "text"])

    def texts_of(rows: pd.DataFrame) -> pd.Series:
        pairs = rows[["patient_id", "index_time"]].reset_index().merge(notes, on="patient_id")
        seen = pairs[pairs["available_time"] <= pairs["index_time"]]
        return seen.groupby("index")["text"].agg("\n".join).reindex(rows.index, fill_value="")

    recommended, words = store.feature_set("recommended"), TfidfVectorizer(min_df=2, sublinear_tf=True)
    words.fit(texts_of(recommended.training_rows()))
    return words.transform(texts_of(recommended.features()))


def _at_its_best(matrix: Matrix, task: Task) -> Scores:
    """Scores a logistic regression on unscaled columns, with the penalty that does best on the test rows."""
    rankings: list[list] = [[] for _ in PENALTIES]
    for subsample in task.subsamples[LABELS]:
        # A penalised model lies in the span of its rows, which is much smaller than a vocabulary.
        products = matrix[np.append(subsample.rows, task.test_rows)] @ matrix[subsample.rows].T
        products = np.asarray(products.toarray() if issparse(products) else products, np.float64)
        squares, axes = np.linalg.eigh(products[:LABELS])
        rows = products @ axes[:, squares > 1e-6] / np.sqrt(squares[squares > 1e-6])
        for own, c in zip(rankings, PENALTIES, strict=True):
            model = LogisticRegression(C=c, solver="newton-cholesky").fit(
                rows[:LABELS], task.outcome[subsample.rows]
            )
            own.append(rank(model.decision_function(rows[LABELS:]), task.outcome[task.test_rows]))
    best = max(rankings, key=lambda own: sum(each.auroc for each in own))
    patients = np.unique(task.test_patient, return_inverse=True)[1]
    influence = np.bincount(patients, np.mean([each.influence for each in best], axis=0))
    unmeasured = np.full(len(best), np.nan)
    return Scores(np.array([each.auroc for each in best]), unmeasured, unmeasured, unmeasured, influence)
