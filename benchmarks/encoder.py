"""`kind: encoder` beside `SentenceTransformer.encode`, on the same distinct chunks and one core.

For the peer, install sentence-transformers in an environment of its own, and pass --peer transformers=ITS_PYTHON.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit

from benchmarks.harness import Comparison, Measurement, Options, measure_cpu
from noterep.nn.sentences.checkpoint import read_model

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PATIENTS = {"small": {"codiesp": 400, "vaers": 600}, "large": {"codiesp": 750, "vaers": 4000}}
LABELLED, DRAWS = 125, 20


def run(options: Options) -> Iterator[Comparison]:
    os.environ.update(OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")  # as in a Spark task
    if not options.data:
        return
    for size in options.sizes:
        for name, patients in PATIENTS[size].items():
            yield _compare(options, options.data / name, patients)


def _compare(options: Options, folder: Path, patients: int) -> Comparison:
    notes, cohort = (pd.read_csv(folder / file) for file in ("notes.csv.gz", "cohort.csv"))
    cohort = cohort.sample(patients, random_state=0)
    texts = notes.set_index("patient_id").loc[cohort["patient_id"], "text"].tolist()  # each has one note
    model = read_model(MODEL)
    model.encode(texts[:1])
    cutting = measure_cpu(lambda: model.chunks(texts))
    distinct = list(dict.fromkeys(chunk.text for note in cutting.result for chunk in note))
    encoding = measure_cpu(lambda: model.encode(distinct))
    ours = Measurement(cutting.seconds + encoding.seconds)

    def auroc(vectors: np.ndarray) -> float:
        of_chunk = dict(zip(distinct, vectors, strict=True))
        pooled = [
            np.average(
                [of_chunk[each.text] for each in note], axis=0, weights=[each.n_tokens for each in note]
            )
            for note in cutting.result
        ]
        return _mean_auroc(np.array(pooled), cohort.iloc[:, 2:])

    stage, described = "encoder", f"{folder.name}, {patients:,} notes in {len(distinct):,} chunks"
    remark = f"CPU time, with our cutting; AUROC {auroc(encoding.result.astype(np.float16)):.4f}"
    if not (python := options.peers.get("transformers")):
        return Comparison(stage, described, ours, remark=remark)
    given, made = options.scratch / "chunks.json", options.scratch / "chunks.npy"
    given.write_text(json.dumps(distinct))
    command: list[Path | str] = [
        python,
        "-P",
        Path(__file__).with_name("encoder_peer.py"),
        MODEL,
        given,
        made,
    ]
    seconds = float(subprocess.run(command, text=True, stdout=subprocess.PIPE, check=True).stdout.split()[-1])
    cosines = ((theirs := np.load(made)) * encoding.result).sum(axis=1)
    remark += f" against {auroc(theirs):.4f}; cosine {cosines.mean():.3f}, and at least {cosines.min():.3f}"
    return Comparison(stage, described, ours, "SentenceTransformer.encode", Measurement(seconds), remark)


def _mean_auroc(features: np.ndarray, labels: pd.DataFrame) -> float:
    """Trains a ridge classifier on few patients and scores the others, for each task and several draws."""
    aurocs = []
    for _, task in labels.items():
        known, outcome = features[task.notna()], task.dropna().to_numpy()
        for train, test in StratifiedShuffleSplit(DRAWS, train_size=LABELLED, random_state=0).split(
            known, outcome
        ):
            model = RidgeClassifier().fit(known[train], outcome[train])
            aurocs.append(roc_auc_score(outcome[test], model.decision_function(known[test])))
    return float(np.mean(aurocs))
