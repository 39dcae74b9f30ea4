"""AUROC from 125 labels: `recommended` beside word tf-idf and MiniLM, and codes beside notes.

`--peer minilm=DIR` takes MiniLM's vectors from eicu.parquet, codiesp.parquet and vaers.parquet there, in place of
encoding the notes. `--peer clinosim=DIR` adds that simulator's FHIR export, of 2022 and 2023.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import noterep
from benchmarks.harness import Comparison, Options
from noterep.cli import main
from noterep.config import Config, load_config
from noterep.engine.local import LocalEngine
from noterep.evaluation.featurized import Featurized
from noterep.evaluation.metrics import Ranking, rank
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
TUNINGS = ("penalty by cross-validation", "penalty by the test rows")
WITH_CODES = {
    "codes": {"kind": "lsa", "tokens": ["codes"]},
    "both": {"kind": "lsa", "tokens": ["concepts", "words", "codes"]},
}
# Everyone who had a note by the export's middle, and what happens to them in the next 300 days.
NEXT_YEAR = {
    "index_time": "2023-01-01",
    "tasks": {kind: {"events": [kind], "horizon": "300d"} for kind in ("admission", "er_visit")},
}


def run(options: Options) -> Iterator[Comparison]:
    gaps: dict[str, list[tuple[float, float]]] = {}
    for name in ("eicu", "codiesp", "vaers") if options.data else ():
        config = _fitted(options, name, _public_settings(options, name))
        featurized, plan = _planned(config)
        ours, tasks = _curve(config, featurized, plan, "recommended"), list(plan.tasks.values())
        for peer, matrix in {"word tf-idf": _tf_idf(config), "MiniLM": featurized.matrix("minilm")}.items():
            for tuning, scores in zip(
                TUNINGS, zip(*(_unscaled(matrix, task) for task in tasks), strict=True), strict=True
            ):
                theirs = {(task.name, LABELS): own for task, own in zip(tasks, scores, strict=True)}
                gap, _, high = paired_difference(tasks, ours, theirs, LABELS)
                gaps.setdefault(f"{peer}, {tuning}", []).append((gap, high - gap))
                yield _compared("recommended", name, plan, ours, f"{peer}, {tuning}", theirs)
        if "codes" in config.feature_sets:
            yield from _codes_and_notes(name, config, featurized, plan)
    for peer, own in gaps.items():
        mean, margin = np.mean([gap for gap, _ in own]), np.linalg.norm([each for _, each in own]) / len(own)
        remark = f"{mean:+.3f} ({mean - margin:+.3f} to {mean + margin:+.3f})"
        yield Comparison("recommended", "the mean of the three", None, peer, remark=remark)
    if export := options.peers.get("clinosim"):
        source = {"path": str(export), "format": "fhir"}
        settings = {
            "sources": {"notes": source, "events": source},
            "cohort": NEXT_YEAR,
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


def _unscaled(matrix: Matrix, task: Task) -> tuple[Scores, Scores]:
    """Scores a logistic regression on unscaled columns, with its penalty chosen in each of the ways of `TUNINGS`."""
    tuned, fixed = [], []
    for subsample in task.subsamples[LABELS]:
        # A penalised model lies in the span of its rows, which is much smaller than a vocabulary.
        products = matrix[np.append(subsample.rows, task.test_rows)] @ matrix[subsample.rows].T
        products = np.asarray(products.toarray() if issparse(products) else products, np.float64)
        squares, axes = np.linalg.eigh(products[:LABELS])
        rows, tests = np.split(
            products @ axes[:, squares > 1e-6] / np.sqrt(squares[squares > 1e-6]), [LABELS]
        )
        outcome, losses = task.outcome[subsample.rows], np.zeros(len(PENALTIES))
        for is_held in (subsample.folds == fold for fold in np.unique(subsample.folds)):
            scores = _log_odds(rows[~is_held], outcome[~is_held], rows[is_held])
            losses += np.logaddexp(0, np.where(outcome[is_held], -scores, scores)).sum(axis=1)
        fixed.append([rank(each, task.outcome[task.test_rows]) for each in _log_odds(rows, outcome, tests)])
        tuned.append(fixed[-1][losses.argmin()])
    best = max(zip(*fixed, strict=True), key=lambda own: sum(each.auroc for each in own))
    return _scores(task, tuned), _scores(task, best)


def _log_odds(rows: np.ndarray, outcome: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Fits a model with each penalty, and applies it to other rows."""
    model = LogisticRegression(solver="newton-cholesky", warm_start=True)
    with config_context(skip_parameter_validation=True):
        return np.array(
            [others @ model.set_params(C=c).fit(rows, outcome).coef_[0] + model.intercept_ for c in PENALTIES]
        )


def _scores(task: Task, rankings: Sequence[Ranking]) -> Scores:
    patients = np.unique(task.test_patient, return_inverse=True)[1]
    influence = np.bincount(patients, np.mean([each.influence for each in rankings], axis=0))
    unmeasured = np.full(len(rankings), np.nan)
    return Scores(np.array([each.auroc for each in rankings]), unmeasured, unmeasured, unmeasured, influence)
