"""What fitting on the population adds to a small cohort's AUROC, beside fitting on the cohort's own notes."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr
from io import StringIO
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.stats import sem, t
from sklearn.metrics import roc_auc_score

import noterep
from benchmarks.harness import Comparison, Options, hospital
from noterep.api.feature_set import FeatureSet
from noterep.api.store import Store
from noterep.cli import main
from noterep.features.settings import RECOMMENDED
from noterep.models.fitting import FOLDS, fit_calibrated
from noterep.timeline.labels import PAPER_TASKS

COHORT, DRAWS, SYNTHETIC_NOTES = 200, 10, 100_000
FEATURE_SETS = {"glove": {"kind": "glove"}, "recommended": RECOMMENDED}
# With the default of 50, a cohort's own notes would give almost no vocabulary.
SETTINGS = {"feature_sets": FEATURE_SETS, "vocabulary": {"min_notes": 5}, "tracking": {"enabled": False}}


def run(options: Options) -> Iterator[Comparison]:
    if options.data:
        notes, rows = (
            pd.read_csv(options.data / "codiesp" / name, dtype=str) for name in ("notes.csv.gz", "cohort.csv")
        )
        yield from _compare(options, "CodiEsp", notes, rows, list(rows.columns[2:]), {})
    if "large" in options.sizes:
        folder = Path(hospital(options, SYNTHETIC_NOTES, annotated=False).warehouse).parent
        more = {
            "lexicon": {"path": str(folder / "lexicon.tsv")},
            "sources": {"events": {"path": str(folder / "events")}},
        }
        notes, rows = pd.read_parquet(folder / "notes"), pd.read_csv(folder / "cohort.csv", dtype=str)
        yield from _compare(options, "the synthetic hospital", notes, rows, PAPER_TASKS, more)


def _compare(
    options: Options, name: str, notes: pd.DataFrame, rows: pd.DataFrame, tasks: Sequence[str], more: dict
) -> Iterator[Comparison]:
    scores = np.zeros((DRAWS, 2, len(FEATURE_SETS)))
    for draw, is_population in product(range(DRAWS), (0, 1)):
        cohort = rows.sample(COHORT, random_state=draw)
        given = notes if is_population else notes[notes["patient_id"].isin(cohort["patient_id"])]
        store = _fitted(options.scratch / "population", given, cohort, more)
        scores[draw, is_population] = [_mean_auroc(store.feature_set(each), tasks) for each in FEATURE_SETS]
    for feature_set, (alone, everyone) in zip(FEATURE_SETS, scores.T, strict=True):
        gain, margin = np.mean(everyone - alone), t.ppf(0.975, DRAWS - 1) * sem(everyone - alone)
        interval = f"{gain - margin:+.3f} to {gain + margin:+.3f}"
        remark = f"AUROC {alone.mean():.3f} to {everyone.mean():.3f}: {gain:+.3f} ({interval})"
        yield Comparison(f"population, {feature_set}", f"{name}, {len(notes):,} notes", None, remark=remark)


def _fitted(folder: Path, notes: pd.DataFrame, cohort: pd.DataFrame, more: dict) -> Store:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    notes.to_parquet(folder / "notes.parquet", index=False)
    cohort.to_csv(folder / "cohort.csv", index=False)
    sources = {"notes": {"path": "notes.parquet"}} | more.get("sources", {})
    config = SETTINGS | more | {"sources": sources, "cohort": {"path": "cohort.csv"}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    with redirect_stderr(said := StringIO()):
        if main(["run", str(folder / "config.yaml")]):
            raise SystemExit(said.getvalue())
    return noterep.open(folder / "warehouse")


def _mean_auroc(feature_set: FeatureSet, tasks: Sequence[str]) -> float:
    """Trains as `noterep train` does, for each task that has enough cases, and scores the held-out rows."""
    aurocs = []
    for task in tasks:
        features, outcome, rows = feature_set.matrix(task)
        train = (rows["split"] == "train").to_numpy()
        if outcome[train].sum() >= FOLDS and outcome[~train].sum() >= 2:
            model = fit_calibrated(features[train], outcome[train], np.arange(train.sum()), 0)
            aurocs.append(roc_auc_score(outcome[~train], features[~train] @ model.weights))
    return float(np.mean(aurocs))
